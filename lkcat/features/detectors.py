"""Interest points, as rows of x, y and sigma in pixels (Fritz 2004, section 3.2)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.features.filters import decimate, gaussian_blur, laplacian_response
from lkcat.features.harris import ALPHA, halved_harris_response, harris_response, strongest_maxima
from lkcat.features.jets import jets

SCALES = tuple(2 ** (step / 2) for step in range(7))

Measure = Callable[[Floats, float, int], Floats]
"""Gives up to so many of the strongest points of a level with that sigma, in the level's pixels."""

_SHARES = (25, 18, 11, 9, 6, 5, 4)
_HARRIS_FLOOR = 1e-14  # Under the corner that one grey level makes, and over the noise of rounding.
_LAPLACE_FLOOR = 1e-4
_SMALLEST_LEVEL = 24  # Pixels a side.
_HALVING_SIGMA = 2  # A level with this much blur has no detail that half its pixels lose.
_PIXELS_A_CORNER = 16  # Bounds the candidates of Harris-Laplace.
_SELECTION_SCALES = tuple(2 ** (step / 4) for step in range(-2, 15))


def _can_halve(level: Floats, sigma: float) -> bool:
    return sigma >= _HALVING_SIGMA and min(level.shape) >= 2 * _SMALLEST_LEVEL


def _points(response: Floats, sigma: float, count: int, floor: float) -> Floats:
    points = strongest_maxima(response, count, floor)
    points[:, 2] = sigma
    return points


def harris(level: Floats, sigma: float, count: int, halve: bool = False) -> Floats:
    if halve and _can_halve(level, sigma):
        return 2 * _points(halved_harris_response(level, sigma, ALPHA), sigma / 2, count, _HARRIS_FLOOR)
    return _points(harris_response(level, sigma, ALPHA), sigma, count, _HARRIS_FLOOR)


def laplace(level: Floats, sigma: float, count: int) -> Floats:
    return _points(laplacian_response(level, sigma), sigma, count, _LAPLACE_FLOOR)


@cache
def quotas(points: int) -> tuple[int, ...]:
    """How many points each scale gives: Table 5.1 for 78, Table 5.3 for 156, in proportion otherwise."""
    return tuple(np.diff(np.round(np.cumsum((0, *_SHARES)) * points / sum(_SHARES))).astype(int).tolist())


def scale_space(image: Floats, scales: Sequence[float]) -> Iterator[tuple[Floats, float, int]]:
    """For each of the rising scales: the level, its sigma in its own pixels, and the size of those.

    Each level is blurred from the one before, and halved once that has reached a sigma of 2.
    """
    level, reached, step = image, 0.0, 1
    for scale in scales:
        if _can_halve(level, reached / step):
            level, step = decimate(level), 2 * step
        level, reached = gaussian_blur(level, math.sqrt(scale**2 - reached**2) / step), scale
        yield level, scale / step, step


def multiscale_points(
    image: Floats, measure: Measure, scales: Sequence[float], counts: Sequence[int]
) -> Floats:
    """The strongest maxima of a measure at each scale."""
    levels = zip(scale_space(image, scales), counts, strict=True)
    return np.concatenate([step * measure(level, sigma, count) for (level, sigma, step), count in levels])


def harris_laplace_points(image: Floats, corners: Measure, counts: Sequence[int]) -> Floats:
    """Multi-scale Harris points, each moved to its characteristic scale (Figure 3.7).

    A point climbs the normalised Laplacian in quarter octaves, and follows its Harris maximum
    from scale to scale. It is dropped when it leaves the range of scales, and points that end in
    the same place are one. A point that loses its maximum stays where it last had it: the thesis
    drops it, which leaves smooth objects too few points.
    """
    levels, starts = list[Floats](), list[int]()
    quota = dict(zip(SCALES, counts, strict=True))
    for level, sigma, step in scale_space(image, _SELECTION_SCALES):
        points = corners(level, sigma, level.size // _PIXELS_A_CORNER)
        first = sum(map(len, levels))
        starts += range(first, first + min(quota.get(sigma * step, 0), len(points)))
        levels.append(step * points)
    points = np.concatenate(levels)
    jet = jets(image, points)
    strength = np.abs(jet[:, 2] + jet[:, 4])
    ends = np.cumsum([0, *map(len, levels)])
    # For every point, the point of the scale below or above that it climbs to: itself at a maximum.
    uphill = np.arange(len(points))
    for lower in range(len(levels) - 1):
        if len(levels[lower]) and len(levels[lower + 1]):
            apart = np.hypot(*(levels[lower][:, None, axis] - levels[lower + 1][:, axis] for axis in (0, 1)))
            for own, other, distances in ((lower, lower + 1, apart), (lower + 1, lower, apart.T)):
                index, nearest = np.arange(ends[own], ends[own + 1]), ends[other] + distances.argmin(1)
                redetected = distances.min(1) <= 1 + _SELECTION_SCALES[lower + 1]
                better = redetected & (strength[nearest] > strength[uphill[index]])
                uphill[index[better]] = nearest[better]
    reached = np.array(starts, np.intp)
    for _ in levels:
        reached = uphill[reached]
    return points[np.unique(reached[(reached >= ends[1]) & (reached < ends[-2])])]
