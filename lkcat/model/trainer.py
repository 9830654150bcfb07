"""The one trainer: from examples to an SVM, its calibration, and what validation found."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from lkcat.compute.threads import thread_count
from lkcat.errors import InputError
from lkcat.features.feature_set import Floats
from lkcat.learning.calibration import Calibration, Prior, calibrate
from lkcat.learning.hinge import HingeFit
from lkcat.learning.least_squares import LeastSquaresFit, Machines
from lkcat.learning.regions import RegionSvm, WindowFit
from lkcat.learning.sampling import even_sample
from lkcat.learning.svm import Svm
from lkcat.model.cues import Cues, SetCue
from lkcat.model.examples import ORIGINAL, Examples, Index
from lkcat.model.trials import object_groups, try_out

MAX_HINGE_ROWS = 8_000

_CHUNK = 2_048
_PRIORS = {
    "least_squares": Prior(10.0, 0.4, 0.55),
    "windows": Prior(4.5, -0.4, 0.0),
    "hinge": Prior(4.5, -0.2, 0.15),
}


@dataclass(frozen=True)
class Validation:
    """What the SVM said of objects that it was trained without."""

    views: list[int]
    """For each category, the views that were held out in turn."""
    right: list[int]
    accepted: list[int]
    """Those that were right and not called unknown."""
    objects: list[int]
    confusions: list[list[int]]
    """True category, answer and count, the most frequent first."""


@dataclass(frozen=True, eq=False)
class Fitted:
    head: Machines | Svm | RegionSvm
    """Its support counts rows of the examples."""
    colour: float
    unmirrored: tuple[int, ...]
    """The categories whose mirror image is another category."""
    calibration: Calibration
    validation: Validation


def _solve(
    examples: Examples, cues: Cues, rows: Index, categories: int, colour: float
) -> LeastSquaresFit | HingeFit | WindowFit:
    settings, labels = cues.settings, examples.labels[rows]
    if settings.train.solver == "windows":
        sets = [SetCue.feature_set(table) for table in examples.rows["jets"][rows]]
        return WindowFit(sets, labels, categories, settings.regions)
    if settings.train.solver == "hinge":
        if len(rows) > MAX_HINGE_ROWS:
            raise InputError(
                f"the hinge solver takes {MAX_HINGE_ROWS:,} views, not {len(rows):,}: use the preset fast"
            )
        packed = cues.pack(examples.rows, rows)
        return HingeFit(cues.gram(packed, packed, colour), labels, categories, settings.svm)
    landmarks = even_sample(labels, max(settings.train.landmarks, 4 * categories))
    packed = cues.pack(examples.rows, rows[landmarks])
    kernel = np.empty((len(rows), len(landmarks)), np.float32)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        kernel[part] = cues.gram(cues.pack(examples.rows, rows[part]), packed, colour)
    return LeastSquaresFit(kernel, landmarks, labels, categories, settings.train.ridge)


def _validation(known: Floats, labels: Index, objects: Index, calibration: Calibration) -> Validation:
    answers, count = known.argmax(axis=1), len(objects)
    right = answers == labels
    accepted = right & (
        calibration.probabilities(known).max(axis=1) >= np.take(calibration.thresholds, answers)
    )
    views, rights, accepts = (
        np.bincount(labels[chosen], minlength=count).tolist() for chosen in (..., right, accepted)
    )
    pairs = Counter(zip(labels[~right].tolist(), answers[~right].tolist(), strict=True)).most_common(10)
    return Validation(views, rights, accepts, objects.tolist(), [[*pair, times] for pair, times in pairs])


def fit(examples: Examples, cues: Cues, categories: int) -> Fitted:
    with threadpool_limits(thread_count()):
        groups = object_groups(examples, cues)
        colour, unmirrored = try_out(examples, cues, groups, categories)
        rows = np.flatnonzero((examples.kinds % 2 == 0) | ~np.isin(examples.labels, unmirrored))
        solved = _solve(examples, cues, rows, categories, colour)
        labels, groups, original = (
            examples.labels[rows],
            groups[examples.owners[rows]],
            examples.kinds[rows] == ORIGINAL,
        )
        unseen = solved.held_out(groups)
        strangers = solved.held_out(labels)[original & (labels >= 0)] if categories > 1 else unseen[:0]
    objects = np.array([len(np.unique(groups[labels == label])) for label in range(categories)])
    known = original & (labels >= 0) & (objects[np.maximum(labels, 0)] > 1)
    train = cues.settings.train
    background = unseen[original & (labels < 0)]
    calibration = calibrate(
        unseen[known], labels[known], strangers, background, _PRIORS[train.solver], train.false_accepts
    )
    head = replace(solved.head, support=rows[solved.head.support])
    return Fitted(
        head, colour, unmirrored, calibration, _validation(unseen[known], labels[known], objects, calibration)
    )
