"""From examples to a classifier: a head, its calibration, and what validation found."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from lkcat.compute.linear import Floats
from lkcat.compute.stored import Arrays, from_folder, into_folder, require, require_indices, require_numbers
from lkcat.learning.calibration import Calibration, calibrate
from lkcat.learning.sampling import Index, even_sample
from lkcat.learning.solver import Head
from lkcat.model.archive import Manifest
from lkcat.model.cues import Cues
from lkcat.model.examples import Examples
from lkcat.model.invariances import COLOUR_SHARE, find_exceptions
from lkcat.model.object_groups import object_groups
from lkcat.model.presets import ModelSettings
from lkcat.model.view import MIRRORED, ORIGINAL

_COLOUR_LANDMARKS = 384  # For each category that uses colour, and for all others together.
_ALLOWANCE = 0.04  # The score by which a threshold may fall to keep what a category named.
_SETTLED = 5  # Categories from which the thresholds are worth upholding.
_CONFUSIONS = 10  # The most that are kept.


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
class Classifier:
    """It covers the categories that have views, numbered as in `Examples.classes`."""

    head: Head
    """Its support counts rows of the examples."""
    colour: Floats
    """For each support view, the share of the kernel that depends on colour."""
    coloured: tuple[int, ...]
    """The categories whose SVMs look at colour."""
    unmirrored: tuple[int, ...]
    """The categories whose mirror image is another category."""
    calibration: Calibration
    validation: Validation

    def standings(self) -> dict[int, Standing]:
        """None for a few categories, whose thresholds are only a guess."""
        found = self.validation
        shares = [
            accepted / max(views, 1) for accepted, views in zip(found.accepted, found.views, strict=True)
        ]
        standings = {
            own: Standing(self.calibration.least_score(own), share) for own, share in enumerate(shares)
        }
        return standings if len(standings) >= _SETTLED else {}

    def stored(self) -> tuple[Manifest, Arrays]:
        manifest: Manifest = {"coloured": self.coloured, "unmirrored": self.unmirrored}
        manifest.update(calibration=asdict(self.calibration), validation=asdict(self.validation))
        return manifest, {"colour": self.colour, **into_folder("head", self.head.arrays())}

    @classmethod
    def restored(
        cls, manifest: Manifest, arrays: Arrays, settings: ModelSettings, examples: Examples
    ) -> Classifier:
        head, categories = settings.solver.load(from_folder("head", arrays)), len(examples.taught)
        require_indices(head.support, len(head.support), len(examples.owners), "support views")
        head.check(categories, settings.features.descriptor_length)
        colour, coloured, unmirrored = arrays["colour"], manifest["coloured"], manifest["unmirrored"]
        require_numbers(colour, head.support.shape, "the colour shares")
        require(bool(coloured) == colour.any(), "colour")
        require({*coloured, *unmirrored} <= set(range(categories)), "choices")
        calibration, found = Calibration(**manifest["calibration"]), Validation(**manifest["validation"])
        require(0 < calibration.gain < 1e6 and math.isfinite(calibration.level), "calibration")
        require(sum(0 <= bar <= 1 for bar in calibration.thresholds) == categories, "thresholds")
        counts = np.array([found.views, found.right, found.accepted, found.objects])
        require(counts.shape == (4, categories) and counts.dtype == np.int64, "validation")
        pairs = [label for true, answer, _ in found.confusions for label in (true, answer)]
        require_indices(np.array(pairs or [0]), max(len(pairs), 1), categories, "confusions")
        return cls(head, colour, tuple(coloured), tuple(unmirrored), calibration, found)


def _validation(known: Floats, labels: Index, objects: Index, calibration: Calibration) -> Validation:
    answers, count = known.argmax(axis=1), len(objects)
    right = answers == labels
    accepted = right & (
        calibration.probabilities(known).max(axis=1) >= np.take(calibration.thresholds, answers)
    )
    views, rights, accepts = (
        np.bincount(labels[chosen], minlength=count).tolist() for chosen in (..., right, accepted)
    )
    pairs = Counter(zip(labels[~right].tolist(), answers[~right].tolist(), strict=True)).most_common(
        _CONFUSIONS
    )
    return Validation(views, rights, accepts, objects.tolist(), [[*pair, times] for pair, times in pairs])


class Standing(NamedTuple):
    """How a category did before another one was taught."""

    least_score: float
    accepted: float
    """The share of its held-out views."""


def _upheld(
    calibration: Calibration, known: Floats, labels: Index, earlier: Mapping[int, Standing]
) -> Calibration:
    """With thresholds that cost no category its standing, as far as a small allowance goes."""
    thresholds, chances = list(calibration.thresholds), calibration.probabilities(known)
    for own, (least, share) in earlier.items():
        lowest, highest = calibration.probabilities(np.array([[least - _ALLOWANCE], [least]], np.float32))[
            :, 0
        ]
        right = np.sort(chances[(labels == own) & (known.argmax(axis=1) == own), own])[::-1]
        wanted = min(round(share * np.count_nonzero(labels == own)), len(right))
        thresholds[own] = min(
            thresholds[own], float(np.clip(right[wanted - 1], lowest, highest) if wanted else highest)
        )
    return replace(calibration, thresholds=tuple(thresholds))


@dataclass(frozen=True, eq=False)
class _Solution:
    """A head, and its scores of the original views with their object or their category held out."""

    head: Head
    colour: Floats
    without_object: Floats
    without_category: Floats

    def mixed(self, other: _Solution, chosen: list[int]) -> _Solution:
        """With the SVMs of some categories taken from another solution of a separable solver."""
        taken = np.isin(np.arange(self.without_object.shape[1]), chosen)
        weights = np.hstack([self.head.weights * ~taken[:, None], other.head.weights * taken[:, None]])
        return _Solution(
            replace(self.head, support=np.append(self.head.support, other.head.support), weights=weights),
            np.append(self.colour, other.colour),
            np.where(taken, other.without_object, self.without_object),
            np.where(taken, other.without_category, self.without_category),
        )


def fit(
    examples: Examples, cues: Cues, kinds: Mapping[int, int | None], earlier: Mapping[int, Standing]
) -> Classifier:
    """Train and validate. `kinds` gives the class of each particular object's kind, where that has views.

    Such an object is trained as its kind, which would otherwise lose the objects that look like it.

    Colour mostly tells one desk from another, so it is left to the categories that need it: those of
    one shape with another, and single objects, whether particular or cut out by a mask.
    """
    merged = {
        own: kind
        for own, kind in kinds.items()
        if kind not in (None, *kinds) and cues.settings.solver.separable
    }
    examples, particular = replace(examples, merged=merged), kinds.keys() - merged.keys()
    settings, classes, categories = cues.settings, examples.classes, len(examples.taught)
    train, colour = settings.train, settings.cues.colour
    with threadpool_limits(1):
        groups = object_groups(examples, cues)
        need_colour, unmirrored = find_exceptions(examples, cues, groups)
        rows = examples.trained_rows(unmirrored)

        def solve(share: float, rows: Index, landmarks: Index | None = None) -> _Solution:
            labels, original = classes[rows], examples.variations[rows] == ORIGINAL
            samples = cues.samples(examples.rows, rows, share)
            head, held_out = settings.solver.fit(samples, labels, categories, landmarks)
            without_object = held_out(groups[examples.owners[rows]])[original]
            return _Solution(
                replace(head, support=rows[head.support]),
                np.full(len(head.support), share, np.float32),
                without_object,
                held_out(labels)[original & (labels >= 0)]
                if categories - len(merged) > 1
                else without_object[:0],
            )

        coloured = sorted({*need_colour, *particular}) if colour < 0 else []
        if coloured and (not settings.solver.separable or len(coloured) == categories):
            colour = COLOUR_SHARE
        found = solve(max(colour, 0), rows)
        if colour > 0:
            coloured = list(range(categories))
        elif coloured:  # Colour sets the other categories well apart, so fewer of their rows will do.
            rows = rows[np.isin(classes[rows], coloured) | (examples.variations[rows] <= MIRRORED)]
            labels = classes[rows]
            own = np.flatnonzero(np.isin(labels, coloured))
            own = own[even_sample(labels[own], min(_COLOUR_LANDMARKS * len(coloured), train.landmarks))]
            landmarks = np.union1d(own, even_sample(labels, _COLOUR_LANDMARKS))
            found = found.mixed(solve(COLOUR_SHARE, rows, landmarks), coloured)
    labels = classes[examples.originals]
    objects = np.array([len(np.unique(groups[labels == label])) for label in range(categories)])
    known = (labels >= 0) & (objects[np.maximum(labels, 0)] > 1)
    scores, background = found.without_object[known], found.without_object[labels < 0]
    prior = found.head.prior(learned=bool(settings.cues.learned))
    calibration = calibrate(
        scores, labels[known], found.without_category, background, prior, train.false_accepts
    )
    calibration = _upheld(calibration, scores, labels[known], earlier)
    validation = _validation(scores, labels[known], objects, calibration)
    return Classifier(found.head, found.colour, tuple(coloured), unmirrored, calibration, validation)
