"""Multi-class support vector machines on a given Gram matrix (Fritz 2004, section 4.2)."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from lkcat.compute.linear import Floats
from lkcat.compute.stored import require_indices, require_numbers
from lkcat.errors import InputError
from lkcat.learning.calibration import Prior
from lkcat.learning.sampling import Index
from lkcat.learning.solver import Head
from lkcat.pictures.pixels import Mask
from lkcat.settings import Settings, setting

_WINNERS_LEAD = 1e-3  # Of a class that is lifted to the top.
_EIGENVALUE_TOLERANCE = 3e-3


@dataclass(frozen=True)
class SvmSettings(Settings):
    c: float = setting(100.0, "Cost of a training view inside the margin.", 1e-4, 1e6)
    scheme: str = setting(
        "one_against_one",
        "How machines for two classes decide between many.",
        choices=("one_against_one", "one_against_all", "dag"),
    )


@dataclass(frozen=True, eq=False)
class Svm(Head):
    """SVMs with the hinge loss. One against all, a weight is alpha * y in the SVM of its class.

    Otherwise it is alpha in the SVM between that class and the support vector's own.
    """

    scheme: str
    labels: Index
    """The class of each support vector."""
    bias: Floats
    """One for each class, or classes x classes."""

    def margins(self, rows: Floats) -> Floats:
        """The machines' outputs: n x classes, or n x classes x classes, positive for the first class."""
        if self.scheme == "one_against_all":
            return rows @ self.weights.T + self.bias
        members = (self.labels == label for label in range(len(self.weights)))
        pull = np.stack([rows[:, own] @ self.weights[:, own].T for own in members], axis=1)
        return pull - pull.transpose(0, 2, 1) + self.bias

    def scores(self, rows: Floats) -> Floats:
        """n x classes, from kernel values against the support vectors. The largest is the decision.

        Between pairs, a class scores its worst margin, which is positive when it beats all others.
        Where no class does, the one that the votes or the graph choose is lifted to the top.
        """
        margins = self.margins(rows)
        if self.scheme == "one_against_all":
            return margins
        count, views = len(self.weights), np.arange(len(rows))
        scores = np.where(np.eye(count, dtype=bool), np.float32(np.inf), margins).min(axis=2)
        if self.scheme == "dag":
            winner, last = np.zeros(len(rows), np.intp), np.full(len(rows), count - 1)
            for _ in range(count - 1):
                stays = margins[views, winner, last] > 0
                winner, last = winner + ~stays, last - stays
        else:
            votes = (margins > 0).sum(axis=2)
            winner = np.where(votes == votes.max(axis=1, keepdims=True), scores, -np.inf).argmax(axis=1)
        overruled = scores.argmax(axis=1) != winner
        scores[overruled, winner[overruled]] = scores[overruled].max(axis=1) + _WINNERS_LEAD
        return scores

    def contrast(self, label: int, rival: int) -> Floats:
        if self.scheme == "one_against_all":
            return super().contrast(label, rival)
        return self.weights[rival] * (self.labels == label) - self.weights[label] * (self.labels == rival)

    def prior(self, learned: bool) -> Prior:
        return Prior(gain=4.5, level=-0.2, least=-1.0, sure=0.15)

    def check(self, categories: int, descriptor_length: int) -> None:
        classes = categories + 1
        require_numbers(self.weights, (classes, len(self.support)), "the weights")
        require_indices(self.labels, len(self.support), classes, "support labels")
        require_numbers(self.bias, (classes,) * (1 if self.scheme == "one_against_all" else 2), "the bias")


def convex_shift(gram: Floats) -> float:
    """What to add to the diagonal so that no eigenvalue is negative.

    A matching kernel is not a Mercer kernel. The solver follows any negative curvature to the
    bounds, and such a machine generalises badly. The shift changes no value between two views.
    """
    from scipy.sparse.linalg import LinearOperator, eigsh

    lift = float(np.abs(gram.diagonal()).max()) or 1.0  # The tolerance is relative, so keep away from 0.
    lifted = LinearOperator(gram.shape, lambda v: gram @ v.astype(gram.dtype) + lift * v, dtype=np.float64)
    start = np.random.default_rng(0).standard_normal(len(gram))
    return max(lift - float(eigsh(lifted, 1, which="SA", v0=start, tol=_EIGENVALUE_TOLERANCE)[0][0]), 0.0)


def _fit_two(gram: Floats, shift: float, positive: Mask, cost: float) -> tuple[Floats, float]:
    """alpha * y of each view, and the bias."""
    from sklearn.svm import SVC

    convex = gram.astype(np.float64)
    convex[np.diag_indices(len(gram))] += shift
    machine = SVC(C=cost, kernel="precomputed").fit(convex, positive)
    weights = np.zeros(len(gram), np.float32)
    weights[machine.support_] = machine.dual_coef_[0]
    return weights, float(machine.intercept_[0])


def fit_svm(gram: Floats, labels: ArrayLike, settings: SvmSettings) -> Svm:
    """Train on the kernel values between all views, whose labels are 0, 1, 2 and so on."""
    labels = np.asarray(labels, np.intp)
    sizes = np.bincount(labels)
    if len(sizes) < 2 or not sizes.all():
        raise InputError("an SVM needs at least two categories, and a view of each")
    shift = convex_shift(gram)
    weights = np.zeros((len(sizes), len(labels)), np.float32)
    if settings.scheme == "one_against_all":
        bias = np.zeros(len(sizes), np.float32)
        for label in range(len(sizes)):
            weights[label], bias[label] = _fit_two(gram, shift, labels == label, settings.c)
    else:
        bias = np.zeros((len(sizes), len(sizes)), np.float32)
        for label, rival in combinations(range(len(sizes)), 2):
            views = np.flatnonzero((labels == label) | (labels == rival))
            positive = labels[views] == label
            signed, offset = _fit_two(gram[np.ix_(views, views)], shift, positive, settings.c)
            weights[np.where(positive, rival, label), views] = np.abs(signed)
            bias[label, rival], bias[rival, label] = offset, -offset
    support = np.flatnonzero(weights.any(axis=0))
    return Svm(support, np.ascontiguousarray(weights[:, support]), settings.scheme, labels[support], bias)
