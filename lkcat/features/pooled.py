"""Pooled jets: the local features of the presets `fast` and `accurate`.

First and second derivatives of the log intensity are steered to four directions and split by sign,
which gives 16 responses a pixel: exactly one vector. They are averaged over cells, and a point is
described by the 3 x 3 cells around it. Points are Harris corners, and a grid for plain objects.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats
from lkcat.compute.simd import LANES, broadcast, fma, load, maximum, splat, sqrt, store, total
from lkcat.features.feature_set import FeatureSet
from lkcat.features.filters import gaussian_blur, grey
from lkcat.features.harris import ALPHA, harris_response, strongest_maxima
from lkcat.pictures.pixels import Image
from lkcat.pictures.resize import resize
from lkcat.settings import Settings, setting

SIDE = 128
LENGTH = 9 * LANES

_SIGMA = 0.7  # Pixels of each octave.
_STEP = 4  # Pixels between the samples of the pooled map; cells are two samples apart.
_WEAK = 6.0  # A response of this many grey levels counts half.
_BLANK = 1.5  # Sensor noise and the shading of a wall stay below this in the coarsest octave.
_MOST_CORNERS = 256
_FAINTEST_CORNER = 1e-3
_EDGE_GAIN, _BEND_GAIN = 0.375, 2  # Of first and of second differences.
_OPPOSITE = 1 / 3  # What an edge counts for its opposite.
_CELL_OUTER, _CELL_MIDDLE = 0.3, 0.4  # The weights of the three blocks across a cell.
_GRID_POINTS = (14, 10, 5)  # Along a side of each octave, in proportion.
_GRID_EDGE = 0.055  # Left free by the finest grid, as a share of the side. It doubles with each octave.
_LOG_GAIN, _LOG_OFFSET = 130, 30.0  # The slope is one at the grey value 100, and bounded in the dark.
LOG_INTENSITY = (_LOG_GAIN * np.log(np.arange(256) + _LOG_OFFSET)).astype(np.float32)


@dataclass(frozen=True)
class PooledSettings(Settings):
    corners: int = setting(48, "Most Harris points of a crop.", 1, _MOST_CORNERS)
    grid: int = setting(14, "Grid points along a side in the finest of the three octaves.", 0, 28)


def _steering() -> Floats:
    """Rows 0 to 4 turn differences in x, y, xx, xy and yy into responses; row 5 weighs the other sign.

    An edge counts a little for its opposite, since an object may be lighter or darker than its desk.
    """
    first, second = np.arange(8) * np.pi / 4, np.arange(4) * np.pi / 4
    bends = _BEND_GAIN * np.array(
        [np.cos(second) ** 2, np.cos(second) * np.sin(second) / 2, np.sin(second) ** 2]
    )
    table = np.zeros((6, LANES), np.float32)
    table[:2, :8] = _EDGE_GAIN * np.array([np.cos(first), np.sin(first)])
    table[2:5, 8:] = np.hstack([bends, -bends])
    table[5, :8] = -_OPPOSITE
    return table


STEERING = _steering()


@jit
def block_responses(level: Floats) -> Floats:
    """The mean rectified responses of each 4 x 4 block: rows x columns x 16. The outermost pixels give none.

    Differences are taken along a row, 16 pixels at once, and then steered, 16 responses at once.
    """
    side = len(level)
    blocks = side // _STEP
    out = np.zeros((blocks, blocks, LANES), np.float32)
    jet = np.zeros((5, side), np.float32)
    to_x, to_y, to_xx = load(STEERING, 0), load(STEERING, LANES), load(STEERING, 2 * LANES)
    to_xy, to_yy, opposite = load(STEERING, 3 * LANES), load(STEERING, 4 * LANES), load(STEERING, 5 * LANES)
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
    outer, middle = splat(_CELL_OUTER), splat(_CELL_MIDDLE)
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


@jit
def _halved(level: Floats) -> Floats:
    out = np.empty((len(level) // 2, len(level) // 2), np.float32)
    for y in range(len(out)):
        for x in range(len(out)):
            upper = level[2 * y, 2 * x] + level[2 * y, 2 * x + 1]
            out[y, x] = (upper + level[2 * y + 1, 2 * x] + level[2 * y + 1, 2 * x + 1]) * np.float32(0.25)
    return out


@jit
def _extract(image: Image, corners: int, grid: Floats, ends: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Positions and descriptors: the corners, then the grid, whose octaves stop at `ends`.

    It is one call, since between two frames of a camera the interpreter drops out of the caches.
    """
    logs = np.empty((SIDE, SIDE), np.float32)
    for y in range(SIDE):
        for x in range(SIDE):
            logs[y, x] = LOG_INTENSITY[image[y, x]]
    fine = gaussian_blur(logs, _SIGMA)
    middle = gaussian_blur(_halved(fine), _SIGMA)
    coarse = block_responses(gaussian_blur(_halved(middle), _SIGMA))
    strongest = np.float32(0)
    for response in coarse.flat:
        strongest = max(strongest, response)
    found = strongest_maxima(harris_response(middle, _SIGMA, ALPHA), corners, _FAINTEST_CORNER)
    count = len(found) + len(grid) if strongest >= _BLANK else 0
    positions, descriptors = np.empty((count, 2), np.float32), np.empty((count, LENGTH), np.float32)
    for point in range(count):
        for axis in range(2):
            on_grid = point - len(found)
            positions[point, axis] = (
                (found[point, axis] + 0.5) * 2 / SIDE if on_grid < 0 else grid[on_grid, axis]
            )
    octaves, start = (block_responses(fine), block_responses(middle), coarse), np.intp(0)
    for octave in range(3):
        end = len(found) + ends[octave]
        describe(cells(octaves[octave]), positions[start:end], descriptors[start:end])
        start = end
    return positions, descriptors


@cache
def _grid(finest: int) -> tuple[Floats, NDArray[np.intp], Floats]:
    """The points of all octaves, where each octave's end, and their scales after room for any corners."""
    octaves = []
    for octave, share in enumerate(_GRID_POINTS):
        edge = _GRID_EDGE * 2**octave
        steps = np.linspace(edge, 1 - edge, finest * share // _GRID_POINTS[0], dtype=np.float32)
        octaves.append(np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2))
    counts = [len(points) for points in octaves]
    scales = np.repeat(np.array([2, 2, 4, 8], np.float32) / np.float32(SIDE), [_MOST_CORNERS, *counts])
    return np.concatenate(octaves), np.cumsum(counts), scales


def pooled_jets(crop: Image, settings: PooledSettings) -> FeatureSet:
    """The features of a square crop. A blank crop has none."""
    grid, ends, scales = _grid(settings.grid)
    image = np.require(resize(grey(crop), SIDE, SIDE), requirements="W")  # Read-only arrays compile anew.
    positions, descriptors = _extract(image, settings.corners, grid, ends)
    return FeatureSet(positions, scales[len(scales) - len(positions) :] * len(crop), descriptors)
