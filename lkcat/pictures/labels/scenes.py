"""A picture with its labelled boxes, and the teaching pictures that it gives."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lkcat.errors import InputError
from lkcat.pictures.box import Box
from lkcat.pictures.cutout import Shown
from lkcat.pictures.files import open_picture
from lkcat.pictures.folders import category_name, is_reserved, name_key
from lkcat.pictures.overlap import rounded
from lkcat.pictures.pixels import Pixels

_SAME_SHAPE = 0.05  # By which the logarithms of two aspects may differ.
_LEAST_SIDE = 12  # Pixels of a box that is learned.
_MOST_BACKGROUNDS = 100


def label_name(text: str, source: Path) -> str:
    try:
        return category_name(text)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


class Label(NamedTuple):
    name: str
    edges: tuple[float, float, float, float]
    """Left, top, right and bottom."""
    is_crowd: bool = False


class Scene(NamedTuple):
    path: Path
    labels: Sequence[Label]
    size: tuple[float, float] | None
    """The picture's width and height in the labels' unit: (1, 1) for shares, and None for its own pixels."""
    source: Path
    """The file of its labels, relative to what the user named."""

    def boxes(self, pixels: Pixels) -> list[Box]:
        """The labels' boxes in the picture, which may have been scaled since."""
        whole = Box(0, 0, pixels.width, pixels.height)
        zoom = np.divide(whole[2:], self.size or whole[2:])
        if self.size != (1, 1) and abs(math.log(zoom[0] / zoom[1])) > _SAME_SHAPE:
            raise InputError(
                f"{self.path} is {whole.width}x{whole.height} when upright, but was labelled as "
                "{:g}x{:g}: turn or crop it as it was then".format(*self.size or ())
            )
        return [rounded(np.tile(zoom, 2) * label.edges).intersection(whole) for label in self.labels]


class Labelled(NamedTuple):
    """One object of a scene, or with None all that is none."""

    scene: Scene
    label: int | None

    @property
    def path(self) -> Path:
        return self.scene.path

    def shown(self) -> Shown:
        boxes = self.scene.boxes(pixels := open_picture(self.path))
        if self.label is None:
            return Shown(pixels, others=boxes)
        if min((box := boxes.pop(self.label))[2:]) < 1 or max(box[2:]) < _LEAST_SIDE:
            raise InputError(f"a box of {box.width}x{box.height} pixels in {self.path} is too small to learn")
        return Shown(pixels, box=box, others=boxes)


def labelled_objects(scenes: Sequence[Scene]) -> dict[str, list[Labelled]]:
    """The objects of each category, and as background some scenes without their objects."""
    names: dict[str, str] = {}
    objects: dict[str, list[Labelled]] = {}
    for scene in scenes:
        for at, label in enumerate(scene.labels):
            if not label.is_crowd:
                objects.setdefault(names.setdefault(name_key(label.name), label.name), []).append(
                    Labelled(scene, at)
                )
    if all(map(is_reserved, objects)):
        raise InputError("the labels have no box of any category")
    rest = [Labelled(scene, None) for scene in scenes[:: -(-len(scenes) // _MOST_BACKGROUNDS)]]
    logging.getLogger(__name__).info("what has no box in the %d scenes is learned as background", len(scenes))
    background = names.get("background", "background")
    return dict(sorted(objects.items())) | {background: objects.get(background, []) + rest}
