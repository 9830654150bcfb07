"""A picture with an object's neighbours painted out.

A crop is a square with a margin, so it often shows the cup beside a book as well as the book. The
book would then be named a cup, and an arm sent to it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Pixels
from lkcat.scene.detection.detector import Candidate

_RIM = 160
"""Depth misses an object's rim by up to the picture's width over this."""
_GROUND_STEP, _NO_GROUND = 4, 128
"""Every so many pixels tell the colour of the ground; the grey level where there is none."""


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
        near = [
            one.mask_in(box, image.shape)
            for one in self.candidates
            if one is not self.candidate and one.mask is not None and one.box.intersection(box).area
        ]
        if self.candidate.mask is None or not near or not (others := reduce(np.logical_or, near)).any():
            return image
        reach = np.ones((max(self.width // _RIM, 1) * 2 + 1,) * 2, np.uint8)
        own = self.candidate.mask_in(box, image.shape)
        hidden = cv2.dilate(others.view(np.uint8), reach) > cv2.dilate(own.view(np.uint8), reach[:3, :3])
        sample = np.s_[::_GROUND_STEP, ::_GROUND_STEP]
        ground = image[sample][~hidden[sample] & ~own[sample]]
        painted = image.copy()
        painted[hidden] = np.median(ground, axis=0) if len(ground) else _NO_GROUND
        return painted
