"""A depth picture as a grid of points with normals.

The work is done on inverse depth, where a plane is linear in the pixel and the noise of a stereo or
structured-light camera is the same at every distance.

Constants were chosen on the `tabletop` scenes, `desk-video` and the simulated desk.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lkcat.compute.jit import inline, jit
from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Metres
from lkcat.scene.geometry.camera import Camera

GRID_CELLS = 320 * 240  # about as many as a depth picture is reduced to
NEAREST, FARTHEST = 0.05, 20.0  # metres; no depth camera measures outside this range
STEEPEST = 5.0  # tangent of the angle of view beyond which a slope counts as a jump in depth
_SAME_CELL = 0.02  # share of their depth by which the pixels that are averaged into a cell may differ
_SMOOTH_SIGMAS = 3  # noise allowed between neighbours that are smoothed, or that give a normal
_JUMP_SIGMAS = 2  # noise allowed between smoothed neighbours on one surface
_MIN_NOISE = 5e-4  # 1/m
_NOISE_STRIDE, _NOISE_LAG = 5, 4  # cells between the samples of the noise, and within one
_MEDIAN_PER_SIGMA = 0.6745 * 6**0.5  # of the absolute second differences of Gaussian noise


def grid_step(width: int, height: int) -> int:
    """The pixels along each side of a cell."""
    return min(max(round((width * height / GRID_CELLS) ** 0.5), 1), height, width)


@dataclass(frozen=True, eq=False)
class Surface:
    camera: Camera
    """Of the grid."""
    points: Floats
    """Rows x columns x 3, all zero in a hole."""
    normals: Floats
    """Unit vectors that face the camera."""
    noise: float
    """Standard deviation of inverse depth, so that depth z is uncertain by noise * z^2."""

    @classmethod
    def of(cls, depth_m: Metres, camera: Camera) -> Surface:
        """Reduce and smooth a depth picture. `camera` may be of the same view at any resolution."""
        height, width = depth_m.shape
        step = grid_step(width, height)
        full = camera.resized(width, height)
        middle = (min(step, 2) - 1) / 2
        centre = (full.cx - middle) / step, (full.cy - middle) / step
        grid = Camera(width // step, height // step, full.fx / step, full.fy / step, *centre)
        raw, smooth = np.zeros((2, grid.height, grid.width), np.float32)
        _shrink(np.require(depth_m, np.float32, ["C", "W"]), step, raw)
        noise = _noise(raw)
        points, normals = np.zeros((2, *raw.shape, 3), np.float32)
        slope, slack = STEEPEST / grid.fx, _SMOOTH_SIGMAS * noise
        _smooth(raw, slope, slack, smooth)
        _back_project(smooth, grid.fx, grid.fy, grid.cx, grid.cy, slope, slack, points, normals)
        return cls(grid, points, normals, noise)

    @property
    def depth(self) -> Floats:
        """Zero in a hole."""
        return self.points[..., 2]

    @property
    def jump(self) -> tuple[float, float]:
        """Neighbours at depth z lie on one surface while they differ by less than a * z + b * z^2."""
        return STEEPEST / self.camera.fx, _JUMP_SIGMAS * self.noise


def _noise(inverse: Floats) -> float:
    """Estimate the noise from the median second difference, which is zero on any plane."""
    step, lag = _NOISE_STRIDE, _NOISE_LAG
    rows = inverse[::step]
    a, b, c = rows[:, : -2 * lag : step], rows[:, lag:-lag:step], rows[:, 2 * lag :: step]
    bends = np.abs(a - 2 * b + c)[a * b * c > 0]
    return max(float(np.median(bends)) / _MEDIAN_PER_SIGMA, _MIN_NOISE) if bends.size else _MIN_NOISE


@jit
def _shrink(depth_m: Metres, step: int, inverse: Floats) -> None:
    """Average up to four pixels of each cell, leaving out those on another surface than the first."""
    reach = min(step, 2) - 1
    for y in range(inverse.shape[0]):
        for x in range(inverse.shape[1]):
            total, count, first = 0.0, 0, 0.0
            for k in range(4):
                z = depth_m[y * step + (k >> 1) * reach, x * step + (k & 1) * reach]
                if NEAREST < z < FARTHEST:
                    first = first if count else z
                    if abs(z - first) < _SAME_CELL * first:
                        total, count = total + z, count + 1
            inverse[y, x] = count / total if count else 0.0


@jit
def _smooth(raw: Floats, slope: float, slack: float, smooth: Floats) -> None:
    """Average over opposite pairs of neighbours, which neither bends a plane nor blurs a jump."""
    height, width = raw.shape
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            here = raw[y, x]
            total, count, limit = here, np.float32(1), np.float32(slope * here + slack)
            for a, b in (
                (raw[y, x - 1], raw[y, x + 1]),
                (raw[y - 1, x], raw[y + 1, x]),
                (raw[y - 1, x - 1], raw[y + 1, x + 1]),
                (raw[y - 1, x + 1], raw[y + 1, x - 1]),
            ):
                near = np.float32(max(abs(a - here), abs(b - here)) < limit)
                total, count = total + near * (a + b), count + near + near
            smooth[y, x] = total / count if here > 0 else 0


@inline
def _gradient(far_a: float, a: float, here: float, b: float, far_b: float, limit: float) -> float:
    """The slope over five samples in a row, without those beyond a jump from the middle one."""
    low, high, span = here, here, 0
    if abs(a - here) < limit:
        low, span = (far_a, 2) if abs(far_a - a) < limit else (a, 1)
    if abs(b - here) < limit:
        high, span = (far_b, span + 2) if abs(far_b - b) < limit else (b, span + 1)
    return (high - low) / max(span, 1)


@jit
def _back_project(
    w: Floats,
    fx: float,
    fy: float,
    cx: float,
    cy: float,
    slope: float,
    slack: float,
    points: Floats,
    normals: Floats,
) -> None:
    """Fill `points` and `normals` from the inverse depth `w`, but for a rim of two cells."""
    for y in range(2, w.shape[0] - 2):
        for x in range(2, w.shape[1] - 2):
            here = w[y, x]
            if here > 0:
                limit = slope * here + slack
                du = _gradient(w[y, x - 2], w[y, x - 1], here, w[y, x + 1], w[y, x + 2], limit)
                dv = _gradient(w[y - 2, x], w[y - 1, x], here, w[y + 1, x], w[y + 2, x], limit)
                nx, ny, nz = fx * du, fy * dv, here - du * (x - cx) - dv * (y - cy)
                scale, z = -1 / np.sqrt(nx * nx + ny * ny + nz * nz), 1 / here
                normals[y, x, 0], normals[y, x, 1], normals[y, x, 2] = nx * scale, ny * scale, nz * scale
                points[y, x, 0], points[y, x, 1], points[y, x, 2] = (x - cx) * z / fx, (y - cy) * z / fy, z
