"""Pooled jets: the local features of the presets `fast` and `accurate`.

First and second derivatives of the log intensity are steered to four directions and split by sign,
which gives 16 responses a pixel: exactly one vector. They are averaged over cells, and a point is
described by the 3 x 3 cells around it. Points are Harris corners, and a grid for plain objects.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from lkcat.compute.jit import jit
from lkcat.compute.simd import LANES, broadcast, fma, load, maximum, splat, sqrt, store, total
from lkcat.features.feature_set import FeatureSet, Floats
from lkcat.features.filters import gaussian_blur, grey
from lkcat.features.harris import harris_response, strongest_maxima
from lkcat.pictures.pixels import Image
from lkcat.pictures.resize import resize
from lkcat.settings import Settings, setting

SIDE = 128
LENGTH = 9 * LANES

_SIGMA = 0.7
_STEP = 4  # Pixels between the samples of the pooled map; cells are two samples apart.
_WEAK = 6.0  # A response of this many grey levels counts half.
_BLANK = 1.5  # Sensor noise and the shading of a wall stay below this in the coarsest octave.
_FAINTEST_CORNER = 1e-3
_LOG = (130 * np.log(np.arange(256) + 30.0)).astype(np.float32)


@dataclass(frozen=True)
class PooledSettings(Settings):
    corners: int = setting(48, "Most Harris points of a crop.", 1, 256)
    grid: int = setting(14, "Grid points along a side in the finest of the three octaves.", 0, 28)


def _steering() -> Floats:
    """Rows 0 to 4 turn differences in x, y, xx, xy and yy into responses; row 5 weighs the other sign.

    An edge counts a little for its opposite, since an object may be lighter or darker than its desk.
    """
    first, second = np.arange(8) * np.pi / 4, np.arange(4) * np.pi / 4
    bends = 2 * np.array([np.cos(second) ** 2, np.cos(second) * np.sin(second) / 2, np.sin(second) ** 2])
    table = np.zeros((6, LANES), np.float32)
    table[:2, :8] = 0.375 * np.array([np.cos(first), np.sin(first)])
    table[2:5, 8:] = np.hstack([bends, -bends])
    table[5, :8] = -1 / 3
    return table


STEERING = _steering()


@jit
def block_responses(level: Floats, steering: Floats) -> Floats:
    """The mean rectified responses of each 4 x 4 block: rows x columns x 16. The outermost pixels give none.

    Differences are taken along a row, 16 pixels at once, and then steered, 16 responses at once.
    """
    side = len(level)
    blocks = side // _STEP
    out = np.zeros((blocks, blocks, LANES), np.float32)
    jet = np.zeros((5, side), np.float32)
    to_x, to_y, to_xx = load(steering, 0), load(steering, LANES), load(steering, 2 * LANES)
    to_xy, to_yy, opposite = load(steering, 3 * LANES), load(steering, 4 * LANES), load(steering, 5 * LANES)
    for y in range(1, side - 1):
        for start in range(1, side - 1, LANES):
            x = min(start, side - 1 - LANES)
            at = y * side + x
            centre, left, right = load(level, at), load(level, at - 1), load(level, at + 1)
            above, below = load(level, at - side), load(level, at + side)
            falling = load(level, at - side - 1) + load(level, at + side + 1)
            store(jet, x, right - left)
            store(jet, side + x, below - above)
            store(jet, 2 * side + x, right + left - centre - centre)
            store(jet, 3 * side + x, falling - load(level, at - side + 1) - load(level, at + side - 1))
            store(jet, 4 * side + x, above + below - centre - centre)
        for block in range(blocks):
            pooled = splat(0.0)
            for offset in range(_STEP):
                x = block * _STEP + offset
                response = fma(broadcast(jet, side + x), to_y, broadcast(jet, x) * to_x)
                response = fma(broadcast(jet, 2 * side + x), to_xx, response)
                response = fma(broadcast(jet, 3 * side + x), to_xy, response)
                response = fma(broadcast(jet, 4 * side + x), to_yy, response)
                pooled = pooled + maximum(response, response * opposite)
            at = (y // _STEP * blocks + block) * LANES
            store(out, at, fma(pooled, splat(1 / _STEP**2), load(out, at)))
    return out


@jit
def cells(blocks: Floats) -> Floats:
    """The responses, smoothed over 3 x 3 blocks."""
    side = len(blocks)
    across, out = np.empty_like(blocks), np.empty_like(blocks)
    outer, middle = splat(0.3), splat(0.4)
    for y in range(side):
        for x in range(side):
            row = y * side * LANES
            beside = load(blocks, row + max(x - 1, 0) * LANES) + load(
                blocks, row + min(x + 1, side - 1) * LANES
            )
            store(across, row + x * LANES, fma(beside, outer, load(blocks, row + x * LANES) * middle))
    for y in range(side):
        above, below = max(y - 1, 0) * side * LANES, min(y + 1, side - 1) * side * LANES
        for x in range(0, side * LANES, LANES):
            at = y * side * LANES + x
            beside = load(across, above + x) + load(across, below + x)
            store(out, at, fma(beside, outer, load(across, at) * middle))
    return out


@jit
def describe(pooled: Floats, positions: Floats, out: Floats) -> None:
    """Write the 3 x 3 cells around each position to `out`, over their contrast and to the power 3/4."""
    side = len(pooled)
    for point in range(len(positions)):
        column, row = int(positions[point, 0] * side), int(positions[point, 1] * side)
        energy = splat(0.0)
        for cell in range(9):
            y, x = (
                min(max(row + cell // 3 * 2 - 2, 0), side - 1),
                min(max(column + cell % 3 * 2 - 2, 0), side - 1),
            )
            responses = load(pooled, (y * side + x) * LANES)
            store(out, point * LENGTH + cell * LANES, responses)
            energy = fma(responses, responses, energy)
        gain = splat(1 / (np.sqrt(total(energy) / LENGTH) + _WEAK))
        for at in range(point * LENGTH, (point + 1) * LENGTH, LANES):
            share = load(out, at) * gain
            store(out, at, sqrt(share * sqrt(share)))


@cache
def _grid(count: int, octave: int) -> Floats:
    edge = 0.055 * 2**octave
    steps = np.linspace(edge, 1 - edge, count, dtype=np.float32)
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


def pooled_jets(crop: Image, settings: PooledSettings) -> FeatureSet:
    """The features of a square crop. A blank crop has none."""
    image, levels = cv2.LUT(resize(grey(crop), SIDE, SIDE), _LOG), []
    for side in (SIDE, SIDE // 2, SIDE // 4):
        shrunk = image if side == SIDE else cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
        levels.append(image := gaussian_blur(np.asarray(shrunk, np.float32), _SIGMA))
    blocks = [block_responses(level, STEERING) for level in levels]
    if blocks[-1].max() < _BLANK:
        return FeatureSet(
            np.zeros((0, 2), np.float32), np.zeros(0, np.float32), np.zeros((0, LENGTH), np.float32)
        )
    corners = strongest_maxima(harris_response(levels[1], _SIGMA, 0.04), settings.corners, _FAINTEST_CORNER)
    places = [_grid(settings.grid * share // 14, octave) for octave, share in enumerate((14, 10, 5))]
    places[0] = np.concatenate([(corners[:, :2] + np.float32(0.5)) * np.float32(2 / SIDE), places[0]])
    positions = np.concatenate(places)
    scales, descriptors = np.empty(len(positions), np.float32), np.empty((len(positions), LENGTH), np.float32)
    start = 0
    for octave, points in zip(blocks, places, strict=True):
        part = slice(start, start := start + len(points))
        describe(cells(octave), points, descriptors[part])
        scales[part] = 2 * len(crop) / (_STEP * len(octave))
    return FeatureSet(positions, scales, descriptors)
