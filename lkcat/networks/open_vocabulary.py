"""Running OWL-ViT: boxes with vectors for a picture, and vectors for names."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.networks.built import Built
from lkcat.networks.byte_pairs import END, START, encode
from lkcat.networks.weights import OWLVIT, OWLVIT_GRID
from lkcat.pictures.pixels import Image, as_bgr
from lkcat.pictures.resize import resize

PATCH, GRID, TOKENS = 32, OWLVIT_GRID, 16
"""A patch's side in pixels, the patches along a side of the grid that it was trained on, a text's tokens."""
_PHRASES = ("{}", "a photo of a {}.", "a photo of the small {}.", "a bad photo of the {}.")


def _vision_graph() -> bytes:
    from lkcat.networks.owlvit import OwlVision

    network = OwlVision(OWLVIT.tensors(), integers=True)
    return network.serialise(*network.outputs())


def _text_graph() -> bytes:
    from lkcat.networks.owlvit import OwlText

    network = OwlText(OWLVIT.tensors())
    return network.serialise(network.vectors())


VISION = Built("owlvit-vision-v2.graph", (OWLVIT,), _vision_graph)
TEXT = Built("owlvit-text-v1.graph", (OWLVIT,), _text_graph)


def grid_for(width: int, height: int, patches: float) -> tuple[int, int]:
    """The columns and rows of about so many patches, in a picture's own shape."""
    side = max(math.sqrt(width * height / patches), width / GRID, height / GRID)
    return max(round(width / side), 1), max(round(height / side), 1)


def boxes_and_vectors(picture: Image, columns: int, rows: int, session: Any = None) -> tuple[Floats, Floats]:
    """For each patch: a box's centre and size in shares of the picture, and its vector.

    The picture takes up one corner of the grid that the network was trained on, and the rest is left out.
    """
    pixels = as_bgr(resize(picture, columns * PATCH, rows * PATCH))
    patches = pixels.reshape(rows, PATCH, columns, -1).swapaxes(1, 2).astype(np.float32, order="C")
    cells = np.add.outer(GRID * np.arange(rows), np.arange(columns)).ravel()
    inputs = {"patches": patches.reshape(1, len(cells), -1), "cells": cells}
    boxes, vectors = (session or VISION.session()).run(None, inputs)
    return boxes[0] * np.tile(np.float32(GRID) / np.array([columns, rows], np.float32), 2), vectors[0]


def tokens(text: str) -> list[int]:
    """With the marks of start and end, and cut to `TOKENS`."""
    return [START, *encode(text)[: TOKENS - 2], END]


def text_vector(text: str) -> Floats:
    ids = tokens(text)
    return TEXT.session().run(None, {"tokens": np.pad([ids], ((0, 0), (0, TOKENS - len(ids))))})[0][
        0, len(ids) - 1
    ]


def name_vector(name: str) -> Floats:
    """The unit vector of a name, as the mean over some ways to say it."""
    mean = np.mean([text_vector(phrase.format(name)) for phrase in _PHRASES], axis=0)
    return mean / np.linalg.norm(mean)
