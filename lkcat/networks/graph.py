"""A small builder of ONNX graphs, so that public weights run without torch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from lkcat.compute.linear import Floats

RUNTIME_DOMAIN = "com.microsoft"
"""Where onnxruntime keeps its fused operators."""
_BATCH_EPSILON = 1e-5


class Graph:
    """Collects the nodes of a network. Tensors go by name."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self.weights = weights
        self._inputs: list[ValueInfoProto] = []
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def input(self, name: str, *shape: int | str, kind: int = TensorProto.FLOAT) -> str:
        """A side that has a name in place of a length may vary."""
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        """Add a node and name its first output. Arrays among the inputs become constants."""
        return self.multiple(kind, 1, *inputs, **attributes)[0]

    def multiple(self, kind: str, count: int, *inputs: str | NDArray[Any], **attributes: Any) -> list[str]:
        """Add a node with `count` outputs."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        outputs = [f"t{len(self._nodes)}.{index}" for index in range(count)]
        self._nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape, np.int64))

    def part(self, x: str, start: int, end: int) -> str:
        """A slice along the second axis."""
        return self.op("Slice", x, *(np.array([value], np.int64) for value in (start, end, 1)))

    def parameters(self, name: str) -> tuple[Floats, Floats]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def conv(self, x: str, name: str, norm: str = "", stride: int = 1) -> str:
        """A convolution with its batch norm folded in."""
        kernel = self.weights[f"{name}.weight"]
        bias = self.weights.get(f"{name}.bias", np.zeros(len(kernel), np.float32))
        if norm:
            scale, shift = self.parameters(norm)
            gain = scale / np.sqrt(self.weights[f"{norm}.running_var"] + _BATCH_EPSILON)
            kernel, bias = (
                kernel * gain[:, None, None, None],
                shift - self.weights[f"{norm}.running_mean"] * gain,
            )
        groups = len(kernel) if kernel.shape[1] == 1 else 1
        pads = [kernel.shape[-1] // 2] * 4
        return self.op("Conv", x, kernel, bias, group=groups, strides=[stride] * 2, pads=pads)

    def serialise(self, *outputs: str) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "lkcat",
            self._inputs,
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        array = value.astype(np.float32) if value.dtype == np.float64 else value
        self._constants.append(numpy_helper.from_array(array, name))
        return name
