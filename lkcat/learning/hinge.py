"""The thesis's SVM as a solver. It trains on the full Gram matrix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.learning.sampling import Index, fold_scores
from lkcat.learning.solver import Fit, Samples
from lkcat.learning.svm import Svm, SvmSettings, fit_svm

_MOST_VIEWS = 8_000
_FOLDS = 5


@dataclass(frozen=True)
class Hinge:
    settings: SvmSettings
    uses_kernel: ClassVar[bool] = True
    separable: ClassVar[bool] = False

    def fit(self, samples: Samples, labels: Index, categories: int, landmarks: Index | None = None) -> Fit:
        if len(labels) > _MOST_VIEWS:
            raise InputError(
                f"the hinge solver takes {_MOST_VIEWS:,} views, not {len(labels):,}: use the preset fast"
            )
        gram, classes = samples.kernel(None), np.where(labels < 0, categories, labels)

        def score(train: Index, own: Index, test: Index) -> Floats:
            svm = fit_svm(gram[np.ix_(train, train)], own, self.settings)
            return svm.scores(gram[np.ix_(test, train[svm.support])])

        head = fit_svm(gram, classes, self.settings)
        return Fit(head, lambda groups: fold_scores(score, classes, categories, groups, _FOLDS, parallel_map))

    def load(self, arrays: dict[str, Any]) -> Svm:
        return Svm(scheme=self.settings.scheme, **arrays)
