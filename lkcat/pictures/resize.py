"""Resizing without aliasing, in one pass over the picture. OpenCV is quick at that only when it halves."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats
from lkcat.compute.simd import LANES, broadcast, fma, load, splat, store
from lkcat.pictures.pixels import Image

Spans = tuple[NDArray[np.intp], Floats]


@lru_cache(256)
def _spans(source: int, target: int) -> Spans:
    """For each target pixel, its first source pixel and the shares that this and the next ones have in it."""
    ratio = source / target
    edges = np.arange(target + 1) * ratio
    count = int((np.ceil(edges[1:] - 1e-9) - np.floor(edges[:-1] + 1e-9)).max())
    first = np.minimum(np.floor(edges[:-1] + 1e-9).astype(np.intp), source - count)
    left = first[:, None] + np.arange(count)
    covered = np.minimum(left + 1, edges[1:, None]) - np.maximum(left, edges[:-1, None])
    return first, (np.maximum(covered, 0) / ratio).astype(np.float32)


@jit
def _average(source: Image, stride: int, width: int, channels: int, rows: Spans, columns: Spans) -> Image:
    """Rows are summed into a line of floats. Along it one vector holds all channels of a pixel, and
    what its other lanes write is overwritten by the next pixel."""
    (tops, down), (lefts, across) = rows, columns
    length, taps = width * channels, across.shape[1]
    out = np.empty((len(tops), len(lefts) * channels), np.uint8)
    line, sums = np.zeros(length + LANES, np.float32), np.empty(out.shape[1] + LANES, np.float32)
    for y in range(len(tops)):
        for x in range(length):
            line[x] = 0
        for tap in range(down.shape[1]):
            weight, row = down[y, tap], source[(tops[y] + tap) * stride :]
            for x in range(length if weight else 0):
                line[x] += weight * np.float32(row[x])
        for x in range(len(lefts)):
            pixel, start = splat(0.5), lefts[x] * channels
            for tap in range(taps):
                pixel = fma(load(line, start + tap * channels), broadcast(across, x * taps + tap), pixel)
            store(sums, x * channels, pixel)
        for x in range(out.shape[1]):
            out[y, x] = np.int32(sums[x])
    return out


def resize(image: Image, width: int, height: int) -> Image:
    """The picture averaged over areas where it shrinks, and interpolated where it grows."""
    rows, columns = image.shape[:2]
    if (columns, rows) == (width, height):
        return np.ascontiguousarray(image)
    if (columns, rows) in ((1, 1), (2 * width, 2 * height)) or columns < width or rows < height:
        source = image if rows * columns > 1 else image.repeat(2, axis=0)  # OpenCV 4.5 fails on one pixel.
        return np.asarray(cv2.resize(source, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)
    channels = image[0, 0].size
    if not image[0].flags.c_contiguous or image.strides[0] < 0:
        image = np.ascontiguousarray(image)
    stride = image.strides[0]
    flat = as_strided(image, ((rows - 1) * stride + columns * channels,), (1,), writeable=False)
    out = _average(flat, stride, columns, channels, _spans(rows, height), _spans(columns, width))
    return out.reshape(height, width, *image.shape[2:])
