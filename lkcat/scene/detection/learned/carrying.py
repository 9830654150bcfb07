"""Carrying the boxes of an earlier frame to the present one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.scene.sensors.flow import moved_box, picture_motion
from lkcat.scene.sensors.thumbnail import Thumbnail

_SAME_CONTENT = 0.8
"""The correlation from which a box still shows what it did."""
_REACH, _LEAST_REACH = 0.3, 3
"""How far a box may have moved against the picture: as a share of its side, and in compared pixels."""
_COMPARED_SIDE, _LEAST_SIDE = 24, 3
"""Pixels to which a box's longer side is reduced, and below which it cannot be compared."""
_IN_VIEW, _WELL_IN_VIEW = 0.6, 0.9
"""The share of a box that must be in the picture to be carried, and to have been judged."""
_SAME_SHADE = 40
"""Grey levels by which a channel's mean may change, since a correlation is blind to colour."""


def _square(motion: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.vstack([motion, (0, 0, 1)])


@dataclass(frozen=True, eq=False)
class Carrier:
    """From the frame of `origin` to that of `now`."""

    origin: Thumbnail
    now: Thumbnail
    motion: NDArray[np.float64]
    """As `picture_motion` gives it."""

    @classmethod
    def start(cls, thumbnail: Thumbnail) -> Carrier:
        return cls(thumbnail, thumbnail, np.eye(2, 3))

    def advanced(self, now: Thumbnail, step: NDArray[np.float64] | None) -> Carrier:
        """`step` is the motion since the frame before, or None after a cut."""
        if step is None or self._is_still(now):
            return replace(self, now=now, motion=picture_motion(self.origin, now))
        return replace(self, now=now, motion=step @ _square(self.motion))

    def _is_still(self, now: Thumbnail) -> bool:
        return now.frame_size == self.origin.frame_size and now.is_like(self.origin)

    @cached_property
    def is_still(self) -> bool:
        return self._is_still(self.now)

    def showed(self, box: Box) -> bool:
        """Whether the place of a box of the present frame was well inside the earlier one."""
        back = self._back(box)
        return back.intersection(Box(0, 0, *self.origin.frame_size)).area >= _WELL_IN_VIEW * back.area

    def is_unchanged(self, box: Box) -> bool:
        """Whether it also had the same content then."""
        return self.showed(box) and self.carry(self._back(box)) is not None

    def _back(self, box: Box) -> Box:
        return moved_box(box, np.asarray(cv2.invertAffineTransform(self.motion), float))

    def carry(self, box: Box) -> Box | None:
        """Where the box's content is now, or None if it is gone, hidden or out of view."""
        if self.is_still:
            return box
        if self.now.frame_size != self.origin.frame_size:
            return None
        moved = moved_box(box, self.motion)
        seen = moved.intersection(Box(0, 0, *self.now.frame_size))
        zoom = min(_COMPARED_SIDE / max(*seen[2:], 1), self.now.scale)
        width, height = round(seen.width * zoom), round(seen.height * zoom)
        if seen.area < _IN_VIEW * moved.area or min(width, height) < _LEAST_SIDE:
            return None
        reach = max(round(_REACH * max(width, height)), _LEAST_REACH)
        to_patch = np.array([[zoom, 0, -zoom * seen.x], [0, zoom, -zoom * seen.y]])
        then = _patch(self.origin, to_patch @ _square(self.motion), width, height)
        around = _patch(self.now, to_patch + [0, 0, reach], width + 2 * reach, height + 2 * reach)  # noqa: RUF005
        _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(around, then, cv2.TM_CCOEFF_NORMED))
        shade = np.subtract(cv2.mean(around[y : y + height, x : x + width]), cv2.mean(then))
        if best < _SAME_CONTENT or np.abs(shade).max() > _SAME_SHADE:
            return None
        shifted = moved._replace(x=moved.x + round((x - reach) / zoom), y=moved.y + round((y - reach) / zoom))
        return shifted.intersection(Box(0, 0, *self.now.frame_size))


def _patch(thumbnail: Thumbnail, from_frame: NDArray[np.float64], width: int, height: int) -> NDArray:
    """It is sampled at twice the size and then halved, against aliasing."""
    matrix = 2 * from_frame / (thumbnail.scale, thumbnail.scale, 1)
    large = cv2.warpAffine(thumbnail.image, matrix, (2 * width, 2 * height), borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(large, (width, height), interpolation=cv2.INTER_AREA)
