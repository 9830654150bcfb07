"""The time of each job through Python and the command line, small and large, beside its floor or target.

    python benchmarks/interfaces.py DATA [--only start|photos|growth|teaching] [--all]

--all goes on to the benchmarks of classic, the scene, replay and the node, and so needs ROS.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import peers
import protocols

import lkcat
from lkcat.compute.threads import cap_threads
from lkcat.pictures.files import read_picture, write_picture
from lkcat.pictures.folders import labelled_pictures, pictures_in
from lkcat.pictures.resize import resize
from lkcat.pictures.variations import varied

OTHERS = ("classic.py speed DATA", "scene.py DATA --speed", "replay.py", "node/speed.py", "node/rgbd.py")
# A child's peak memory starts at its parent's, so a small process stands in between.
WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def row(what: str, measured: str, target: str) -> None:
    print(f"| {what:<62} | {measured:<34} | {target:<22} |", flush=True)


def command(*words: object, **environment: str) -> tuple[float, float]:
    """The seconds and the peak megabytes of one `lkcat` process."""
    line = [sys.executable, "-S", "-c", WATCHER, sys.executable, "-m", "lkcat", *map(str, words)]
    done = subprocess.run(line, capture_output=True, check=True, env={**os.environ, **environment})
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1024


def best(*words: object) -> float:
    return min(command(*words)[0] for _ in range(3))


def invented(data: Path, folder: Path, categories: int, views: int) -> Path:
    """A folder of any size: each category is made of distorted copies of five catalogue photos."""
    rng, photos = np.random.default_rng(0), pictures_in(data / "office-amazon")
    for category in range(categories):
        (own := folder / f"thing{category}").mkdir(parents=True)
        sources = [read_picture(path) for path in photos[12 * category : 12 * category + 5]]
        for view in range(views):
            write_picture(
                own / f"{view}.jpg", varied(resize(sources[5 * view // views], 256, 256), None, rng)
            )
    return folder


def start(data: Path, work: Path, model: Path) -> None:
    photo = pictures_in(data / "office-webcam")[0]
    row("lkcat --help", f"{best('--help'):.2f} s", "0.2 s")
    for name in (model, "office"):
        row(
            f"lkcat classify, one picture, {Path(name).stem}",
            f"{best('classify', name, photo):.2f} s",
            "1.5 s",
        )
    row("lkcat find, one picture", f"{best('find', model, photo):.2f} s", "")
    row("lkcat explain", f"{best('explain', model, photo, '-o', work / 'why.png'):.2f} s", "")
    for words in (("classify", model, photo), ("demo", "-o", work / "demo.png")):
        seconds, _ = command(*words, NUMBA_CACHE_DIR=str(work / words[0]))
        row(f"first lkcat {words[0]}, compiling included", f"{seconds:.1f} s", "30 s")


def photos(data: Path, work: Path, model: Path) -> None:
    rooms = [cv2.resize(read_picture(path), (1920, 1080)) for path in pictures_in(data / "rooms")]
    paths = [work / f"{index}.jpg" for index in range(1000)]
    for index, path in enumerate(paths):
        write_picture(path, np.roll(rooms[index % len(rooms)], index, axis=1))
    began = time.perf_counter()
    for path in paths:
        cv2.imread(str(path))
    floor = time.perf_counter() - began
    seconds = best("classify", model, *paths) - best("classify", model, paths[0])
    row(
        "lkcat classify, 1,000 1080p photos",
        f"{seconds:.2f} s, {seconds / floor:.2f} of the floor",
        f"decoding: {floor:.2f} s",
    )


def growth(data: Path, work: Path, model: Path) -> None:
    pictures = [resize(read_picture(path), 256, 256) for path in pictures_in(data / "caltech-other")[::12]]
    models = {}
    for categories, views, target in (
        (10, 10, ""),
        (10, 100, "30 s, 25 MB file"),
        (100, 100, "300 s, 2,000 MB"),
    ):
        folder = invented(data, work / f"{categories}x{views}", categories, views)
        seconds, memory = command("train", folder, "-o", path := folder.with_suffix(".lkcat"))
        measured = f"{seconds:.1f} s, {memory:.0f} MB, {path.stat().st_size / 1e6:.1f} MB file"
        row(f"lkcat train, {categories * views:,} views of {categories} categories", measured, target)
        models[categories * views] = lkcat.load(path)
    times = {views: peers.fastest_ms(trained.classify, pictures) for views, trained in models.items()}
    for views, target in ((1000, "1.5x"), (10_000, "1.5x; 2x for 100")):
        measured = f"{times[views]:.2f} ms, {times[views] / times[views // 10]:.2f}x"
        row(f"Model.classify, {views:,} views against a tenth of them", measured, target)
    for name, views in protocols.masked_eth80(data).items():
        for index, view in enumerate(views):
            (own := work / "eth80" / name / str(index // 41)).mkdir(parents=True, exist_ok=True)
            write_picture(own / f"{index}.png", view)
    seconds, memory = command("train", work / "eth80", "-o", work / "eth80.lkcat", "--preset", "classic")
    row(
        "lkcat train --preset classic, 3,280 ETH-80 views",
        f"{seconds:.1f} s, {memory:.0f} MB",
        "60 s, 1,000 MB",
    )


def teaching(data: Path, work: Path, model: Path) -> None:
    paths = labelled_pictures(data / "office-webcam")["speaker"][:21]
    *views, unseen = (read_picture(path) for path in paths)
    masks = [np.pad(np.ones(np.subtract(view.shape[:2], 40), bool), 20) for view in views]
    for name, target in ((model, "1 s"), ("office", "2 s")):
        loaded = lkcat.load(name)
        loaded.warm_up()
        for kind, given in (("", None), (" with masks", masks)):
            began = time.perf_counter()
            taught = loaded.teach("speaker", views, masks=given)
            taught.save(work / "taught.lkcat")
            taught.classify(unseen)
            row(
                f"Model.teach, save and classify: 20 views{kind}, {loaded.preset}",
                f"{time.perf_counter() - began:.2f} s",
                target,
            )
    row("lkcat teach, 20 views, fast", f"{command('teach', model, 'speaker', *paths[:20])[0]:.2f} s", "")


def main() -> None:
    parts = {part.__name__: part for part in (start, photos, growth, teaching)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", choices=parts)
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    cap_threads()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        lkcat.train(invented(options.data, work / "base", 20, 50)).save(model := work / "fast.lkcat")
        for name in options.only or parts:
            parts[name](options.data, work, model)
    for other in OTHERS if options.all else ():
        script, *words = (str(options.data) if word == "DATA" else word for word in other.split())
        subprocess.run([sys.executable, Path(__file__).parent / script, *words], check=True)


if __name__ == "__main__":
    main()
