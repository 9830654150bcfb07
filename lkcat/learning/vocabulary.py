"""Learning the landmark features of `kernels.words` from a sample of views, without labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lkcat.compute.linear import Floats, unit
from lkcat.compute.simd import LANES, padded
from lkcat.compute.threads import parallel_map
from lkcat.features.feature_set import FeatureSet
from lkcat.kernels.words import Vocabulary, Words, whiten
from lkcat.settings import Settings, setting

DIMENSIONS = 32

_VIEWS_FOR_WORDS = 400
_POINTS_A_VIEW = 64


@dataclass(frozen=True)
class VocabularySettings(Settings):
    words: int = setting(512, "Typical descriptors that each view is matched against.", 16, 4096)
    length: int = setting(448, "Values that stand for the matches of a view.", 16, 1024)


def _whitening(centred: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The first principal directions as columns, and gains of one over the root of their spread.

    That is half way to full whitening, which would blow up noise. The directions come from a
    randomised range finder (Halko, Martinsson and Tropp 2011) with one power iteration.
    """
    probe = rng.standard_normal((len(centred), min(count + count // 4, centred.shape[1])), np.float32)
    span = np.linalg.qr(centred.T @ (centred @ unit((centred.T @ probe).T).T))[0]
    reduced = centred @ span
    variances, axes = np.linalg.eigh(reduced.T @ reduced / len(centred))
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    spread = np.maximum(variances, 1e-3 * variances[0] + 1e-12) ** 0.25
    return np.ascontiguousarray(span @ axes, np.float32), (1 / spread).astype(np.float32)


def _cluster(points: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A few rounds of spherical k-means."""
    centres = unit(
        points[rng.choice(len(points), count)] + rng.normal(0, 0.02, (count, DIMENSIONS)).astype("f")
    )
    for _ in range(4):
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
    mean, spread = matches.mean(axis=0), matches.std(axis=0) + np.float32(0.01)
    directions, gains = _whitening(unit((matches - mean) / spread), settings.length, rng)
    steps = np.abs(directions).max(axis=0) / 127
    rounded = np.ascontiguousarray(np.rint(directions / steps).T, np.int8)
    return Vocabulary(words.basis, words.offset, blocks, mean, spread, rounded, steps, gains)
