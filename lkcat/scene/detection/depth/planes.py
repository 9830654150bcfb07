"""The room's structure in a depth picture: tables, shelves and the floor, and walls.

Planes are found one after another by RANSAC.
Constants were chosen on the `tabletop` scenes, `desk-video` and the simulated desk.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import axes
from lkcat.scene.geometry.surface import Surface

_STEP = 5  # planes are searched among every fifth row and column of the grid
_TRIAL_STRIDE = 3  # a trial is scored on every third of those points
_INLIER_COSINE = 0.8  # between the normals of a plane and of its inliers
_BELOW = 2  # tolerances by which a pixel may lie behind its plane


class _Search(NamedTuple):
    max_planes: int = 8
    trials: int = 24  # for each plane
    widening: tuple[float, ...] = (2.5, 1.5, 1.0, 1.0)  # of the tolerance, in successive refits
    min_points: int = 6
    min_share: float = 0.008  # of the picture, that a plane covers
    min_part: int = 4  # points in a connected part that counts for the outline
    tolerance_m: float = 0.005  # distance of an inlier from its plane, without noise
    sigmas: float = 2  # of the depth noise, added to that
    min_growth: float = 0.004  # 1/m; at least this times z^2 is added
    margin: int = 4 * _STEP  # grid pixels; width of the band along the outline that also belongs to a plane


class _Room(NamedTuple):
    level: float = np.cos(np.radians(15))  # normal . up over which a plane is level
    upright: float = np.sin(np.radians(15))  # and under which it is upright
    support_m: float = 0.55  # length from which a level area is no object
    wall_m: float = 0.8  # the same for any other
    cut_m: float = 0.3  # the same for the largest level one, and one that runs out of the picture
    object_top_m: float = 0.15  # height over a support under which a short plane is the top of an object
    warp_m: float = 0.03  # height by which a support may be warped
    inset_m: float = 0.02  # how far inside the support's outline either must be
    usual_up: tuple[float, ...] = (0, -0.94, -0.34)  # in the frame of a camera that looks 20 degrees down
    max_up_x: float = 0.75  # of a normal that may be up; limits the camera's roll
    max_up_y: float = 0.3  # the same; limits how far it is upside down
    size_weight: float = 0.12  # of log(points), beside the cosine to `usual_up`


_SEARCH, _ROOM = _Search(), _Room()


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
    return _SEARCH.tolerance_m, max(_SEARCH.min_growth, _SEARCH.sigmas * surface.noise)


def find_planes(
    surface: Surface, up: NDArray[np.float64] | None = None
) -> tuple[list[Plane], NDArray[np.float64]]:
    """The planes that are too large to belong to an object, and the direction up.

    Without `up` from a transform, or when it leaves every plane tilted, the camera is taken to be roughly
    upright and to look level or down.
    """
    points, normals = (
        np.ascontiguousarray(grid[2:-2:_STEP, 2:-2:_STEP]) for grid in (surface.points, surface.normals)
    )
    free = (points[..., 2] > 0).ravel()
    fitted = []
    for _ in range(_SEARCH.max_planes):
        plane, inliers = _largest_plane(
            points.reshape(-1, 3), normals.reshape(-1, 3), free, tolerance(surface)
        )
        if inliers.sum() < max(_SEARCH.min_share * free.size, _SEARCH.min_points):
            break
        free &= ~inliers
        fitted.append((plane, *_extent(points, inliers.reshape(points.shape[:2]), plane[:3])))
    large = [(plane[:3], len(cells)) for plane, cells, length, _ in fitted if length > _ROOM.cut_m]
    if up is None or (large and all(_ROOM.upright < abs(normal @ up) < _ROOM.level for normal, _ in large)):
        up = _likely_up(large)
    planes: list[Plane] = []
    for plane, cells, length, borders in fitted:
        level = bool(plane[:3] @ up > _ROOM.level)
        is_cut = borders >= (1 if level else 2) and (length > _ROOM.cut_m or borders > 2)
        is_main = level and not planes and length > _ROOM.cut_m
        middle = points[cells[..., 1], cells[..., 0]].reshape(-1, 3).mean(axis=0)
        clearance = _ROOM.object_top_m if length < _ROOM.wall_m else _ROOM.warp_m
        if any(
            below.level
            and below.height(middle) < clearance
            and below.carries(middle + _ROOM.warp_m * below.normal, surface.camera, -_ROOM.inset_m)
            for below in planes
        ):
            continue
        if is_cut or is_main or length > (_ROOM.support_m if level else _ROOM.wall_m):
            planes.append(Plane(plane[:3], float(plane[3]), cv2.convexHull(cells * _STEP + 2), level))
    return planes, next((plane.normal for plane in planes if plane.level), up)


def on_planes(surface: Surface, planes: list[Plane]) -> NDArray[np.uint8]:
    """For each grid pixel, one more than the index of the plane that it lies on, or 0."""
    owner = np.zeros(surface.depth.shape, np.uint8)
    for index, plane in enumerate(planes):
        region = np.zeros_like(owner)
        cv2.fillConvexPoly(region, plane.outline, 1)
        cv2.polylines(region, [plane.outline], True, 1, _SEARCH.margin)
        equation = np.append(plane.normal, plane.offset)
        _claim(surface.points, equation, *tolerance(surface), region, index + 1, owner)
    return owner


def _likely_up(fitted: list[tuple[NDArray[np.float64], int]]) -> NDArray[np.float64]:
    """Guess up from (normal, points) of planes: the normal nearest to the usual up, preferring large ones."""
    facing = [(up, size) for up, size in fitted if abs(up[0]) < _ROOM.max_up_x and up[1] < _ROOM.max_up_y]
    if not facing:
        return np.array([0.0, -1.0, 0.0])
    return max(facing, key=lambda fit: fit[0] @ _ROOM.usual_up + _ROOM.size_weight * np.log(fit[1]))[0]


@lru_cache(maxsize=1)
def _draws() -> NDArray[np.float64]:
    """RANSAC's random numbers. They are the same for every picture, so that a replay repeats."""
    return np.random.default_rng(0).random(_SEARCH.trials)


def _largest_plane(
    points: Floats, normals: Floats, free: NDArray[np.bool_], slack: tuple[float, float]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Try the tangent planes of some free points, then refit the best to its inliers a few times."""
    inliers, moments, plane = np.zeros_like(free), np.zeros((4, 4)), np.zeros(4)
    candidates = np.flatnonzero(free)
    if len(candidates) < _SEARCH.min_points:
        return plane, inliers
    seeds = candidates[(_draws() * len(candidates)).astype(int)]
    trials = np.column_stack([normals[seeds], -(normals[seeds] * points[seeds]).sum(1)]).astype(float)
    for widening in _SEARCH.widening:
        _inliers(
            points, normals, candidates, trials, widening * slack[0], widening * slack[1], inliers, moments
        )
        solved, fit = cv2.solve(moments[:3, :3], moments[:3, 3:], flags=cv2.DECOMP_CHOLESKY)
        if not (solved and fit.any()):  # Points on one line can pass as solved, with all zeros.
            return plane, np.zeros_like(free)
        plane = np.append(-fit, 1) / np.linalg.norm(fit)
        trials = plane[None]
    return plane, inliers


def _extent(
    points: Floats, inliers: NDArray[np.bool_], normal: NDArray[np.float64]
) -> tuple[NDArray, float, int]:
    """The cells (x, y) of a plane's sizeable parts; the largest one's length, and the picture edges it meets.

    Judging one connected part keeps the tops of several boxes of one height from passing for a shelf.
    """
    _, parts, stats, _ = cv2.connectedComponentsWithStats(inliers.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    largest = int(areas.argmax()) + 1
    x, y, width, height = stats[largest, :4].tolist()
    borders = (x == 0) + (y == 0) + (x + width == parts.shape[1]) + (y + height == parts.shape[0])
    flat = (points[parts == largest] @ axes(normal)[:, :2]).astype(np.float32)
    sizeable = np.append(False, areas >= min(_SEARCH.min_part, areas.max()))[np.asarray(parts, int)]
    sides = cv2.minAreaRect(flat)[1]
    return cv2.findNonZero(sizeable.view(np.uint8)), max(sides), borders


@jit
def _inliers(
    points: Floats,
    normals: Floats,
    candidates: NDArray,
    trials: NDArray,
    near: float,
    growth: float,
    inliers: NDArray,
    moments: NDArray,
) -> None:
    """Mark the inliers of the best trial, and sum the normal equations of 1/z = a x/z + b y/z + c."""
    best, most = 0, -1
    for t in range(len(trials) + 1):
        final = t == len(trials)
        a, b, c, d = trials[best if final else t]
        count = 0
        for j in range(0, len(candidates) if final or len(trials) > 1 else 0, 1 if final else _TRIAL_STRIDE):
            i = candidates[j]
            x, y, z = points[i, 0], points[i, 1], points[i, 2]
            inside = abs(a * x + b * y + c * z + d) < near + growth * z * z
            inside &= a * normals[i, 0] + b * normals[i, 1] + c * normals[i, 2] > _INLIER_COSINE
            count += inside
            if final:
                inliers[i] = inside
        if not final and count > most:
            best, most = t, count
    for row in range(3):
        for column in range(4):
            moments[row, column] = 0
    for i in candidates:
        if inliers[i]:
            weight = 1.0 / points[i, 2] ** 2
            for row in range(3):
                moments[row, 3] += weight * points[i, row]
                for column in range(3):
                    moments[row, column] += weight * points[i, row] * points[i, column]


@jit
def _claim(
    points: Floats, plane: NDArray, near: float, growth: float, region: NDArray, label: int, owner: NDArray
) -> None:
    """Label the pixels of `region` that lie on the plane and have no owner yet."""
    a, b, c, d = plane[0], plane[1], plane[2], plane[3]
    for y in range(owner.shape[0]):
        for x in range(owner.shape[1]):
            z = points[y, x, 2]
            if region[y, x] and z > 0 and not owner[y, x]:
                height = a * points[y, x, 0] + b * points[y, x, 1] + c * z + d
                if -_BELOW * (near + growth * z * z) < height < near + growth * z * z:
                    owner[y, x] = label
