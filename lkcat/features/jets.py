"""Local jets: the Gaussian derivatives of a picture at single points."""

from __future__ import annotations

import numpy as np

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats
from lkcat.compute.simd import LANES, broadcast, fma, load, splat, total
from lkcat.features.filters import gaussian_taps, mirrored

ORDERS = ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3))
"""How often each element of a jet is differentiated along x and along y (Fritz 2004, eq. 3.20)."""

_REACH = 4.0  # A third derivative still has weight at three sigmas.


@jit
def derivative_taps(sigma: float, reach: float) -> tuple[Floats, int]:
    """Filters for sigma^m times the m-th derivative, m = 0 to 3, and their radius.

    They are the finite differences of eq. 3.6 and 3.7 on a Gaussian, with zeros up to whole vectors.
    """
    smooth = gaussian_taps(sigma, reach)
    size = len(smooth) + 4
    taps = np.zeros((4, -(-size // LANES) * LANES), np.float32)
    for tap in range(len(smooth)):
        at, weight = tap + 2, smooth[tap]
        taps[0, at] = weight
        taps[2, at] -= 2 * weight * sigma**2
        for side in (-1, 1):
            taps[1, at + side] += side * weight * sigma / 2
            taps[2, at + side] += weight * sigma**2
            taps[3, at + side] -= side * weight * sigma**3
            taps[3, at + 2 * side] += side * weight * sigma**3 / 2
    return taps, size // 2


@jit
def jets(image: Floats, points: Floats) -> Floats:
    """The 9-D scale-normalised jet at each row of x, y and sigma, taken at the nearest pixel.

    Only the patch around each point is filtered, at full resolution. Its columns pass all four
    vertical filters in one reading, 16 at a time, and the horizontal filters are inner products.
    """
    height, width = image.shape
    flat = image.ravel()
    out = np.zeros((len(points), 9), np.float32)
    sigma = 1.0
    taps, radius = derivative_taps(sigma, _REACH)
    rows = np.empty(taps.shape[1], np.intp)
    patch = np.empty((taps.shape[1], LANES), np.float32)
    for index in range(len(points)):
        if points[index, 2] != sigma:
            sigma = float(points[index, 2])
            taps, radius = derivative_taps(sigma, _REACH)
            rows = np.empty(taps.shape[1], np.intp)
            patch = np.empty((taps.shape[1], LANES), np.float32)
        span, size = taps.shape[1], 2 * radius + 1
        left, top = int(points[index, 0] + 0.5) - radius, int(points[index, 1] + 0.5) - radius
        for row in range(size):
            rows[row] = mirrored(top + row, height) * width
        jet = out[index]
        for block in range(0, span, LANES):
            inside = 0 <= left + block <= width - LANES
            if not inside:
                for lane in range(LANES):
                    x = mirrored(left + block + lane, width)
                    for row in range(size):
                        patch[row, lane] = flat[np.uintp(rows[row] + x)]
            y0 = y1 = y2 = y3 = splat(0.0)
            for row in range(size):
                pixels = load(image, rows[row] + left + block) if inside else load(patch, row * LANES)
                y0 = fma(broadcast(taps, row), pixels, y0)
                y1 = fma(broadcast(taps, span + row), pixels, y1)
                y2 = fma(broadcast(taps, 2 * span + row), pixels, y2)
                y3 = fma(broadcast(taps, 3 * span + row), pixels, y3)
            x0, x1 = load(taps, block), load(taps, span + block)
            x2, x3 = load(taps, 2 * span + block), load(taps, 3 * span + block)
            jet[0] += total(x1 * y0)
            jet[1] += total(x0 * y1)
            jet[2] += total(x2 * y0)
            jet[3] += total(x1 * y1)
            jet[4] += total(x0 * y2)
            jet[5] += total(x3 * y0)
            jet[6] += total(x2 * y1)
            jet[7] += total(x1 * y2)
            jet[8] += total(x0 * y3)
    return out
