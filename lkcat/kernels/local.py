"""The local kernel: how well two sets of features match (Fritz 2004, section 4.3)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.compute.simd import LANES, aligned_zeros, padded
from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.features.extract import MAX_POINTS
from lkcat.features.feature_set import FeatureSet
from lkcat.kernels import matching
from lkcat.kernels.constraints import distance_histograms, distance_profiles
from lkcat.settings import Settings, setting

SIDE = 128
"""Lengths in the settings are pixels of a crop of this side, whatever the crop's real size."""

_BLOCK = 32
_JET_LENGTH = 9


@dataclass(frozen=True)
class KernelSettings(Settings):
    matching: str = setting(
        "one_to_one",
        "How features pair up: greedily one to one, by the optimal assignment (slow), or each with its best.",
        choices=("one_to_one", "optimal", "best_match"),
    )
    matches: int = setting(60, "Matches that count, for one_to_one and optimal.", 1, MAX_POINTS)
    metric: str = setting(
        "auto",
        "How descriptors compare; auto is correlation for jets and gaussian for the others.",
        choices=("auto", "correlation", "gaussian"),
    )
    gamma: float = setting(5.0, "How quickly similarity falls as descriptors differ.", 0.001, 1000)
    constraint: str = setting(
        "distance",
        "What matched features must share: nothing, their place, or the distances to their neighbours.",
        choices=("none", "distance", "histogram", "profile"),
    )
    sigma: float = setting(25.0, "Tolerance of the constraint distance, in pixels of a 128 px crop.", 1, 1000)
    profile_sigma: float = setting(8.0, "Tolerance of the constraint profile, in the same pixels.", 0.5, 1000)
    histogram_weight: float = setting(1.0, "Weight of chi-squared in the constraint histogram.", 0.001, 100)
    neighbours: int = setting(40, "Neighbours in a histogram or profile.", 1, MAX_POINTS)
    bins: int = setting(15, "Bins of a histogram.", 2, 64)

    @property
    def histogram_bins(self) -> int:
        return self.bins if self.constraint == "histogram" else 0


@dataclass(frozen=True, eq=False)
class Bank:
    """Feature sets in the layout of `matching`, with the settings folded into their numbers."""

    settings: KernelSettings
    sets: Floats
    counts: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, index: slice | NDArray[np.intp]) -> Bank:
        return Bank(self.settings, np.ascontiguousarray(self.sets[index]), self.counts[index].copy())


@dataclass(frozen=True, eq=False)
class Matches:
    """The pairs of features whose similarities a kernel value is made of, the best first."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    shares: Floats
    """What each pair adds to the kernel value."""


@cache
def _zero_mean_basis(length: int) -> Floats:
    """An orthonormal basis of the vectors whose mean is zero, which saves one coordinate."""
    return np.linalg.svd(np.ones((1, length)))[2][1:].T.astype(np.float32)


def _coordinates(features: FeatureSet, settings: KernelSettings) -> Floats:
    """A row z for each feature, such that descriptor term times position term is exp(-|z - z'|^2 / 2).

    For unit vectors 1 - <x, y> is |x - y|^2 / 2, so the correlation kernel (eq. 4.29) is a Gaussian too.
    """
    descriptors, positions = features.descriptors, features.positions
    length = descriptors.shape[1]
    if settings.metric == "correlation" or (settings.metric == "auto" and length == _JET_LENGTH):
        descriptors = descriptors @ _zero_mean_basis(length)
        descriptors /= np.sqrt(np.einsum("ij,ij->i", descriptors, descriptors) + np.float32(1e-30))[:, None]
    parts = [descriptors * math.sqrt(settings.gamma)]
    if settings.constraint == "distance":
        parts.append((positions - 0.5) * (SIDE / settings.sigma))
    elif settings.constraint == "profile":
        unit = SIDE / settings.profile_sigma / math.sqrt(settings.neighbours)
        parts.append(distance_profiles(positions, settings.neighbours) * unit)
    elif settings.constraint == "histogram":
        histograms = distance_histograms(positions, settings.neighbours, settings.bins)
        parts.insert(0, histograms * settings.histogram_weight)
    return np.concatenate(parts, axis=1)


def pack(sets: Sequence[FeatureSet], settings: KernelSettings) -> Bank:
    """Lay feature sets out for the kernel. Pack once what is compared often."""
    counts = np.array([len(features) for features in sets], np.int32)
    if not len(sets):
        return Bank(settings, aligned_zeros(0, 1, LANES), counts)
    if (most := int(counts.max())) > MAX_POINTS:
        raise InputError(f"a feature set has at most {MAX_POINTS} features, not {most}")
    if len(lengths := {features.descriptors.shape[1] for features in sets}) > 1:
        raise InputError(f"feature sets with descriptors of {sorted(lengths)} values cannot be compared")
    for index, features in enumerate(sets):
        coordinates = _coordinates(features, settings)
        if not index:
            packed = aligned_zeros(len(sets), coordinates.shape[1] + 1, padded(max(most, 1)))
        packed[index, :-1, : len(features)] = coordinates.T
    gaussian = packed[:, settings.histogram_bins : -1]
    packed[:, -1] = -0.5 * (np.einsum("sdn,sdn->sn", gaussian, gaussian) + 1)
    if not np.isfinite(packed[:, -1]).all():
        raise InputError("a feature set holds numbers that are not finite")
    return Bank(settings, packed, counts)


def _workspace(a: Bank, b: Bank) -> tuple[Floats, Floats]:
    if a.settings != b.settings or (len(a) and len(b) and a.sets.shape[1] != b.sets.shape[1]):
        raise InputError("feature sets of different descriptors or kernel settings cannot be compared")
    rows, columns = a.sets.shape[2], b.sets.shape[2]
    return aligned_zeros(rows, columns), aligned_zeros(matching.SCRATCH_ROWS, max(rows, columns) + LANES)


def _block(a: Bank, b: Bank, diagonal: int) -> Floats:
    settings, out = a.settings, np.zeros((len(a), len(b)), np.float32)
    table, scratch = _workspace(a, b)
    if settings.matching == "optimal":
        for h, k in zip(*np.tril_indices(len(a), diagonal, len(b)), strict=True):
            out[h, k] = matches(a[h : h + 1], b[k : k + 1]).shares.sum()
    else:
        wanted = settings.matches if settings.matching == "one_to_one" else 0
        sets = a.sets, a.counts, b.sets, b.counts
        matching.kernel_block(*sets, settings.histogram_bins, wanted, diagonal, table, scratch, out)
    return out


def kernel_row(features: FeatureSet, bank: Bank) -> Floats:
    """The kernel between one set and each set of a bank, on the calling thread."""
    return _block(pack([features], bank.settings), bank, len(bank))[0]


def gram(a: Bank, b: Bank | None = None) -> Floats:
    """The kernel between all sets of two banks, or of one bank with itself, on all allowed threads."""
    other = a if b is None else b
    out = np.zeros((len(a), len(other)), np.float32)

    def fill(start: int) -> None:
        rows = slice(start, start + _BLOCK)
        out[rows] = _block(a[rows], other, start if b is None else len(other))

    for _ in parallel_map(fill, range(0, len(a), _BLOCK)):
        pass
    if b is None:
        for row in range(len(a)):
            out[:row, row] = out[row, :row]
    return out


def _optimal_pairs(values: Floats, wanted: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The `wanted` pairs with the largest sum (eq. 4.27). Spare columns take the other rows."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = values.shape
    spare = np.full((rows, rows - min(wanted, rows, columns)), 2.0)
    first, second = linear_sum_assignment(np.hstack([values, spare]), maximize=True)
    return first[second < columns], second[second < columns]


def matches(a: Bank, b: Bank) -> Matches:
    """The matches between the first sets of two banks."""
    settings, rows, columns = a.settings, int(a.counts[0]), int(b.counts[0])
    if not rows or not columns:
        return Matches(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, np.float32))
    table, scratch = _workspace(a, b)
    matching.similarities(a.sets[0], rows, b.sets[0], columns, settings.histogram_bins, table)
    logs, wanted = table[:rows, :columns], settings.matches
    sizes = np.array([math.sqrt(min(rows, wanted) * min(columns, wanted))], np.float32)
    if settings.matching == "best_match":
        first = np.concatenate([np.arange(rows), logs.argmax(axis=0)])
        second = np.concatenate([logs.argmax(axis=1), np.arange(columns)])
        sizes, wanted = (
            np.repeat(np.array([2 * rows, 2 * columns], np.float32), [rows, columns]),
            rows + columns,
        )
    elif settings.matching == "optimal":
        first, second = _optimal_pairs(np.exp(logs + 1), wanted)
    else:
        first, second = matching.greedy_pairs(table, rows, columns, wanted, scratch)
    shares = np.exp(logs[first, second] + 1) / sizes
    order = np.argsort(-shares, kind="stable")[:wanted]
    return Matches(first[order], second[order], shares[order])
