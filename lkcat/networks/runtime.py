"""Runs a network on pictures that are scaled as ImageNet's are."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Image, as_bgr

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None] * 255
_GAIN = 1 / (np.array([0.229, 0.224, 0.225], np.float32)[:, None, None] * 255)


def standardised(picture: Image, width: int, height: int) -> Floats:
    """A BGR or grey picture as RGB planes [1, 3, height, width]."""
    blob = np.asarray(cv2.dnn.blobFromImage(as_bgr(picture), size=(width, height), swapRB=True), np.float32)
    blob -= _MEAN
    blob *= _GAIN
    return blob


class Network:
    """A function from a crop to a unit vector. Several threads may call it at once."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self.size: int = session.get_inputs()[0].shape[-1]

    def __call__(self, crop: Image) -> Floats:
        vector = self._session.run(None, {"image": standardised(crop, self.size, self.size)})[0].ravel()
        return vector / np.linalg.norm(vector)
