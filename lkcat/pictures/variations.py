"""Other ways in which a crop might have been seen, to train on."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.pixels import Image
from lkcat.pictures.surfaces import surface

Mask = NDArray[np.bool_]


def _warp(image: Image, linear: NDArray[np.float64], shift: NDArray[np.float64] | float = 0.0) -> Image:
    centre = np.full(2, (len(image) - 1) / 2)
    matrix = np.column_stack([linear, centre - linear @ centre + shift])
    return np.asarray(
        cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE), np.uint8
    )


def _turn(degrees: float) -> NDArray[np.float64]:
    return np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2], np.float64)


def scaled(crop: Image, factor: float) -> Image:
    """The crop with its contents larger by `factor`."""
    return _warp(crop, factor * np.eye(2))


def varied(crop: Image, mask: Mask | None, rng: np.random.Generator) -> Image:
    """The crop from a slightly different place and, where a mask shows the object, on another surface."""
    stretch, along = np.exp(rng.uniform(-0.2, 0.2)), _turn(rng.uniform(0, 180))
    linear = _turn(rng.uniform(-30, 30)) @ along @ np.diag([stretch, 1 / stretch]) @ along.T
    linear, shift = linear * np.exp(rng.uniform(-0.36, 0.1)), rng.uniform(-0.08, 0.08, 2) * len(crop)
    moved = _warp(crop, linear, shift)
    if mask is None:
        return moved
    share = cv2.blur(_warp(mask * np.uint8(255), linear, shift), (2, 2)).astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(moved, surface(len(crop), rng), share, 1 - share), np.uint8)
