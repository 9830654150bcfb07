"""Which part of a picture a model looks at."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Pixels
from lkcat.pictures.resize import resize
from lkcat.settings import Settings, setting

MAX_CROP = 512


@dataclass(frozen=True)
class CropRule(Settings):
    size: int = setting(128, "Side of the crop that features are taken from, in pixels.", 32, MAX_CROP)
    share: float = setting(
        1.0, "Side of the centred square, as a share of the picture's shorter side.", 0.05, 1
    )
    margin: float = setting(0.1, "Room on each side of an object's box, as a share of its longer side.", 0, 1)

    def box(self, width: int, height: int, around: Box | None = None) -> Box:
        """The square to look at: centred in the picture, or on an object, where it may stick out."""
        if around is None:
            side = max(round(self.share * min(width, height)), 1)
            return Box((width - side) // 2, (height - side) // 2, side, side)
        side = max(round(max(around.width, around.height) * (1 + 2 * self.margin)), 1)
        return Box(around.x + (around.width - side) // 2, around.y + (around.height - side) // 2, side, side)

    def cut(self, pixels: Pixels, square: Box) -> Image:
        """The square at `size` pixels. Beyond the picture its edge goes on; far outside all is black."""
        inside = square.intersection(Box(0, 0, pixels.width, pixels.height))
        if not inside.area:
            return np.zeros((self.size, self.size, 3), np.uint8)
        scale = self.size / square.width
        left = min(round((inside.x - square.x) * scale), self.size - 1)
        top = min(round((inside.y - square.y) * scale), self.size - 1)
        width = min(max(round(inside.width * scale), 1), self.size - left)
        height = min(max(round(inside.height * scale), 1), self.size - top)
        crop = resize(pixels.region(inside, min(width, height)), width, height)
        if inside == square:
            return crop
        edges = top, self.size - top - height, left, self.size - left - width
        return np.asarray(cv2.copyMakeBorder(crop, *edges, cv2.BORDER_REPLICATE), np.uint8)
