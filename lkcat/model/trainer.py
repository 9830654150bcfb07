"""The one trainer: from examples to an SVM, its calibration, and what validation found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.learning.calibration import Calibration, Prior, calibrate
from lkcat.learning.hinge import HingeFit
from lkcat.learning.least_squares import LeastSquaresFit, Machines
from lkcat.learning.regions import RegionSvm, WindowFit
from lkcat.learning.sampling import even_sample
from lkcat.learning.svm import Svm
from lkcat.model.cues import Cues, SetCue
from lkcat.model.examples import MIRRORED, ORIGINAL, TURNED, Examples, Index
from lkcat.model.trials import COLOUR_SHARE, object_groups, try_out

MAX_HINGE_ROWS = 8_000

_CHUNK = 256
_COLOUR_LANDMARKS = 384
_PRIORS = {
    "least_squares": Prior(10.0, 0.4, 0.35, 0.55),
    "windows": Prior(4.5, -0.4, -1.0, 0.0),
    "hinge": Prior(4.5, -0.2, -1.0, 0.15),
}
_LEARNED_PRIOR = Prior(10.0, 0.4, 0.46, 0.55)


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
    colour: Floats
    """For each support view, the share of the kernel that depends on colour."""
    coloured: tuple[int, ...]
    """The categories whose machines look at colour."""
    unmirrored: tuple[int, ...]
    """The categories whose mirror image is another category."""
    calibration: Calibration
    validation: Validation


def _solve(
    examples: Examples, cues: Cues, rows: Index, categories: int, colour: float, landmarks: Index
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
    packed = cues.pack(examples.rows, rows[landmarks])
    kernel = np.empty((len(rows), len(landmarks)), np.float32)

    def fill(start: int) -> None:
        part = slice(start, start + _CHUNK)
        kernel[part] = cues.gram(cues.pack(examples.rows, rows[part]), packed, colour)

    spread = parallel_map if settings.cues.jets == "pooled" else map  # The exact kernel has its own threads.
    list(spread(fill, range(0, len(rows), _CHUNK)))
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


@dataclass(frozen=True, eq=False)
class _Solution:
    """Machines, and their scores of the original views with the object or the category left out."""

    head: Machines | Svm | RegionSvm
    colour: Floats
    unseen: Floats
    strangers: Floats

    def with_machines(self, other: _Solution, chosen: list[int]) -> _Solution:
        """With the least-squares machines of some categories taken from another solution."""
        taken = np.isin(np.arange(self.unseen.shape[1]), chosen)
        weights = np.hstack([self.head.weights * ~taken[:, None], other.head.weights * taken[:, None]])
        return _Solution(
            Machines(np.append(self.head.support, other.head.support), weights),
            np.append(self.colour, other.colour),
            np.where(taken, other.unseen, self.unseen),
            np.where(taken, other.strangers, self.strangers),
        )


def fit(examples: Examples, cues: Cues, categories: int, particular: Collection[int] = ()) -> Fitted:
    """Train and validate.

    Colour mostly tells one desk from another, so it is left to the categories that need it: those of
    one shape with another, and single objects, whether particular or cut out by a mask.
    """
    train, colour = cues.settings.train, cues.settings.cues.colour
    with threadpool_limits(1):
        view_groups = object_groups(examples, cues)
        twins, unmirrored = try_out(examples, cues, view_groups, categories)
        rows = np.flatnonzero((examples.kinds % 2 == 0) | ~np.isin(examples.labels, unmirrored))
        row_groups = view_groups[examples.owners]

        def solution(share: float, rows: Index, landmarks: Index) -> _Solution:
            solved = _solve(examples, cues, rows, categories, share, landmarks)
            labels, original = examples.labels[rows], examples.kinds[rows] == ORIGINAL
            unseen = solved.held_out(row_groups[rows])[original]
            strangers = solved.held_out(labels)[original & (labels >= 0)] if categories > 1 else unseen[:0]
            head = replace(solved.head, support=rows[solved.head.support])
            return _Solution(head, np.full(len(head.support), share, np.float32), unseen, strangers)

        coloured = sorted({*twins, *particular, *_cut_out(examples)}) if colour < 0 else []
        if coloured and (train.solver != "least_squares" or len(coloured) == categories):
            colour = COLOUR_SHARE
        count = max(train.landmarks, min(len(rows) // 5, 3 * train.landmarks), 4 * categories)
        found = solution(max(colour, 0), rows, even_sample(examples.labels[rows], count))
        if colour > 0:
            coloured = list(range(categories))
        elif coloured:  # Colour sets the other categories well apart, so fewer of their rows will do.
            rows = rows[np.isin(examples.labels[rows], coloured) | (examples.kinds[rows] <= MIRRORED)]
            labels = examples.labels[rows]
            own = np.flatnonzero(np.isin(labels, coloured))
            own = own[even_sample(labels[own], min(_COLOUR_LANDMARKS * len(coloured), train.landmarks))]
            landmarks = np.union1d(own, even_sample(labels, _COLOUR_LANDMARKS))
            found = found.with_machines(solution(COLOUR_SHARE, rows, landmarks), coloured)
    labels = examples.labels[examples.originals]
    objects = np.array([len(np.unique(view_groups[labels == label])) for label in range(categories)])
    known = (labels >= 0) & (objects[np.maximum(labels, 0)] > 1)
    prior = (
        _LEARNED_PRIOR
        if cues.settings.cues.learned and train.solver == "least_squares"
        else _PRIORS[train.solver]
    )
    scores, background = found.unseen[known], found.unseen[labels < 0]
    calibration = calibrate(scores, labels[known], found.strangers, background, prior, train.false_accepts)
    validation = _validation(scores, labels[known], objects, calibration)
    return Fitted(found.head, found.colour, tuple(coloured), unmirrored, calibration, validation)


def _cut_out(examples: Examples) -> list[int]:
    """The categories of which most views came with a mask."""
    masked = np.unique(examples.labels[examples.kinds == TURNED])
    turned = np.isin(np.arange(len(examples.views)), examples.owners[examples.kinds == TURNED])
    labels = examples.labels[examples.originals]
    return [int(label) for label in masked if label >= 0 and turned[labels == label].mean() > 0.5]
