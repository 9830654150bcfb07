"""The local kernel through a fixed set of landmark features, whose cost does not grow with the views.

A landmark feature is a word (a typical descriptor) at an anchor (a place in the crop). A view keeps,
for each, the logarithm of its best match: descriptor term times position term, as in Fritz 2004,
eq. 4.26, 4.29 and 4.30. Two views are alike when they match the same landmark features equally well.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats, apply, multiply
from lkcat.compute.simd import LANES, broadcast, load, maximum, splat, store
from lkcat.features.feature_set import FeatureSet
from lkcat.kernels.moments import moments

ANCHORS = np.array([[0.3, 0.3], [0.7, 0.3], [0.3, 0.7], [0.7, 0.7]], np.float32)

_PULL = 1 / (2 * 0.3**2) / 3  # A position sigma of 0.3 crop widths, over a gamma of 3.


@jit
def whiten(descriptors: Floats, basis: Floats, offset: Floats) -> Floats:
    """descriptors @ basis - offset, each row at unit length."""
    out = multiply(descriptors, basis)
    for point in range(len(out)):
        energy = np.float32(1e-12)
        for k in range(len(offset)):
            out[point, k] -= offset[k]
            energy += out[point, k] ** 2
        for k in range(len(offset)):
            out[point, k] /= np.sqrt(energy)
    return out


@jit
def best_matches(points: Floats, positions: Floats, words: Floats) -> Floats:
    """Anchors x words: the largest correlation of a point with the word, less its distance from the anchor.

    `words` is blocks x dimensions x 16, so that a block and its correlations stay in the first cache.
    """
    costs = np.empty((len(points), 4), np.float32)
    for point in range(len(points)):
        for anchor in range(4):
            dx, dy = positions[point, 0] - ANCHORS[anchor, 0], positions[point, 1] - ANCHORS[anchor, 1]
            costs[point, anchor] = _PULL * (dx * dx + dy * dy)
    count = len(words) * LANES
    out = np.empty((4, count), np.float32)
    for block in range(len(words)):
        correlations = multiply(points, words[block])
        best0 = best1 = best2 = best3 = splat(-2.0)
        for point in range(len(points)):
            line = load(correlations, point * LANES)
            best0 = maximum(line - broadcast(costs, 4 * point), best0)
            best1 = maximum(line - broadcast(costs, 4 * point + 1), best1)
            best2 = maximum(line - broadcast(costs, 4 * point + 2), best2)
            best3 = maximum(line - broadcast(costs, 4 * point + 3), best3)
        store(out, block * LANES, best0)
        store(out, count + block * LANES, best1)
        store(out, 2 * count + block * LANES, best2)
        store(out, 3 * count + block * LANES, best3)
    return out


@jit
def _standardise(matches: Floats, mean: Floats, spread: Floats) -> float:
    """In place. Gives the energy that results."""
    energy = np.float32(0)
    for k in range(len(matches)):
        matches[k] = (matches[k] - mean[k]) / spread[k]
        energy += matches[k] ** 2
    return float(energy)


@jit
def _weigh(along: Floats, energy: float, steps: Floats, gains: Floats) -> Floats:
    missed, kept = np.float32(energy), np.float32(0)
    for k in range(len(along)):
        missed -= (along[k] * steps[k]) ** 2
        along[k] *= steps[k] * gains[k]
        kept += along[k] ** 2
    length = np.sqrt(kept + max(missed, 0) * gains[-1] ** 2 + 1e-20)
    for k in range(len(along)):
        along[k] /= length
    return along


@dataclass(frozen=True, eq=False)
class Words:
    """Typical descriptors, in the space where descriptors are compared."""

    basis: Floats
    """Descriptor length x dimensions."""
    offset: Floats
    words: Floats
    """Blocks x dimensions x 16."""

    def matches(self, features: FeatureSet) -> Floats:
        """The best match of each landmark feature, followed by the moments."""
        points = whiten(features.descriptors, self.basis, self.offset)
        best = best_matches(points, features.positions, self.words)
        return np.concatenate([best.ravel(), moments(points, features.positions)])


@dataclass(frozen=True, eq=False)
class Vocabulary(Words):
    """Words, and the directions in which the matches of views differ most."""

    mean: Floats
    spread: Floats
    directions: NDArray[np.int8]
    """Signature length x matches; orthonormal once each row is multiplied by its step."""
    steps: Floats
    gains: Floats
    """The weight of each direction. The last is also that of all that the directions miss."""

    def signature(self, features: FeatureSet) -> Floats:
        """A vector that stands for the set: the kernel between two sets follows from their product.

        It is shorter than one by what the directions miss, so a new kind of view is unlike all others.
        """
        matches = self.matches(features)
        energy = _standardise(matches, self.mean, self.spread)
        return _weigh(apply(self.directions, matches), energy, self.steps, self.gains)
