"""What the node's benchmarks share: a model, a scene, and a line for each figure."""

import contextlib
import time
from pathlib import Path

import psutil

import lkcat
from lkcat.sources import desk


def row(what, figure, target=""):
    print(f"{what:<62} {figure:<34} {target}", flush=True)


def desk_model(folder, preset="fast"):
    path = Path(folder, f"desk-{preset}.lkcat")
    views = desk.training_views() if preset == "fast" else desk.training_views(objects=4, views=4)
    lkcat.train(views, preset=preset, background=desk.background_views()).save(path)
    return path


def eight_objects(frames=30):
    """VGA shots with noise, from a moving camera, of objects that `desk_model` was not trained on."""
    kinds = ("cup", "bottle", "box", "can", "bowl", "ball", "cup", "can")
    table = desk.Desk.arrange([desk.make_thing(kind, seed) for seed, kind in enumerate(kinds)], seed=3)
    path = desk.sway(distance=1.0, elevation=50, amount=0.5)
    return [desk.photograph(table, path(index / 30), noise=True, seed=index) for index in range(frames)]


@contextlib.contextmanager
def cpu_share(rig):
    """Gives a list that afterwards holds the percentage of one core that the node used."""
    process, share = psutil.Process(rig.process.pid), []
    used, start = sum(process.cpu_times()[:2]), time.monotonic()
    yield share
    share.append(100 * (sum(process.cpu_times()[:2]) - used) / (time.monotonic() - start))
