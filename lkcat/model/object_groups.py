"""Which of a model's views show one object, so that validation holds them out together."""

from __future__ import annotations

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.learning.objects import group_views
from lkcat.learning.sampling import Index, even_sample
from lkcat.model.cues import Cues
from lkcat.model.examples import Examples
from lkcat.model.view import MADE_UP

_COLOUR_SHARE = 0.5
_SAMPLE = 300  # Views that show how alike different objects get.
_COINCIDENCE = 0.995  # The quantile of those similarities that counts as their limit.
_CHUNK = 2_048  # Views that are compared with one another at once.


def object_groups(examples: Examples, cues: Cues) -> Index:
    """A number for each view, which the views of one object share, and a category's objects have in a row."""
    originals = examples.originals
    labels = examples.classes[originals]

    def similarity(views: Index) -> Floats:
        packed = cues.pack(examples.rows, originals[views])
        return cues.gram(packed, packed, _COLOUR_SHARE)

    sample = even_sample(labels, _SAMPLE)
    apart = labels[sample, None] != labels[sample]
    coincidence = float(np.quantile(similarity(sample)[apart], _COINCIDENCE)) if apart.any() else 0.0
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
