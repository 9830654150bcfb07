"""The features and the local-kernel SVM as scikit-learn estimators."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.features.extract import FeatureSettings, extract
from lkcat.features.feature_set import FeatureSet
from lkcat.kernels.local import KernelSettings, gram, pack
from lkcat.learning.svm import SvmSettings, fit_svm
from lkcat.pictures.crop import CropRule
from lkcat.pictures.pixels import Image, as_pixels


class LocalFeatures(TransformerMixin, BaseEstimator):
    """Turns BGR or grey pictures into the feature sets of their centred squares.

    `size` is the side of the crop; the other parameters are those of `FeatureSettings`.
    """

    def __init__(
        self,
        detector: str = FeatureSettings.detector,
        descriptor: str = FeatureSettings.descriptor,
        points: int = FeatureSettings.points,
        scale: float = FeatureSettings.scale,
        windows: int = FeatureSettings.windows,
        tone: float = FeatureSettings.tone,
        size: int = CropRule.size,
        halved_harris: bool = FeatureSettings.halved_harris,
    ) -> None:
        self.detector, self.descriptor, self.points = detector, descriptor, points
        self.scale, self.windows, self.tone, self.size = scale, windows, tone, size
        self.halved_harris = halved_harris

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Iterable[Image], y: ArrayLike | None = None) -> LocalFeatures:
        return self

    def transform(self, X: Iterable[Image]) -> list[FeatureSet]:
        values = self.get_params()
        rule, settings = CropRule(size=values.pop("size")), FeatureSettings(**values)

        def features(picture: Image) -> FeatureSet:
            pixels = as_pixels(picture)
            return extract(rule.cut(pixels, rule.box(pixels.width, pixels.height)), settings)

        return list(parallel_map(features, X))


class LocalKernelSVC(ClassifierMixin, BaseEstimator):
    """A support vector classifier whose samples are feature sets, such as those of `LocalFeatures`.

    `C` and `scheme` are those of `SvmSettings`, the other parameters those of `KernelSettings`.
    After `fit` it has `classes_`, and in `support_` the indices of the support views.
    """

    def __init__(
        self,
        C: float = SvmSettings.c,
        gamma: float = KernelSettings.gamma,
        sigma: float = KernelSettings.sigma,
        matches: int = KernelSettings.matches,
        matching: str = KernelSettings.matching,
        metric: str = KernelSettings.metric,
        constraint: str = KernelSettings.constraint,
        profile_sigma: float = KernelSettings.profile_sigma,
        histogram_weight: float = KernelSettings.histogram_weight,
        neighbours: int = KernelSettings.neighbours,
        bins: int = KernelSettings.bins,
        scheme: str = SvmSettings.scheme,
    ) -> None:
        self.C, self.scheme = C, scheme
        self.gamma, self.metric, self.matches, self.matching = gamma, metric, matches, matching
        self.constraint, self.sigma, self.profile_sigma = constraint, sigma, profile_sigma
        self.histogram_weight, self.neighbours, self.bins = histogram_weight, neighbours, bins

    def fit(self, X: Iterable[FeatureSet], y: ArrayLike) -> LocalKernelSVC:
        sets, y, values = _feature_sets(X), column_or_1d(y), self.get_params()
        check_consistent_length(sets, y)
        check_classification_targets(y)
        settings = SvmSettings(c=values.pop("C"), scheme=values.pop("scheme"))
        bank = pack(sets, KernelSettings(**values))
        classes, labels = np.unique(y, return_inverse=True)
        self.svm_ = fit_svm(gram(bank), labels, settings)
        self.classes_, self.support_, self.bank_ = classes, self.svm_.support, bank[self.svm_.support]
        return self

    def decision_function(self, X: Iterable[FeatureSet]) -> Floats:
        """A score for each class, or with two classes one margin that is positive for the second."""
        scores = self._scores(X)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores

    def predict(self, X: Iterable[FeatureSet]) -> NDArray[Any]:
        best = self._scores(X).argmax(axis=1)
        return self.classes_[best]

    def _scores(self, X: Iterable[FeatureSet]) -> Floats:
        check_is_fitted(self)
        return self.svm_.scores(gram(pack(_feature_sets(X), self.bank_.settings), self.bank_))


def _feature_sets(samples: Iterable[FeatureSet]) -> list[FeatureSet]:
    sets = list(samples)
    if not all(isinstance(sample, FeatureSet) for sample in sets):
        raise InputError("LocalKernelSVC takes feature sets: put LocalFeatures() before it in a Pipeline")
    return sets
