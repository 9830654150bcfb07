"""The room's structure in a depth picture: tables, shelves and the floor, and walls."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import axes
from lkcat.scene.geometry.surface import Surface

_STEP = 5
"""Planes are searched among every fifth row and column of the grid."""
_MAX_PLANES = 8
_TRIALS = 24
_LEVEL, _UPRIGHT = np.cos(np.radians(15)), np.sin(np.radians(15))
_SUPPORT_LENGTH, _WALL_LENGTH, _CUT_LENGTH = 0.55, 0.8, 0.3
"""Metres from which a flat area is no object: level, upright, and where it runs out of the picture."""


@dataclass(frozen=True, eq=False)
class Plane:
    normal: NDArray[np.float64]
    """Towards the camera."""
    offset: float
    outline: NDArray[np.int32]
    """The convex hull of what is seen of it, in grid pixels."""
    level: bool

    def height(self, point: NDArray) -> float:
        return float(self.normal @ point + self.offset)

    def carries(self, point: NDArray, camera: Camera, overhang: float) -> bool:
        """Whether a point is over the plane, and at most `overhang` metres beyond its outline."""
        height = self.height(point)
        foot = point - height * self.normal
        if height <= 0 or foot[2] <= 0:
            return False
        inside = cv2.pointPolygonTest(self.outline, camera.project(foot).tolist(), True)
        return bool(inside * foot[2] / camera.fx > -overhang)


def tolerance(surface: Surface) -> tuple[float, float]:
    """A point at depth z lies on a plane while it is nearer to it than a + b * z^2."""
    return 0.005, max(0.004, 2 * surface.noise)


def find_planes(
    surface: Surface, up: NDArray[np.float64] | None = None
) -> tuple[list[Plane], NDArray[np.float64]]:
    """The planes that are too large to belong to an object, and the direction up.

    Without `up` from a transform, or when it leaves every plane aslant, the camera is taken to be roughly
    upright and to look level or down.
    """
    points, normals = (
        np.ascontiguousarray(grid[2:-2:_STEP, 2:-2:_STEP]) for grid in (surface.points, surface.normals)
    )
    free = (points[..., 2] > 0).ravel()
    flats = []
    for _ in range(_MAX_PLANES):
        plane, members = _largest_plane(
            points.reshape(-1, 3), normals.reshape(-1, 3), free, tolerance(surface)
        )
        if members.sum() < max(0.008 * free.size, 6):
            break
        free &= ~members
        flats.append((plane, *_extent(points, members.reshape(points.shape[:2]), plane[:3])))
    large = [(plane[:3], len(cells)) for plane, cells, length, _ in flats if length > _CUT_LENGTH]
    if up is None or (large and all(_UPRIGHT < abs(normal @ up) < _LEVEL for normal, _ in large)):
        up = _likely_up(large)
    planes: list[Plane] = []
    for plane, cells, length, borders in flats:
        level = bool(plane[:3] @ up > _LEVEL)
        is_cut = borders >= (1 if level else 2) and (length > _CUT_LENGTH or borders > 2)
        is_main = level and not planes and length > _CUT_LENGTH
        middle = points[cells[..., 1], cells[..., 0]].reshape(-1, 3).mean(axis=0)
        # Just over a table, it is the top of a flat object, or only the table's warp.
        clearance = 0.15 if length < _WALL_LENGTH else 0.03
        if any(
            below.level
            and below.height(middle) < clearance
            and below.carries(middle + 0.03 * below.normal, surface.camera, -0.02)
            for below in planes
        ):
            continue
        if is_cut or is_main or length > (_SUPPORT_LENGTH if level else _WALL_LENGTH):
            planes.append(Plane(plane[:3], float(plane[3]), cv2.convexHull(cells * _STEP + 2), level))
    return planes, next((plane.normal for plane in planes if plane.level), up)


def on_planes(surface: Surface, planes: list[Plane]) -> NDArray[np.uint8]:
    """For each grid pixel, one more than the index of the plane that it lies on, or 0."""
    owner = np.zeros(surface.depth.shape, np.uint8)
    for index, plane in enumerate(planes):
        region = np.zeros_like(owner)
        cv2.fillConvexPoly(region, plane.outline, 1)
        cv2.polylines(region, [plane.outline], True, 1, 4 * _STEP)
        _claim(
            surface.points,
            np.append(plane.normal, plane.offset),
            *tolerance(surface),
            region,
            index + 1,
            owner,
        )
    return owner


def _likely_up(flats: list[tuple[NDArray[np.float64], int]]) -> NDArray[np.float64]:
    """The normal that is nearest to the picture's up, with a leaning to large planes and to looking down."""
    facing = [(normal, size) for normal, size in flats if abs(normal[0]) < 0.75 and normal[1] < 0.3]
    if not facing:
        return np.array([0.0, -1.0, 0.0])
    return max(facing, key=lambda flat: flat[0] @ (0, -0.94, -0.34) + 0.12 * np.log(flat[1]))[0]


@lru_cache(maxsize=1)
def _draws() -> NDArray[np.float64]:
    """The same for every picture, so that a replay repeats."""
    return np.random.default_rng(0).random(_TRIALS)


def _largest_plane(
    points: Floats, normals: Floats, free: NDArray[np.bool_], slack: tuple[float, float]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Try the tangent planes of some free points, then refit the best to its members a few times."""
    members, moments, plane = np.zeros_like(free), np.zeros((4, 4)), np.zeros(4)
    candidates = np.flatnonzero(free)
    if len(candidates) < 6:
        return plane, members
    seeds = candidates[(_draws() * len(candidates)).astype(int)]
    trials = np.column_stack([normals[seeds], -(normals[seeds] * points[seeds]).sum(1)]).astype(float)
    for widening in (2.5, 1.5, 1.0, 1.0):
        _members(
            points, normals, candidates, trials, widening * slack[0], widening * slack[1], members, moments
        )
        solved, fit = cv2.solve(moments[:3, :3], moments[:3, 3:], flags=cv2.DECOMP_CHOLESKY)
        if not solved:
            return plane, np.zeros_like(free)
        plane = np.append(-fit, 1) / np.linalg.norm(fit)
        trials = plane[None]
    return plane, members


def _extent(
    points: Floats, members: NDArray[np.bool_], normal: NDArray[np.float64]
) -> tuple[NDArray, float, int]:
    """The cells (x, y) of a plane's sizeable parts; the largest one's length, and the picture edges it meets.

    Judging one connected part keeps the tops of several boxes of one height from passing for a shelf.
    """
    _, parts, stats, _ = cv2.connectedComponentsWithStats(members.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    largest = int(areas.argmax()) + 1
    x, y, width, height = stats[largest, :4].tolist()
    borders = (x == 0) + (y == 0) + (x + width == parts.shape[1]) + (y + height == parts.shape[0])
    flat = (points[parts == largest] @ axes(normal)[:, :2]).astype(np.float32)
    sizeable = np.append(False, areas >= min(4, areas.max()))[np.asarray(parts, int)]
    sides = cv2.minAreaRect(flat)[1]
    return cv2.findNonZero(sizeable.view(np.uint8)), max(sides), borders


@jit
def _members(
    points: Floats,
    normals: Floats,
    candidates: NDArray,
    trials: NDArray,
    near: float,
    growth: float,
    members: NDArray,
    moments: NDArray,
) -> None:
    """Mark the members of the best trial, and sum the normal equations of 1/z = a x/z + b y/z + c."""
    best, most = 0, -1
    for t in range(len(trials) + 1):
        final = t == len(trials)
        a, b, c, d = trials[best if final else t]
        count = 0
        for j in range(0, len(candidates) if final or len(trials) > 1 else 0, 1 if final else 3):
            i = candidates[j]
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            inside = abs(a * x + b * y + c * z + d) < near + growth * z * z
            inside &= a * normals[i, 0] + b * normals[i, 1] + c * normals[i, 2] > 0.8
            count += inside
            if final:
                members[i] = inside
        if not final and count > most:
            best, most = t, count
    for row in range(3):
        for column in range(4):
            moments[row, column] = 0
    for i in candidates:
        if members[i]:
            weight = 1.0 / points[i, 2] ** 2
            for row in range(3):
                moments[row, 3] += weight * points[i, row]
                for column in range(3):
                    moments[row, column] += weight * points[i, row] * points[i, column]


@jit
def _claim(
    points: Floats, plane: NDArray, near: float, growth: float, region: NDArray, label: int, owner: NDArray
) -> None:
    a, b, c, d = plane[0], plane[1], plane[2], plane[3]
    for y in range(owner.shape[0]):
        for x in range(owner.shape[1]):
            z = points[y, x, 2]
            if region[y, x] and z > 0 and not owner[y, x]:
                height = a * points[y, x, 0] + b * points[y, x, 1] + c * z + d
                if -2 * (near + growth * z * z) < height < near + growth * z * z:
                    owner[y, x] = label
