"""The thesis's SVM behind the same interface as the least-squares one."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.threads import parallel_map
from lkcat.features.feature_set import Floats
from lkcat.learning.svm import Svm, SvmSettings, fit_svm

Index = NDArray[np.intp]

_FOLDS = 5


class HingeFit:
    """Trains on a full Gram matrix. The views with a negative label form one more class, the last."""

    def __init__(self, gram: Floats, labels: Index, categories: int, settings: SvmSettings) -> None:
        self._gram, self._categories, self._settings = gram, categories, settings
        self._classes = np.where(labels < 0, categories, labels)
        self.head: Svm = fit_svm(gram, self._classes, settings)

    def held_out(self, groups: Index) -> Floats:
        """The scores of each row by machines trained without its fold of groups. Negative groups stay in."""
        folds = np.where(groups < 0, -1, groups % _FOLDS)
        scores = np.full((len(groups), self._categories + 1), -2, np.float32)

        def score(fold: int) -> None:
            train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            present, classes = np.unique(self._classes[train], return_inverse=True)
            if len(present) > 1:
                svm = fit_svm(self._gram[np.ix_(train, train)], classes, self._settings)
                scores[np.ix_(test, present)] = svm.scores(self._gram[np.ix_(test, train[svm.support])])

        list(parallel_map(score, np.unique(folds[folds >= 0])))
        return scores[:, :-1]
