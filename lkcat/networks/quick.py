"""DINOv2-small as the learned cue runs it: dense layers in integers, and the patch tokens pooled."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.networks.dinov2 import HEAD_WIDTH, HEADS, LAYERS, QUERY_GAIN, Dinov2
from lkcat.networks.graph import RUNTIME_DOMAIN
from lkcat.networks.weights import PATCH

WEIGHT_LIMIT = 64
"""Without VNNI, x86 adds two uint8 x int8 products in an int16, and 2 * 255 * 64 still fits."""

_CENTRE_SIGMA = 0.45
"""Of the weight on patches, where the outermost patches are at -1 and 1."""
_PARTS = ("query", "key", "value")


def quantise(matrix: Floats) -> tuple[np.ndarray, Floats]:
    """Small whole numbers, and the step of each column."""
    steps = np.abs(matrix).max(axis=0) / WEIGHT_LIMIT
    return np.rint(matrix / steps).astype(np.int8), steps


def evened_out(weights: Mapping[str, Floats]) -> dict[str, Floats]:
    """The same network, with the root of each norm's gain moved into the dense layers that follow it.

    All activations of a layer share one step, so a few loud channels would drown the rest.
    """
    even = dict(weights)
    readers = {"norm1": [f"attention.attention.{part}" for part in _PARTS], "norm2": ["mlp.fc1"]}
    for layer in range(LAYERS):
        name = f"encoder.layer.{layer}"
        for norm, dense_layers in readers.items():
            moved: Floats = np.sqrt(np.maximum(np.abs(weights[f"{name}.{norm}.weight"]), 1e-3))
            for key in f"{name}.{norm}.weight", f"{name}.{norm}.bias":
                even[key] = weights[key] / moved
            for key in (f"{name}.{dense}.weight" for dense in dense_layers):
                even[key] = weights[key] * moved
    return even


class QuickDinov2(Dinov2):
    def __init__(self, weights: Mapping[str, Floats], size: int) -> None:
        super().__init__(evened_out(weights), size)

    def embedding(self) -> str:
        """Two unit vectors: the class token, and the mean of the patch tokens that show the object.

        A patch counts by how near the centre it is, times the attention that the class token pays it.
        """
        x = self.tokens()
        for layer in range(LAYERS):
            x, attention = self.attend(x, layer)
            x = self.feed_forward(x, layer)
        bell = np.exp(-0.5 * (np.linspace(-1, 1, self.size // PATCH) / _CENTRE_SIGMA) ** 2)
        is_patch = np.r_[0.0, np.ones(len(bell) ** 2)]
        paid = self.op("Mul", self.op("Gather", attention, np.array(0, np.int64), axis=2), is_patch)
        paid = self.op("ReduceSum", self.op("LpNormalization", paid, p=1), np.array([1], np.int64))
        shares = self.op("Mul", paid, np.r_[0.0, np.outer(bell, bell).ravel()])
        pooling = self.op("Concat", (1 - is_patch)[None, None], shares, axis=1)
        return self.op("LpNormalization", self.op("MatMul", pooling, self.norm(x, "layernorm")))

    def match(self, x: str, name: str) -> tuple[str, str]:
        """Queries, keys and values from one product, so that the tokens are quantised once."""
        matrices, biases = zip(*(self.parameters(f"{name}.{part}") for part in _PARTS), strict=True)
        gain = np.repeat(np.array([QUERY_GAIN, 1, 1], np.float32), len(biases[0]))
        y = self.affine(x, np.concatenate(matrices).T * gain, np.concatenate(biases) * gain)
        y = self.op("Transpose", self.reshape(y, 1, -1, 3 * HEADS, HEAD_WIDTH), perm=[0, 2, 1, 3])
        queries, keys, values = self.multiple("Split", 3, y, axis=1, num_outputs=3)
        return self.op("FusedMatMul", queries, keys, transB=1, domain=RUNTIME_DOMAIN), values

    def affine(self, x: str, matrix: Floats, bias: Floats) -> str:
        return self.op("DynamicQuantizeMatMul", x, *quantise(matrix), "", bias, domain=RUNTIME_DOMAIN)
