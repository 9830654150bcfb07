"""What the trainer finds out first: which views show one object, and whether colour and mirroring help."""

from __future__ import annotations

import numpy as np

from lkcat.features.feature_set import Floats
from lkcat.learning.least_squares import LeastSquaresFit
from lkcat.learning.objects import group_views
from lkcat.learning.sampling import even_sample
from lkcat.model.cues import Cues
from lkcat.model.examples import MADE_UP, MIRRORED, Examples, Index

_TRIAL_VIEWS = 700
_COLOUR_SHARE = 0.8
_CHUNK = 2_048


def object_groups(examples: Examples, cues: Cues) -> Index:
    """A number for each view, which the views of one object share, and a category's objects have in a row."""
    originals = examples.originals
    labels = examples.labels[originals]

    def similarity(views: Index) -> Floats:
        packed = cues.pack(examples.rows, originals[views])
        return cues.gram(packed, packed, colour=0.5)

    sample = even_sample(labels, 300)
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


def _lead(scores: Floats, labels: Index) -> tuple[Floats, Floats, Index]:
    """For each view: the score of its own category, that of the best other, and which that is."""
    own = labels[:, None] == np.arange(scores.shape[1])
    others = np.where(own, -np.inf, scores)
    return np.where(own, scores, 0).sum(axis=1), others.max(axis=1), others.argmax(axis=1)


def _colour_parts_twins(plain: Floats, coloured: Floats, labels: Index) -> bool:
    """Whether some categories have one shape, and are told apart by colour.

    Colour mostly tells one desk from another, so a gain in general is no reason to use it.
    """
    own, other, _ = _lead(plain, labels)
    own_coloured, other_coloured, _ = _lead(coloured, labels)
    torn = (own - other < 0.3) & (np.maximum(plain, 0).sum(axis=1) > 0.6) & (own > 0.1)
    mended = torn & (own_coloured - other_coloured > np.maximum(own - other, 0) + 0.2)
    counts, sizes = (
        np.bincount(labels[labels >= 0], chosen[labels >= 0]) for chosen in (mended, labels >= 0)
    )
    return bool(
        (counts >= np.maximum(0.5 * sizes, 3)).sum() >= 2 or (counts >= np.maximum(0.7 * sizes, 5)).any()
    )


def _mirror_twins(mirrored: Floats, labels: Index) -> tuple[int, ...]:
    """The categories whose mirrored views are mostly taken for one other category, and those others."""
    own, other, rival = _lead(mirrored, labels)
    votes = np.zeros((mirrored.shape[1],) * 2)
    np.add.at(votes, (labels, rival), other - own > 0.1)
    turns = votes > 0.5 * np.bincount(labels, minlength=len(votes))[:, None]
    return tuple(np.flatnonzero((turns & turns.T).any(axis=0)).tolist())


def try_out(examples: Examples, cues: Cues, groups: Index, categories: int) -> tuple[float, tuple[int, ...]]:
    """The share of colour, and the categories not to mirror, by small trials on original views."""
    share = max(cues.settings.cues.colour, 0.0)
    open_choice = cues.settings.cues.colour < 0
    views = even_sample(examples.labels[examples.originals], max(_TRIAL_VIEWS, 8 * categories))
    rows = examples.originals[views]
    mirrors = np.flatnonzero(
        (examples.kinds == MIRRORED) & np.isin(examples.owners, views) & (examples.labels >= 0)
    )
    if categories < 2 or not (open_choice or len(mirrors)):
        return share, ()
    labels, packed = examples.labels[rows], cues.pack(examples.rows, rows)

    def trial(colour: float) -> LeastSquaresFit:
        gram = cues.gram(packed, packed, colour)
        return LeastSquaresFit(gram, np.arange(len(rows)), labels, categories, cues.settings.train.ridge)

    fit = trial(share)
    if open_choice:
        coloured = trial(_COLOUR_SHARE)
        if _colour_parts_twins(fit.held_out(groups[views]), coloured.held_out(groups[views]), labels):
            share, fit = _COLOUR_SHARE, coloured
    if not len(mirrors):
        return share, ()
    answers = fit.head.scores(cues.gram(cues.pack(examples.rows, mirrors), packed, share))
    return share, _mirror_twins(answers, examples.labels[mirrors])
