"""Made-up pictures of nothing in particular: walls, floors, desks, noise, clutter and lamps.

Every model learns them as background, so that it needs no such pictures from its user.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Image

# A pair is a range to draw from. Lengths are shares of the side, and _LOG marks natural logarithms.
_GREY, _LOG_TINT = (25, 235), 0.15  # A colour's grey level, and the deviation of each channel from it.
_SHADING, _LOG_GRAIN, _LOG_FEWEST_GRAINS = 0.08, (-5.5, -1.8), 1.4  # Two contrasts; grains along a side.
_JOINT_CHANCE, _JOINT_PERIOD, _JOINT_SHADE = 0.4, (0.12, 1.2), 0.6
_EDGE_CHANCE = 0.3
_NOISE_PIXELS, _LOG_NOISE = (1, 1, 2, 4), (0.5, 4.3)  # Grain sizes to choose from; grey levels.
_ELLIPSE_CHANCE, _ASPECT = 0.4, (0.1, 1)
_CLUTTER_SHAPES, _LOG_CLUTTER_SIZE = (6, 40), (-3, -0.4)
_HEAP_SHAPES, _LOG_HEAP_SIZE = (5, 14), (-2.2, -0.1)
_HEAP_SPREAD, _HEAP_DEGREES, _HEAP_BLUR = 1 / 8, 30, 1 / 200  # Deviations of place and angle; a sigma.
_LIGHTS, _LOG_LIGHT_SIZE, _LIGHT_ASPECTS, _ROUND_LIGHTS = (1, 1, 1, 2), (-2.6, -0.4), (1, 1, 0.7, 0.5), 0.7
_LIGHT_SPREAD, _GLOW = 0.04, (0.04, 0.2)  # The deviation of their place; a sigma over their size.
_DARKNESS, _DARK_NOISE = (-10, 25), (0, 0, 1)  # Grey levels.
_SCENES, _DARK_SCENES = 144, 24


def _tint(rng: np.random.Generator) -> Floats:
    return (rng.uniform(*_GREY) * np.exp(rng.normal(0, _LOG_TINT, 3))).astype(np.float32)


def _grain(side: int, rows: int, columns: int, rng: np.random.Generator) -> Floats:
    coarse = rng.standard_normal((rows, columns), np.float32)
    return np.asarray(cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC), np.float32)


def surface(side: int, rng: np.random.Generator) -> Image:
    """An unevenly lit surface, plain or with a grain, and now and then with joints or an edge."""
    rows, columns = np.exp(rng.uniform(_LOG_FEWEST_GRAINS, np.log(side), 2)).astype(int)
    shade = (
        1
        + _SHADING * _grain(side, 2, 2, rng)
        + np.exp(rng.uniform(*_LOG_GRAIN)) * _grain(side, rows, columns, rng)
    )
    if rng.random() < _JOINT_CHANCE:
        period = int(side * rng.uniform(*_JOINT_PERIOD))
        shade[rng.integers(period) :: period] *= _JOINT_SHADE
        shade[:, rng.integers(period) :: period] *= rng.choice([_JOINT_SHADE, 1.0])
    picture = shade[..., None] * _tint(rng)
    if rng.random() < _EDGE_CHANCE:
        edge = rng.integers(side)
        picture[:edge] = shade[:edge, :, None] * _tint(rng)
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.choice([0, 90, rng.uniform(0, 180)]), 1)
    return np.clip(cv2.warpAffine(picture, turn, (side, side), borderMode=cv2.BORDER_REFLECT), 0, 255).astype(
        "B"
    )


def noise(side: int, rng: np.random.Generator) -> Image:
    """From the faint noise of a covered lens to that of a broken cable."""
    sizes = (side // rng.choice(_NOISE_PIXELS) for _ in range(3))
    grain = np.stack([_grain(side, size, size, rng) for size in sizes], axis=-1)
    return np.clip(_tint(rng) + np.exp(rng.uniform(*_LOG_NOISE)) * grain, 0, 255).astype(np.uint8)


def fill_shape(picture: Image, shape: tuple, is_round: bool, colour: list[float]) -> None:
    """An ellipse or a rectangle, given its centre, its size and its angle."""
    if is_round:
        cv2.ellipse(picture, shape, colour, -1, cv2.LINE_AA)
    else:
        cv2.fillConvexPoly(picture, cv2.boxPoints(shape).astype(np.int32), colour, cv2.LINE_AA)


def _draw_shape(
    picture: Image, centre: NDArray[np.float64], size: float, angle: float, rng: np.random.Generator
) -> None:
    shape = (tuple(centre), (size, size * rng.uniform(*_ASPECT)), angle)
    fill_shape(picture, shape, rng.random() < _ELLIPSE_CHANCE, _tint(rng).tolist())


def _sizes(side: int, logs: tuple[float, float], count: int, rng: np.random.Generator) -> list[float]:
    return sorted(side * np.exp(rng.uniform(*logs, count)), reverse=True)


def clutter(side: int, rng: np.random.Generator) -> Image:
    """Shapes of all sizes that cover one another, as the things in a room do."""
    picture = surface(side, rng)
    for size in _sizes(side, _LOG_CLUTTER_SIZE, int(rng.integers(*_CLUTTER_SHAPES)), rng):
        _draw_shape(picture, rng.uniform(0, side, 2), size, rng.uniform(0, 180), rng)
    return picture


def trinket(side: int, rng: np.random.Generator) -> Image:
    """Shapes heaped in the middle. Without these, a model takes any object for one of its own."""
    picture, angle = surface(side, rng), rng.uniform(0, 180)
    for size in _sizes(side, _LOG_HEAP_SIZE, int(rng.integers(*_HEAP_SHAPES)), rng):
        centre = rng.normal(side / 2, side * _HEAP_SPREAD, 2)
        _draw_shape(picture, centre, size, angle + rng.normal(0, _HEAP_DEGREES), rng)
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), side * _HEAP_BLUR), np.uint8)


def lights(side: int, rng: np.random.Generator) -> Image:
    """Lamps, screens and windows in the dark, with the glow that a lens gives them."""
    picture = np.zeros((side, side, 3), np.uint8)
    for size in (sizes := _sizes(side, _LOG_LIGHT_SIZE, int(rng.choice(_LIGHTS)), rng)):
        centre, aspect = (
            rng.normal(side / 2, side * _LIGHT_SPREAD * len(sizes), 2),
            rng.choice(_LIGHT_ASPECTS),
        )
        colour = (_tint(rng) + _GREY[1]).clip(0, 255).tolist()
        shape = (tuple(centre), (size, size * aspect), rng.choice([0.0, 90.0]))
        fill_shape(picture, shape, rng.random() < _ROUND_LIGHTS, colour)
    glowing = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), sizes[0] * rng.uniform(*_GLOW))
    dark = rng.uniform(*_DARKNESS) + rng.choice(_DARK_NOISE) * rng.standard_normal(glowing.shape)
    return np.clip(glowing + dark, 0, 255).astype(np.uint8)


def nothing_in_particular(side: int) -> list[Image]:
    """The same pictures on every call."""
    rng, makers = np.random.default_rng(0), (surface, clutter, surface, noise, trinket, trinket)
    lit = [makers[index % len(makers)](side, rng) for index in range(_SCENES)]
    return lit + [lights(side, rng) for _ in range(_DARK_SCENES)]
