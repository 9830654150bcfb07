"""DINOv2-small (Oquab et al. 2023), a vision transformer, as an ONNX graph. Tokens are [1, count, 384]."""

from __future__ import annotations

import cv2
import numpy as np

from lkcat.compute.linear import Floats
from lkcat.networks.graph import Graph
from lkcat.networks.weights import PATCH

WIDTH, HEADS, LAYERS = 384, 6, 12
HEAD_WIDTH = WIDTH // HEADS
QUERY_GAIN = HEAD_WIDTH**-0.5
_TRAINED_GRID = 37


class Dinov2(Graph):
    """The parts of the network as it was published, in float32."""

    def class_token(self) -> str:
        """The whole network: the class token after the last layer."""
        x = self.tokens()
        for layer in range(LAYERS):
            x = self.feed_forward(self.attend(x, layer)[0], layer)
        return self.op("Gather", self.norm(x, "layernorm"), np.array(0, np.int64), axis=1)

    def tokens(self) -> str:
        """The class token, then one token for each patch, row by row."""
        side, stem = self.size // PATCH, "embeddings.patch_embeddings.projection"
        places = self.weights["embeddings.position_embeddings"][0]
        planes = np.ascontiguousarray(places[1:].T).reshape(WIDTH, _TRAINED_GRID, _TRAINED_GRID)
        grid = np.stack([cv2.resize(p, (side, side), interpolation=cv2.INTER_CUBIC) for p in planes], -1)
        x = self.op("Conv", "image", *self.parameters(stem), strides=[PATCH, PATCH])
        x = self.op("Transpose", self.reshape(x, 1, WIDTH, -1), perm=[0, 2, 1])
        x = self.op("Add", x, grid.reshape(1, -1, WIDTH))
        return self.op("Concat", self.weights["embeddings.cls_token"] + places[0], x, axis=1)

    def attend(self, x: str, layer: int) -> tuple[str, str]:
        """The tokens after a layer's attention, and that attention as [1, heads, from, to]."""
        name = f"encoder.layer.{layer}"
        scores, values = self.match(self.norm(x, f"{name}.norm1"), f"{name}.attention.attention")
        attention = self.op("Softmax", scores)
        mixed = self.op("Transpose", self.op("MatMul", attention, values), perm=[0, 2, 1, 3])
        gain = self.weights[f"{name}.layer_scale1.lambda1"]
        change = self.linear(self.reshape(mixed, 1, -1, WIDTH), f"{name}.attention.output.dense", gain)
        return self.op("Add", x, change), attention

    def match(self, x: str, name: str) -> tuple[str, str]:
        """For each head, the products of queries and keys, and the values."""

        def heads(part: str, order: list[int], gain: float = 1.0) -> str:
            projected = self.linear(x, f"{name}.{part}", gain)
            return self.op("Transpose", self.reshape(projected, 1, -1, HEADS, HEAD_WIDTH), perm=order)

        scores = self.op("MatMul", heads("query", [0, 2, 1, 3], QUERY_GAIN), heads("key", [0, 2, 3, 1]))
        return scores, heads("value", [0, 2, 1, 3])

    def feed_forward(self, x: str, layer: int) -> str:
        name = f"encoder.layer.{layer}"
        hidden = self.op("Gelu", self.linear(self.norm(x, f"{name}.norm2"), f"{name}.mlp.fc1"))
        gain = self.weights[f"{name}.layer_scale2.lambda1"]
        return self.op("Add", x, self.linear(hidden, f"{name}.mlp.fc2", gain))

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.parameters(name), epsilon=1e-6)

    def linear(self, x: str, name: str, gain: Floats | float = 1.0) -> str:
        """A dense layer with a gain on its outputs folded in."""
        matrix, bias = self.parameters(name)
        return self.affine(x, matrix.T * gain, bias * gain)

    def affine(self, x: str, matrix: Floats, bias: Floats) -> str:
        return self.op("Add", self.op("MatMul", x, matrix), bias)

    def parameters(self, name: str) -> tuple[Floats, Floats]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
