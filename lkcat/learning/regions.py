"""Discriminant regions: SVMs on single windows, and their ranking (Guillamet and Vitrià, section 2)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from lkcat.compute.linear import Floats
from lkcat.compute.stored import require_numbers
from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.features.feature_set import FeatureSet
from lkcat.features.jets import ORDERS
from lkcat.learning.calibration import Prior
from lkcat.learning.sampling import Index, even_sample, fold_scores
from lkcat.learning.solver import Fit, Head, Samples
from lkcat.settings import Settings, setting

_FOLDS = 2
_TOLERANCE = 0.01  # At which the solver stops.
_CHUNK = 512  # Windows whose kernel values are computed at once.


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
class RegionSvm(Head):
    """One SVM for each class against the rest, on single windows. The weights are alpha * y."""

    settings: RegionSettings
    vectors: Floats
    """The descriptors of the windows that are support vectors of any SVM."""
    bias: Floats

    def outputs(self, windows: Floats) -> Floats:
        """n x classes: D(x) of eq. 9, whose largest is the window's class."""
        return self._expand(windows) + self.bias

    def similarities(self, samples: Samples) -> Floats:
        return self.mean_kernel(samples.features())

    def mean_kernel(self, sets: Iterable[FeatureSet]) -> Floats:
        """Sets x support: the kernel with each support vector, averaged over a set's windows."""
        return np.array([self.settings.between(as_windows(own), self.vectors).mean(axis=0) for own in sets])

    def scores(self, rows: Floats) -> Floats:
        """A crop scores the mean output of its windows."""
        return rows @ self.weights.T + self.bias

    def prior(self, learned: bool) -> Prior:
        return Prior(gain=4.5, level=-0.4, least=-1.0, sure=0.0)

    def check(self, categories: int, descriptor_length: int) -> None:
        require_numbers(self.weights, (categories + 1, len(self.support)), "the weights")
        require_numbers(self.vectors, (len(self.support), descriptor_length), "the support windows")
        require_numbers(self.bias, (categories + 1,), "the bias")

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
        parts = np.array_split(windows, len(windows) // _CHUNK + 1)
        return np.concatenate([self.settings.between(part, self.vectors) @ self.weights.T for part in parts])


def fit_regions(
    windows: Floats, labels: ArrayLike, settings: RegionSettings, balanced: bool = False
) -> RegionSvm:
    """Train on one descriptor a row, with labels 0, 1, 2 and so on. Memory is 8 bytes a pair of rows.

    With `balanced`, the windows of a class weigh as much in its SVM as all others together.
    """
    from sklearn.svm import SVC

    labels = np.asarray(labels, np.intp)
    sizes = np.bincount(labels)
    if len(sizes) < 2 or not sizes.all():
        raise InputError("discriminant regions need at least two categories, and features in each")
    gram = np.empty((len(windows), len(windows)))
    for start in range(0, len(windows), _CHUNK):
        gram[start : start + _CHUNK] = settings.between(windows[start : start + _CHUNK], windows)
    weights, bias = np.zeros((len(sizes), len(labels)), np.float32), np.zeros(len(sizes), np.float32)

    def fit(label: int) -> SVC:
        weighting = "balanced" if balanced else None
        machine = SVC(C=settings.cost, kernel="precomputed", tol=_TOLERANCE, class_weight=weighting)
        return machine.fit(gram, labels == label)

    for label, machine in enumerate(parallel_map(fit, range(len(sizes)))):
        weights[label, machine.support_], bias[label] = machine.dual_coef_[0], machine.intercept_[0]
    support = np.flatnonzero(weights.any(axis=0))
    return RegionSvm(support, np.ascontiguousarray(weights[:, support]), settings, windows[support], bias)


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
    windows = np.concatenate([*map(as_windows, sets)])[chosen]
    # Where no plane parts a class from the larger rest, the cheapest plane calls every window "the rest".
    svm = fit_regions(windows, labels[owners[chosen]], settings, balanced=settings.kernel == "linear")
    return replace(svm, support=owners[chosen[svm.support]])


@dataclass(frozen=True)
class Windows:
    """The window SVMs as a solver."""

    settings: RegionSettings
    uses_kernel: ClassVar[bool] = False
    separable: ClassVar[bool] = False

    def fit(self, samples: Samples, labels: Index, categories: int, landmarks: Index | None = None) -> Fit:
        sets, classes = samples.features(), np.where(labels < 0, categories, labels)

        def score(train: Index, own: Index, test: Index) -> Floats:
            svm = fit_views([sets[view] for view in train], own, self.settings)
            return svm.scores(svm.mean_kernel(sets[view] for view in test))

        head = fit_views(sets, classes, self.settings)
        return Fit(head, lambda groups: fold_scores(score, classes, categories, groups, _FOLDS))

    def load(self, arrays: dict[str, Any]) -> RegionSvm:
        return RegionSvm(settings=self.settings, **arrays)
