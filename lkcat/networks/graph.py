"""A small builder of ONNX graphs, so that public weights run without torch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from lkcat.compute.linear import Floats

RUNTIME_DOMAIN = "com.microsoft"
"""Where onnxruntime keeps its fused operators."""


class Graph:
    """Collects the nodes of a network whose input, "image", is [1, 3, size, size]. Tensors go by name."""

    def __init__(self, weights: Mapping[str, Floats], size: int) -> None:
        self.weights = weights
        self.size = size
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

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

    def serialise(self, *outputs: str) -> bytes:
        graph = helper.make_graph(
            self._nodes,
            "lkcat",
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, self.size, self.size])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()

    def _constant(self, value: NDArray[Any]) -> str:
        name = f"c{len(self._constants)}"
        array = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(array, name))
        return name
