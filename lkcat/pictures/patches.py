"""Many small patches of one picture. A box is a row of left, top, right and bottom, and may stick out."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.pixels import Image, as_bgr
from lkcat.pictures.resize import resize

_MOST_SHRINKING = 1.5  # By which interpolation may shrink a level, before it aliases.


class Patches:
    """The picture is halved along each axis as often as a patch needs, and those levels are kept."""

    def __init__(self, image: Image) -> None:
        self.image = as_bgr(image)
        self.height, self.width = image.shape[:2]
        self._levels = {(0, 0): self.image}

    def stretched(self, box: NDArray, width: int, height: int) -> Image:
        """A box at this size. Beyond the picture its edge goes on."""
        left, top, right, bottom = box.tolist()
        across, down = (right - left) / width, (bottom - top) / height
        level = self._level(_halvings(across), _halvings(down))
        x, y = level.shape[1] / self.width, level.shape[0] / self.height
        matrix = np.array(
            [[across * x, 0, (left + across / 2) * x - 0.5], [0, down * y, (top + down / 2) * y - 0.5]]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(level, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(patch, np.uint8)

    def around(self, box: NDArray, side: int, margin: float, square: bool = False) -> Image:
        """A box and a margin, stretched to a square, or with `square` widened to one."""
        centre, size = (box[:2] + box[2:]) / 2, box[2:] - box[:2]
        reach = (size.max() if square else size) * (0.5 + margin)
        return self.stretched(np.concatenate([centre - reach, centre + reach]), side, side)

    def _level(self, across: int, down: int) -> Image:
        if (across, down) not in self._levels:
            is_narrower, is_lower = across >= down, down >= across
            finer = self._level(across - is_narrower, down - is_lower)
            width, height = finer.shape[1] >> is_narrower, finer.shape[0] >> is_lower
            self._levels[across, down] = resize(finer, max(width, 1), max(height, 1))
        return self._levels[across, down]


def _halvings(step: float) -> int:
    return math.ceil(math.log2(max(step / _MOST_SHRINKING, 1)))
