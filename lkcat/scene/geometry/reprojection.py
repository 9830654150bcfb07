"""Depth from another viewpoint, or a cloud, as the depth picture that a pinhole camera would take.

Each point falls into one cell, which keeps the mean of those on its nearest surface. As in `surface.py`
the work is on inverse depth, where a plane is linear: so a mean that lies off its cell's centre can be
moved there, and a gap between points closed, without roughening a table.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from lkcat.compute.jit import inline, jit
from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Metres
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.geometry.surface import STEEPEST, grid_step

_POINTS_A_CELL = 1.4
"""Along each axis, from which every other pixel of a depth picture is left out."""
_DENSE = (0.8, 0.75)
"""The share of the cells beside a point that must have one too: with half of the points, and with all."""
_COARSER, _FEWEST_CELLS = 2**-0.5, 48
"""By which the grid's sides shrink for sparse points, and how far."""
_BATCH = 512
"""Points that are projected with vector instructions, before they are put into their cells one by one."""
_NEIGHBOURS = np.ones((2, 2), np.uint8)


class Cloud(NamedTuple):
    """Points within a flat array, as a PointCloud2 holds them."""

    numbers: Floats
    step: int = 3
    """From one point to the next."""
    offsets: tuple[int, int, int] = (0, 1, 2)
    """Of x, y and z within a point."""


def depth_of_cloud(cloud: Cloud, motion: Matrix, target: Camera) -> Metres:
    """`motion` takes the points to the target's frame. The picture is as fine as they allow."""
    numbers = np.require(cloud.numbers, np.float32, ["C", "A"]).view()
    numbers.flags.writeable = False  # One compiled version serves a bag's bytes and rclpy's arrays.

    def fill(grid: Camera, half: int, slope: float, sums: Floats) -> None:
        _add_cloud(numbers, cloud.step, cloud.offsets, half, _projection(grid, motion), slope, sums)

    return _rendered(fill, target)


def depth_from_elsewhere(depth_m: Metres, source: Camera, motion: Matrix, target: Camera) -> Metres:
    """The same for the depth picture of the pinhole `source`."""
    depth_m, to_points = np.require(depth_m, np.float32, ["C", "W"]), np.eye(4)
    to_points[:3, :3] = np.linalg.inv(source.matrix)

    def fill(grid: Camera, half: int, slope: float, sums: Floats) -> None:
        step = max(int(source.fx / grid.fx / _POINTS_A_CELL), 1)
        _add_depth(depth_m, step, half, _projection(grid, motion @ to_points), slope, sums)

    return _rendered(fill, target)


def _projection(grid: Camera, motion: Matrix) -> Floats:
    """To coordinates whose whole part is the cell."""
    return (np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]) @ grid.matrix @ motion[:3]).astype(np.float32)


def _rendered(fill: Callable[[Camera, int, float, Floats], None], target: Camera) -> Metres:
    """Every other point is tried first, then all, and then all in ever larger cells."""
    zoom = 1 / grid_step(target.width, target.height)
    while True:
        width, height = max(round(zoom * target.width), 1), max(round(zoom * target.height), 1)
        grid = target.scaled(width / target.width, height / target.height, width, height)
        sums, slope = np.zeros((height, width, 4), np.float32), STEEPEST / grid.fx
        for half, least in enumerate(_DENSE):
            fill(grid, half, slope, sums)
            if _density(means := _means(sums)) >= least:
                return _metres(sums, means, slope)
        if min(width, height) * _COARSER < _FEWEST_CELLS:
            return _metres(sums, means, slope)
        zoom *= _COARSER


def _density(means: Floats) -> float:
    """Judged on the nearer points, which lie the furthest apart in a cloud of voxels."""
    taken = (means > 0).view(np.uint8)
    near = means >= cv2.sumElems(means)[0] / max(cv2.countNonZero(taken), 1)
    around = cv2.dilate(near.view(np.uint8) & taken, _NEIGHBOURS)
    return cv2.countNonZero(cv2.bitwise_and(around, taken)) / max(cv2.countNonZero(around), 1)


@inline
def _project(p: Floats, x: float, y: float, z: float, batch: Floats, at: int) -> None:
    w = np.float32(1) / (p[2, 0] * x + p[2, 1] * y + p[2, 2] * z + p[2, 3])
    batch[0, at] = (p[0, 0] * x + p[0, 1] * y + p[0, 2] * z + p[0, 3]) * w
    batch[1, at] = (p[1, 0] * x + p[1, 1] * y + p[1, 2] * z + p[1, 3]) * w
    batch[2, at] = w


@inline
def _add(batch: Floats, count: int, slope: float, sums: Floats) -> None:
    """A cell holds the number of its points, and the sums of their inverse depths and their places in it."""
    height, width, jump = np.float32(sums.shape[0]), np.float32(sums.shape[1]), np.float32(slope)
    for at in range(count):
        u, v, w = batch[0, at], batch[1, at], batch[2, at]
        if w > 0 and 0 <= u < width and 0 <= v < height:  # No hole passes, as it is NaN.
            x, y = np.uint32(u), np.uint32(v)
            points, total = sums[y, x, 0], sums[y, x, 1]
            nearer = w * points - total
            if nearer > jump * total:
                for part in range(4):
                    sums[y, x, part] = 0
            if nearer >= -jump * total:
                sums[y, x, 0] += np.float32(1)
                sums[y, x, 1] += w
                sums[y, x, 2] += u - np.float32(x)
                sums[y, x, 3] += v - np.float32(y)


@jit
def _add_cloud(
    numbers: Floats,
    step: int,
    offsets: tuple[int, int, int],
    half: int,
    p: Floats,
    slope: float,
    sums: Floats,
) -> None:
    batch, points = np.empty((3, _BATCH), np.float32), np.empty((3, _BATCH), np.float32)
    rows = numbers.reshape(-1, step)
    a, b, c = np.uint32(offsets[0]), np.uint32(offsets[1]), np.uint32(offsets[2])
    for start in range(0, len(rows), 2 * _BATCH):
        part, count = rows[start : start + 2 * _BATCH], 0
        for at in range(half, len(part), 2):
            x, y, z = part[at, a], part[at, b], part[at, c]
            points[0, count], points[1, count], points[2, count] = x, y, z
            count += x * x + y * y + z * z > 0  # Some drivers put their holes at the origin.
        for at in range(count):
            _project(p, points[0, at], points[1, at], points[2, at], batch, at)
        _add(batch, count, slope, sums)


@jit
def _add_depth(depth_m: Metres, step: int, half: int, p: Floats, slope: float, sums: Floats) -> None:
    count = depth_m.shape[1] // step
    batch, line = np.empty((3, count), np.float32), np.empty(count, np.float32)
    columns = np.arange(count).astype(np.float32) * np.float32(step)
    for y in range(half * step, depth_m.shape[0], 2 * step):
        for at in range(count):
            z = depth_m[y, at * step]
            line[at] = z if z > 0 else np.nan
        for at in range(count):
            _project(p, columns[at] * line[at], np.float32(y) * line[at], line[at], batch, at)
        _add(batch, count, slope, sums)


@jit
def _means(sums: Floats) -> Floats:
    """The inverse depth of each cell, with an empty rim around them."""
    height, width = sums.shape[:2]
    means = np.zeros((height + 2, width + 2), np.float32)
    for y in range(height):
        for x in range(width):
            means[y + 1, x + 1] = sums[y, x, 1] / max(sums[y, x, 0], np.float32(1))
    return means


@inline
def _rise(before: float, here: float, after: float, limit: float) -> np.float32:
    """From one cell to the next, by the neighbours on the same surface."""
    back, forth = np.float32(abs(here - before) < limit), np.float32(abs(after - here) < limit)
    return (back * (here - before) + forth * (after - here)) / max(back + forth, np.float32(1))


@jit
def _metres(sums: Floats, means: Floats, slope: float) -> Metres:
    height, width = sums.shape[:2]
    centred, metres = np.zeros_like(means), np.empty((height, width), np.float32)
    jump, half = np.float32(slope), np.float32(0.5)
    for y in range(height):
        above, row, below = means[y], means[y + 1], means[y + 2]
        for x in range(width):
            here, share = row[x + 1], np.float32(1) / max(sums[y, x, 0], np.float32(1))
            across = _rise(row[x], here, row[x + 2], jump * here) * (sums[y, x, 2] * share - half)
            down = _rise(above[x + 1], here, below[x + 1], jump * here) * (sums[y, x, 3] * share - half)
            centred[y + 1, x + 1] = here - across - down
    for y in range(height):
        above, row, below = centred[y], centred[y + 1], centred[y + 2]
        for x in range(width):
            here = row[x + 1]
            for a, b in (
                (row[x], row[x + 2]),
                (above[x + 1], below[x + 1]),
                (above[x], below[x + 2]),
                (above[x + 2], below[x]),
            ):
                here = half * (a + b) if (here <= 0) & (abs(a - b) < jump * (a + b)) else here
            metres[y, x] = np.float32(1) / here if here > 0 else np.nan
    return metres
