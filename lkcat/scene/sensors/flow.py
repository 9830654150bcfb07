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
_WINDOW, _COARSE_WINDOW = 11, 9
_MIN_POINTS, _MIN_INLIER_SHARE = 8, 0.4
_ATTEMPTS = (
    (False, 2.0, _MIN_INLIER_SHARE),
    (True, 5.0, 0.3),
)  # Coarse, for a swing; RANSAC's error and share.
_PNP_ROUNDS = 4
_INLIER_ERROR, _INLIER_MEDIANS = 0.7, 1.5  # A point is an inlier under either.
_MAX_MEDIAN_ERROR = 1.0


def _flow(before: Thumbnail, after: Thumbnail, coarse: bool = False) -> tuple[NDArray, NDArray]:
    """Corners and where they have gone, in pixels of the frame. `coarse` halves the pictures first."""
    if before.corners is None:
        return np.empty((0, 2)), np.empty((0, 2))
    pictures, zoom = ((before.half, after.half), 0.5) if coarse else ((before.grey, after.grey), 1.0)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        pictures[0],
        pictures[1],
        before.corners * zoom,
        np.empty(0),
        winSize=(_COARSE_WINDOW if coarse else _WINDOW,) * 2,
    )
    kept = found.ravel() > 0
    return before.corners[kept] / before.scale, moved.reshape(-1, 2)[kept] / (zoom * before.scale)


def picture_motion(before: Thumbnail, after: Thumbnail) -> NDArray[np.float64]:
    """The shift, turn and zoom [2, 3] of the whole picture; none where it cannot be told."""
    if before.frame_size != after.frame_size or before.is_like(after):
        return np.eye(2, 3)
    for coarse, error, least in _ATTEMPTS:
        if len((flow := _flow(before, after, coarse))[0]) >= _MIN_POINTS:
            motion, inliers = cv2.estimateAffinePartial2D(*flow, ransacReprojThreshold=error / after.scale)
            if motion is not None and inliers.mean() > least:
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
