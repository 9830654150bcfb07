"""The overlap of many boxes with many others. A box is a row of left, top, right and bottom."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box

_LEAST_AREA = 1e-9
_HAS_A_VOTE = 0.5  # IoU.


def areas(boxes: NDArray) -> NDArray:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


def overlaps(rows: NDArray, columns: NDArray) -> tuple[NDArray, NDArray]:
    """Each pair's intersection over its union, and over the column's area."""
    sides = np.minimum(rows[:, None, 2:], columns[:, 2:]) - np.maximum(rows[:, None, :2], columns[:, :2])
    common, area = np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0), areas(columns)
    union = areas(rows)[:, None] + area - common
    return common / np.maximum(union, _LEAST_AREA), common / np.maximum(area, _LEAST_AREA)


def edges(box: Box) -> NDArray[np.float64]:
    return np.array([box.x, box.y, box.x + box.width, box.y + box.height], float)


def rounded(box: NDArray) -> Box:
    left, top, right, bottom = np.rint(box).astype(int).tolist()
    return Box(left, top, right - left, bottom - top)


def local_best(
    boxes: NDArray, scores: NDArray, overlap: float, count: int
) -> tuple[NDArray[np.intp], NDArray]:
    """Non-maximum suppression at an IoU: up to `count` indices, the best first, and their IoU with all."""
    kept, fits, free = list[int](), [], np.array(scores, float)
    while len(kept) < count and (free > -np.inf).any():
        kept.append(best := int(free.argmax()))
        fits.append(overlaps(boxes[best, None], boxes)[0][0])
        free[fits[-1] >= overlap] = free[best] = -np.inf
    return np.array(kept, np.intp), np.reshape(fits, (len(kept), len(boxes)))


def voted(
    boxes: NDArray, scores: NDArray, overlap: float, count: int, softness: float
) -> tuple[NDArray[np.intp], NDArray]:
    """`local_best`, and for each the mean of the boxes near it. A score `softness` lower counts 1/e."""
    kept, fits = local_best(boxes, scores, overlap, count)
    votes = (fits > _HAS_A_VOTE) * np.exp(np.minimum(scores - scores[kept, None], 0) / softness)
    return kept, votes @ boxes / votes.sum(axis=1, keepdims=True)
