"""One pass of both networks over a picture."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.networks import common_objects, open_vocabulary
from lkcat.pictures.cutout import reduced
from lkcat.pictures.pixels import Image, Pixels

_KEPT_PIXELS = 800 * 600
_LEAST_CHANCE, _MOST_CHANCE = 1e-4, 0.999


class Effort(NamedTuple):
    patches: int
    """OWL-ViT's, at most."""
    zoom: float
    """By which a small picture is enlarged for it, at most."""
    pixels: int
    """DETR's."""
    mirrored: bool


QUICK = Effort(300, 1.2, 640 * 480, False)
CLOSER = Effort(576, 1.5, _KEPT_PIXELS, True)


class Pass(NamedTuple):
    """Boxes are left, top, right and bottom, in shares of the picture."""

    boxes: Floats
    vectors: Floats
    common_boxes: Floats
    common_logits: Floats
    """For each of DETR's classes."""


def load_networks() -> None:
    open_vocabulary.VISION.session()
    common_objects.GRAPH.session()


def kept_picture(pixels: Pixels) -> Image:
    """A copy with as much detail as the networks take, which outlasts the frame."""
    return reduced(pixels, _KEPT_PIXELS)


def run_pass(picture: Image, effort: Effort) -> Pass:
    height, width = picture.shape[:2]
    shown = np.ascontiguousarray(picture[:, ::-1]) if effort.mirrored else picture
    patches = min(effort.patches, width * height * (effort.zoom / open_vocabulary.PATCH) ** 2)
    boxes, vectors = open_vocabulary.boxes_and_vectors(
        shown, *open_vocabulary.grid_for(width, height, patches)
    )
    common, chances = common_objects.boxes_and_chances(
        shown, *common_objects.size_for(width, height, effort.pixels)
    )
    chances = chances.clip(_LEAST_CHANCE, _MOST_CHANCE)
    logits = np.log(chances / (1 - chances))
    return Pass(_edges(boxes, effort.mirrored), vectors, _edges(common, effort.mirrored), logits)


def _edges(boxes: Floats, mirrored: bool) -> Floats:
    centres = boxes[:, :2] * (-1, 1) + (1, 0) if mirrored else boxes[:, :2]
    return np.hstack([centres - boxes[:, 2:] / 2, centres + boxes[:, 2:] / 2]).clip(0, 1)
