"""Finding things by name in real pictures, at the default settings, each figure beside its target.

python benchmarks/find.py DATA [--only PART]...
"""

import json
from pathlib import Path

import click
import numpy as np
from scene import matches, read_depth, share, show

import lkcat
from lkcat.compute.threads import cap_threads, parallel_map
from lkcat.pictures.box import Box
from lkcat.pictures.files import open_picture
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.pipeline import find_objects

EVERYDAY = ["cup", "bottle", "bowl", "laptop", "keyboard", "mouse", "cell phone", "book", "remote", "tv"]
EVERYDAY += ["scissors", "backpack", "wine glass", "vase", "clock", "banana", "apple", "orange"]
EVERYDAY += ["teddy bear", "potted plant"]
NONSENSE = ["blorft", "zedizel", "vebitox", "asdfgh", "democracy", "tuesday", "silence", "unicorn"]
SPELLINGS = {"tvmonitor": "tv", "pottedplant": "potted plant"}
LEAST_AREA, LEAST_OBJECTS = 32**2, 5
PARTS = ("coco-scenes", "rooms", "rgbd-desks", "office-webcam")


def hits(found, truth, name, confidence_of):
    """Whether each box is right, the most confident first, and how many objects there are to find.

    Crowds and small objects count neither way.
    """
    rows, count = [], 0
    for picture, detections in found.items():
        true = [one for one in truth[picture] if SPELLINGS.get(one["category"], one["category"]) == name]
        ignored = [Box(*t["box"]) for t in true if t.get("crowd") or Box(*t["box"]).area < LEAST_AREA]
        free = [box for one in true if (box := Box(*one["box"])) not in ignored]
        count += len(free)
        for one in sorted(filter(confidence_of, detections), key=confidence_of, reverse=True):
            if (best := max(free, key=one.box.iou, default=None)) and one.box.iou(best) >= 0.5:
                free.remove(best)
                rows.append((-confidence_of(one), 1))
            elif one.box.area >= LEAST_AREA and all(one.box.iou(box) < 0.5 for box in ignored):
                rows.append((-confidence_of(one), 0))
    return np.array([hit for _, hit in sorted(rows)], int), count


def scenes(folder, model):
    truth = json.loads((folder / "objects.json").read_text())

    def detections(picture):
        return find_objects(
            model, open_picture(folder / picture), names=EVERYDAY + NONSENSE, weak=True
        ).detections

    found, precisions, named, objects = (
        dict(zip(truth, parallel_map(detections, truth), strict=True)),
        {},
        [],
        0,
    )
    for name in EVERYDAY:
        ranked, count = hits(found, truth, name, lambda one, name=name: one.prediction.scores[name])
        if count >= LEAST_OBJECTS:
            curve = np.cumsum(ranked) / np.arange(1, len(ranked) + 1)
            precisions[name] = 100 * np.maximum.accumulate(curve[::-1])[::-1] @ ranked / count
            named += [
                *hits(found, truth, name, lambda one, name=name: one.confidence * (one.category == name))[0]
            ]
            objects += count
    is_coco = folder.name == "coco-scenes"
    figure = f"{np.mean([*precisions.values()]):.1f} ({precisions['cup']:.1f})"
    show(f"{folder.name}: mAP50 (cups alone)", figure, "70 (75)" if is_coco else "70 (68)")
    show(
        f"{folder.name}: objects named",
        f"{sum(named)}/{objects} = {sum(named) / objects:.1%}",
        "50%" * is_coco,
    )
    show(f"{folder.name}: named boxes that are right", share(named), "75%" * is_coco)
    claims = sum(one.category in NONSENSE for each in found.values() for one in each)
    show(f"{folder.name}: nonsense found", str(claims), "0")


def desks(folder, model):
    cameras, placed, false = json.loads((folder / "intrinsics.json").read_text()), [], 0
    for name, objects in json.loads((folder / "objects.json").read_text()).items():
        depth, camera = (
            read_depth(folder / name.replace("color.jpg", "depth.png")),
            Camera(0, 0, **cameras[name]),
        )
        found = find_objects(model, open_picture(folder / name), depth, camera, names=["cup"]).detections
        true = [one["box"] for one in objects if one["category"] == "cup"]
        matched = matches(found, true)
        placed += [index in matched and bool(matched[index].placement) for index in range(len(true))]
        false += len(found) - len(matched)
    show("rgbd-desks: cups with a pose", share(placed), "16 of 17")
    show("rgbd-desks: false cups", str(false), "<= 1")


def untaught(folder, model):
    """Each photo is asked for all the names. Each counts on its own, as if it had been asked for alone."""
    names = sorted({path.name for path in folder.iterdir()} - {*model.categories})
    photos = [path for name in names for path in sorted((folder / name).glob("*.jpg"))]

    def claimed(path):
        found = find_objects(model, open_picture(path), names=names, weak=True).detections
        return [any(one.prediction.scores[name] >= 0.5 for one in found) for name in names]

    claims = np.array([*parallel_map(claimed, photos)])
    is_there = np.array([[path.parent.name == name for name in names] for path in photos])
    show(f"office-webcam: the {len(names)} untaught names found", share(claims[is_there]), "60%")
    show("office-webcam: absent names claimed", share(claims[~is_there]), "<= 2%")


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(PARTS), multiple=True)
def main(data, only):
    cap_threads()
    for part in only or PARTS:
        {"rgbd-desks": desks, "office-webcam": untaught}.get(part, scenes)(data / part, lkcat.load("office"))


if __name__ == "__main__":
    main()
