"""What the trainer finds out first: which views show one object, and whether colour and mirroring help."""

from __future__ import annotations

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.learning.least_squares import LeastSquaresFit
from lkcat.learning.objects import group_views
from lkcat.learning.sampling import even_sample
from lkcat.model.cues import Cues
from lkcat.model.examples import MADE_UP, MIRRORED, Examples, Index

COLOUR_SHARE = 0.7

_TRIAL_VIEWS = 700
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


def _colour_twins(plain: Floats, coloured: Floats, labels: Index) -> tuple[int, ...]:
    """The categories that have one shape with another, and are told from it by colour."""
    own, other, rival = _lead(plain, labels)
    own_coloured, other_coloured, _ = _lead(coloured, labels)
    torn = (labels >= 0) & (own - other < 0.35) & (np.maximum(plain, 0).sum(axis=1) > 0.55) & (own > 0.05)
    mended = torn & (own_coloured - other_coloured > np.maximum(own - other, 0) + 0.15)
    votes = np.zeros((plain.shape[1],) * 2)
    np.add.at(votes, (labels[mended], rival[mended]), 1)
    sizes = np.bincount(labels[labels >= 0], minlength=len(votes))
    mutual = (votes > 0) & (votes.T > 0)
    twins = (votes * mutual).sum(axis=1) >= np.maximum(0.5 * sizes, 3)
    pairs = twins[:, None] & mutual & (votes >= 0.2 * sizes[:, None])
    return tuple(np.flatnonzero(pairs.any(axis=0) | pairs.any(axis=1)).tolist())


def _mirror_twins(mirrored: Floats, labels: Index) -> tuple[int, ...]:
    """The categories whose mirrored views are mostly taken for one other category, and those others."""
    own, other, rival = _lead(mirrored, labels)
    votes = np.zeros((mirrored.shape[1],) * 2)
    np.add.at(votes, (labels, rival), other - own > 0.1)
    turns = votes > 0.5 * np.bincount(labels, minlength=len(votes))[:, None]
    return tuple(np.flatnonzero((turns & turns.T).any(axis=0)).tolist())


def try_out(examples: Examples, cues: Cues, groups: Index, categories: int) -> tuple[tuple[int, ...], ...]:
    """The categories that need colour and those not to mirror, by small trials on original views."""
    colour = cues.settings.cues.colour
    views = even_sample(examples.labels[examples.originals], max(_TRIAL_VIEWS, 8 * categories))
    rows = examples.originals[views]
    mirrors = np.flatnonzero(
        (examples.kinds == MIRRORED) & np.isin(examples.owners, views) & (examples.labels >= 0)
    )
    if categories < 2 or (colour >= 0 and not len(mirrors)):
        return (), ()
    labels, packed = examples.labels[rows], cues.pack(examples.rows, rows)

    def trial(share: float) -> LeastSquaresFit:
        gram = cues.gram(packed, packed, share)
        return LeastSquaresFit(gram, np.arange(len(rows)), labels, categories, cues.settings.train.ridge)

    plain, twins = trial(max(colour, 0)), tuple[int, ...]()
    if colour < 0:
        twins = _colour_twins(
            plain.held_out(groups[views]), trial(COLOUR_SHARE).held_out(groups[views]), labels
        )
    if not len(mirrors):
        return twins, ()
    answers = plain.head.scores(cues.gram(cues.pack(examples.rows, mirrors), packed, max(colour, 0)))
    return twins, _mirror_twins(answers, examples.labels[mirrors])
