"""Which views show the same object, where the user did not say."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats

_NEIGHBOURS = 3
_NEAR = 0.15


def group_views(similarity: Floats, coincidence: float) -> NDArray[np.intp]:
    """A group number for each view of one category, given in file order.

    Views join when they are clearly more alike than `coincidence`, the similarity that different objects
    hardly reach. Where the order tells, as in a recording, neighbours join more easily. The most
    alike go first, and no group grows past a third of the views, so that something is left to train on.
    """
    count = len(similarity)
    groups = np.arange(count)
    if count < 4:
        return groups
    others = similarity[~np.eye(count, dtype=bool)]
    steps = np.diagonal(similarity, 1)
    leaps = np.diagonal(similarity, max(count // 5, 3))
    in_sequence = steps.mean() - leaps.mean() > others.std() * max(2 / np.sqrt(len(steps)), 0.4)
    near = coincidence + _NEAR * (1 - coincidence)
    nearest = np.argsort(-similarity, axis=1)[:, : _NEIGHBOURS + 1]
    links = [(similarity[a, b], a, b) for a in range(count) for b in nearest[a] if similarity[a, b] > near]
    if in_sequence:
        floor = np.quantile(steps, 0.1)
        links += [(step + others.std(), a, a + 1) for a, step in enumerate(steps) if step > floor]
    sizes = np.ones(count, np.intp)
    for _, a, b in sorted(links, reverse=True):
        kept, joined = groups[a], groups[b]
        if kept != joined and sizes[kept] + sizes[joined] <= -(-count // 3):
            sizes[kept] += sizes[joined]
            groups[groups == joined] = kept
    return np.unique(groups, return_inverse=True)[1]
