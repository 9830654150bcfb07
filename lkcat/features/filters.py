"""Gaussian filters on C-contiguous float32 pictures of at least 16 x 16 pixels.

Borders are mirrored without repeating the edge pixel, as OpenCV does by default.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import inline, jit
from lkcat.compute.linear import Floats
from lkcat.compute.simd import LANES, broadcast, fma, load, splat, store
from lkcat.pictures.pixels import Image

_REACH = 3.0  # Sigmas at which a blur is cut.


def grey(crop: Image) -> Image:
    return crop if crop.ndim == 2 else np.asarray(cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY), np.uint8)


def intensity(crop: Image) -> Floats:
    """Grey values from 0 to 1."""
    return np.multiply(grey(crop), np.float32(1 / 255), dtype=np.float32, order="C")


@inline
def mirrored(index: int, size: int) -> int:
    while index < 0 or index >= size:
        index = -index if index < 0 else 2 * size - 2 - index
    return index


@jit
def gaussian_taps(sigma: float, reach: float) -> Floats:
    """A sampled Gaussian that sums to one, out to `reach` sigmas."""
    radius = math.ceil(reach * sigma)
    taps = np.empty(2 * radius + 1, np.float32)
    weight = 0.0
    for tap in range(len(taps)):
        taps[tap] = math.exp(-0.5 * ((tap - radius) / sigma) ** 2)
        weight += taps[tap]
    for tap in range(len(taps)):
        taps[tap] /= weight
    return taps


@inline
def _filter_columns(image: Floats, rows: NDArray[np.intp], taps: Floats, out: Floats, at: int) -> None:
    """Filter downwards, into four rows of `out` from `at`. `rows` says where each row to read starts.

    Loads set the pace, so a vector is loaded once and handed on from one row's sum to the next.
    """
    width, stride = image.shape[1], out.shape[1]
    for left in range(0, width, LANES):
        x = min(left, width - LANES)
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        row0, row1, row2 = load(image, rows[0] + x), load(image, rows[1] + x), load(image, rows[2] + x)
        for tap in range(len(taps)):
            weight, row3 = broadcast(taps, tap), load(image, rows[np.uintp(tap + 3)] + x)
            sum0, sum1 = fma(weight, row0, sum0), fma(weight, row1, sum1)
            sum2, sum3 = fma(weight, row2, sum2), fma(weight, row3, sum3)
            row0, row1, row2 = row1, row2, row3
        store(out, at + x, sum0)
        store(out, at + stride + x, sum1)
        store(out, at + 2 * stride + x, sum2)
        store(out, at + 3 * stride + x, sum3)


@inline
def _filter_row(source: Floats, first: int, taps: Floats, out: Floats, at: int, width: int) -> None:
    """out[at + x] = sum of taps[k] * source[first + k + x].

    Four vectors are summed at once, which hides the latency of the multiply-add. The last ones
    overlap where the width is no multiple of 64.
    """
    last = width - LANES
    for left in range(0, width, 4 * LANES):
        x0, x1 = min(left, last), min(left + LANES, last)
        x2, x3 = min(left + 2 * LANES, last), min(left + 3 * LANES, last)
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        for tap in range(len(taps)):
            weight, start = broadcast(taps, tap), first + tap
            sum0 = fma(weight, load(source, start + x0), sum0)
            sum1 = fma(weight, load(source, start + x1), sum1)
            sum2 = fma(weight, load(source, start + x2), sum2)
            sum3 = fma(weight, load(source, start + x3), sum3)
        store(out, at + x0, sum0)
        store(out, at + x1, sum1)
        store(out, at + x2, sum2)
        store(out, at + x3, sum3)


@jit
def gaussian_blur(image: Floats, sigma: float) -> Floats:
    """The picture at scale `sigma` (Fritz 2004, eq. 3.5), with the Gaussian cut at three sigmas."""
    height, width = image.shape
    if height < LANES or width < LANES:
        raise ValueError("a picture to blur needs at least 16 x 16 pixels")
    taps = gaussian_taps(sigma, _REACH)
    radius = len(taps) // 2
    stride = width + 2 * radius
    rows = np.empty(height + 2 * radius, np.intp)
    for y in range(len(rows)):
        rows[y] = mirrored(y - radius, height) * width
    # Columns first, into rows with room for their borders. Each step ends before the next starts,
    # because a vector load stalls on stores that are still under way.
    half = np.empty((height, stride), np.float32)
    for top in range(0, height, 4):
        y = min(top, height - 4)
        _filter_columns(image, rows[y:], taps, half, y * stride + radius)
    for x in range(radius):
        left, right = mirrored(x - radius, width), mirrored(width + x, width)
        for y in range(height):
            half[y, x] = half[y, np.uintp(radius + left)]
            half[y, np.uintp(radius + width + x)] = half[y, np.uintp(radius + right)]
    out = np.empty((height, width), np.float32)
    for y in range(height):
        _filter_row(half, y * stride, taps, out, y * width, width)
    return out


@jit
def decimate(level: Floats) -> Floats:
    """The even pixels of the even rows. Blur by a sigma of about 2 first."""
    out = np.empty(((level.shape[0] + 1) // 2, (level.shape[1] + 1) // 2), np.float32)
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = level[2 * y, 2 * x]
    return out


@jit
def laplacian_response(level: Floats, sigma: float) -> Floats:
    """|sigma^2 (Lxx + Lyy)| of a picture that is at scale `sigma` (Fritz 2004, eq. 3.15)."""
    height, width = level.shape
    out = np.empty((height, width), np.float32)
    for y in range(height):
        above, below = mirrored(y - 1, height), mirrored(y + 1, height)
        for x in range(width):
            across = level[y, mirrored(x - 1, width)] + level[y, mirrored(x + 1, width)]
            out[y, x] = abs(across + level[above, x] + level[below, x] - 4 * level[y, x]) * sigma**2
    return out
