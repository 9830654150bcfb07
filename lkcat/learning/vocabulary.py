"""Learning the landmark features of `kernels.words` from a sample of views, without labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lkcat.compute.linear import Floats, unit
from lkcat.compute.simd import LANES, padded
from lkcat.compute.stored import Arrays, require, require_numbers
from lkcat.compute.threads import parallel_map
from lkcat.features.feature_set import FeatureSet
from lkcat.kernels import moments
from lkcat.kernels.words import ANCHORS, Vocabulary, Words, whiten
from lkcat.settings import Settings, setting

DIMENSIONS = 32

_VIEWS_FOR_WORDS = 400
_POINTS_A_VIEW = 64
_OVERSAMPLING = 4  # The range finder has a spare direction for every so many.
_LEAST_VARIANCE = 1e-3  # That a direction is whitened for, as a share of the largest.
_LEAST_SPREAD = 0.01  # Added to the deviation of each match.
_START_NOISE = 0.02  # Parts words that start from the same descriptor.
_ROUNDS = 4  # Of k-means.


@dataclass(frozen=True)
class VocabularySettings(Settings):
    words: int = setting(512, "Typical descriptors that each view is matched against.", 16, 4096)
    length: int = setting(448, "Values that stand for the matches of a view.", 16, 1024)


def _whitening(centred: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The first principal directions as columns, and gains of one over the root of their spread.

    That is half way to full whitening, which would blow up noise. The directions come from a
    randomised range finder (Halko, Martinsson and Tropp 2011) with one power iteration.
    """
    probe = rng.standard_normal(
        (len(centred), min(count + count // _OVERSAMPLING, centred.shape[1])), np.float32
    )
    span = np.linalg.qr(centred.T @ (centred @ unit((centred.T @ probe).T).T))[0]
    reduced = centred @ span
    variances, axes = np.linalg.eigh(reduced.T @ reduced / len(centred))
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    spread = np.maximum(variances, _LEAST_VARIANCE * variances[0] + 1e-12) ** 0.25
    return np.ascontiguousarray(span @ axes, np.float32), (1 / spread).astype(np.float32)


def _cluster(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A few rounds of spherical k-means."""
    centres = unit(
        points[rng.choice(len(points), count)] + rng.normal(0, _START_NOISE, (count, DIMENSIONS)).astype("f")
    )
    for _ in range(_ROUNDS):
        nearest = (points @ centres.T).argmax(axis=1)
        sums = np.stack([np.bincount(nearest, column, count) for column in points.T], axis=1)
        centres = unit((sums + centres / 2).astype(np.float32))
    return centres


def learn_vocabulary(
    sample: Sequence[Callable[[], FeatureSet]], settings: VocabularySettings, rng: np.random.Generator
) -> Vocabulary:
    """Learn from views in random order, whose features are computed on demand to save memory."""
    sets = parallel_map(lambda features: features().descriptors, sample[:_VIEWS_FOR_WORDS])
    descriptors = np.concatenate([found[rng.permutation(len(found))[:_POINTS_A_VIEW]] for found in sets])
    centre = descriptors.mean(axis=0)
    basis = np.multiply(*_whitening(descriptors - centre, DIMENSIONS, rng))
    centres = _cluster(whiten(descriptors, basis, centre @ basis), padded(settings.words), rng)
    blocks = np.ascontiguousarray(centres.reshape(-1, LANES, DIMENSIONS).transpose(0, 2, 1))
    words = Words(basis, centre @ basis, blocks)

    def match(features: Callable[[], FeatureSet]) -> Floats | None:
        return words.matches(found) if len(found := features()) else None

    matches = np.array([row for row in parallel_map(match, sample) if row is not None])
    mean, spread = matches.mean(axis=0), matches.std(axis=0) + np.float32(_LEAST_SPREAD)
    directions, gains = _whitening(unit((matches - mean) / spread), settings.length, rng)
    steps = np.abs(directions).max(axis=0) / 127
    rounded = np.ascontiguousarray(np.rint(directions / steps).T, np.int8)
    return Vocabulary(words.basis, words.offset, blocks, mean, spread, rounded, steps, gains)


def load_vocabulary(arrays: Arrays, descriptor_length: int) -> Vocabulary:
    """The vocabulary in a file's arrays. Raises `ValueError` unless they fit one another."""
    loaded = Vocabulary(**arrays)
    blocks, length = len(loaded.words), len(loaded.directions)
    matches = blocks * LANES * len(ANCHORS) + moments.LENGTH
    require_numbers(loaded.basis, (descriptor_length, DIMENSIONS), "the basis")
    require_numbers(loaded.offset, (DIMENSIONS,), "the offset")
    require_numbers(loaded.words, (blocks, DIMENSIONS, LANES), "the words")
    require_numbers(loaded.mean, (matches,), "the mean")
    require_numbers(loaded.spread, (matches,), "the spread")
    require_numbers(loaded.gains, (length,), "the gains")
    require_numbers(loaded.directions, (length, matches), "the directions", np.int8)
    require_numbers(loaded.steps, (length,), "the steps", most=0.01)
    require(blocks and length and loaded.spread.min() > 1e-6, "vocabulary")
    return loaded
