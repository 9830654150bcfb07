"""The one trainer: from examples to an SVM, its calibration, and what validation found."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from lkcat.compute.threads import thread_count
from lkcat.errors import InputError
from lkcat.features.feature_set import Floats
from lkcat.learning.calibration import Calibration, calibrate
from lkcat.learning.hinge import HingeFit
from lkcat.learning.least_squares import LeastSquaresFit, Machines
from lkcat.learning.objects import group_views
from lkcat.learning.svm import Svm
from lkcat.model.cues import Cues
from lkcat.model.examples import MADE_UP, MIRRORED, ORIGINAL, Examples, Index

MAX_HINGE_ROWS = 8_000

_TRIAL_VIEWS = 800
_COLOUR_SHARES = (0.5, 0.9)
_CHUNK = 2_048
_PRIORS = {"least_squares": Calibration(10.0, 0.45, 0.5), "hinge": Calibration(3.0, 0.3, 0.5)}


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
    head: Machines | Svm
    """Its support counts rows of the examples."""
    colour: float
    unmirrored: tuple[int, ...]
    """The categories whose mirror image is another category."""
    calibration: Calibration
    validation: Validation


def _even_sample(labels: Index, count: int) -> Index:
    """Up to `count` indices, drawn as evenly from the labels as their sizes allow."""
    order = np.random.default_rng(0).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:count]])


def object_groups(examples: Examples, cues: Cues) -> Index:
    """A number for each view, which the views of one object share, and a category's objects have in a row."""
    originals = examples.originals
    labels = examples.labels[originals]

    def similarity(views: Index) -> Floats:
        packed = cues.pack(examples.rows, originals[views])
        return cues.gram(packed, packed, colour=0.5)

    sample = _even_sample(labels, 300)
    apart = labels[sample, None] != labels[sample]
    coincidence = float(np.quantile(similarity(sample)[apart], 0.995)) if apart.any() else 0.0
    groups, first = np.zeros(len(labels), np.intp), 0
    for label in np.unique(labels):
        views = np.flatnonzero(labels == label)
        names = np.array([examples.views[view].object for view in views])
        unnamed = (names == "") | (len(set(names)) == 1)
        own = np.unique(names, return_inverse=True)[1]
        if label == MADE_UP:
            own = np.arange(len(views))
        elif unnamed.any():
            for start in range(0, unnamed.sum(), _CHUNK):
                part = np.flatnonzero(unnamed)[start : start + _CHUNK]
                own[part] = own.max() + 1 + group_views(similarity(views[part]), coincidence)
        groups[views] = first + np.unique(own, return_inverse=True)[1]
        first = groups.max() + 1
    return groups


def _try_out(examples: Examples, cues: Cues, groups: Index, categories: int) -> tuple[float, tuple[int, ...]]:
    """The share of colour, and the categories not to mirror, by small trials on original views.

    Colour is used only where it clearly helps some category, since it mostly tells one desk from another.
    """
    colour = cues.settings.cues.colour
    views = _even_sample(examples.labels[examples.originals], max(_TRIAL_VIEWS, 8 * categories))
    rows = examples.originals[views]
    mirrors = np.flatnonzero(
        (examples.kinds == MIRRORED) & np.isin(examples.owners, views) & (examples.labels >= 0)
    )
    if categories < 2 or (colour >= 0 and not len(mirrors)):
        return max(colour, 0.0), ()
    labels, packed = examples.labels[rows], cues.pack(examples.rows, rows)

    def trial(share: float) -> tuple[LeastSquaresFit, Floats]:
        gram = cues.gram(packed, packed, share)
        fit = LeastSquaresFit(gram, np.arange(len(rows)), labels, categories, cues.settings.train.ridge)
        return fit, fit.held_out(groups[views])

    def per_category(values: Floats, of: Index) -> Floats:
        return np.bincount(of[of >= 0], values[of >= 0], categories).astype(np.float32)

    share, sizes = max(colour, 0.0), per_category(np.ones(len(labels), np.float32), labels)
    fit, scores = trial(share)
    for candidate in _COLOUR_SHARES if colour < 0 else ():
        lead = _lead(scores, labels)
        if (per_category(lead < 0.15, labels) < 0.3 * sizes).all():
            break
        other, other_scores = trial(candidate)
        mended = per_category((lead < 0.15) & (_lead(other_scores, labels) > lead + 0.2), labels)
        if (mended >= np.maximum(0.4 * sizes, 3)).any():
            share, fit, scores = candidate, other, other_scores
    if not len(mirrors):
        return share, ()
    own = examples.labels[mirrors]
    answers = fit.head.scores(cues.gram(cues.pack(examples.rows, mirrors), packed, share))
    votes = np.zeros((categories, categories))
    np.add.at(votes, (own, answers.argmax(axis=1)), _lead(answers, own) < -0.1)
    turns = votes > 0.5 * np.bincount(own, minlength=categories)[:, None]
    return share, tuple(np.flatnonzero(turns.any(axis=0) | turns.any(axis=1)).tolist())


def _lead(scores: Floats, labels: Index) -> Floats:
    """By how much each view's own category is ahead of the best other."""
    own = labels[:, None] == np.arange(scores.shape[1])
    return np.where(own, scores, 0).sum(axis=1) - np.where(own, -np.inf, scores).max(axis=1)


def _solve(
    examples: Examples, cues: Cues, rows: Index, categories: int, colour: float
) -> LeastSquaresFit | HingeFit:
    settings, labels = cues.settings, examples.labels[rows]
    if settings.train.solver == "hinge":
        if len(rows) > MAX_HINGE_ROWS:
            raise InputError(
                f"the hinge solver takes {MAX_HINGE_ROWS:,} views, not {len(rows):,}: use the preset fast"
            )
        packed = cues.pack(examples.rows, rows)
        return HingeFit(cues.gram(packed, packed, colour), labels, categories, settings.svm)
    landmarks = _even_sample(labels, max(settings.train.landmarks, 4 * categories))
    packed = cues.pack(examples.rows, rows[landmarks])
    kernel = np.empty((len(rows), len(landmarks)), np.float32)
    for start in range(0, len(rows), _CHUNK):
        part = slice(start, start + _CHUNK)
        kernel[part] = cues.gram(cues.pack(examples.rows, rows[part]), packed, colour)
    return LeastSquaresFit(kernel, landmarks, labels, categories, settings.train.ridge)


def _validation(known: Floats, labels: Index, objects: Index, calibration: Calibration) -> Validation:
    answers, count = known.argmax(axis=1), len(objects)
    right = answers == labels
    accepted = right & (calibration.probabilities(known).max(axis=1) >= calibration.threshold)
    views, rights, accepts = (
        np.bincount(labels[chosen], minlength=count).tolist() for chosen in (..., right, accepted)
    )
    pairs = Counter(zip(labels[~right].tolist(), answers[~right].tolist(), strict=True)).most_common(10)
    return Validation(views, rights, accepts, objects.tolist(), [[*pair, times] for pair, times in pairs])


def fit(examples: Examples, cues: Cues, categories: int) -> Fitted:
    with threadpool_limits(thread_count()):
        groups = object_groups(examples, cues)
        colour, unmirrored = _try_out(examples, cues, groups, categories)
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
