"""The everyday names of an object's colours."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.pixels import Image

NAMES = ("black", "white", "grey", "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")
_HUES = {
    12: "red",
    40: "orange",
    70: "yellow",
    170: "green",
    255: "blue",
    305: "purple",
    340: "pink",
    361: "red",
}
"""The name of the hues below each angle, in degrees."""
_SECOND_COLOUR = 0.25
"""The share of an object from which a further colour is named."""


@cache
def _table() -> NDArray[np.intp]:
    """The index in `NAMES` of every BGR colour at five bits a channel."""
    cube = (np.indices((32, 32, 32), np.float32).reshape(3, 1, -1).transpose(1, 2, 0) + 0.5) / 32
    hue, saturation, value = cv2.cvtColor(np.ascontiguousarray(cube, np.float32), cv2.COLOR_BGR2HSV)[0].T
    names = np.array(list(_HUES.values()))[np.digitize(hue, list(_HUES))]
    names[(names == "red") & (saturation < 0.5) & (value > 0.45)] = "pink"
    names[(hue > 8) & (hue < 45) & (value < 0.5)] = "brown"
    pale = (saturation < 0.22) | (saturation * value < 0.08)
    names[pale] = np.where(value[pale] > 0.56, "white", np.where(value[pale] > 0.22, "grey", "black"))
    names[value < 0.12] = "black"
    return np.array([NAMES.index(name) for name in names.tolist()])


def colour_shares(pixels: Image) -> NDArray[np.float64]:
    """The share of each of `NAMES` among BGR pixels [n, 3]."""
    names = _table()[(pixels >> 3) @ np.array([1024, 32, 1])]
    return np.bincount(names, minlength=len(NAMES)) / max(len(names), 1)


def colour_names(shares: NDArray[np.float64]) -> tuple[str, ...]:
    """The main colour, then those that also cover much of the object."""
    first, *others = np.argsort(-shares, kind="stable").tolist()
    return (NAMES[first], *(NAMES[index] for index in others if shares[index] >= _SECOND_COLOUR))
