"""A small copy of a frame, for all that needs no detail: motion, colours, change and proposals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Mask, as_bgr
from lkcat.pictures.resize import resize
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix, move
from lkcat.scene.geometry.surface import GRID_CELLS, Surface
from lkcat.scene.sensors.frame import Frame

_PATCH = 16
_MIN_POINTS = 8


@dataclass(frozen=True, eq=False)
class Thumbnail:
    stamp: int
    image: Image
    """Always BGR."""
    frame_size: tuple[int, int]

    @classmethod
    def at(cls, frame: Frame) -> Thumbnail:
        width, height = frame.pixels.width, frame.pixels.height
        scale = min((GRID_CELLS / (width * height)) ** 0.5, 1.0)
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        image = resize(frame.pixels.region(Box(0, 0, width, height), min(size)), *size)
        return cls(frame.stamp, as_bgr(image), (width, height))

    @property
    def scale(self) -> float:
        """Its pixels for each of the frame's."""
        return self.image.shape[1] / self.frame_size[0]

    @cached_property
    def grey(self) -> NDArray:
        return cv2.cvtColor(self.image, cv2.COLOR_BGR2GRAY)

    @cached_property
    def has_colour(self) -> bool:
        return bool((self.image[::8, ::8, 0] != self.image[::8, ::8, 2]).any())

    def patch(self, box: Box, mask: Mask | None) -> tuple[Image, Mask]:
        """A box of the frame as a tiny square, and the object's pixels in it: the middle, without a mask."""
        height, width = self.image.shape[:2]
        x, y = min(int(box.x * self.scale), width - 1), min(int(box.y * self.scale), height - 1)
        part = Box(x, y, max(round(box.width * self.scale), 1), max(round(box.height * self.scale), 1))
        shape = np.pad(np.ones((2, 2), bool), 1) if mask is None else mask
        inside = cv2.resize(shape.view(np.uint8), (_PATCH, _PATCH), interpolation=cv2.INTER_NEAREST) > 0
        return resize(self.image[part.slices], _PATCH, _PATCH), inside

    def colours_at(self, pixels: NDArray) -> NDArray[np.int16]:
        """At some pixels [n, 2] of the frame."""
        x, y = np.clip((pixels + 0.5) * self.scale, 0, np.subtract(self.image.shape[1::-1], 1)).astype(int).T
        return self.image[y, x].astype(np.int16)

    def is_like(self, other: Thumbnail) -> bool:
        """Nothing has moved but by noise."""
        return int(np.count_nonzero(cv2.absdiff(self.grey, other.grey) > 16)) < 0.0005 * self.grey.size

    @cached_property
    def _corners(self) -> NDArray | None:
        corners = cv2.goodFeaturesToTrack(cv2.pyrDown(self.grey), 60, 0.02, 4)
        return None if corners is None else 2 * corners.reshape(-1, 2)

    def _flow(self, later: Thumbnail) -> tuple[NDArray, NDArray]:
        """Corners and where they have gone, in pixels of the frame."""
        if self._corners is None:
            return np.empty((0, 2)), np.empty((0, 2))
        after, found, _ = cv2.calcOpticalFlowPyrLK(
            self.grey, later.grey, self._corners, np.empty(0), winSize=(11, 11)
        )
        kept = found.ravel() > 0
        return self._corners[kept] / self.scale, after.reshape(-1, 2)[kept] / self.scale

    def picture_motion(self, later: Thumbnail) -> NDArray[np.float64]:
        """The shift, turn and zoom [2, 3] of the whole picture; none where it cannot be told."""
        if not self.is_like(later) and len((flow := self._flow(later))[0]) >= _MIN_POINTS:
            motion, agree = cv2.estimateAffinePartial2D(*flow, ransacReprojThreshold=2 / self.scale)
            if motion is not None and agree.mean() > 0.4:
                return np.asarray(motion, float)
        return np.eye(2, 3)

    def camera_motion(self, later: Thumbnail, surface: Surface, camera: Camera) -> Matrix | None:
        """What takes this frame's points to the later one's, from corners with a depth in `surface`."""
        if self.is_like(later):
            return np.eye(4)
        before, after = self._flow(later)
        grid, (u, v) = surface.camera, before.T
        cells = np.rint(grid.project(camera.lift(u, v, 1.0))).clip(0, (grid.width - 1, grid.height - 1))
        depth = surface.depth[tuple(cells.astype(int).T[::-1])]
        points, after = camera.lift(u, v, depth)[depth > 0], after[depth > 0].astype(float)
        motion, turn, shift, agree = np.eye(4), np.zeros((3, 1)), np.zeros((3, 1)), np.ones(len(points), bool)
        for _ in range(4):
            if agree.sum() < max(_MIN_POINTS, 0.4 * len(points)):
                return None
            cv2.solvePnP(points[agree], after[agree], camera.matrix, np.zeros(4), turn, shift, True)
            motion[:3, :3], motion[:3, 3:] = cv2.Rodrigues(turn)[0], shift
            errors = np.linalg.norm(camera.project(move(motion, points)) - after, axis=1) * self.scale
            agree = errors < max(1.5 * np.median(errors), 0.7)
        return motion if np.median(errors) < 1 else None


def moved_box(box: Box, motion: NDArray[np.float64]) -> Box:
    """A box after a `picture_motion`."""
    (x, y), zoom = motion @ (*box.centre, 1), float(np.hypot(*motion[:, 0]))
    width, height = round(box.width * zoom), round(box.height * zoom)
    return Box(round(x - width / 2), round(y - height / 2), width, height)
