"""Harder versions of a crop, to validate on (Fritz 2004, sections 5.2.2 to 5.3.2)."""

from __future__ import annotations

import cv2
import numpy as np

from lkcat.pictures.pixels import Image
from lkcat.pictures.surfaces import clutter, surface
from lkcat.pictures.variations import scaled

_UNIFORM = 25  # Grey levels that a plain background stays within.
_COVERED = (0.25, 0.5)  # Shares of the width.


def occluded(crop: Image, share: float, rng: np.random.Generator) -> Image:
    """The BGR crop with a share of its width covered, from the left."""
    edge = round(share * len(crop))
    return np.hstack([surface(len(crop), rng)[:, :edge], crop[:, edge:]])


def cluttered(crop: Image, rng: np.random.Generator) -> Image:
    """The BGR crop with clutter in place of its plain background, and in its corners in any case."""
    rim = np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]])
    uniform = np.abs(crop - np.median(rim, axis=0)).max(axis=2) <= _UNIFORM
    parts = cv2.connectedComponents(np.pad(uniform, 1, constant_values=True).astype(np.uint8))[1]
    offsets = np.linspace(-1, 1, len(crop))
    outside = (parts[1:-1, 1:-1] == parts[0, 0]) | (np.hypot(offsets[:, None], offsets) > 1)
    return np.where(outside[..., None], clutter(len(crop), rng), crop)


def distorted(crop: Image, distortion: str, rng: np.random.Generator) -> list[Image]:
    """The pictures that stand for a crop in validation on plain, scaled, occluded or cluttered views."""
    if distortion == "scaled":
        return [scaled(crop, 2**-0.5), crop, scaled(crop, 2**0.5)]
    if distortion == "occluded":
        return [occluded(crop, share, rng) for share in _COVERED]
    return [cluttered(crop, rng) if distortion == "cluttered" else crop]
