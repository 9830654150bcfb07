"""Running DETR: boxes with the odds of COCO's 80 classes."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.networks.built import Built
from lkcat.networks.runtime import standardised
from lkcat.networks.weights import DETR
from lkcat.pictures.pixels import Image
from lkcat.pictures.resize import resize

_OUTPUTS = """
-, person, bicycle, car, motorcycle, airplane, bus, train, truck, boat, traffic light, fire hydrant, -,
stop sign, parking meter, bench, bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe, -,
backpack, umbrella, -, -, handbag, tie, suitcase, frisbee, skis, snowboard, sports ball, kite, baseball bat,
baseball glove, skateboard, surfboard, tennis racket, bottle, -, wine glass, cup, fork, knife, spoon, bowl,
banana, apple, sandwich, orange, broccoli, carrot, hot dog, pizza, donut, cake, chair, couch, potted plant,
bed, -, dining table, -, -, toilet, -, tv, laptop, mouse, remote, keyboard, cell phone, microwave, oven,
toaster, sink, refrigerator, -, book, clock, vase, scissors, teddy bear, hair drier, toothbrush
"""
_COLUMNS = {name.strip(): column for column, name in enumerate(_OUTPUTS.split(",")) if name.strip() != "-"}
CLASSES = tuple(_COLUMNS)
_LONGEST, _STRIDE = 1000, 32
_FREQUENCIES, _TEMPERATURE = 64, 10_000


def _graph() -> bytes:
    from lkcat.networks.detr import Detr

    network = Detr(DETR.tensors())
    return network.serialise(*network.outputs())


GRAPH = Built("detr-v1.graph", (DETR,), _graph)


def size_for(width: int, height: int, pixels: int) -> tuple[int, int]:
    zoom = min(math.sqrt(pixels / (width * height)), _LONGEST / max(width, height))
    return max(round(width * zoom), 1), max(round(height * zoom), 1)


def _places(columns: int, rows: int) -> Floats:
    """Sines and cosines of each feature's row, and then of its column."""

    def waves(count: int) -> Floats:
        slowing = _TEMPERATURE ** (np.arange(_FREQUENCIES) / _FREQUENCIES)
        angles = np.linspace(0, 2 * np.pi, count + 1)[1:, None] / slowing
        return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(count, -1).astype(np.float32)

    return np.hstack([waves(rows).repeat(columns, axis=0), np.tile(waves(columns), (rows, 1))])[None]


def boxes_and_chances(picture: Image, width: int, height: int, session: Any = None) -> tuple[Floats, Floats]:
    """100 boxes as centre and size in shares of the picture, and the probability of each of `CLASSES`."""
    inputs = {
        "image": standardised(resize(picture, width, height), width, height),
        "places": _places(math.ceil(width / _STRIDE), math.ceil(height / _STRIDE)),
    }
    boxes, logits = (session or GRAPH.session()).run(None, inputs)
    odds = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
    return boxes[0], (odds / odds.sum(axis=1, keepdims=True))[:, [*_COLUMNS.values()]]
