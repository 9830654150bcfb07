"""A picture with an object's neighbours painted out.

A crop is a square with a margin, so it often shows the cup beside a book as well as the book. The
book would then be named a cup, and an arm sent to it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Pixels
from lkcat.scene.survey import Candidate


def _covered(candidates: Sequence[Candidate], box: Box, shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """Where the candidates' masks lie in a picture of `box` that has this shape."""
    covered = np.zeros(shape[:2], np.uint8)
    zoom = np.array([shape[1] / box.width, shape[0] / box.height])
    for one in candidates:
        if one.mask is not None and one.box.intersection(box).area:
            scale = zoom * one.box[2:] / one.mask.shape[::-1]
            matrix = np.column_stack(
                [np.diag(scale), zoom * np.subtract(one.box[:2], box[:2]) + (scale - 1) / 2]
            )
            placed = cv2.warpAffine(one.mask.astype(np.uint8), matrix, shape[1::-1], flags=cv2.INTER_NEAREST)
            covered[placed > 0] = 1
    return covered


@dataclass(frozen=True, eq=False)
class Isolated:
    """`Pixels` in which all candidates but one have the colour of the ground. It needs masks, so depth."""

    pixels: Pixels
    candidate: Candidate
    candidates: Sequence[Candidate]

    @property
    def width(self) -> int:
        return self.pixels.width

    @property
    def height(self) -> int:
        return self.pixels.height

    def image(self) -> Image:
        return self.region(Box(0, 0, self.width, self.height), min(self.width, self.height))

    def region(self, box: Box, min_side: int) -> Image:
        image = self.pixels.region(box, min_side)
        others = _covered([one for one in self.candidates if one is not self.candidate], box, image.shape)
        if self.candidate.mask is None or not others.any():
            return image
        reach = np.ones((max(self.width // 160, 1) * 2 + 1,) * 2, np.uint8)  # Depth misses an object's rim.
        own = _covered([self.candidate], box, image.shape)
        hidden = cv2.dilate(others, reach) > cv2.dilate(own, reach[:3, :3])
        ground = image[::4, ::4][~hidden[::4, ::4] & (own[::4, ::4] == 0)]
        painted = image.copy()
        painted[hidden] = np.median(ground, axis=0) if len(ground) else 128
        return painted
