"""The learned cue: DINOv2-small on onnxruntime. Importing this needs none of the extra `learned`."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass

from lkcat.compute.linear import Floats
from lkcat.errors import SettingError, SetupError
from lkcat.networks.cache import graph_path, read_graph, write_graph
from lkcat.networks.weights import PATCH, read_weights
from lkcat.pictures.pixels import Image
from lkcat.settings import Settings, setting

Embedder = Callable[[Image], Floats]

# Unless it is told so before it loads, onnxruntime reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_embedders: dict[int, Embedder] = {}
_loading = threading.Lock()


@dataclass(frozen=True)
class LearnedSettings(Settings):
    size: int = setting(196, "Side at which the network sees a crop, a multiple of 14 pixels.", 56, 448)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size % PATCH:
            near = round(self.size / PATCH) * PATCH
            raise SettingError(f"learned.size must be a multiple of {PATCH}, such as {near}, not {self.size}")


def embedder(settings: LearnedSettings) -> Embedder:
    """The function from a square BGR or grey crop to its unit vector, loaded once for all threads."""
    with _loading:
        if settings.size not in _embedders:
            try:
                _embedders[settings.size] = _load(settings.size)
            except ImportError as error:
                raise SetupError(
                    f"the preset accurate and the model office need the extra `learned` ({error}): "
                    "pip install '.[learned]' in lkcat's source folder, or train with the preset fast"
                ) from error
        return _embedders[settings.size]


def _load(size: int) -> Embedder:
    from lkcat.networks.runtime import Network

    path = graph_path(size)
    if (graph := read_graph(path)) is None:
        from safetensors.numpy import load

        from lkcat.networks.quick import QuickDinov2

        network = QuickDinov2(load(read_weights()), size)
        write_graph(path, graph := network.serialise(network.embedding()))
    return Network(graph)
