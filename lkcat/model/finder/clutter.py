"""What every finder learns as background: the vectors of boxes in real rooms, and of other things.

`benchmarks/finder_clutter.py` makes them. Saved models rest on the vocabulary, which must therefore stay.
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.kernels.words import Vocabulary
from lkcat.model.finder.description import Rows

VOCABULARY, CLUTTER = (Path(__file__).with_name(name) for name in ("vocabulary.npz", "clutter.npz"))


class Clutter(NamedTuple):
    rows: Rows
    learned: Rows
    """The learned cue of the first of them."""


@functools.cache
def vocabulary() -> Vocabulary:
    with np.load(VOCABULARY) as arrays:
        return Vocabulary(**arrays)


@functools.cache
def mean_window() -> Floats:
    with np.load(CLUTTER) as arrays:
        return arrays["window"]


@functools.cache
def clutter() -> Clutter:
    with np.load(CLUTTER) as arrays:
        return Clutter(arrays["rows"], arrays["learned"])
