"""What one depth picture shows, as seen from the camera of its own or a later frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.errors import InputError
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Mask
from lkcat.scene.detection.depth.segmentation import Segment, Segmentation, segment
from lkcat.scene.geometry.body import fit_body
from lkcat.scene.geometry.camera import ASPECT_TOLERANCE, Camera
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Matrix, move
from lkcat.scene.geometry.surface import FARTHEST, NEAREST, Surface
from lkcat.scene.result import Lack, NoPose
from lkcat.scene.sensors.frame import Depth
from lkcat.scene.sensors.thumbnail import Thumbnail

_HOLE = NoPose(Lack.DEPTH, "too few depth pixels on the object; it may be dark, shiny, clear or too close")
_MOVED = NoPose(Lack.DEPTH, "the object has changed or moved since the last depth image")
_MIN_HOLE = 10


@dataclass(frozen=True, eq=False)
class Candidate:
    """Something to look at in one frame."""

    box: Box
    mask: Mask | None = None
    optical: Placement | None = None
    no_pose: NoPose | None = None
    tentative: bool = False
    """It counts as an object only if it is recognised."""
    proposal: float = 0.0
    """The score of a box that is only proposed, as others round the same object may be."""


def survey_depth(depth: Depth, camera: Camera, up: NDArray | None, max_distance: float) -> Segmentation:
    """Segment depth that is registered to `camera`, or raise an `InputError` that says why it is no use."""
    height, width = depth.metres.shape
    if abs(width * camera.height - height * camera.width) > ASPECT_TOLERANCE * height * camera.width:
        raise InputError(
            f"depth is {width}x{height} and colour {camera.width}x{camera.height}, which is another view; "
            "use the depth topic that is aligned to colour"
        )
    sample = depth.metres[::7, ::7]
    sample = sample[np.isfinite(sample) & (sample > 0)]
    if not sample.size:
        raise InputError("the depth image has no valid pixels")
    if not NEAREST < np.percentile(sample, 25) < FARTHEST:
        raise InputError(
            f"depth of about {np.median(sample):.3g} m is implausible; check its encoding and depth_unit"
        )
    return segment(Surface.of(depth.metres, camera), up, max_distance)


@dataclass(frozen=True, eq=False)
class Survey:
    """A segmented depth picture, taken with the frame `then`, in the frame `now`."""

    depth: Depth
    found: Segmentation
    camera: Camera
    then: Thumbnail
    now: Thumbnail
    motion: Matrix
    """Takes the depth picture's points to the present optical frame."""

    @cached_property
    def _back(self) -> Matrix:
        return np.linalg.inv(self.motion)

    def objects(self) -> list[Candidate]:
        """The segments, and the holes that could be an object which gives no depth."""
        seen = [candidate for candidate in map(self._carried, self.found.objects) if candidate.box.area]
        return seen + [
            Candidate(box, no_pose=_HOLE, tentative=True)
            for box in self._holes()
            if all(box.intersection(other.box).area < 0.7 * box.area for other in seen)
        ]

    def locate(self, box: Box, objects: list[Candidate]) -> Candidate:
        """The object in a given box: one of `objects` if it fits, else what is in the box's middle."""
        best = max(objects, key=lambda other: other.box.iou(box), default=None)
        if best and best.optical and best.box.iou(box) > 0.5:
            return Candidate(box, None, best.optical)
        surface = self.found.surface
        corners = np.array([[box.x, box.y], [box.x + box.width, box.y + box.height]]) - 0.5
        distance = 1.0
        for _ in range(2):  # Where the box was in the depth picture depends on the distance of its content.
            cells = self._cells(self.camera.lift(corners[:, 0], corners[:, 1], distance))
            (left, top), (right, bottom) = np.rint(cells + 0.5).clip(0, surface.depth.shape[::-1]).astype(int)
            area = np.s_[top:bottom, left:right]
            depth = surface.depth[area]
            rows, columns = depth.shape[0] // 4, depth.shape[1] // 4
            middle = depth[rows : depth.shape[0] - rows, columns : depth.shape[1] - columns]
            if np.count_nonzero(middle) < max(4, 0.1 * middle.size):
                return Candidate(box, no_pose=_HOLE)
            distance = float(np.percentile(middle[middle > 0], 30, method="lower"))
        own = (depth > 0) & (np.abs(depth - distance) < 0.6 * max(depth.shape) * distance / surface.camera.fx)
        if (own & ~self.found.room[area]).sum() > 0.25 * own.sum():
            own &= ~self.found.room[area]
        points = surface.points[area][own]
        if self._has_changed(points):
            return Candidate(box, no_pose=_MOVED)
        place = fit_body(points, surface.normals[area][own], self.found.up, None)
        return Candidate(box, own, place.moved(self.motion))

    def shows_gone(self, place: Placement) -> bool:
        """Whether the depth picture looks through the spot, in the present optical frame, of an object."""
        surface = self.found.surface
        distance, size = float(move(self._back, place.position)[2]), max(place.size)
        if distance < NEAREST or size * surface.camera.fx < 6 * distance:
            return False
        x, y = np.rint(self._cells(place.position)).astype(int).tolist()
        if not (0 < x < surface.camera.width - 1 and 0 < y < surface.camera.height - 1):
            return False
        area = np.s_[y - 1 : y + 2, x - 1 : x + 2]
        margin = np.where(self.found.room[area], 0.005, size) + surface.noise * distance**2
        return bool((surface.depth[area] > distance + margin).mean() > 0.6)

    def _cells(self, points: NDArray | tuple) -> NDArray:
        return self.found.surface.camera.project(
            np.maximum(move(self._back, points), (-np.inf, -np.inf, NEAREST))
        )

    def _frame_box(self, cells: Box, shift: NDArray) -> Box:
        """A box of the grid in the frame, with its corners [2, 2] shifted."""
        scale = self.camera.fx / self.found.surface.camera.fx
        corners = np.array([cells[:2], (cells.x + cells.width, cells.y + cells.height)]) * scale + shift
        (left, top), (right, bottom) = np.rint(corners).clip(0, self.now.frame_size).astype(int).tolist()
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))

    def _carried(self, found: Segment) -> Candidate:
        points = found.points[:: len(found.points) // 100 + 1]
        moved = move(self.motion, points)
        if moved[:, 2].min() < NEAREST:
            return Candidate(Box(0, 0, 0, 0))
        before, after = self.camera.project(points), self.camera.project(moved)
        box = self._frame_box(
            found.box, np.array([after.min(0) - before.min(0), after.max(0) - before.max(0)])
        )
        if self._has_changed(points):
            return Candidate(box, no_pose=_MOVED, tentative=True)
        return Candidate(box, found.mask, found.placement.moved(self.motion))

    def _has_changed(self, points: NDArray) -> bool:
        """Whether half of an object's points have another colour now than when their depth was taken."""
        if self.then is self.now:
            return False
        points = points[:: len(points) // 100 + 1]
        before = self.then.colours_at(self.camera.project(points))
        after = self.now.colours_at(self.camera.project(move(self.motion, points)))
        return bool((np.abs(after - before).max(axis=1) > 30).mean() > 0.5)

    def _holes(self) -> list[Box]:
        if self.then is not self.now and not self.then.is_like(self.now):
            return []
        holes = (self.found.surface.depth == 0).view(np.uint8)
        solid = cv2.morphologyEx(holes, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
        boxes = [
            Box(*cv2.boundingRect(c))
            for c in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        ]
        inner = Box(3, 3, holes.shape[1] - 6, holes.shape[0] - 6)
        return [
            self._frame_box(box, np.zeros((2, 2)))
            for box in boxes
            if box.intersection(inner) == box and max(_MIN_HOLE, max(box[2:]) / 4) <= min(box[2:])
        ]
