"""A small copy of a frame, for all that needs no detail: motion, colours, change and proposals."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, as_bgr
from lkcat.pictures.resize import resize
from lkcat.scene.geometry.surface import GRID_CELLS
from lkcat.scene.sensors.frame import Frame

_NOISE = 16
"""Grey levels by which a pixel of a still scene may change."""
_STILL_SHARE = 0.0005
"""Of the pixels, how many may change by more."""
_MOST_CORNERS, _CORNER_QUALITY, _CORNER_SPACING = 60, 0.02, 4
"""For `cv2.goodFeaturesToTrack`, at half the thumbnail's size."""


@dataclass(frozen=True, eq=False)
class Thumbnail:
    stamp: int
    image: Image
    """Always BGR."""
    frame_size: tuple[int, int]

    @classmethod
    def of(cls, frame: Frame) -> Thumbnail:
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
    def half(self) -> NDArray:
        """`grey` at half the size."""
        return cv2.pyrDown(self.grey)

    @cached_property
    def has_colour(self) -> bool:
        return bool((self.image[::8, ::8, 0] != self.image[::8, ::8, 2]).any())

    def colours_at(self, pixels: NDArray) -> NDArray[np.int16]:
        """At some pixels [n, 2] of the frame."""
        x, y = np.clip((pixels + 0.5) * self.scale, 0, np.subtract(self.image.shape[1::-1], 1)).astype(int).T
        return self.image[y, x].astype(np.int16)

    def is_like(self, other: Thumbnail) -> bool:
        """Nothing has moved but by noise."""
        return (
            int(np.count_nonzero(cv2.absdiff(self.grey, other.grey) > _NOISE)) < _STILL_SHARE * self.grey.size
        )

    @cached_property
    def corners(self) -> NDArray | None:
        """Points [n, 2] that optical flow can follow."""
        corners = cv2.goodFeaturesToTrack(self.half, _MOST_CORNERS, _CORNER_QUALITY, _CORNER_SPACING)
        return None if corners is None else 2 * corners.reshape(-1, 2)
