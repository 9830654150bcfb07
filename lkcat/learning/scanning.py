"""A linear discriminant on a window of cells, slid over a picture at all sizes and shapes.

Each cell of the window votes for it by how well it tells the object from its surroundings, as the
discriminant regions of Guillamet and Vitrià do. It proposes boxes, and names none.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.features.cells import CELL, CHANNELS, cells
from lkcat.pictures.overlap import voted
from lkcat.pictures.patches import Patches

_INNER = 4  # Cells along a box. One more lies on each side.
_SIDE = _INNER + 2
LENGTH = _SIDE**2 * CHANNELS

_RIDGE = 0.02
_NEAR_MISSES = 0.3  # Their share in the mean of what is not the object. Clutter has the rest.
_ASPECT_RANGE = (8, 92)  # Percentiles of the right boxes.
_ASPECT_STEP, _MOST_STEPS = 0.36, 6  # In the logarithm of width over height.
_LEAST_SIDE, _SIZE_STEP, _OVERHANG = 26, 1.26, 1.1  # Pixels; a factor; a box's most size over the picture's.
_CHUNK = 8  # Discriminants that vote at once, which bounds the memory.
_RANKED, _ONE_OBJECT, _SOFTNESS = 300, 0.5, 0.05  # Windows; their IoU; scores, for `voted`.


def window(patches: Patches, box: NDArray) -> Floats:
    return cells(patches.around(box, _SIDE * CELL, 1 / _INNER)).ravel()


@dataclass(frozen=True, eq=False)
class Discriminant:
    weights: Floats
    """The object scores about 1 above clutter."""
    aspects: Floats
    """The least and the most logarithm of width over height."""

    @classmethod
    def fit(cls, right: Floats, wrong: Floats, boxes: NDArray, clutter: Floats) -> Discriminant:
        """Fisher's, solved in the space of the few samples. `clutter` is the mean window of any room."""
        mean = right.mean(axis=0)
        spread = np.vstack([right - mean, wrong - clutter]) / np.float32(np.sqrt(len(right) + len(wrong)))
        lead = mean - clutter - _NEAR_MISSES * (wrong - clutter).sum(axis=0) / max(len(wrong), 1)
        gram = spread @ spread.T + _RIDGE * np.eye(len(spread), dtype=np.float32)
        weights = lead - np.linalg.solve(gram, spread @ lead) @ spread
        aspects = np.percentile(np.log(np.divide(*(boxes[:, 2:] - boxes[:, :2]).T)), _ASPECT_RANGE)
        weights /= max(weights @ (mean - clutter), 1e-3)
        return cls(weights.astype(np.float32), aspects.astype(np.float32))


def _grids(width: int, height: int, aspect: float) -> Iterator[tuple[int, int]]:
    """The columns and rows of cells in a picture, for each size of box."""
    box = _LEAST_SIDE * np.exp([aspect / 2, -aspect / 2])
    while (box <= _OVERHANG * np.array([width, height])).all():
        yield max(round(width / box[0] * _INNER), _INNER), max(round(height / box[1] * _INNER), _INNER)
        box *= _SIZE_STEP


def _scores(patches: Patches, weights: Floats, columns: int, rows: int) -> tuple[NDArray, Floats]:
    """The boxes at steps of one cell, and [discriminants, boxes]."""
    cell = np.array([patches.width / columns, patches.height / rows])
    region = np.concatenate([-cell, cell * (columns + 1, rows + 1)])
    found = cells(patches.stretched(region, CELL * (columns + 2), CELL * (rows + 2))).reshape(-1, CHANNELS)
    down, across = rows - _INNER + 1, columns - _INNER + 1
    scores = np.empty((len(weights), down, across), np.float32)
    for start in range(0, len(weights), _CHUNK):
        votes = weights[start : start + _CHUNK].reshape(-1, CHANNELS) @ found.T
        votes = votes.reshape(-1, _SIDE, _SIDE, rows + 2, columns + 2)
        lines = reduce(np.add, (votes[:, y, :, y : y + down] for y in range(_SIDE)))
        scores[start : start + _CHUNK] = reduce(
            np.add, (lines[:, x, :, x : x + across] for x in range(_SIDE))
        )
    corners = np.indices((down, across)).reshape(2, -1)[::-1].T
    return np.hstack([corners * cell, (corners + _INNER) * cell]), scores.reshape(len(weights), -1)


def best_windows(
    patches: Patches, discriminants: Sequence[Discriminant], clutter: Floats, count: int
) -> tuple[NDArray, NDArray]:
    """Up to `count` different boxes for each discriminant, and their scores."""
    weights, aspects = (
        np.array([getattr(one, key) for one in discriminants]) for key in ("weights", "aspects")
    )
    ranked: list[list[NDArray]] = [[np.zeros((0, 5))] for _ in discriminants]
    for aspect in np.arange(-_MOST_STEPS, _MOST_STEPS + 1) * _ASPECT_STEP:
        near = np.flatnonzero(np.abs(aspect - np.clip(aspect, *aspects.T)) <= _ASPECT_STEP / 2)
        for grid in _grids(patches.width, patches.height, aspect) if len(near) else ():
            boxes, scores = _scores(patches, weights[near], *grid)
            for index, own in zip(near, scores, strict=True):
                best = np.argpartition(-own, min(_RANKED, len(own) - 1))[:_RANKED]
                ranked[index].append(np.column_stack([boxes[best], own[best]]))
    chosen = []
    for parts, level in zip(ranked, weights @ clutter, strict=True):
        table = np.vstack(parts)
        table = table[np.argsort(-table[:, 4])[:_RANKED]]
        kept, boxes = voted(table[:, :4], table[:, 4], _ONE_OBJECT, count, _SOFTNESS)
        chosen.append(np.column_stack([boxes, table[kept, 4] - level]))
    table = np.vstack(chosen)
    return table[:, :4], table[:, 4]
