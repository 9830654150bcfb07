"""The learned cue: DINOv2-small on onnxruntime. Importing this needs none of the extra `learned`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.pixels import Image
from lkcat.settings import Settings, setting


@dataclass(frozen=True)
class LearnedSettings(Settings):
    size: int = setting(224, "Side in pixels at which the network sees a crop", 56, 448)


@functools.cache
def embedder(settings: LearnedSettings) -> Callable[[Image], NDArray[np.float32]]:
    from safetensors.numpy import load

    from lkcat.features.learned.quick import QuickDinov2
    from lkcat.features.learned.runtime import Network
    from lkcat.features.learned.weights import read_weights

    graph = QuickDinov2(load(read_weights()), settings.size)
    return Network(graph.serialise(graph.embedding()))
