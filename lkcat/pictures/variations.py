"""Other ways in which a crop might have been seen, to train on."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.pixels import Image, Mask
from lkcat.pictures.resize import resize
from lkcat.pictures.surfaces import surface

# Variations are drawn evenly: turns in degrees, stretches and zooms as logarithms, shifts in crop sides.
_TURN, _STRETCH, _ZOOM, _SHIFT = 30, 0.2, (-0.36, 0.1), 0.08
_DOWN_STRETCH, _DOWN_ZOOM, _DOWN_SHIFT = 0.1, (-0.1, 0.05), 0.02  # Of an object that is put down.
_COVERED = (0.25, 0.72)  # The share of the crop that is hidden.
_COVERED_SIDES = (0.45, 0, 0.45, 0.1)  # The chances of left, top, right and bottom.
_FRAME = 1.2  # The side of a crop over that of its object, as the default margin gives it.
_DESK_TEXTURE = 0.25  # Share of a surface's contrast that a desk keeps.
_DESK_TINT = 0.2  # Deviation of the logarithm of each channel's gain.
_DISTANT_SIDE = (45, 110)  # Pixels that the crop of a distant object has.


def _warp(image: Image, linear: NDArray[np.float64], shift: NDArray[np.float64] | float = 0.0) -> Image:
    centre = np.full(2, (len(image) - 1) / 2)
    matrix = np.column_stack([linear, centre - linear @ centre + shift])
    return np.asarray(
        cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE), np.uint8
    )


def _turn(degrees: float) -> NDArray[np.float64]:
    return np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2], np.float64)


def _stretch(most: float, rng: np.random.Generator) -> NDArray[np.float64]:
    factor, along = np.exp(rng.uniform(-most, most)), _turn(rng.uniform(0, 180))
    return along @ np.diag([factor, 1 / factor]) @ along.T


def _paste(
    crop: Image, mask: Mask, linear: NDArray[np.float64], shift: NDArray[np.float64], behind: Image
) -> Image:
    share = cv2.blur(_warp(mask * np.uint8(255), linear, shift), (2, 2)).astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(_warp(crop, linear, shift), behind, share, 1 - share), np.uint8)


def scaled(crop: Image, factor: float) -> Image:
    """The crop with its contents larger by `factor`."""
    return _warp(crop, factor * np.eye(2))


def varied(crop: Image, mask: Mask | None, rng: np.random.Generator) -> Image:
    """The crop from a slightly different place and, where a mask shows the object, on another surface."""
    linear = _turn(rng.uniform(-_TURN, _TURN)) @ _stretch(_STRETCH, rng) * np.exp(rng.uniform(*_ZOOM))
    shift = rng.uniform(-_SHIFT, _SHIFT, 2) * len(crop)
    return (
        _warp(crop, linear, shift)
        if mask is None
        else _paste(crop, mask, linear, shift, surface(len(crop), rng))
    )


def covered(crop: Image, rng: np.random.Generator) -> Image:
    """The crop with one side of it hidden, in the colour of its rim."""
    turns, edge = rng.choice(4, p=_COVERED_SIDES), round(rng.uniform(*_COVERED) * len(crop))
    picture = np.rot90(crop, turns).copy()
    picture[:, :edge] = np.median(np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]]), axis=0)
    return np.ascontiguousarray(np.rot90(picture, -turns))


def put_down(crop: Image, mask: Mask, rng: np.random.Generator) -> Image:
    """The masked object as it would be found later: lying any way round on a desk, and further away."""
    side = len(crop)
    linear = _turn(rng.uniform(-180, 180)) @ _stretch(_DOWN_STRETCH, rng)
    outline = (np.argwhere(mask)[:, ::-1] - (side - 1) / 2) @ linear.T
    low, high = outline.min(axis=0), outline.max(axis=0) + 1
    zoom = side / _FRAME / (high - low).max() * np.exp(rng.uniform(*_DOWN_ZOOM))
    shift = rng.uniform(-_DOWN_SHIFT, _DOWN_SHIFT, 2) * side - (low + high) / 2 * zoom
    desk = surface(side, rng)
    faded = _DESK_TEXTURE * desk + (1 - _DESK_TEXTURE) * desk.mean(axis=(0, 1))
    tinted = faded * np.exp(rng.normal(0, _DESK_TINT, 3))
    desk = np.minimum(tinted, 255).astype(np.uint8)
    small = int(rng.uniform(*_DISTANT_SIDE))
    return resize(resize(_paste(crop, mask, linear * zoom, shift, desk), small, small), side, side)
