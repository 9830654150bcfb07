"""How often a model names what it was never taught, and what teaching does to it, on real pictures.

python benchmarks/unknowns.py DATA fast|classic|accurate|office
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import protocols
from protocols import answers, show

import lkcat
from lkcat.compute.threads import cap_threads
from lkcat.model.model import Model
from lkcat.pictures.box import Box
from lkcat.pictures.files import read_picture
from lkcat.pictures.folders import labelled_pictures, pictures_in


def report(row: str, model: Model, pictures: protocols.Pictures) -> protocols.Answers:
    given = answers(model, pictures)
    known = [(name, answer) for name, answer in given if name in model.categories]
    line = f"{row:<30} best {show([answer.best == name for name, answer in known])}"
    line += f", right and accepted {show([answer.category == name for name, answer in known])}"
    if others := [answer for name, answer in given if name not in model.categories]:
        bar = np.quantile([answer.confidence for answer in others], 0.95)
        line += f", unknowns accepted {show([answer.category is not None for answer in others])}"
        line += (
            f", right at 5% {np.mean([one.best == name and one.confidence > bar for name, one in known]):.1%}"
        )
    print(line, flush=True)
    return given


def bare(data: Path) -> list[np.ndarray]:
    """Brick walls, the flattest patch of each room and of some office photos, and noise."""
    rng = np.random.default_rng(1)
    pictures = [read_picture(path) for path in pictures_in(data / "planes" / "wall")]
    for path in [*pictures_in(data / "rooms"), *pictures_in(data / "office-webcam")[::6]]:
        image = read_picture(path)
        side = min(image.shape[:2]) // 4
        corners = rng.integers(0, (image.shape[1] - side, image.shape[0] - side), (40, 2))
        pictures.append(
            min((image[Box(x, y, side, side).slices] for x, y in corners), key=lambda p: p.std((0, 1)).sum())
        )
    return pictures + [
        np.clip(rng.normal(128, spread, (256, 256, 3)), 0, 255).astype("B") for spread in range(3, 90, 3)
    ]


def lessons(model: Model, first: protocols.Pictures, names: list[str]) -> Model:
    for name in names:
        model = model.teach(name, [read_picture(path) for path in first[name]])
    return model


def preset_rows(data: Path, preset: str) -> None:
    everything, (first, rest) = labelled_pictures(data / "office-webcam"), protocols.office(data)
    names, surfaces = list(first), {"": bare(data)}

    def part(row: str, chosen: list[str], views: int = 0, stepwise: bool = False) -> Model:
        train = {
            name: first[name][:: len(first[name]) // views][:views] if views else first[name]
            for name in chosen
        }
        model = lessons(Model.empty(preset), train, chosen) if stepwise else lkcat.train(train, preset)
        report(row, model, {**everything, **{name: rest[name] for name in chosen}})
        return model

    web = lkcat.train(data / "caltech", preset)
    report("web-to-office", web, everything)
    half = part("half: even categories", names[::2])
    part("half: odd categories", names[1::2])
    part("half: first 16", names[:16])
    part("half: last 15", names[16:])
    part("half: even, step by step", names[::2], stepwise=True)
    part("half: even, five views each", names[::2], 5)
    single = [part(f"one category: {name}", [name]) for name in ("cup", "keyboard", "stapler")]
    part("one category, five views: cup", ["cup"], 5)
    named = [
        answer.category is not None
        for model in (web, half, single[0])
        for _, answer in answers(model, surfaces)
    ]
    print(f"walls, floors and noise accepted by three of these: {show(named)}")


def particular_rows(data: Path, start: Model) -> None:
    cups = protocols.masked_eth80(data)["cup"]
    objects = [(cups[at : at + 41 : 2], cups[at + 1 : at + 41 : 2]) for at in range(0, 410, 41)]
    signs = [[read_picture(path) for path in own] for own in labelled_pictures(data / "signs").values()]
    for row, things in (("ETH-80 cups", objects), ("signs", [(own[:40:2], own[40:]) for own in signs])):
        found, mistaken = [], []
        for index, (shown, unseen) in enumerate(things):
            model = start.teach("mine", shown, particular=True)
            twins = [
                picture for other, (_, own) in enumerate(things) if other != index for picture in own[::4]
            ]
            found += [model.classify(picture).category == "mine" for picture in unseen]
            mistaken += [model.classify(picture).category == "mine" for picture in twins]
        print(f"particular {row}: found {show(found)}, look-alikes accepted {show(mistaken)}", flush=True)


def office_rows(data: Path) -> None:
    model, everything = lkcat.load("office"), labelled_pictures(data / "office-webcam")
    given = report("office", model, everything)
    print(f"cups right and accepted: {show([one.category == 'cup' for name, one in given if name == 'cup'])}")
    named = [model.classify(picture).category is not None for picture in bare(data)]
    print(f"walls, floors and noise accepted: {show(named)}")
    first, rest = protocols.office(data)
    lacking = [name for name in first if name not in model.categories]
    taught = lessons(model, first, lacking)
    report("taught: the 19 new", taught, {name: rest[name] for name in lacking})
    others = {"": pictures_in(data / "coco-crops" / "dog") + pictures_in(data / "signs")[::8]}
    report(
        "taught: the original 12", taught, {**{name: everything[name] for name in model.categories}, **others}
    )
    particular_rows(data, model)


if __name__ == "__main__":
    cap_threads()
    protocols.remember_embeddings()
    if sys.argv[2] == "office":
        office_rows(Path(sys.argv[1]))
    else:
        preset_rows(Path(sys.argv[1]), sys.argv[2])
