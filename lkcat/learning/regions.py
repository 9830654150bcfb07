"""Discriminant regions: SVMs on single windows, and their ranking (Guillamet and Vitrià, section 2)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.features.feature_set import FeatureSet
from lkcat.features.jets import ORDERS
from lkcat.learning.sampling import Index, even_sample, fold_scores
from lkcat.settings import Settings, setting


@dataclass(frozen=True)
class RegionSettings(Settings):
    kernel: str = setting("rbf", "Kernel between two windows.", choices=("linear", "polynomial", "rbf"))
    degree: int = setting(2, "Degree d of the polynomial kernel (x.y + 1)^d.", 1, 5)
    width: float = setting(1.4, "Sigma of the RBF kernel exp(-|x - y|^2 / sigma^2).", 0.01, 1000)
    cost: float = setting(10.0, "Cost of a training window inside the margin.", 1e-4, 1e4)
    most: int = setting(4000, "Most windows to train on, drawn evenly from the categories.", 100, 16_000)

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
    support: Index
    """The training windows that are support vectors of any machine."""
    vectors: Floats
    """Their descriptors."""
    weights: Floats
    """Classes x support: alpha * y."""
    bias: Floats

    def outputs(self, windows: Floats) -> Floats:
        """n x classes: D(x) of eq. 9, whose largest is the window's class."""
        return self._expand(windows) + self.bias

    def vote(self, features: FeatureSet) -> Floats:
        """The score of each class for a whole crop: the mean output of its windows."""
        return self.outputs(as_windows(features)).mean(axis=0)

    def distances(self, windows: Floats) -> Floats:
        """n x classes: the signed distance from each hyperplane, D(x) / |w|."""
        squares = np.einsum("cs,sc->c", self.weights, self._expand(self.vectors))
        return self.outputs(windows) / np.sqrt(np.maximum(squares, 1e-12))

    def ranking(self, windows: Floats, labels: ArrayLike, label: int) -> Index:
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


def as_windows(features: FeatureSet) -> Floats:
    """Descriptors that do not depend on contrast: jets at unit length, and the others as they are."""
    descriptors = features.descriptors
    if descriptors.shape[1] != len(ORDERS):
        return descriptors
    return descriptors / (np.linalg.norm(descriptors, axis=1, keepdims=True) + np.float32(1e-12))


def fit_views(sets: Sequence[FeatureSet], labels: Index, settings: RegionSettings) -> RegionSvm:
    """Train on the windows of labelled views. `support` then names the view of each support vector."""
    owners = np.repeat(np.arange(len(sets)), [len(features) for features in sets])
    chosen = even_sample(labels[owners], settings.most)
    svm = fit_regions(np.concatenate([*map(as_windows, sets)])[chosen], labels[owners[chosen]], settings)
    return replace(svm, support=owners[chosen[svm.support]])


class WindowFit:
    """The window SVMs as a solver of the trainer. Views with a negative label form one more class."""

    def __init__(
        self, sets: Sequence[FeatureSet], labels: Index, categories: int, settings: RegionSettings
    ) -> None:
        self._sets, self._categories = sets, categories
        self._classes = np.where(labels < 0, categories, labels)
        self.head = fit_views(sets, self._classes, settings)

    def held_out(self, groups: Index) -> Floats:
        """The scores of each view by machines trained without its fold of groups. Negative groups stay in."""

        def score(train: Index, classes: Index, test: Index) -> Floats:
            svm = fit_views([self._sets[view] for view in train], classes, self.head.settings)
            return np.array([svm.vote(self._sets[view]) for view in test])

        return fold_scores(score, self._classes, self._categories, groups, folds=2)
