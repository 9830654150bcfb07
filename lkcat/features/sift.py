"""OpenCV's SIFT detector and descriptor (Fritz 2004, sections 3.2.4 and 3.3.2)."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Image

_FIRST_SIGMA, _LAYERS = 1.6, 3  # Of OpenCV's pyramid: its first blur, and its layers an octave.
_LENGTH = 512  # That OpenCV scales a descriptor to.


def sift_keypoints(image: Image, count: int) -> list[cv2.KeyPoint]:
    """The strongest extrema of the difference of Gaussians, each with its orientation."""
    return sorted(cv2.SIFT.create().detect(image, None), key=lambda key: -key.response)[:count]


def as_points(keypoints: Sequence[cv2.KeyPoint]) -> Floats:
    return np.array([(*key.pt, key.size / 2) for key in keypoints], np.float32).reshape(-1, 3)


def upright_keypoints(points: Floats) -> list[cv2.KeyPoint]:
    """Points of another detector, with the octave and layer whose blur is nearest to their scale."""
    keypoints = []
    for x, y, sigma in points.tolist():
        octave, layer = divmod(max(round(_LAYERS * np.log2(sigma / _FIRST_SIGMA)), -_LAYERS), _LAYERS)
        keypoints.append(cv2.KeyPoint(x, y, 2 * sigma, 0, 0, octave & 255 | layer << 8))
    return keypoints


def sift_descriptors(image: Image, keypoints: Sequence[cv2.KeyPoint]) -> Floats:
    """128 values for each keypoint, of about unit length."""
    if not keypoints:
        return np.zeros((0, 128), np.float32)
    return np.asarray(cv2.SIFT.create().compute(image, keypoints)[1], np.float32) / np.float32(_LENGTH)
