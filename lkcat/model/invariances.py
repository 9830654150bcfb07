"""Most categories ignore colour and mirroring. Small trial fits find those that must not."""

from __future__ import annotations

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.learning.least_squares import LeastSquaresFit
from lkcat.learning.sampling import Index, even_sample
from lkcat.model.cues import Cues
from lkcat.model.examples import Examples
from lkcat.model.view import MIRRORED, TURNED

COLOUR_SHARE = 0.7
"""Of the kernel, for a category that uses colour."""

_TRIAL_VIEWS = 700
_VIEWS_A_CATEGORY = 8  # At least.
# In least-squares scores, whose targets are 0 and 1. A view is torn between two categories when
_TORN_LEAD = 0.35  # its own leads by less than this,
_TORN_OWN = 0.05  # but scores more than this,
_TORN_TOTAL = 0.55  # and all together more than this.
_COLOUR_GAIN = 0.15  # The lead that colour must add to mend such a view.
_COLOUR_LOSS = 0.1  # The lead that it may cost the held-out objects of a category that came with masks.
_MIRROR_LEAD = 0.1  # By which another category must win a mirror image.
_MOST = 0.5  # Share of a category's views that must agree.
_FEWEST_MENDED = 3  # Views.
_PARTNER = 0.2  # Share of a category's views that colour must win from a rival, which then gets it too.


def _lead(scores: Floats, labels: Index) -> tuple[Floats, Floats, Index]:
    """For each view: the score of its own category, that of the best other, and which that is."""
    own = labels[:, None] == np.arange(scores.shape[1])
    others = np.where(own, -np.inf, scores)
    return np.where(own, scores, 0).sum(axis=1), others.max(axis=1), others.argmax(axis=1)


def _told_by_colour(by_shape: Floats, coloured: Floats, labels: Index) -> tuple[int, ...]:
    """The categories that have one shape with another, and are told from it by colour."""
    own, other, rival = _lead(by_shape, labels)
    own_coloured, other_coloured, _ = _lead(coloured, labels)
    torn = (labels >= 0) & (own - other < _TORN_LEAD) & (own > _TORN_OWN)
    torn &= np.maximum(by_shape, 0).sum(axis=1) > _TORN_TOTAL
    mended = torn & (own_coloured - other_coloured > np.maximum(own - other, 0) + _COLOUR_GAIN)
    votes = np.zeros((by_shape.shape[1],) * 2)
    np.add.at(votes, (labels[mended], rival[mended]), 1)
    sizes = np.bincount(labels[labels >= 0], minlength=len(votes))
    mutual = (votes > 0) & (votes.T > 0)
    need_colour = (votes * mutual).sum(axis=1) >= np.maximum(_MOST * sizes, _FEWEST_MENDED)
    pairs = need_colour[:, None] & mutual & (votes >= _PARTNER * sizes[:, None])
    return tuple(np.flatnonzero(pairs.any(axis=0) | pairs.any(axis=1)).tolist())


def _told_by_handedness(mirrored: Floats, labels: Index) -> tuple[int, ...]:
    """The categories whose mirrored views are mostly taken for one other category, and those others."""
    own, other, rival = _lead(mirrored, labels)
    votes = np.zeros((mirrored.shape[1],) * 2)
    np.add.at(votes, (labels, rival), other - own > _MIRROR_LEAD)
    turns = votes > _MOST * np.bincount(labels, minlength=len(votes))[:, None]
    return tuple(np.flatnonzero((turns & turns.T).any(axis=0)).tolist())


def find_exceptions(examples: Examples, cues: Cues, groups: Index) -> tuple[tuple[int, ...], ...]:
    """The classes that need colour and those not to mirror, given the object that each view shows."""
    colour, categories = cues.settings.cues.colour, len(examples.taught)
    views = even_sample(
        examples.classes[examples.originals], max(_TRIAL_VIEWS, _VIEWS_A_CATEGORY * categories)
    )
    rows = examples.originals[views]
    mirrors = np.flatnonzero(
        (examples.variations == MIRRORED) & np.isin(examples.owners, views) & (examples.classes >= 0)
    )
    cut_out = _cut_out_classes(examples) if colour < 0 else {}
    if categories < 2 or (colour >= 0 and not len(mirrors)):
        return tuple(cut_out), ()
    labels, packed = examples.classes[rows], cues.pack(examples.rows, rows)

    def trial(share: float) -> LeastSquaresFit:
        gram = cues.gram(packed, packed, share)
        return LeastSquaresFit(gram, np.arange(len(rows)), labels, categories, cues.settings.train.ridge)

    by_shape, need_colour = trial(max(colour, 0)), tuple[int, ...]()
    if colour < 0:
        plain, coloured = (fit.held_out(groups[views]) for fit in (by_shape, trial(COLOUR_SHARE)))
        loss = np.subtract(*_lead(plain, labels)[:2]) - np.subtract(*_lead(coloured, labels)[:2])
        of_one_colour = (
            own
            for own, objects in cut_out.items()
            if objects == 1 or loss[labels == own].mean() < _COLOUR_LOSS
        )
        need_colour = (*_told_by_colour(plain, coloured, labels), *of_one_colour)
    if not len(mirrors):
        return need_colour, ()
    answers = by_shape.head.scores(cues.gram(cues.pack(examples.rows, mirrors), packed, max(colour, 0)))
    return need_colour, _told_by_handedness(answers, examples.classes[mirrors])


def _cut_out_classes(examples: Examples) -> dict[int, int]:
    """The classes of which most views came with a mask, and how many objects were shown for each.

    They are the user's own objects, so their colour tells, unless they have several.
    """
    turned = np.isin(np.arange(len(examples.views)), examples.owners[examples.variations == TURNED])
    labels, names = examples.classes[examples.originals], np.array([view.object for view in examples.views])
    return {
        int(label): len(set(names[labels == label]))
        for label in np.unique(labels[labels >= 0])
        if turned[labels == label].mean() > _MOST
    }
