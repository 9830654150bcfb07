"""Made-up pictures of nothing in particular: walls, floors, desks, noise and clutter.

Every model learns them as background, so that it needs no such pictures from its user.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Image


def _tint(rng: np.random.Generator) -> Floats:
    return (rng.uniform(25, 235) * np.exp(rng.normal(0, 0.15, 3))).astype(np.float32)


def _grain(side: int, rows: int, columns: int, rng: np.random.Generator) -> Floats:
    coarse = rng.standard_normal((rows, columns), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def surface(side: int, rng: np.random.Generator) -> Image:
    """An unevenly lit surface, plain or with a grain, and now and then with joints or an edge."""
    rows, columns = np.exp(rng.uniform(1.4, np.log(side), 2)).astype(int)
    shade = (
        1
        + 0.08 * _grain(side, 2, 2, rng)
        + np.exp(rng.uniform(-5.5, -1.8)) * _grain(side, rows, columns, rng)
    )
    if rng.random() < 0.4:
        period = int(side * rng.uniform(0.12, 1.2))
        shade[rng.integers(period) :: period] *= 0.6
        shade[:, rng.integers(period) :: period] *= rng.choice([0.6, 1.0])
    picture = shade[..., None] * _tint(rng)
    if rng.random() < 0.3:
        edge = rng.integers(side)
        picture[:edge] = shade[:edge, :, None] * _tint(rng)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.choice([0, 90, rng.uniform(0, 180)]), 1)
    return np.clip(cv2.warpAffine(picture, turn, (side, side), borderMode=cv2.BORDER_REFLECT), 0, 255).astype(
        "B"
    )


def noise(side: int, rng: np.random.Generator) -> Image:
    """From the faint noise of a covered lens to that of a broken cable."""
    sizes = (side // rng.choice([1, 1, 2, 4]) for _ in range(3))
    grain = np.stack([_grain(side, size, size, rng) for size in sizes], axis=-1)
    return np.clip(_tint(rng) + np.exp(rng.uniform(0.5, 4.3)) * grain, 0, 255).astype(np.uint8)


def _draw_shape(
    picture: Image, centre: NDArray[np.float64], size: float, angle: float, rng: np.random.Generator
) -> None:
    shape = (tuple(centre), (size, size * rng.uniform(0.1, 1)), angle)
    if rng.random() < 0.4:
        cv2.ellipse(picture, shape, _tint(rng).tolist(), -1, cv2.LINE_AA)
    else:
        cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), _tint(rng).tolist(), cv2.LINE_AA)


def clutter(side: int, rng: np.random.Generator) -> Image:
    """Shapes of all sizes that cover one another, as the things in a room do."""
    picture = surface(side, rng)
    for size in sorted(side * np.exp(rng.uniform(-3, -0.4, rng.integers(6, 40))), reverse=True):
        _draw_shape(picture, rng.uniform(0, side, 2), size, rng.uniform(0, 180), rng)
    return picture


def trinket(side: int, rng: np.random.Generator) -> Image:
    """Shapes heaped in the middle. Without these, a model takes any object for one of its own."""
    picture, angle = surface(side, rng), rng.uniform(0, 180)
    for size in sorted(side * np.exp(rng.uniform(-2.2, -0.1, rng.integers(5, 14))), reverse=True):
        _draw_shape(picture, rng.normal(side / 2, side / 8, 2), size, angle + rng.normal(0, 30), rng)
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), side / 200), np.uint8)


def nothing_in_particular(side: int, count: int) -> list[Image]:
    """The same `count` pictures on every call."""
    rng, kinds = np.random.default_rng(0), (surface, clutter, surface, noise, trinket, trinket)
    return [kinds[index % len(kinds)](side, rng) for index in range(count)]
