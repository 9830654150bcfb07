"""Discriminant regions: SVMs on single windows, and their ranking (Guillamet and Vitrià, section 2)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.features.feature_set import Floats
from lkcat.settings import Settings, setting


@dataclass(frozen=True)
class RegionSettings(Settings):
    kernel: str = setting("rbf", "Kernel between two windows.", choices=("linear", "polynomial", "rbf"))
    degree: int = setting(2, "Degree d of the polynomial kernel (x.y + 1)^d.", 1, 5)
    width: float = setting(1.4, "Sigma of the RBF kernel exp(-|x - y|^2 / sigma^2).", 0.01, 1000)
    cost: float = setting(10.0, "Cost of a training window inside the margin.", 1e-4, 1e4)

    def between(self, a: Floats, b: Floats) -> Floats:
        """The kernel between all rows of two arrays (eq. 5 to 7)."""
        products = a @ b.T
        if self.kernel == "linear":
            return products
        if self.kernel == "polynomial":
            return (products + 1) ** self.degree
        return np.exp((2 * products - (a * a).sum(axis=1)[:, None] - (b * b).sum(axis=1)) / self.width**2)


@dataclass(frozen=True, eq=False)
class RegionSvm:
    """One machine for each class against the rest."""

    settings: RegionSettings
    support: NDArray[np.intp]
    """The training windows that are support vectors of any machine."""
    vectors: Floats
    """Their descriptors."""
    weights: Floats
    """Classes x support: alpha * y."""
    bias: Floats

    def outputs(self, windows: Floats) -> Floats:
        """n x classes: D(x) of eq. 9, whose largest is the window's class."""
        return self._expand(windows) + self.bias

    def distances(self, windows: Floats) -> Floats:
        """n x classes: the signed distance from each hyperplane, D(x) / |w|."""
        squares = np.einsum("cs,sc->c", self.weights, self._expand(self.vectors))
        return self.outputs(windows) / np.sqrt(np.maximum(squares, 1e-12))

    def ranking(self, windows: Floats, labels: ArrayLike, label: int) -> NDArray[np.intp]:
        """The training windows of a class that are no support vectors, the most discriminant first."""
        candidates = np.asarray(labels) == label
        candidates[self.support[self.weights[label] != 0]] = False
        index = np.flatnonzero(candidates)
        return index[np.argsort(-self.distances(windows[index])[:, label], kind="stable")]

    def _expand(self, windows: Floats) -> Floats:
        parts = np.array_split(windows, len(windows) // 1024 + 1)
        return np.concatenate([self.settings.between(part, self.vectors) @ self.weights.T for part in parts])


def fit_regions(windows: Floats, labels: ArrayLike, settings: RegionSettings) -> RegionSvm:
    """Train on one descriptor a row, with labels 0, 1, 2 and so on. Memory is 8 bytes a pair of rows."""
    from sklearn.svm import SVC

    labels = np.asarray(labels, np.intp)
    sizes = np.bincount(labels)
    if len(sizes) < 2 or not sizes.all():
        raise InputError("discriminant regions need at least two categories, and features in each")
    gram = np.empty((len(windows), len(windows)))
    for start in range(0, len(windows), 512):
        gram[start : start + 512] = settings.between(windows[start : start + 512], windows)
    weights, bias = np.zeros((len(sizes), len(labels)), np.float32), np.zeros(len(sizes), np.float32)

    def fit(label: int) -> SVC:
        return SVC(C=settings.cost, kernel="precomputed", tol=0.01).fit(gram, labels == label)

    for label, machine in enumerate(parallel_map(fit, range(len(sizes)))):
        weights[label, machine.support_], bias[label] = machine.dual_coef_[0], machine.intercept_[0]
    support = np.flatnonzero(weights.any(axis=0))
    return RegionSvm(settings, support, windows[support], np.ascontiguousarray(weights[:, support]), bias)
