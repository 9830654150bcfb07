"""DINOv2-small made quick for a CPU."""

from __future__ import annotations

import numpy as np

from lkcat.features.learned.dinov2 import Dinov2, Floats
from lkcat.features.learned.graph import RUNTIME_DOMAIN

WEIGHT_LIMIT = 64
"""Without VNNI, x86 adds two uint8 x int8 products in an int16, and 2 * 255 * 64 is the most that fits."""


class QuickDinov2(Dinov2):
    def embedding(self) -> str:
        return self.class_token()

    def affine(self, x: str, matrix: Floats, bias: Floats) -> str:
        step = np.abs(matrix).max(axis=0) / WEIGHT_LIMIT
        whole = np.rint(matrix / step).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, whole, step, "", bias, domain=RUNTIME_DOMAIN)
