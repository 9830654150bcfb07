"""The finder's SVMs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.learning.least_squares import LeastSquaresFit
from lkcat.learning.sampling import Index, even_sample
from lkcat.model.finder.description import Packed, Rows, kernel


class _Training(NamedTuple):
    ridge: float = 0.2
    rows: int = 6_000  # of the lessons, at most
    right_landmarks: int = 800
    wrong_landmarks: int = 500
    landmarks_a_category: int = 12  # at least
    mistaken: float = 0.08  # as many wrong boxes as this share of a category's right ones reach some score,
    usual: float = 0.4  # which is usually this,
    handicap: float = 0.9  # and the category loses this share of the difference


_TRAIN = _Training()
_CLUTTER = -2  # A class of its own, so that it shares the landmarks evenly with the lessons' wrong boxes.
_CHUNK = 256


class Machines(NamedTuple):
    """A least-squares SVM for each category."""

    support: Packed
    weights: Floats
    handicaps: Floats
    """What each category's scores lose, since wrong boxes resemble it more than usual: a plain one's do."""

    @classmethod
    def fit(cls, rows: Rows, classes: Index, clutter: Rows, count: int) -> Machines:
        """A wrong box has the class -1. Of too many rows, as many wrong ones stay as right ones."""
        chosen = even_sample(np.where(classes < 0, -1 - np.arange(len(rows)) % count, classes), _TRAIN.rows)
        rows, classes = (
            np.vstack([rows[chosen], clutter]),
            np.append(classes[chosen], [_CLUTTER] * len(clutter)),
        )
        right, wrong = np.flatnonzero(classes >= 0), np.flatnonzero(classes < 0)
        wanted = max(_TRAIN.right_landmarks, _TRAIN.landmarks_a_category * count)
        landmarks = np.append(
            right[even_sample(classes[right], wanted)],
            wrong[even_sample(classes[wrong], _TRAIN.wrong_landmarks)],
        )
        support = Packed.of(rows[landmarks])
        with threadpool_limits(1):
            parts = np.array_split(rows, 1 + len(rows) // _CHUNK)
            values = np.vstack([*parallel_map(lambda part: kernel(Packed.of(part), support), parts)])
            solved = LeastSquaresFit(values, landmarks, classes, count, _TRAIN.ridge)
            mistaken = -np.sort(-solved.held_out(np.arange(len(rows)))[wrong], axis=0)
        ranks = (_TRAIN.mistaken * np.bincount(classes[right], minlength=count)).astype(int)
        reached = mistaken[ranks, np.arange(count)]
        return cls(support, solved.head.weights, _TRAIN.handicap * (reached - _TRAIN.usual))

    def scores(self, rows: Rows) -> Floats:
        return kernel(Packed.of(rows), self.support) @ self.weights.T - self.handicaps
