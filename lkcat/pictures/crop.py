"""Which part of a picture a model looks at."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Pixels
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


def resize(image: Image, width: int, height: int) -> Image:
    """Resize without aliasing.

    OpenCV averages areas quickly only when it halves. So a large picture is halved until it is near the
    size that is wanted, interpolated to a power of two times that size, and halved again.
    """
    if image.shape[:2] == (1, 1):  # OpenCV 4.5 fails on a single colour pixel.
        return np.full((height, width, *image.shape[2:]), image, np.uint8)
    while image.shape[1] >= 4 * width and image.shape[0] >= 4 * height:
        rows, columns = image.shape[0] // 2, image.shape[1] // 2
        even = image[: 2 * rows, : 2 * columns]
        image = np.asarray(cv2.resize(even, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8)
    ratio = min(image.shape[1] / width, image.shape[0] / height)
    halvings = max(int(np.log2(ratio) + 0.6), 0)
    size = width << halvings, height << halvings
    resized = image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
    for step in reversed(range(halvings)):
        resized = cv2.resize(resized, (width << step, height << step), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(resized, np.uint8)
