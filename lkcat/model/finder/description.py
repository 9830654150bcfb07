"""What a finder sees of a box, and its two kernels. Saved rows rest on how a box is described."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats, unit
from lkcat.features.cells import CELL, COLOURS, JETS, cells
from lkcat.features.feature_set import FeatureSet
from lkcat.features.learned import LearnedSettings, embedder
from lkcat.features.pooled import SIDE, PooledSettings, pooled_jets
from lkcat.kernels.words import Vocabulary
from lkcat.pictures.patches import Patches

Rows = NDArray[np.int8]
"""Descriptions, in steps of 1 / `_STEPS`."""

LEARNED = LearnedSettings(112)
SIGNATURE_LENGTH, LEARNED_LENGTH = 256, 768

_STEPS, _LEARNED_STEPS = 127, 400
_POINTS = PooledSettings()
_MARGIN = 0.1
_INNER, _RING = 8, 2  # Cells along a box, and around it.
_GRID = _INNER + 2 * _RING
_BANDS = 4
_MIDDLE = np.exp(-0.5 * (np.linspace(-1, 1, _INNER) / 0.6) ** 2, dtype=np.float32)
_MOST_ASPECT = 3.0  # Of the logarithm of width over height.


class Parts(NamedTuple):
    """A number for each part of a row."""

    signature: float
    """Harris points and pooled jets, matched against the finder's vocabulary."""
    layout: float
    """The jets of 6 x 6 places, with the box stretched to a square."""
    aspect: float
    bands: float
    """The colours of four bands, from top to bottom."""
    contrast: float
    """The colours within the box less those around it."""


_LENGTHS = [
    int(length) for length in Parts(SIGNATURE_LENGTH, (_GRID // 2) ** 2 * JETS, 1, _BANDS * COLOURS, COLOURS)
]
LENGTH, _SHAPE = sum(_LENGTHS), sum(_LENGTHS[:3])


class _Kernel(NamedTuple):
    falloffs: Parts
    colour: float
    """The share of the kernel that depends on colour."""
    learned: float = 0.0
    """The falloff of the learned cue."""


_BY_JETS = _Kernel(Parts(2.5, 1.0, 9.0, 1.5, 1.5), 0.7)
_BY_LEARNED = _Kernel(Parts(0.0, 0.0, 2.0, 0.15, 0.15), 1.0, 1.8)


def _rounded(values: Floats, steps: int) -> Rows:
    return np.rint(values * steps).clip(-127, 127).astype(np.int8)


def square_features(patches: Patches, box: NDArray) -> FeatureSet:
    return pooled_jets(patches.around(box, SIDE, _MARGIN, square=True), _POINTS)


def describe(boxes: Sequence[tuple[Patches, NDArray]], vocabulary: Vocabulary) -> Rows:
    count = len(boxes)
    signatures = np.zeros((count, SIGNATURE_LENGTH), np.float32)
    shares = np.empty((count, _GRID, _GRID, JETS + COLOURS), np.float32)
    for at, (patches, box) in enumerate(boxes):
        if len(found := square_features(patches, box)):
            signatures[at] = vocabulary.signature(found)
        np.square(cells(patches.around(box, _GRID * CELL, _RING / _INNER)), out=shares[at])
    jets, colours = shares[..., :JETS], shares[..., JETS:]
    layout = np.sqrt(jets[:, ::2, ::2] + jets[:, 1::2, ::2] + jets[:, ::2, 1::2] + jets[:, 1::2, 1::2])
    layout = layout.reshape(count, _LENGTHS[1])
    inner = colours[:, _RING:-_RING, _RING:-_RING]
    lines = _MIDDLE @ inner / _MIDDLE.sum()
    bands = np.sqrt(lines.reshape(count, _BANDS, _INNER // _BANDS, COLOURS).sum(axis=2))
    ring = np.maximum(colours.sum(axis=(1, 2)) - inner.sum(axis=(1, 2)), 0) / (_GRID**2 - _INNER**2)
    sizes = np.reshape([box[2:] - box[:2] for _, box in boxes], (count, 2))
    parts = (
        signatures,
        unit(layout - layout.mean(axis=1, keepdims=True)),
        np.log(sizes[:, :1] / sizes[:, 1:]) / _MOST_ASPECT,
        unit(bands.reshape(count, _LENGTHS[3])),
        np.sqrt(_MIDDLE @ lines / _MIDDLE.sum()) - np.sqrt(ring),
    )
    return _rounded(np.hstack(parts), _STEPS)


def embed(boxes: Sequence[tuple[Patches, NDArray]]) -> Rows:
    """The learned cue. A box is stretched to a square, so that a thin thing is not lost in its background."""
    vectors = [embedder(LEARNED)(patches.around(box, LEARNED.size, _MARGIN)) for patches, box in boxes]
    return _rounded(np.reshape(vectors, (-1, LEARNED_LENGTH)), _LEARNED_STEPS)


class Packed(NamedTuple):
    """Rows as `kernel` reads them: the logarithm of a Gaussian is their product plus both their biases."""

    shape: Floats
    shape_bias: Floats
    colour: Floats
    colour_bias: Floats
    colour_share: float

    @classmethod
    def of(cls, rows: Rows) -> Packed:
        """Rows that go on with the learned cue are compared mainly by that."""
        chosen = _BY_LEARNED if rows.shape[1] > LENGTH else _BY_JETS
        gains = np.repeat(np.sqrt(chosen.falloffs, dtype=np.float32) / _STEPS, _LENGTHS).astype(np.float32)
        used = np.flatnonzero(gains[:_SHAPE])
        learned = rows[:, LENGTH:] * np.float32(np.sqrt(chosen.learned) / _LEARNED_STEPS)
        shape, colour = (
            np.hstack([rows[:, used] * gains[used], learned]),
            rows[:, _SHAPE:LENGTH] * gains[_SHAPE:],
        )
        # A signature is short by what the vocabulary misses, and that counts as a difference from all others.
        rest = shape[:, SIGNATURE_LENGTH:] if chosen.falloffs.signature else shape
        shape_bias = (np.einsum("nk,nk->n", rest, rest) + np.float32(chosen.falloffs.signature)) / -2
        return cls(shape, shape_bias, colour, np.einsum("nk,nk->n", colour, colour) / -2, chosen.colour)


def _gaussian(a: Floats, a_bias: Floats, b: Floats, b_bias: Floats) -> Floats:
    values = a @ b.T
    values += a_bias[:, None]
    values += b_bias
    return np.exp(np.minimum(values, 0, out=values), out=values)


def kernel(a: Packed, b: Packed) -> Floats:
    values = _gaussian(a.colour, a.colour_bias, b.colour, b.colour_bias)
    values *= a.colour_share
    values += 1 - a.colour_share
    values *= _gaussian(a.shape, a.shape_bias, b.shape, b.shape_bias)
    return values
