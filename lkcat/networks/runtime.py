"""Runs an ONNX network on crops."""

from __future__ import annotations

import cv2
import numpy as np
import onnxruntime

from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Image

_MEAN = np.array([0.485, 0.456, 0.406], np.float32)[:, None, None] * 255
_GAIN = 1 / (np.array([0.229, 0.224, 0.225], np.float32)[:, None, None] * 255)


class Network:
    """A function from a BGR or grey crop to a unit vector. Several threads may call it at once.

    Each call runs on its caller's thread alone, so there is no pool to spin or to outgrow a cap.
    """

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self.size: int = self._session.get_inputs()[0].shape[-1]

    def __call__(self, crop: Image) -> Floats:
        colour = cv2.cvtColor(crop, cv2.COLOR_GRAY2BGR) if crop.ndim == 2 else crop
        blob = np.asarray(cv2.dnn.blobFromImage(colour, size=(self.size, self.size), swapRB=True), np.float32)
        blob -= _MEAN
        blob *= _GAIN
        vector = self._session.run(None, {"image": blob})[0].ravel()
        return vector / np.linalg.norm(vector)
