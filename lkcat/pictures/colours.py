"""The everyday names of an object's colours."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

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


class _Shades(NamedTuple):
    """Limits in HSV, with saturation and value from 0 to 1. No data set with colour names has scored them."""

    pink_saturation: float = 0.5  # a red under this is pink,
    pink_value: float = 0.45  # if it is brighter than this
    brown_from: float = 8  # degrees of hue
    brown_to: float = 45
    brown_value: float = 0.5  # under which those hues are brown
    grey_saturation: float = 0.22  # under which a colour is white, grey or black
    grey_chroma: float = 0.08  # the same for saturation * value
    white_value: float = 0.56  # over which such a colour is white
    grey_value: float = 0.22  # over which it is grey
    black_value: float = 0.12  # under which any colour is black


_SHADE = _Shades()
_SECOND_COLOUR = 0.25  # share of an object from which a further colour is named


@cache
def _table() -> NDArray[np.intp]:
    """The index in `NAMES` of every BGR colour at five bits a channel."""
    cube = (np.indices((32, 32, 32), np.float32).reshape(3, 1, -1).transpose(1, 2, 0) + 0.5) / 32
    hue, saturation, value = cv2.cvtColor(np.ascontiguousarray(cube, np.float32), cv2.COLOR_BGR2HSV)[0].T
    names = np.array(list(_HUES.values()))[np.digitize(hue, list(_HUES))]
    names[(names == "red") & (saturation < _SHADE.pink_saturation) & (value > _SHADE.pink_value)] = "pink"
    names[(hue > _SHADE.brown_from) & (hue < _SHADE.brown_to) & (value < _SHADE.brown_value)] = "brown"
    pale = (saturation < _SHADE.grey_saturation) | (saturation * value < _SHADE.grey_chroma)
    names[pale] = np.where(value[pale] > _SHADE.white_value, "white", "grey")
    names[(value < _SHADE.black_value) | (pale & (value <= _SHADE.grey_value))] = "black"
    return np.array([NAMES.index(name) for name in names.tolist()])


def colour_shares(pixels: Image) -> NDArray[np.float64]:
    """The share of each of `NAMES` among BGR pixels [n, 3]."""
    names = _table()[(pixels >> 3) @ np.array([1024, 32, 1])]
    return np.bincount(names, minlength=len(NAMES)) / max(len(names), 1)


def colour_names(shares: NDArray[np.float64]) -> tuple[str, ...]:
    """The main colour, then those that also cover much of the object."""
    first, *others = np.argsort(-shares, kind="stable").tolist()
    return (NAMES[first], *(NAMES[index] for index in others if shares[index] >= _SECOND_COLOUR))
