"""How the picture and the camera have moved between two frames, from Lucas-Kanade optical flow."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix, move
from lkcat.scene.geometry.surface import Surface
from lkcat.scene.sensors.thumbnail import Thumbnail

# Lengths are in pixels of the thumbnail.
_WINDOW = 11
_MIN_POINTS, _MIN_INLIER_SHARE = 8, 0.4
_RANSAC_ERROR = 2.0
_PNP_ROUNDS = 4
_INLIER_ERROR, _INLIER_MEDIANS = 0.7, 1.5  # A point is an inlier under either.
_MAX_MEDIAN_ERROR = 1.0


def _flow(before: Thumbnail, after: Thumbnail) -> tuple[NDArray, NDArray]:
    """Corners and where they have gone, in pixels of the frame."""
    if before.corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before.grey, after.grey, before.corners, np.empty(0), winSize=(_WINDOW, _WINDOW)
    )
    kept = found.ravel() > 0
    return before.corners[kept] / before.scale, moved.reshape(-1, 2)[kept] / before.scale


def picture_motion(before: Thumbnail, after: Thumbnail) -> NDArray[np.float64]:
    """The shift, turn and zoom [2, 3] of the whole picture; none where it cannot be told."""
    is_comparable = before.frame_size == after.frame_size
    if is_comparable and not before.is_like(after) and len((flow := _flow(before, after))[0]) >= _MIN_POINTS:
        motion, inliers = cv2.estimateAffinePartial2D(
            *flow, ransacReprojThreshold=_RANSAC_ERROR / after.scale
        )
        if motion is not None and inliers.mean() > _MIN_INLIER_SHARE:
            return np.asarray(motion, float)
    return np.eye(2, 3)


def camera_motion(before: Thumbnail, after: Thumbnail, surface: Surface, camera: Camera) -> Matrix | None:
    """What takes the earlier frame's points to the later one's, from corners with a depth in `surface`."""
    if before.is_like(after):
        return np.eye(4)
    corners, moved = _flow(before, after)
    grid, (u, v) = surface.camera, corners.T
    cells = np.rint(grid.project(camera.lift(u, v, 1.0))).clip(0, (grid.width - 1, grid.height - 1))
    depth = surface.depth[tuple(cells.astype(int).T[::-1])]
    points, moved = camera.lift(u, v, depth)[depth > 0], moved[depth > 0].astype(float)
    motion, turn, shift, inliers = np.eye(4), np.zeros((3, 1)), np.zeros((3, 1)), np.ones(len(points), bool)
    for _ in range(_PNP_ROUNDS):
        if inliers.sum() < max(_MIN_POINTS, _MIN_INLIER_SHARE * len(points)):
            return None
        cv2.solvePnP(points[inliers], moved[inliers], camera.matrix, np.zeros(4), turn, shift, True)
        motion[:3, :3], motion[:3, 3:] = cv2.Rodrigues(turn)[0], shift
        errors = np.linalg.norm(camera.project(move(motion, points)) - moved, axis=1) * after.scale
        inliers = errors < max(_INLIER_MEDIANS * np.median(errors), _INLIER_ERROR)
    return motion if np.median(errors) < _MAX_MEDIAN_ERROR else None


def moved_box(box: Box, motion: NDArray[np.float64]) -> Box:
    """A box after a `picture_motion`."""
    (x, y), zoom = motion @ (*box.centre, 1), float(np.hypot(*motion[:, 0]))
    width, height = round(box.width * zoom), round(box.height * zoom)
    return Box(round(x - width / 2), round(y - height / 2), width, height)
