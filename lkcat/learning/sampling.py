"""Choosing views to train on, and to hold out."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats

Index = NDArray[np.intp]

_ABSENT = -2  # The score of a class that a fold has no views of: well beyond the margin.


def even_sample(labels: Index, count: int) -> Index:
    """Up to `count` indices, drawn as evenly from the labels as their sizes allow."""
    order = np.random.default_rng(0).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return np.sort(order[np.argsort(ranks, kind="stable")[:count]])


def spread(length: int, count: int) -> list[int]:
    """Up to `count` places in a sequence, at even steps."""
    return [at * length // count for at in range(count)] if count < length else list(range(length))


def fold_scores(
    score: Callable[[Index, Index, Index], Floats],
    classes: Index,
    categories: int,
    groups: Index,
    folds: int,
    each: Callable[..., Iterable[None]] = map,
) -> Floats:
    """Views x categories, each by a machine trained without the fold of its group. Negative groups stay in.

    `score` gets the training views, their classes numbered without gaps, and the views to score.
    The class after the last category is the background, whose score is left out. `each` maps over the folds.
    """
    fold_of = np.where(groups < 0, -1, groups % folds)
    scores = np.full((len(groups), categories + 1), _ABSENT, np.float32)

    def fill(fold: int) -> None:
        train, test = np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)
        present, own = np.unique(classes[train], return_inverse=True)
        if len(present) > 1:
            scores[np.ix_(test, present)] = score(train, own, test)

    list(each(fill, np.unique(fold_of[fold_of >= 0])))
    return scores[:, :-1]
