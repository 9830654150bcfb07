"""The parts that all transformers share, as ONNX nodes. Tokens are [1, count, width]."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.networks.graph import RUNTIME_DOMAIN, Graph

WEIGHT_LIMIT = 64
"""Without VNNI, x86 adds two uint8 x int8 products in an int16, and 2 * 255 * 64 still fits."""
_LEAST_GAIN = 1e-3


class Layer(NamedTuple):
    """The names of a layer's weights."""

    norm1: str
    query: str
    key: str
    value: str
    output: str
    norm2: str
    expand: str
    shrink: str

    @classmethod
    def under(cls, prefix: str, names: str) -> Layer:
        """From the names' last parts, in the order of the fields and with spaces between."""
        return cls(*(f"{prefix}.{name}" for name in names.split()))


def quantise(matrix: Floats) -> tuple[np.ndarray, Floats]:
    """Small whole numbers, and the step of each column."""
    steps = np.abs(matrix).max(axis=0) / WEIGHT_LIMIT
    return np.rint(matrix / steps).astype(np.int8), steps


def evened_out(weights: Mapping[str, Floats], layers: list[Layer]) -> dict[str, Floats]:
    """The same network, with the root of each norm's gain moved into the dense layers that follow it.

    All activations of a layer share one step, so a few loud channels would drown the rest.
    """
    even = dict(weights)
    for layer in layers:
        readers = {layer.norm1: [layer.query, layer.key, layer.value], layer.norm2: [layer.expand]}
        for norm, dense_layers in readers.items():
            moved: Floats = np.sqrt(np.maximum(np.abs(weights[f"{norm}.weight"]), _LEAST_GAIN))
            for key in f"{norm}.weight", f"{norm}.bias":
                even[key] = weights[key] / moved
            for key in (f"{dense}.weight" for dense in dense_layers):
                even[key] = weights[key] * moved
    return even


class Transformer(Graph):
    """With `integers`, dense layers multiply 8-bit numbers."""

    width: int
    heads: int
    epsilon = 1e-5

    def __init__(self, weights: Mapping[str, Floats], integers: bool = False) -> None:
        super().__init__(weights)
        self.integers = integers

    def block(self, x: str, layer: Layer, mask: Floats | None = None) -> tuple[str, str]:
        """The tokens after a layer that norms first, and its attention."""
        change, attention = self.attend(layer, self.norm(x, layer.norm1), mask=mask)
        x = self.op("Add", x, change)
        return self.op("Add", x, self.feed_forward(layer, self.norm(x, layer.norm2))), attention

    def attend(
        self, layer: Layer, queries: str, keys: str = "", values: str = "", mask: Floats | None = None
    ) -> tuple[str, str]:
        """What the attention adds, and itself as [1, heads, from, to]. By default all three are `queries`."""
        gains = {layer.query: (self.width // self.heads) ** -0.5, layer.key: 1.0, layer.value: 1.0}
        if keys:
            sources = zip((queries, keys, values), gains.items(), strict=True)
            q, k, v = (self._by_head(x, dict([part])) for x, part in sources)
        else:  # One product, so that the tokens are quantised once.
            q, k, v = self.multiple("Split", 3, self._by_head(queries, gains), axis=1, num_outputs=3)
        scores = self.op("FusedMatMul", q, k, transB=1, domain=RUNTIME_DOMAIN)
        attention = self.op("Softmax", scores if mask is None else self.op("Add", scores, mask))
        mixed = self.op("Transpose", self.op("MatMul", attention, v), perm=[0, 2, 1, 3])
        return self.linear(self.reshape(mixed, 1, -1, self.width), layer.output), attention

    def feed_forward(self, layer: Layer, x: str) -> str:
        return self.linear(self.activation(self.linear(x, layer.expand)), layer.shrink)

    def activation(self, x: str) -> str:
        return self.op("Gelu", x)

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.parameters(name), epsilon=self.epsilon)

    def linear(self, x: str, name: str, exact: bool = False) -> str:
        matrix, bias = self.parameters(name)
        return self.affine(x, matrix.T, bias, exact)

    def affine(self, x: str, matrix: Floats, bias: Floats, exact: bool = False) -> str:
        if self.integers and not exact:
            return self.op("DynamicQuantizeMatMul", x, *quantise(matrix), "", bias, domain=RUNTIME_DOMAIN)
        return self.op("Add", self.op("MatMul", x, matrix), bias)

    def _by_head(self, x: str, gains: Mapping[str, float]) -> str:
        """Some dense layers' outputs, each times its gain, as [1, their heads, count, a head's width]."""
        matrices, biases = zip(*map(self.parameters, gains), strict=True)
        gain = np.repeat(np.array([*gains.values()], np.float32), self.width)
        y = self.affine(x, np.concatenate(matrices).T * gain, np.concatenate(biases) * gain)
        y = self.reshape(y, 1, -1, len(gains) * self.heads, self.width // self.heads)
        return self.op("Transpose", y, perm=[0, 2, 1, 3])
