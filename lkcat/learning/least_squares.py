"""A least-squares SVM over a bounded set of landmark views (Suykens and Vandewalle 1999).

Each category has one machine, whose target is 1 on its own views and 0 on all others. With every
view as a landmark it is exact; with fewer, time and memory grow in step with the views. Its closed
form also gives what the machine would say of views that it had not seen, without training again.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from lkcat.compute.linear import apply
from lkcat.features.feature_set import Floats

Index = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Machines:
    support: Index
    """The training rows that are landmarks."""
    weights: Floats
    """Categories x landmarks."""

    def scores(self, rows: Floats) -> Floats:
        """n x categories, from kernel values against the landmarks."""
        return apply(self.weights, rows[0])[None] if len(rows) == 1 else rows @ self.weights.T

    def contrast(self, label: int, rival: int) -> Floats:
        """What a unit of kernel value with each landmark adds to `label` against `rival`."""
        return self.weights[label] - self.weights[rival]


def _root(matrix: Floats, shift: float) -> Floats:
    """The Cholesky factor after adding `shift` to the diagonal, or more if the matrix is indefinite."""
    while True:
        try:
            shifted = matrix.copy()
            shifted.flat[:: len(matrix) + 1] += shift
            return linalg.cholesky(shifted.T, lower=True, overwrite_a=True, check_finite=False)
        except linalg.LinAlgError:
            shift = 4 * shift + 1e-5


def _divide(rows: Floats, root: Floats) -> Floats:
    """rows @ inverse(root).T, in place."""
    return linalg.solve_triangular(root, rows.T, lower=True, overwrite_b=True, check_finite=False).T


class LeastSquaresFit:
    """Trains on `kernel` (rows x landmarks), which it overwrites. A negative label means no category."""

    def __init__(
        self, kernel: Floats, landmarks: Index, labels: Index, categories: int, ridge: float
    ) -> None:
        classes = np.maximum(labels, -1) + 1
        sizes = np.bincount(classes)
        weights = np.clip(sizes[1:].mean() / np.maximum(sizes, 1), 0.2, 5)  # Each category counts alike.
        weights[0] = min(weights[0], 1)
        self._scale = np.sqrt(weights[classes], dtype=np.float32)[:, None]
        self._targets = (labels[:, None] == np.arange(categories)) * self._scale
        inner = _root(kernel[landmarks], 1e-3)
        kernel *= self._scale
        features = _divide(kernel, inner)
        outer = _root(features.T @ features, ridge)
        self._basis = _divide(features, outer)  # basis @ basis.T maps targets to fitted values.
        self._solution = solution = self._basis.T @ self._targets
        for root in (outer, inner):
            solution = linalg.solve_triangular(root, solution, trans="T", lower=True, check_finite=False)
        self.head = Machines(landmarks, np.ascontiguousarray(solution.T))

    def held_out(self, groups: Index) -> Floats:
        """The scores of each row by the machines trained without its group. Negative groups stay in."""
        residuals = self._targets - self._basis @ self._solution
        for group in np.unique(groups[groups >= 0]):
            rows = np.flatnonzero(groups == group)
            basis, own = self._basis[rows], residuals[rows]
            if len(rows) <= basis.shape[1]:
                residuals[rows] = linalg.cho_solve(
                    (_root(-(basis @ basis.T), 1), True), own, check_finite=False
                )
            else:
                pull = linalg.cho_solve(
                    (_root(-(basis.T @ basis), 1), True), basis.T @ own, check_finite=False
                )
                residuals[rows] += basis @ pull
        return (self._targets - residuals) / self._scale
