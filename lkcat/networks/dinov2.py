"""DINOv2-small (Oquab et al. 2023), a vision transformer, as an ONNX graph."""

from __future__ import annotations

from collections.abc import Mapping

import cv2
import numpy as np

from lkcat.compute.linear import Floats
from lkcat.networks.transformer import Layer, Transformer, evened_out
from lkcat.networks.weights import PATCH

_NAMES = """
norm1 attention.attention.query attention.attention.key attention.attention.value attention.output.dense
norm2 mlp.fc1 mlp.fc2
"""
LAYERS = [Layer.under(f"encoder.layer.{number}", _NAMES) for number in range(12)]
_TRAINED_GRID = 37
_CENTRE_SIGMA = 0.45
"""Of the weight on patches, where the outermost patches are at -1 and 1."""


def _with_layer_scales(weights: Mapping[str, Floats]) -> dict[str, Floats]:
    """The gain on each of a layer's two changes, folded into the dense layer before it."""
    folded = dict(weights)
    for number, layer in enumerate(LAYERS):
        for place, dense in enumerate((layer.output, layer.shrink), 1):
            gain = weights[f"encoder.layer.{number}.layer_scale{place}.lambda1"]
            folded[f"{dense}.weight"] = weights[f"{dense}.weight"] * gain[:, None]
            folded[f"{dense}.bias"] = weights[f"{dense}.bias"] * gain
    return folded


class Dinov2(Transformer):
    width, heads, epsilon = 384, 6, 1e-6

    def __init__(self, weights: Mapping[str, Floats], size: int, integers: bool = False) -> None:
        super().__init__(_with_layer_scales(evened_out(weights, LAYERS) if integers else weights), integers)
        self._side, self._image = size // PATCH, self.input("image", 1, 3, size, size)

    def class_token(self) -> str:
        """The network as it was published: the class token after the last layer."""
        return self.op("Gather", self._encoded()[0], np.array(0, np.int64), axis=1)

    def embedding(self) -> str:
        """Two unit vectors: the class token, and the mean of the patch tokens that show the object.

        A patch counts by how near the centre it is, times the attention that the class token pays it.
        """
        x, attention = self._encoded()
        bell = np.exp(-0.5 * (np.linspace(-1, 1, self._side) / _CENTRE_SIGMA) ** 2)
        is_patch = np.r_[0.0, np.ones(len(bell) ** 2)]
        paid = self.op("Mul", self.op("Gather", attention, np.array(0, np.int64), axis=2), is_patch)
        paid = self.op("ReduceSum", self.op("LpNormalization", paid, p=1), np.array([1], np.int64))
        shares = self.op("Mul", paid, np.r_[0.0, np.outer(bell, bell).ravel()])
        pooling = self.op("Concat", (1 - is_patch)[None, None], shares, axis=1)
        return self.op("LpNormalization", self.op("MatMul", pooling, x))

    def _encoded(self) -> tuple[str, str]:
        """The class token and then the patches' tokens, row by row; the last layer's attention."""
        side, stem = self._side, "embeddings.patch_embeddings.projection"
        places = self.weights["embeddings.position_embeddings"][0]
        planes = np.ascontiguousarray(places[1:].T).reshape(self.width, _TRAINED_GRID, _TRAINED_GRID)
        grid = np.stack([cv2.resize(p, (side, side), interpolation=cv2.INTER_CUBIC) for p in planes], -1)
        x = self.op("Conv", self._image, *self.parameters(stem), strides=[PATCH, PATCH])
        x = self.op("Transpose", self.reshape(x, 1, self.width, -1), perm=[0, 2, 1])
        x = self.op("Add", x, grid.reshape(1, -1, self.width))
        x = self.op("Concat", self.weights["embeddings.cls_token"] + places[0], x, axis=1)
        for layer in LAYERS:
            x, attention = self.block(x, layer)
        return self.norm(x, "layernorm"), attention
