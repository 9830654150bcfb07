"""The thesis's SVM behind the same interface as the least-squares one."""

from __future__ import annotations

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.learning.sampling import Index, fold_scores
from lkcat.learning.svm import Svm, SvmSettings, fit_svm

_FOLDS = 5


class HingeFit:
    """Trains on a full Gram matrix. The views with a negative label form one more class, the last."""

    def __init__(self, gram: Floats, labels: Index, categories: int, settings: SvmSettings) -> None:
        self._gram, self._categories, self._settings = gram, categories, settings
        self._classes = np.where(labels < 0, categories, labels)
        self.head: Svm = fit_svm(gram, self._classes, settings)

    def held_out(self, groups: Index) -> Floats:
        """The scores of each row by machines trained without its fold of groups. Negative groups stay in."""

        def score(train: Index, classes: Index, test: Index) -> Floats:
            svm = fit_svm(self._gram[np.ix_(train, train)], classes, self._settings)
            return svm.scores(self._gram[np.ix_(test, train[svm.support])])

        return fold_scores(score, self._classes, self._categories, groups, _FOLDS, parallel_map)
