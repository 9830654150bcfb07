"""Descriptions of where a feature lies among the others (Fritz 2004, section 4.3.3)."""

from __future__ import annotations

import numpy as np

from lkcat.compute.linear import Floats

HISTOGRAM_RANGE = 0.5
"""The bins cover distances up to this share of the crop's side, and the last takes all beyond."""


def _sorted_distances(positions: Floats, neighbours: int) -> Floats:
    """For each point the distances to its nearest others, rising; fewer in a small set."""
    x, y = positions.T
    return np.sqrt(np.sort((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2, axis=1)[:, 1 : neighbours + 1])


def distance_profiles(positions: Floats, neighbours: int) -> Floats:
    """n x neighbours: sorted distances. A set with too few points repeats its longest."""
    distances = _sorted_distances(positions, neighbours)
    if not distances.size:
        return np.zeros((len(positions), neighbours), np.float32)
    return distances[:, np.minimum(np.arange(neighbours), distances.shape[1] - 1)]


def distance_histograms(positions: Floats, neighbours: int, bins: int) -> Floats:
    """n x bins: the share of a point's neighbours at each distance."""
    distances = _sorted_distances(positions, neighbours)
    cells = np.minimum((distances * (bins / HISTOGRAM_RANGE)).astype(np.intp), bins - 1)
    cells += bins * np.arange(len(positions))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(positions) * bins).reshape(-1, bins)
    return (counts / max(distances.shape[1], 1)).astype(np.float32)
