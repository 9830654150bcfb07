"""Which views show the same object, where the user did not say."""

from __future__ import annotations

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.learning.sampling import Index

_NEIGHBOURS = 3
_NEAR = 0.15  # Share of the way from coincidence to identity at which two views join.
_FEWEST_GROUPS = 3
_LEAP = 5  # Views a fifth of the sequence apart count as far from one another,
_SHORTEST_LEAP = 3  # and are at least so many apart.
_ORDER_ERRORS = 2  # In a sequence, neighbours are more alike than those by so many standard errors,
_ORDER_DEVIATIONS = 0.4  # and by so many deviations.
_CUTS = 0.1  # Share of the steps in a sequence that are taken to change the object.


def group_views(similarity: Floats, coincidence: float) -> Index:
    """A group number for each view of one category, given in file order.

    Views join when they are clearly more alike than `coincidence`, the similarity that different objects
    hardly reach. Where the order tells, as in a recording, neighbours join more easily. The most
    alike go first, and no group grows past a third of the views, so that something is left to train on.
    """
    count = len(similarity)
    groups = np.arange(count)
    if count <= _FEWEST_GROUPS:
        return groups
    others = similarity[~np.eye(count, dtype=bool)]
    steps = np.diagonal(similarity, 1)
    leaps = np.diagonal(similarity, max(count // _LEAP, _SHORTEST_LEAP))
    needed = max(_ORDER_ERRORS / np.sqrt(len(steps)), _ORDER_DEVIATIONS)
    in_sequence = steps.mean() - leaps.mean() > others.std() * needed
    near = coincidence + _NEAR * (1 - coincidence)
    nearest = np.argsort(-similarity, axis=1)[:, : _NEIGHBOURS + 1]
    links = [(similarity[a, b], a, b) for a in range(count) for b in nearest[a] if similarity[a, b] > near]
    if in_sequence:
        floor = np.quantile(steps, _CUTS)
        links += [(step + others.std(), a, a + 1) for a, step in enumerate(steps) if step > floor]
    sizes = np.ones(count, np.intp)
    for _, a, b in sorted(links, reverse=True):
        kept, joined = groups[a], groups[b]
        if kept != joined and sizes[kept] + sizes[joined] <= -(-count // _FEWEST_GROUPS):
            sizes[kept] += sizes[joined]
            groups[groups == joined] = kept
    return np.unique(groups, return_inverse=True)[1]
