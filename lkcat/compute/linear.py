"""Matrix products for single frames. BLAS would wake its threads for these, and leave them spinning."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.compute.simd import LANES, broadcast, fma, load, splat, store

Floats = NDArray[np.float32]

ROWS = 6
"""Rows that `multiply` sums at once: enough to hide the latency, few enough for AVX2's registers."""


@jit
def multiply(a: Floats, b: Floats) -> Floats:
    """a @ b, where b has a multiple of 16 columns."""
    rows, depth = a.shape
    columns = b.shape[1]
    if depth != b.shape[0] or columns % LANES:
        raise ValueError("the matrices do not fit")
    out = np.empty((rows, columns), np.float32)
    last = rows - 1
    for column in range(0, columns, LANES):
        for r0 in range(0, rows, ROWS):
            r1, r2, r3 = min(r0 + 1, last), min(r0 + 2, last), min(r0 + 3, last)
            r4, r5 = min(r0 + 4, last), min(r0 + 5, last)
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0.0)
            for k in range(depth):
                line = load(b, k * columns + column)
                s0 = fma(broadcast(a, r0 * depth + k), line, s0)
                s1 = fma(broadcast(a, r1 * depth + k), line, s1)
                s2 = fma(broadcast(a, r2 * depth + k), line, s2)
                s3 = fma(broadcast(a, r3 * depth + k), line, s3)
                s4 = fma(broadcast(a, r4 * depth + k), line, s4)
                s5 = fma(broadcast(a, r5 * depth + k), line, s5)
            store(out, r0 * columns + column, s0)
            store(out, r1 * columns + column, s1)
            store(out, r2 * columns + column, s2)
            store(out, r3 * columns + column, s3)
            store(out, r4 * columns + column, s4)
            store(out, r5 * columns + column, s5)
    return out


@jit
def apply(matrix: NDArray[np.number], vector: Floats) -> Floats:
    """matrix @ vector. Memory sets its pace, so a large matrix is best kept in small integers.

    Call it from Python: inside compiled code it sums in one order when fresh, and in another from the cache.
    """
    if matrix.shape[1] != len(vector):
        raise ValueError("the matrix and the vector do not fit")
    out = np.empty(len(matrix), np.float32)
    for row in range(len(matrix)):
        total = np.float32(0)
        for k in range(len(vector)):
            total += np.float32(matrix[row, k]) * vector[k]
        out[row] = total
    return out


def unit(vectors: Floats) -> Floats:
    """Each vector at length one. Zero stays zero."""
    return vectors / np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True) + np.float32(1e-20))


def sigmoid(logits: NDArray) -> NDArray:
    return np.exp(-np.logaddexp(0, -logits))
