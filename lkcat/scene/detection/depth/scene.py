"""What a segmented depth image says about the present frame, which may be later than its own."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.scene.detection.depth.segmentation import Segment, Segmentation
from lkcat.scene.detection.depth.supports import Support, support_of
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import move
from lkcat.scene.geometry.surface import NEAREST
from lkcat.scene.sensors.observation import Lack, NoPose, PairedDepth
from lkcat.scene.sensors.thumbnail import Thumbnail

HOLE = NoPose(Lack.DEPTH, "too few depth pixels on the object; it may be dark, shiny, clear or too close")
MOVED = NoPose(Lack.DEPTH, "the object has changed or moved since the last depth image")

# A cell is a pixel of the surface's grid.
_SAMPLED_POINTS = 100
_COLOUR_CHANGE = 30  # Grey levels in any channel.
_HOLE_OPENING, _MIN_HOLE, _HOLE_RIM = 7, 10, 3  # Cells: slits to ignore, least width, gap to the edge.
_MAX_HOLE_ASPECT = 4
_HOLE_EXPLAINED = 0.7  # Share of a hole within an object's box from which it is part of that object.
_MIN_CHECKED_SIZE = 6  # Cells that an object must span for depth to tell that it is gone.
_BARE_SUPPORT = 0.005  # Metres behind an object's place at which its table shows that it is gone.
_SEEN_THROUGH = 0.6  # Share of the 3 x 3 cells at its place that must lie behind it.


@dataclass(frozen=True, eq=False)
class DepthScene:
    depth: PairedDepth
    segmentation: Segmentation
    now: Thumbnail
    max_distance: float

    @cached_property
    def candidates(self) -> list[Candidate]:
        """The segments, and the holes that could be an object which gives no depth."""
        seen = [one for one in map(self._carried, self.segmentation.objects) if one and one.box.area]
        return seen + [
            Candidate(box, no_pose=HOLE, tentative=True)
            for box in self._holes()
            if all(box.intersection(other.box).area < _HOLE_EXPLAINED * box.area for other in seen)
        ]

    def has_changed(self, points: NDArray) -> bool:
        """Whether half of an object's points have another colour now than when their depth was taken."""
        depth, points = self.depth, _sample(points)
        if depth.thumbnail is self.now:
            return False
        before = depth.thumbnail.colours_at(depth.camera.project(points))
        after = self.now.colours_at(depth.camera.project(move(depth.motion, points)))
        return bool((np.abs(after - before).max(axis=1) > _COLOUR_CHANGE).mean() > 0.5)

    def sees_through(self, place: Placement) -> bool:
        """Whether depth shows what lies behind a place in the present optical frame."""
        surface = self.depth.surface
        distance, size = float(move(self.depth.motion_back, place.position)[2]), max(place.size)
        if distance < NEAREST or size * surface.camera.fx < _MIN_CHECKED_SIZE * distance:
            return False
        x, y = np.rint(self.depth.cells(place.position)).astype(int).tolist()
        if not (0 < x < surface.camera.width - 1 and 0 < y < surface.camera.height - 1):
            return False
        area = np.s_[y - 1 : y + 2, x - 1 : x + 2]
        margin = np.where(self.segmentation.room[area], _BARE_SUPPORT, size) + surface.noise * distance**2
        return bool((surface.depth[area] > distance + margin).mean() > _SEEN_THROUGH)

    def support_of(self, place: Placement) -> Support | None:
        """Under a place in the present optical frame."""
        return support_of(place.moved(self.depth.motion_back), self.segmentation.supports)

    def _frame_box(self, cells: Box, shift: NDArray | float = 0.0) -> Box:
        """A box of the grid in the frame, with its corners [2, 2] shifted."""
        scale = self.depth.camera.fx / self.depth.surface.camera.fx
        corners = np.array([cells[:2], (cells.x + cells.width, cells.y + cells.height)]) * scale + shift
        (left, top), (right, bottom) = np.rint(corners).clip(0, self.now.frame_size).astype(int).tolist()
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))

    def _carried(self, found: Segment) -> Candidate | None:
        points = _sample(found.points)
        moved = move(self.depth.motion, points)
        if moved[:, 2].min() < NEAREST:
            return None
        before, after = self.depth.camera.project(points), self.depth.camera.project(moved)
        shift = np.array([after.min(0) - before.min(0), after.max(0) - before.max(0)])
        box = self._frame_box(found.box, shift)
        if self.has_changed(points):
            return Candidate(box, no_pose=MOVED, tentative=True)
        return Candidate(box, found.mask, found.placement.moved(self.depth.motion), points=found.points)

    def _holes(self) -> list[Box]:
        if self.depth.thumbnail is not self.now and not self.depth.thumbnail.is_like(self.now):
            return []
        holes = (self.depth.surface.depth == 0).view(np.uint8)
        solid = cv2.morphologyEx(holes, cv2.MORPH_OPEN, np.ones((_HOLE_OPENING,) * 2, np.uint8))
        contours = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        inner = Box(_HOLE_RIM, _HOLE_RIM, holes.shape[1] - 2 * _HOLE_RIM, holes.shape[0] - 2 * _HOLE_RIM)
        return [
            self._frame_box(box)
            for box in (Box(*cv2.boundingRect(contour)) for contour in contours)
            if box.intersection(inner) == box
            and min(box[2:]) >= max(_MIN_HOLE, max(box[2:]) / _MAX_HOLE_ASPECT)
        ]


def _sample(points: NDArray) -> NDArray:
    return points[:: len(points) // _SAMPLED_POINTS + 1]
