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
from lkcat.pictures.box import as_box
from lkcat.pictures.files import open_picture
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.pipeline import find_objects
from lkcat.workflows.evaluate_scenes import SceneAnswer, Truth, category_figures, overall

EVERYDAY = ["cup", "bottle", "bowl", "laptop", "keyboard", "mouse", "cell phone", "book", "remote", "tv"]
EVERYDAY += ["scissors", "backpack", "wine glass", "vase", "clock", "banana", "apple", "orange"]
EVERYDAY += ["teddy bear", "potted plant"]
NONSENSE = ["blorft", "zedizel", "vebitox", "asdfgh", "democracy", "tuesday", "silence", "unicorn"]
SPELLINGS = {"tvmonitor": "tv", "pottedplant": "potted plant"}
LEAST_OBJECTS = 5
PARTS = ("coco-scenes", "rooms", "rgbd-desks", "office-webcam")


def scene_figures(folder, model, names, also=()):
    """The figures of each name that has enough objects, and the answers."""
    truth = json.loads((folder / "objects.json").read_text())

    def answer(picture):
        found = find_objects(model, open_picture(folder / picture), names=[*names, *also], weak=True)
        truths = [
            Truth(
                SPELLINGS.get(one["category"], one["category"]), as_box(one["box"]), one.get("crowd", False)
            )
            for one in truth[picture]
        ]
        return SceneAnswer(folder / picture, truths, [one.prediction for one in found.detections])

    answers = [*parallel_map(answer, truth)]
    figures = {name: category_figures(answers, name) for name in names}
    return {name: own for name, own in figures.items() if own.named.whole >= LEAST_OBJECTS}, answers


def counted(part):
    return f"{part} ({part.part}/{part.whole})"


def scenes(folder, model):
    figures, answers = scene_figures(folder, model, EVERYDAY, NONSENSE)
    total = overall([*figures.values()])
    is_coco = folder.name == "coco-scenes"
    figure = f"{100 * total.average_precision:.1f} ({100 * figures['cup'].average_precision:.1f})"
    show(f"{folder.name}: mAP50 (cups alone)", figure, "70 (75)" if is_coco else "70 (68)")
    show(f"{folder.name}: objects named", counted(total.named), "50%" * is_coco)
    show(f"{folder.name}: named boxes that are right", counted(total.right), "75%" * is_coco)
    claims = sum(one.category in NONSENSE for answer in answers for one in answer.found)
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
