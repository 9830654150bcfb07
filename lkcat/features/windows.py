"""The grids of windows and the 70-D descriptor of Guillamet and Vitrià (section 3)."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lkcat.compute.linear import Floats
from lkcat.features.filters import grey
from lkcat.features.jets import ORDERS, derivative_taps
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image

RADIUS = 18
"""A window has 37 x 37 pixels."""

GRIDS = {15: ((3, 5), (85, 125)), 45: ((5, 9), (125, 175)), 153: ((9, 17), (175, 250))}
"""By number of windows: the columns and rows, and the width and height that the crop is resampled to."""

SCALES = tuple(0.75 * 2 ** (step / 2) for step in range(7))
"""The paper names no scales. The largest of these has three sigmas in the window."""

_SIDE = 2 * RADIUS + 1


def _windows(image: Floats, points: Floats) -> Floats:
    x, y = (points[:, :2] + 0.5).astype(np.intp).T
    views = sliding_window_view(np.pad(image, RADIUS, mode="reflect"), (_SIDE, _SIDE))
    return views[y, x].reshape(-1, _SIDE**2)


def grid_points(image: Floats, windows: int) -> Floats:
    """Rows of x, y and sigma of evenly spread windows inside the picture, less those of one grey value."""
    counts, sizes = GRIDS[windows][0], image.shape[::-1]
    axes = (np.linspace(RADIUS, size - 1 - RADIUS, n).round() for n, size in zip(counts, sizes, strict=True))
    x, y = np.meshgrid(*axes)
    points = np.stack([x.ravel(), y.ravel(), np.full(windows, SCALES[-1])], axis=1).astype(np.float32)
    return points[np.ptp(_windows(image, points), axis=1) > 0]


@cache
def _filters() -> Floats:
    """1369 x 70: for each scale the Gaussian and its nine derivatives, cut to the window."""
    filters = []
    for sigma in SCALES:
        taps, radius = derivative_taps(sigma, (RADIUS - 0.5) / sigma)
        taps = taps[:, radius - RADIUS : radius + RADIUS + 1]
        filters += [np.outer(taps[y], taps[x]).ravel() for x, y in ((0, 0), *ORDERS)]
    return np.stack(filters, axis=1)


def window_descriptors(image: Floats, points: Floats) -> Floats:
    """70 filter responses of the window around each point, after (I - mean) / deviation (eq. 10).

    A window of one grey value gives zeros.
    """
    windows = _windows(image, points)
    windows -= windows.mean(axis=1, keepdims=True)
    deviation = np.sqrt(np.einsum("ij,ij->i", windows, windows) / _SIDE**2)[:, None]
    return (windows @ _filters() / np.where(deviation > 1e-5, deviation, np.inf)).astype(np.float32)


def window_at(crop: Image, centre: Floats, radius: float) -> tuple[slice, slice]:
    """The index of a square window, whose centre and radius are shares of the crop's side."""
    x, y, side = (max(round(float(share) * len(crop)), 0) for share in (*(centre - radius), 2 * radius))
    return Box(x, y, side, side).slices


def window_contrast(crop: Image, positions: Floats, radius: float) -> Floats:
    """The deviation of the grey values in each such window."""
    values = grey(crop)
    return np.array([values[window_at(crop, at, radius)].std() for at in positions], np.float32)
