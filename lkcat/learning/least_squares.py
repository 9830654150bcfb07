"""A least-squares SVM over a bounded set of landmark views (Suykens and Vandewalle 1999).

Each category has one machine, whose target is 1 on its own views and 0 on all others. With every
view as a landmark it is exact; with fewer, time and memory grow in step with the views. Its closed
form also gives what the machine would say of views that it had not seen, without training again.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.linalg import lapack

from lkcat.compute.linear import Floats, apply
from lkcat.compute.threads import parallel_map
from lkcat.errors import ModelError
from lkcat.learning.sampling import Index

_COLUMNS = 256
_ROWS = 8_192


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
        weights = np.clip(sizes[1:].mean() / np.maximum(sizes, 1), 0.2, 5)  # Each category counts alike.
        weights[0] = min(weights[0], 1)
        self._scale = np.sqrt(weights[classes], dtype=np.float32)[:, None]
        self._targets = (labels[:, None] == np.arange(categories)) * self._scale
        inner = _inverse_root(kernel[landmarks], 1e-3)
        kernel *= self._scale
        parts = np.array_split(kernel, 2 * (1 + len(kernel) // _ROWS))
        moments = reduce(np.add, parallel_map(lambda part: _multiply(part, inner).T @ part, parts))
        outer = _inverse_root(moments, ridge)
        list(parallel_map(lambda part: _multiply(part, outer), parts))
        self._basis = kernel  # By now basis @ basis.T maps targets to fitted values.
        solution = self._targets.T @ kernel
        self._residuals = self._targets - kernel @ solution.T
        self.head = Machines(landmarks, solution @ outer @ inner)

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
            stacks += np.array_split(rows, min(1 + rows.size // 512, len(rows)))
        list(parallel_map(leave_out, stacks))
        return (self._targets - residuals) / self._scale
