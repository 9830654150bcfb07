"""Real pictures through the real node: trained on ETH-80's objects 1 to 9, and shown a bag of the tenth ones.

tools/with-ros python benchmarks/node/eth80.py DATA
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import cv2
import numpy as np
from lkcat_ros.msg import Category
from measuring import row
from support.ros_rig import Rig, executable, stamp_of

import lkcat
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.sensors.frame import Frame
from lkcat.sources.recording import record

sys.path.append(str(Path(__file__).parents[1]))
from reproduction.data import eth80_views


def masked(view):
    return cv2.imread(str(view.path)) * (cv2.imread(str(view.mask)) > 0)


def write_bag(path, views):
    """At 640x480 and 30 Hz. Gives the category that each stamp shows."""
    stamps = [10**18 + index * 10**9 // 30 for index in range(len(views))]
    pictures = (np.pad(cv2.resize(masked(view), (480, 480)), ((0, 0), (80, 80), (0, 0))) for view in views)
    record(path, (Frame(s, "camera", ArrayPixels(p)) for s, p in zip(stamps, pictures, strict=True)))
    return {stamp: view.category for stamp, view in zip(stamps, views, strict=True)}


def fetch_from(rig, bag, results, timeout):
    player, before = rig.program("play_bag", bag), len(results)
    rig.until(lambda: len(results) > before)
    found = rig.fetch("fetch a cup", timeout)
    player.terminate()
    player.wait()
    rig.spin(0.3)
    return found


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--preset", default="classic")
@click.option(
    "--model", type=click.Path(path_type=Path), help="Keep the model here, and use it if it exists."
)
def main(data, preset, model):
    views = eth80_views(data)
    tenth = [view for view in views if view.path.parent.name.endswith("10")]
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        model = model or Path(folder, "eth80.lkcat")
        if not model.exists():
            pictures = {}
            for view in sorted(set(views) - set(tenth), key=lambda view: view.path):
                pictures.setdefault(view.category, []).append(masked(view))
            lkcat.train(pictures, preset=preset).save(model)
        whole, no_cup = Path(folder, "whole"), Path(folder, "no-cup")
        truth = write_bag(whole, tenth)
        others = write_bag(no_cup, [view for view in tenth if view.category != "cup"])
        rig.start(model=model)
        results = rig.collect(Category, "lkcat/category", lambda result: (stamp_of(result), result.category))
        player = rig.program("play_bag", whole)
        rig.until(lambda: player.poll() is not None)
        live = dict(results)
        lines = subprocess.check_output([executable("lkcat"), "replay", model, whole, "--json"]).splitlines()
        replayed = {frame["stamp"]: frame["category"] or "" for frame in map(json.loads, lines)}
        row("Frames with a result", f"{len(live)} of {len(truth)}", ">= 99%")
        row("Categories equal to replay's", f"{len(live.items() & replayed.items())} of {len(live)}", "all")
        row("Categories accepted and right", f"{len(live.items() & truth.items())} of {len(live)}")
        found = fetch_from(rig, whole, results, len(truth) / 30)
        row("Fetch a cup", f"code {found.error_code}, on a {truth.get(stamp_of(found.pose))}", "0, on a cup")
        found = fetch_from(rig, no_cup, results, len(others) / 30)
        row("The same on the bag without the cup", f"code {found.error_code}", f"{found.NOT_SEEN}, not seen")
        start = time.perf_counter()
        found = rig.fetch("fetch a cup", 0.5)
        figure = f"code {found.error_code} after {time.perf_counter() - start:.2f} s"
        row("The same on a dead camera, with a timeout of 0.5 s", figure, f"{found.NO_CAMERA}, no camera")


if __name__ == "__main__":
    main()
