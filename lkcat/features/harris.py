"""The Harris corner measure, and the strongest maxima of such a measure."""

from __future__ import annotations

import numpy as np

from lkcat.compute.jit import inline, jit
from lkcat.compute.linear import Floats
from lkcat.compute.simd import LANES, largest, load, maximum, splat, store, where_greater
from lkcat.features.filters import decimate, gaussian_blur, mirrored

ALPHA = 0.04
"""The usual weight of the trace in the measure."""


@jit
def _gradient_products(level: Floats, sigma: float) -> tuple[Floats, Floats, Floats]:
    height, width = level.shape
    if height < LANES + 2 or width < LANES + 2:
        raise ValueError("the Harris measure needs at least 18 x 18 pixels")
    xx, xy, yy = np.empty_like(level), np.empty_like(level), np.empty_like(level)
    half = splat(sigma / 2)
    for y in range(height):
        above, below = mirrored(y - 1, height), mirrored(y + 1, height)
        for left in range(1, width - 1, LANES):
            x = min(left, width - 1 - LANES)
            at = y * width + x
            dx = (load(level, at + 1) - load(level, at - 1)) * half
            dy = (load(level, below * width + x) - load(level, above * width + x)) * half
            store(xx, at, dx * dx)
            store(xy, at, dx * dy)
            store(yy, at, dy * dy)
        for x in (0, width - 1):  # The mirror leaves no gradient across the border.
            xx[y, x] = xy[y, x] = 0.0
            yy[y, x] = ((level[below, x] - level[above, x]) * sigma / 2) ** 2
    return xx, xy, yy


@jit
def _corner_strength(xx: Floats, xy: Floats, yy: Floats, window: float, alpha: float) -> Floats:
    xx, xy, yy = gaussian_blur(xx, window), gaussian_blur(xy, window), gaussian_blur(yy, window)
    out = np.empty_like(xx)
    for start in range(0, out.size, LANES):
        at = min(start, out.size - LANES)
        a, b, c = load(xx, at), load(xy, at), load(yy, at)
        store(out, at, a * c - b * b - splat(alpha) * (a + c) * (a + c))
    return out


@jit
def harris_response(level: Floats, sigma: float, alpha: float) -> Floats:
    """Corner strength det(M) - alpha * trace(M)^2 at each pixel (Fritz 2004, eq. 3.17).

    `level` is the picture at scale `sigma`. M is the second-moment matrix of its scale-normalised
    gradient, smoothed at twice that scale.
    """
    xx, xy, yy = _gradient_products(level, sigma)
    return _corner_strength(xx, xy, yy, 2 * sigma, alpha)


@jit
def halved_harris_response(level: Floats, sigma: float, alpha: float) -> Floats:
    """The same at the even pixels of the even rows, for an eighth of the work. `sigma` is 2 or more."""
    xx, xy, yy = _gradient_products(level, sigma)
    return _corner_strength(decimate(xx), decimate(xy), decimate(yy), sigma, alpha)


@inline
def _vertex(before: float, peak: float, after: float) -> float:
    """The offset of the top of the parabola through three values."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-37)


@inline
def _row_maximum(response: Floats, at: int) -> object:
    return maximum(maximum(load(response, at - 1), load(response, at)), load(response, at + 1))


@jit
def strongest_maxima(response: Floats, count: int, floor: float) -> Floats:
    """Rows of x, y and strength of up to `count` local maxima over `floor`, the strongest first.

    Positions are refined to fractions of a pixel. Of equal neighbours the first counts.
    `floor` is not negative, and `response` at least 18 pixels wide.
    """
    height, width = response.shape
    found = np.empty((count + 1, 3), np.float32)
    peaks = np.empty(LANES, np.float32)
    size, bar, zero = 0, np.float32(floor), splat(0.0)
    for y in range(1, height - 1 if count and width >= LANES + 2 else 0):
        for left in range(1, width - 1, LANES):
            start = min(left, width - 1 - LANES)
            at = y * width + start
            centre = load(response, at)
            earlier = maximum(_row_maximum(response, at - width), load(response, at - 1))
            later = maximum(_row_maximum(response, at + width), load(response, at + 1))
            strengths = where_greater(later, centre, zero, where_greater(centre, earlier, centre, zero))
            if largest(strengths) <= bar:  # The bar rises as the list fills, so nearly all leave here.
                continue
            store(peaks, 0, strengths)
            for x in range(left, start + LANES):
                peak = peaks[x - start]
                if peak <= bar:
                    continue
                place = size
                while place and found[place - 1, 2] < peak:
                    for column in range(3):
                        found[place, column] = found[place - 1, column]
                    place -= 1
                found[place, 0] = x + _vertex(response[y, x - 1], peak, response[y, x + 1])
                found[place, 1] = y + _vertex(response[y - 1, x], peak, response[y + 1, x])
                found[place, 2] = peak
                size = min(size + 1, count)
                if size == count:
                    bar = found[count - 1, 2]
    return found[:size]
