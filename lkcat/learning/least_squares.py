"""A least-squares SVM over a bounded set of landmark views (Suykens and Vandewalle 1999).

Each category has one machine, whose target is 1 on its own views and 0 on all others. With every
view as a landmark it is exact; with fewer, time and memory grow in step with the views. Its closed
form also gives what the machine would say of views that it had not seen, without training again.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np
from scipy.linalg import lapack

from lkcat.compute.linear import Floats, apply
from lkcat.compute.stored import Arrays, require_numbers
from lkcat.compute.threads import parallel_map
from lkcat.errors import ModelError
from lkcat.learning.calibration import Prior
from lkcat.learning.sampling import Index, even_sample
from lkcat.learning.solver import Fit, Head, Samples

_COLUMNS = 256
_ROWS = 8_192
_STACKED_ROWS = 512  # That one job holds out.
_CLASS_WEIGHTS = (0.2, 5)  # The least and the most that a view of a large or small category counts.
_JITTER = 1e-3  # On the landmarks' diagonal, against rounding.
_ROWS_A_LANDMARK = 8  # In a large set.
_LANDMARK_GROWTH = 3  # The most that a large set multiplies the landmarks by.
_LANDMARKS_A_CATEGORY = 4  # At least.


@dataclass(frozen=True, eq=False)
class LeastSquaresSvm(Head):
    """One SVM for each category and none for the background. The support is the landmarks."""

    def scores(self, rows: Floats) -> Floats:
        return apply(self.weights, rows[0])[None] if len(rows) == 1 else rows @ self.weights.T

    def prior(self, learned: bool) -> Prior:
        if learned:
            return Prior(gain=10.0, level=0.4, least=0.46, sure=0.55)
        return Prior(gain=10.0, level=0.4, least=0.35, sure=0.57, headroom=2.4, caution=0.015)

    def check(self, categories: int, descriptor_length: int) -> None:
        require_numbers(self.weights, (categories, len(self.support)), "the weights")


@dataclass(frozen=True)
class LeastSquares:
    ridge: float
    landmarks: int
    uses_kernel: ClassVar[bool] = True
    separable: ClassVar[bool] = True

    def fit(self, samples: Samples, labels: Index, categories: int, landmarks: Index | None = None) -> Fit:
        if landmarks is None:
            grown = min(len(labels) // _ROWS_A_LANDMARK, _LANDMARK_GROWTH * self.landmarks)
            landmarks = even_sample(labels, max(self.landmarks, grown, _LANDMARKS_A_CATEGORY * categories))
        solved = LeastSquaresFit(samples.kernel(landmarks), landmarks, labels, categories, self.ridge)
        return Fit(solved.head, solved.held_out)

    def load(self, arrays: Arrays) -> LeastSquaresSvm:
        return LeastSquaresSvm(**arrays)


def _inverse_root(matrix: Floats, shift: float) -> Floats:
    """The inverse Cholesky factor after adding `shift` to the diagonal, or more if that is indefinite."""
    while True:
        shifted = matrix.copy()
        shifted.flat[:: len(matrix) + 1] += shift
        root, failed = lapack.spotrf(shifted.T, lower=True, overwrite_a=True)
        if not failed:
            return lapack.strtri(root, lower=True, overwrite_c=True)[0]
        if not np.isfinite(matrix).all():
            raise ModelError("the model's kernel values are not finite: train it again")
        shift = 4 * shift


def _multiply(rows: Floats, lower: Floats) -> Floats:
    """rows @ lower.T, in place. Going back through blocks of columns skips most of the zeros."""
    for end in range(len(lower), 0, -_COLUMNS):
        block = slice(max(end - _COLUMNS, 0), end)
        rows[:, block] = rows[:, :end] @ lower[block, :end].T
    return rows


class LeastSquaresFit:
    """Trains on `kernel` (rows x landmarks), which it overwrites. A negative label means no category.

    It spreads its work over threads itself, so BLAS should be held to one.
    """

    def __init__(
        self, kernel: Floats, landmarks: Index, labels: Index, categories: int, ridge: float
    ) -> None:
        classes = np.maximum(labels, -1) + 1
        sizes = np.bincount(classes)
        weights = np.clip(sizes[1:].mean() / np.maximum(sizes, 1), *_CLASS_WEIGHTS)  # Categories count alike.
        weights[0] = min(weights[0], 1)
        self._scale = np.sqrt(weights[classes], dtype=np.float32)[:, None]
        self._targets = (labels[:, None] == np.arange(categories)) * self._scale
        inner = _inverse_root(kernel[landmarks], _JITTER)
        kernel *= self._scale
        parts = np.array_split(kernel, 2 * (1 + len(kernel) // _ROWS))
        moments = reduce(np.add, parallel_map(lambda part: _multiply(part, inner).T @ part, parts))
        outer = _inverse_root(moments, ridge)
        list(parallel_map(lambda part: _multiply(part, outer), parts))
        self._basis = kernel  # By now basis @ basis.T maps targets to fitted values.
        solution = self._targets.T @ kernel
        self._residuals = self._targets - kernel @ solution.T
        self.head = LeastSquaresSvm(landmarks, solution @ outer @ inner)

    def held_out(self, groups: Index) -> Floats:
        """The scores of each row by the machines trained without its group. Negative groups stay in."""
        residuals = self._residuals.copy()

        def leave_out(rows: Index) -> None:
            """For a stack of groups of one size, by Woodbury's identity in its smaller form."""
            basis, own = self._basis[rows], residuals[rows]
            across = basis.transpose(0, 2, 1)
            size = min(basis.shape[1:])
            identity = np.eye(size, dtype=np.float32)
            if size == rows.shape[1]:
                residuals[rows] = np.linalg.solve(identity - basis @ across, own)
            else:
                residuals[rows] += basis @ np.linalg.solve(identity - across @ basis, across @ own)

        order = np.argsort(groups, kind="stable")
        names, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
        stacks = []
        for size in np.unique(sizes[names >= 0]):
            rows = order[starts[(sizes == size) & (names >= 0), None] + np.arange(size)]
            stacks += np.array_split(rows, min(1 + rows.size // _STACKED_ROWS, len(rows)))
        list(parallel_map(leave_out, stacks))
        return (self._targets - residuals) / self._scale
