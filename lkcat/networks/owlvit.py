"""OWL-ViT B/32 (Minderer et al. 2022) as two ONNX graphs: a box for each patch, and a vector for a text."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from onnx import TensorProto

from lkcat.compute.linear import Floats
from lkcat.networks.graph import RUNTIME_DOMAIN
from lkcat.networks.transformer import Layer, Transformer, evened_out
from lkcat.networks.weights import OWLVIT_GRID as GRID

_NAMES = """
layer_norm1 self_attn.q_proj self_attn.k_proj self_attn.v_proj self_attn.out_proj layer_norm2 mlp.fc1 mlp.fc2
"""
_MEAN = np.array([0.48145466, 0.4578275, 0.40821073], np.float32)
_DEVIATION = np.array([0.26862954, 0.26130258, 0.27577711], np.float32)
_BIAS_EPSILON = 1e-4
_FORBIDDEN = -1e9
_DELICATE_LAYERS = 3
"""Rounding the hidden values of the first layers causes half of the error of all 8-bit layers together."""


class _Clip(Transformer):
    tower: str

    def __init__(self, weights: Mapping[str, Floats], integers: bool = False) -> None:
        self._layers = [Layer.under(f"{self.tower}.encoder.layers.{number}", _NAMES) for number in range(12)]
        super().__init__(evened_out(weights, self._layers), integers)

    def activation(self, x: str) -> str:
        return self.op("QuickGelu", x, alpha=1.702, domain=RUNTIME_DOMAIN)

    def encode(self, x: str, mask: Floats | None = None) -> str:
        for layer in self._layers:
            x = self.block(x, layer, mask)[0]
        return x

    def table(self, name: str) -> Floats:
        return self.weights[f"{self.tower}.embeddings.{name}"]


class OwlVision(_Clip):
    tower, width, heads = "owlvit.vision_model", 768, 12

    def linear(self, x: str, name: str, exact: bool = False) -> str:
        is_delicate = name in (layer.shrink for layer in self._layers[:_DELICATE_LAYERS])
        return super().linear(x, name, exact or is_delicate)

    def outputs(self) -> tuple[str, str]:
        """For BGR `patches` at some `cells` of the grid: boxes in shares of the grid's side, and vectors.

        A vector's product with a text's unit vector followed by a 1 is the logit of that text.
        """
        patches = self.input("patches", 1, "count", self.table("patch_embedding.weight")[0].size)
        cells = self.input("cells", "count", kind=TensorProto.INT64)
        filters = self.table("patch_embedding.weight").transpose(2, 3, 1, 0)
        matrix = (filters / (255 * _DEVIATION[:, None]))[:, :, ::-1].reshape(-1, self.width)
        bias = -(filters * (_MEAN / _DEVIATION)[:, None]).sum(axis=(0, 1, 2))
        places = self.table("position_embedding.weight")
        x = self.op("Add", self.affine(patches, matrix, bias, True), self.op("Gather", places[1:], cells))
        x = self.op("Concat", (self.table("class_embedding") + places[0])[None, None], x, axis=1)
        x = self.norm(
            self.encode(self.norm(x, f"{self.tower}.pre_layernorm")), f"{self.tower}.post_layernorm"
        )
        whole, parts = self.part(x, 0, 1), self.part(x, 1, GRID**2 + 1)
        x = self.norm(self.op("Mul", parts, whole), "layer_norm")
        return self._boxes(x, cells), self._vectors(x)

    def _boxes(self, x: str, cells: str) -> str:
        for number in range(2):
            x = self.op("Gelu", self.linear(x, f"box_head.dense{number}", exact=True))
        rows, columns = np.divmod(np.arange(GRID**2), GRID)
        prior = np.column_stack([columns + 1, rows + 1, np.ones((GRID**2, 2))]) / GRID
        bias = np.log(prior + _BIAS_EPSILON) - np.log1p(_BIAS_EPSILON - prior)
        change = self.linear(x, "box_head.dense2", exact=True)
        return self.op("Sigmoid", self.op("Add", change, self.op("Gather", bias, cells)))

    def _vectors(self, x: str) -> str:
        unit, shift, scale = (
            self.linear(x, f"class_head.{name}", exact=True)
            for name in ("dense0", "logit_shift", "logit_scale")
        )
        joined = self.op("Concat", self.op("LpNormalization", unit), shift, axis=2)
        return self.op("Mul", joined, self.op("Add", self.op("Elu", scale), np.ones(1)))


class OwlText(_Clip):
    tower, width, heads = "owlvit.text_model", 512, 8

    def vectors(self) -> str:
        """For `tokens`, a unit vector at each. That at the end mark stands for the text."""
        length = len(self.table("position_embedding.weight"))
        tokens = self.input("tokens", 1, length, kind=TensorProto.INT64)
        words = self.op("Gather", self.table("token_embedding.weight").astype(np.float16), tokens)
        x = self.op("Cast", words, to=TensorProto.FLOAT)
        x = self.op("Add", x, self.table("position_embedding.weight"))
        x = self.encode(x, np.triu(np.full((length, length), _FORBIDDEN, np.float32), 1))
        projection = self.weights["owlvit.text_projection.weight"].T
        return self.op(
            "LpNormalization", self.op("MatMul", self.norm(x, f"{self.tower}.final_layer_norm"), projection)
        )
