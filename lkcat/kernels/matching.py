"""The compiled inner loops of the local kernel: all similarities of two sets, then their matches.

A packed set is a float32 array of (dimensions + 1) x width: a column for each feature, so that
one vector holds one coordinate of 16 features. The last row is -(|z|^2 + 1) / 2. The logarithm
of a Gaussian kernel, less one, is then an inner product plus two of those terms. Matching needs
only the order of the similarities, so `exp` is taken of the chosen matches alone.

The lowest nine bits of the similarity of features i and j are replaced by i XOR j. A plain
maximum then also tells where it was found, no two entries of a row or a column are equal,
and the order stays the same when the two sets swap places.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import inline, jit
from lkcat.compute.linear import Floats
from lkcat.compute.simd import LANES, broadcast, fma, largest, load, maximum, splat, store, where_greater
from lkcat.features.extract import MAX_POINTS

Counts = NDArray[np.int32]

_NOTHING = -1e30
_TAGS = np.arange(MAX_POINTS, dtype=np.int32).view(np.float32)
_KEEP = np.array([-MAX_POINTS], np.int32).view(np.float32)
_NEGLIGIBLE = -17.0  # A match under exp(-16) does not show in a float32 sum.

# The rows of the scratch array.
_ROW_BEST, _COLUMN_BEST, _CLOSED, _VALUES, _RANKS = range(5)
SCRATCH_ROWS = 5


@inline
def _whole(count: int) -> int:
    return (count + LANES - 1) & -LANES


@jit
def similarities(a: Floats, rows: int, b: Floats, columns: int, bins: int, out: Floats) -> None:
    """out[i, j] = log K(a_i, b_j) - 1, tagged. The first `bins` coordinates are compared by chi-squared.

    Four rows are summed at once, so each vector of `b` is loaded once for four multiply-adds.
    """
    last, step_a, step_b, step = a.shape[0] - 1, a.shape[1], b.shape[1], out.shape[1]
    keep, tiny = broadcast(_KEEP, 0), splat(1e-12)
    for i in range(0, rows, 4):
        for j in range(0, columns, LANES):
            at, y = last * step_a + i, load(b, last * step_b + j)
            sum0, sum1 = broadcast(a, at) + y, broadcast(a, at + 1) + y
            sum2, sum3 = broadcast(a, at + 2) + y, broadcast(a, at + 3) + y
            for axis in range(bins):
                at, y = axis * step_a + i, load(b, axis * step_b + j)
                x0, x1 = broadcast(a, at), broadcast(a, at + 1)
                x2, x3 = broadcast(a, at + 2), broadcast(a, at + 3)
                sum0 -= (x0 - y) * (x0 - y) / (x0 + y + tiny)
                sum1 -= (x1 - y) * (x1 - y) / (x1 + y + tiny)
                sum2 -= (x2 - y) * (x2 - y) / (x2 + y + tiny)
                sum3 -= (x3 - y) * (x3 - y) / (x3 + y + tiny)
            for axis in range(bins, last):
                at, y = axis * step_a + i, load(b, axis * step_b + j)
                sum0 = fma(broadcast(a, at), y, sum0)
                sum1 = fma(broadcast(a, at + 1), y, sum1)
                sum2 = fma(broadcast(a, at + 2), y, sum2)
                sum3 = fma(broadcast(a, at + 3), y, sum3)
            at, tags = i * step + j, load(_TAGS, j)
            store(out, at, sum0 & keep ^ tags ^ broadcast(_TAGS, i))
            store(out, at + step, sum1 & keep ^ tags ^ broadcast(_TAGS, i + 1))
            store(out, at + 2 * step, sum2 & keep ^ tags ^ broadcast(_TAGS, i + 2))
            store(out, at + 3 * step, sum3 & keep ^ tags ^ broadcast(_TAGS, i + 3))


@inline
def _start(rows: int, columns: int, scratch: Floats, lists: Counts) -> None:
    for row in range(rows):
        lists[0, row] = row
    for column in range(_whole(columns)):
        scratch[_CLOSED, column] = 0.0 if column < columns else _NOTHING


@inline
def _maxima(table: Floats, lists: Counts, alive: int, columns: int, scratch: Floats) -> None:
    """The best open column of each of the rows lists[0, :alive], and the best of them for each column."""
    step, width, nothing = table.shape[1], scratch.shape[1], splat(_NOTHING)
    for j in range(0, columns, LANES):
        store(scratch, _COLUMN_BEST * width + j, nothing)
    for place in range(alive, alive + 3):  # Rows go four at a time, and a repeated one changes no maximum.
        lists[0, place] = lists[0, alive - 1]
    for place in range(0, alive, 4):
        at0, at1 = lists[0, place] * step, lists[0, place + 1] * step
        at2, at3 = lists[0, place + 2] * step, lists[0, place + 3] * step
        best0 = best1 = best2 = best3 = nothing
        for j in range(0, columns, LANES):
            closed = load(scratch, _CLOSED * width + j)
            v0, v1 = load(table, at0 + j) + closed, load(table, at1 + j) + closed
            v2, v3 = load(table, at2 + j) + closed, load(table, at3 + j) + closed
            best0, best1 = maximum(best0, v0), maximum(best1, v1)
            best2, best3 = maximum(best2, v2), maximum(best3, v3)
            at = _COLUMN_BEST * width + j
            store(scratch, at, maximum(load(scratch, at), maximum(maximum(v0, v1), maximum(v2, v3))))
        scratch[_ROW_BEST, place], scratch[_ROW_BEST, place + 1] = largest(best0), largest(best1)
        scratch[_ROW_BEST, place + 2], scratch[_ROW_BEST, place + 3] = largest(best2), largest(best3)


@jit
def _greedy_matches(
    table: Floats, rows: int, columns: int, wanted: int, scratch: Floats, lists: Counts
) -> int:
    """One-to-one matches by the method of Appendix A; among them are the `wanted` best.

    Each round matches all pairs that are the maximum of both their row and their column.
    Returns their number. Their rows are in lists[1] and their tagged values in the scratch array.
    """
    _start(rows, columns, scratch, lists)
    bits = scratch.view(np.int32)
    alive, found = rows, 0
    while alive and found < columns:
        _maxima(table, lists, alive, columns, scratch)
        left, before, ceiling = np.uintp(0), found, np.float32(_NOTHING)
        # No branch here depends on the data, because half of them would be mispredicted.
        for place in range(alive):
            row, value = lists[0, place], scratch[_ROW_BEST, place]
            column = np.uintp(min((bits[_ROW_BEST, place] ^ row) & (MAX_POINTS - 1), columns - 1))
            mutual = scratch[_COLUMN_BEST, column] == value
            scratch[_CLOSED, column] += np.float32(_NOTHING) * mutual
            scratch[_VALUES, np.uintp(found)], lists[1, np.uintp(found)] = value, row
            lists[0, left] = row
            found += mutual
            left += np.uintp((not mutual) & (value > _NEGLIGIBLE))
            ceiling = max(ceiling, value + np.float32(_NOTHING) * mutual)
        alive = int(np.intp(left)) if found > before else 0
        if found >= wanted:
            safe = 0
            for match in range(found):
                safe += scratch[_VALUES, match] >= ceiling
            if safe >= wanted:
                break
    return found


def greedy_pairs(
    table: Floats, rows: int, columns: int, wanted: int, scratch: Floats
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows and columns of the matches that the kernel chooses its `wanted` best from."""
    lists = np.empty((2, scratch.shape[1]), np.int32)
    first = lists[1, : _greedy_matches(table, rows, columns, wanted, scratch, lists)].astype(np.intp)
    return first, (scratch[_VALUES, : len(first)].view(np.int32) ^ first) & (MAX_POINTS - 1)


@inline
def _sum_of_best(found: int, wanted: int, scratch: Floats) -> float:
    """The sum of the kernel values of the `wanted` best matches, by counting ranks in place of a sort."""
    width, bar = scratch.shape[1], np.float32(_NOTHING)
    if found > wanted:
        one, zero, bar = splat(1.0), splat(0.0), np.float32(0.0)
        for start in range(0, found, LANES):
            values, ranks = load(scratch, _VALUES * width + start), zero
            for other in range(found):
                ranks += where_greater(broadcast(scratch, _VALUES * width + other), values, one, zero)
            store(scratch, _RANKS * width + start, ranks)
        for match in range(found):
            bar = min(bar, scratch[_VALUES, match] * np.float32(scratch[_RANKS, match] < wanted))
    above = 0
    for match in range(found):
        scratch[_RANKS, np.uintp(above)] = scratch[_VALUES, match]
        above += scratch[_VALUES, match] > bar
    total = (wanted - above) * math.exp(bar)
    for match in range(above):
        total += math.exp(scratch[_RANKS, match])
    return total * math.e


@jit
def _best_match(table: Floats, rows: int, columns: int, scratch: Floats, lists: Counts) -> float:
    """Eq. 4.25: the mean of each feature's best match, taken both ways."""
    _start(rows, columns, scratch, lists)
    _maxima(table, lists, rows, columns, scratch)
    one_way = other_way = 0.0
    for row in range(rows):
        one_way += math.exp(scratch[_ROW_BEST, row])
    for column in range(columns):
        other_way += math.exp(scratch[_COLUMN_BEST, column])
    return (one_way / rows + other_way / columns) * math.e / 2


@jit
def kernel_block(
    a: Floats,
    counts_a: Counts,
    b: Floats,
    counts_b: Counts,
    bins: int,
    wanted: int,
    diagonal: int,
    table: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """out[h, k] = the kernel of a[h] and b[k], for k <= h + diagonal. `wanted` = 0 asks for eq. 4.25.

    The outer loop is over `b`, so that a large bank streams by once while `a` stays in the cache.
    """
    lists = np.empty((2, scratch.shape[1]), np.int32)
    for k in range(len(b)):
        for h in range(max(k - diagonal, 0), len(a)):
            rows, columns = int(np.intp(counts_a[h])), int(np.intp(counts_b[k]))
            if rows and columns:
                similarities(a[h], rows, b[k], columns, bins, table)
                if wanted:
                    found = _greedy_matches(table, rows, columns, wanted, scratch, lists)
                    size = math.sqrt(min(rows, wanted) * min(columns, wanted))
                    out[h, k] = _sum_of_best(found, wanted, scratch) / size
                else:
                    out[h, k] = _best_match(table, rows, columns, scratch, lists)
