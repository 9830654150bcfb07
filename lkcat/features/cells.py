"""Dense features: each cell of 4 x 4 pixels has its pooled jet and its colours."""

from __future__ import annotations

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats
from lkcat.compute.simd import LANES, fma, load, maximum, splat, sqrt, store, total
from lkcat.features.pooled import LOG_INTENSITY, STEERING
from lkcat.pictures.pixels import Image

CELL = 4
JETS, COLOURS = LANES, 3 * LANES
CHANNELS = JETS + COLOURS

_WEAK = 40.0  # A cell whose responses sum to this many grey levels counts half.
_BEND_SHARE = 0.25  # Second differences are noisy on a picture that is not smoothed.
_LEVEL_BITS = 5  # Of each channel, in the table of colours.


class _Colours(NamedTuple):
    """Soft bins: ten hues, each pale or vivid and dark or light, and eight greys."""

    hues: int = 10
    saturations: tuple[float, ...] = (0.04, 0.22, 0.65)  # grey, pale and vivid
    lights: tuple[int, ...] = (50, 200)  # grey levels of the brightest channel
    greys: tuple[int, ...] = (0, 15, 35, 60, 95, 135, 185, 235)
    dark: int = 15  # added to each channel, so that dark noise has no hue


_BINS = _Colours()


def _between(values: NDArray, knots: NDArray | tuple[float, ...]) -> NDArray:
    """Each value's share in each knot."""
    return np.stack([np.interp(values, knots, own) for own in np.eye(len(knots))], axis=1)


@functools.cache
def _colour_table() -> Floats:
    levels = (np.indices((1 << _LEVEL_BITS,) * 3).reshape(3, -1) + 0.5) * (256 >> _LEVEL_BITS)
    blue, green, red = (levels + _BINS.dark) / (levels + _BINS.dark).sum(axis=0)
    chroma = 1.5 * (red - (green + blue) / 2 + 1j * np.sqrt(0.75) * (green - blue))
    hue = np.angle(chroma)[:, None] / (2 * np.pi) * _BINS.hues - np.arange(_BINS.hues)
    hues = np.maximum(1 - np.abs((hue + _BINS.hues / 2) % _BINS.hues - _BINS.hues / 2), 0)
    saturations, light = _between(np.abs(chroma), _BINS.saturations), np.log(levels.max(axis=0) + _BINS.dark)
    lights, greys = (
        _between(light, np.log(np.add(knots, _BINS.dark))) for knots in (_BINS.lights, _BINS.greys)
    )
    coloured = np.einsum("nh,ns,nl->nhsl", hues, saturations[:, 1:], lights).reshape(len(light), -1)
    return np.hstack([coloured, greys * saturations[:, :1]]).astype(np.float32)


@jit
def _cells(image: Image, table: Floats) -> Floats:
    height, width = image.shape[:2]
    logs = np.empty((height + 2, width + 2), np.float32)
    for y in range(height + 2):
        for x in range(width + 2):
            pixel = image[min(max(y - 1, 0), height - 1), min(max(x - 1, 0), width - 1)]
            logs[y, x] = LOG_INTENSITY[(np.intp(pixel[0]) + 2 * np.intp(pixel[1]) + np.intp(pixel[2])) >> 2]
    to_x, to_y, opposite = load(STEERING, 0), load(STEERING, LANES), load(STEERING, 5 * LANES)
    to_xx, to_xy = (
        load(STEERING, 2 * LANES) * splat(_BEND_SHARE),
        load(STEERING, 3 * LANES) * splat(_BEND_SHARE),
    )
    to_yy, mean, drop = load(STEERING, 4 * LANES) * splat(_BEND_SHARE), splat(1 / CELL**2), 8 - _LEVEL_BITS
    out = np.empty((height // CELL, width // CELL, CHANNELS), np.float32)
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            jet = first = second = third = splat(0.0)
            for y in range(row * CELL, (row + 1) * CELL):
                for x in range(column * CELL, (column + 1) * CELL):
                    twice, left, right = (
                        logs[y + 1, x + 1] + logs[y + 1, x + 1],
                        logs[y + 1, x],
                        logs[y + 1, x + 2],
                    )
                    above, below = logs[y, x + 1], logs[y + 2, x + 1]
                    twist = logs[y, x] + logs[y + 2, x + 2] - logs[y, x + 2] - logs[y + 2, x]
                    response = fma(splat(right - left), to_x, splat(below - above) * to_y)
                    response = fma(splat(right + left - twice), to_xx, response)
                    response = fma(splat(above + below - twice), to_yy, fma(splat(twist), to_xy, response))
                    jet = jet + maximum(response, response * opposite)
                    at = 0
                    for channel in range(3):
                        at = (at << _LEVEL_BITS) + int(image[y, x, channel] >> drop)
                    first = first + load(table, at * COLOURS)
                    second = second + load(table, at * COLOURS + LANES)
                    third = third + load(table, at * COLOURS + 2 * LANES)
            at, jet = (row * out.shape[1] + column) * CHANNELS, jet * mean
            store(out, at, sqrt(jet * splat(1 / (total(jet) + _WEAK))))
            store(out, at + LANES, sqrt(first * mean))
            store(out, at + 2 * LANES, sqrt(second * mean))
            store(out, at + 3 * LANES, sqrt(third * mean))
    return out


def cells(image: Image) -> Floats:
    """Rows x columns x channels of a BGR picture: the roots of the shares of 16 responses and 48 colours."""
    return _cells(np.require(image, requirements=("C", "W")), _colour_table())
