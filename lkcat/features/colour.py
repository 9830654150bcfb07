"""The colours of the object in a crop."""

from __future__ import annotations

import numpy as np

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Image, as_bgr

_SAMPLES = 24  # Along a side.
_LEVELS = 5  # Bins along each axis of chromaticity.
_GREYS = 7
_CENTRE = 0.2  # The squared radius of the object's disc, in sides of the crop.
_RIM = 0.7  # Share of the rim's colours that is taken away,
_KEPT = 0.03  # leaving at least this share of each.
_DARK = 60  # Added to the sum of the channels, so that dark noise has no hue.
_VIVID = 5  # Chromaticity counts in full from one over this.
_SPREAD = 4.5  # Bins a unit of chromaticity.
LENGTH = _LEVELS**2 + _GREYS


@jit
def _histogram(crop: Image) -> Floats:
    """Colours near the centre count, less as much as they also fill the rim, where the desk is."""
    counts = np.zeros((2, LENGTH), np.float32)
    masses = np.zeros(2, np.float32)
    for row in range(_SAMPLES):
        for column in range(_SAMPLES):
            v, u = (row + 0.5) / _SAMPLES, (column + 0.5) / _SAMPLES
            away = ((u - 0.5) ** 2 + (v - 0.5) ** 2) / _CENTRE
            part, weight = (0, (1 - away) ** 2) if away < 1 else (1, 1.0)
            masses[part] += weight
            y, x = int(v * crop.shape[0]), int(u * crop.shape[1])
            blue, green, red = float(crop[y, x, 0]), float(crop[y, x, 1]), float(crop[y, x, 2])
            light = blue + green + red
            warm, leafy = (red - blue) / (light + _DARK), (2 * green - red - blue) / (light + _DARK) / 1.5
            vivid = min(_VIVID * np.sqrt(warm**2 + leafy**2), 1.0)
            a = min(max(2 + _SPREAD * warm, 0.0), _LEVELS - 1.001)
            b = min(max(2 + _SPREAD * leafy, 0.0), _LEVELS - 1.001)
            at, a, b = int(a) * _LEVELS + int(b), a - int(a), b - int(b)
            counts[part, at] += weight * vivid * (1 - a) * (1 - b)
            counts[part, at + 1] += weight * vivid * (1 - a) * b
            counts[part, at + _LEVELS] += weight * vivid * a * (1 - b)
            counts[part, at + _LEVELS + 1] += weight * vivid * a * b
            level = light / 766 * (_GREYS - 1)
            at, level = _LEVELS**2 + int(level), level - int(level)
            counts[part, at] += weight * (1 - vivid) * (1 - level)
            counts[part, at + 1] += weight * (1 - vivid) * level
    out, mass = np.empty(LENGTH, np.float32), 0.0
    for at in range(LENGTH):
        middle = counts[0, at] / masses[0]
        out[at] = max(middle - _RIM * counts[1, at] / masses[1], _KEPT * middle)
        mass += out[at]
    for at in range(LENGTH):
        out[at] = np.sqrt(out[at] / mass)
    return out


def colour_histogram(crop: Image) -> Floats:
    """The square root of a soft histogram, so a unit vector: 5 x 5 bins of chromaticity, and 7 of grey."""
    return _histogram(np.require(as_bgr(crop), requirements=("C", "W")))
