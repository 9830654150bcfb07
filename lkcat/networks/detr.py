"""DETR with a ResNet-50 (Carion et al. 2020) as an ONNX graph."""

from __future__ import annotations

import numpy as np

from lkcat.networks.transformer import Layer, Transformer

_BACKBONE = "model.backbone.conv_encoder.model"
_BOTTLENECKS = 3, 4, 6, 3
_LAYERS = 6


def _layer(prefix: str, attention: str) -> Layer:
    parts = " ".join(f"{attention}.{part}_proj" for part in ("q", "k", "v", "out"))
    return Layer.under(prefix, f"{attention}_layer_norm {parts} final_layer_norm fc1 fc2")


class Detr(Transformer):
    width, heads = 256, 8

    def outputs(self) -> tuple[str, str]:
        """For an `image` and the `places` of its features: 100 boxes in shares of it, and their logits."""
        image = self.input("image", 1, 3, "height", "width")
        places = self.input("places", 1, "count", self.width)
        features = self.op("Conv", self._backbone(image), *self.parameters("model.input_projection"))
        memory = self.op("Transpose", self.reshape(features, 1, self.width, -1), perm=[0, 2, 1])
        for number in range(_LAYERS):
            layer, placed = (
                _layer(f"model.encoder.layers.{number}", "self_attn"),
                self.op("Add", memory, places),
            )
            memory = self._fed(layer, self._attended(layer, memory, placed, placed, memory))
        placed, slots = self.op("Add", memory, places), self.weights["model.query_position_embeddings.weight"]
        x = self.op("Identity", np.zeros_like(slots)[None])
        for number in range(_LAYERS):
            own, across = (_layer(f"model.decoder.layers.{number}", a) for a in ("self_attn", "encoder_attn"))
            queries = self.op("Add", x, slots)
            x = self._attended(own, x, queries, queries, x)
            x = self._fed(across, self._attended(across, x, self.op("Add", x, slots), placed, memory))
        hidden = x = self.norm(x, "model.decoder.layernorm")
        for number in range(2):
            hidden = self.activation(self.linear(hidden, f"bbox_predictor.layers.{number}"))
        boxes = self.op("Sigmoid", self.linear(hidden, "bbox_predictor.layers.2"))
        return boxes, self.linear(x, "class_labels_classifier")

    def activation(self, x: str) -> str:
        return self.op("Relu", x)

    def _attended(self, layer: Layer, x: str, *sources: str) -> str:
        queries, keys, values = sources
        return self.norm(self.op("Add", x, self.attend(layer, queries, keys, values)[0]), layer.norm1)

    def _fed(self, layer: Layer, x: str) -> str:
        return self.norm(self.op("Add", x, self.feed_forward(layer, x)), layer.norm2)

    def _backbone(self, image: str) -> str:
        x = self.activation(self.conv(image, f"{_BACKBONE}.conv1", f"{_BACKBONE}.bn1", 2))
        x = self.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage, count in enumerate(_BOTTLENECKS, 1):
            for number in range(count):
                name, stride = f"{_BACKBONE}.layer{stage}.{number}", 2 if stage > 1 and not number else 1
                y = self.activation(self.conv(x, f"{name}.conv1", f"{name}.bn1"))
                y = self.activation(self.conv(y, f"{name}.conv2", f"{name}.bn2", stride))
                if not number:
                    x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
                x = self.activation(self.op("Add", x, self.conv(y, f"{name}.conv3", f"{name}.bn3")))
        return x
