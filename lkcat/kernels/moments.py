"""The local kernel in which every pair of nearby features counts, by its squared correlation.

That sum over all pairs is the inner product of two second-moment matrices, so a view needs only
its own: one for each place of a 4 x 4 grid, with the features weighted by their distance from it.
The matrix square root then keeps a repeated texture from outvoting the rest.
A row of such a matrix is one vector: 15 leading dimensions of the descriptor, and a constant.
"""

from __future__ import annotations

import numpy as np

from lkcat.compute.jit import inline, jit
from lkcat.compute.linear import Floats, multiply
from lkcat.compute.simd import LANES, fma, load, splat, store

PLACES = np.array([0.2, 0.4, 0.6, 0.8], np.float32)
SIGMA = 0.12  # Of the weight around a place. Both are shares of the crop's side.
CONSTANT = 0.3  # Appended to each descriptor, so that its mean counts as well.
ROUNDS = 5
_GAIN = 4  # Brings the roots to the range of the best matches.

_SIDE = len(PLACES)
LENGTH = _SIDE**2 * LANES * (LANES + 1) // 2


@inline
def _root(matrix: Floats) -> Floats:
    """Towards the square root of a matrix of trace one, by Newton-Schulz rounds, which need only products."""
    identity = np.zeros((LANES, LANES), np.float32)
    for row in range(LANES):
        identity[row, row] = 1
    inverse = identity
    for _ in range(ROUNDS):
        step = multiply(inverse, matrix)
        for at in range(0, LANES**2, LANES):
            store(step, at, fma(load(step, at), splat(-0.5), load(identity, at) * splat(1.5)))
        matrix, inverse = multiply(matrix, step), multiply(step, inverse)
    return matrix


@jit
def moments(points: Floats, positions: Floats) -> Floats:
    """The upper triangles of the roots, place after place. `points` has at least 16 columns."""
    count = len(points)
    padded = -(-count // LANES) * LANES
    nearness = np.zeros((2, _SIDE, padded), np.float32)
    lead, across = np.zeros((padded, LANES), np.float32), np.zeros((LANES, padded), np.float32)
    for point in range(count):
        for row in range(LANES):
            lead[point, row] = across[row, point] = points[point, row] if row < LANES - 1 else CONSTANT
        for axis in range(2):
            for place in range(_SIDE):
                away = (positions[point, axis] - PLACES[place]) / np.float32(SIGMA)
                nearness[axis, place, point] = np.exp(np.float32(-0.5) * away * away)
    weighted, out, at = np.empty((LANES, padded), np.float32), np.empty(LENGTH, np.float32), 0
    for place in range(_SIDE**2):
        for start in range(0, padded, LANES):
            weights = load(nearness, place % _SIDE * padded + start)
            weights = weights * load(nearness, (_SIDE + place // _SIDE) * padded + start)
            for row in range(start, LANES * padded, padded):
                store(weighted, row, load(across, row) * weights)
        matrix, trace = multiply(weighted, lead), np.float32(1e-20)
        for row in range(LANES):
            trace += matrix[row, row]
        for row in range(0, LANES**2, LANES):
            store(matrix, row, load(matrix, row) * splat(1 / trace))
        root = _root(matrix)
        for row in range(LANES):
            for column in range(row, LANES):
                out[at] = _GAIN * root[row, column]
                at += 1
    return out
