"""The overlap of many boxes with many others. A box is a row of left, top, right and bottom."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

_LEAST_AREA = 1e-9


def areas(boxes: NDArray) -> NDArray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def overlaps(rows: NDArray, columns: NDArray) -> tuple[NDArray, NDArray]:
    """Each pair's intersection over its union, and over the column's area."""
    sides = np.minimum(rows[:, None, 2:], columns[:, 2:]) - np.maximum(rows[:, None, :2], columns[:, :2])
    common, area = np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0), areas(columns)
    union = areas(rows)[:, None] + area - common
    return common / np.maximum(union, _LEAST_AREA), common / np.maximum(area, _LEAST_AREA)
