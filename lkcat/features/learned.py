"""The learned cue: DINOv2-small on onnxruntime. Importing this needs none of the extra `learned`."""

from __future__ import annotations

from dataclasses import dataclass

from lkcat.errors import SettingError
from lkcat.networks.built import Built
from lkcat.networks.runtime import Network
from lkcat.networks.weights import DINOV2, PATCH
from lkcat.settings import Settings, setting


@dataclass(frozen=True)
class LearnedSettings(Settings):
    size: int = setting(196, "Side at which the network sees a crop, a multiple of 14 pixels.", 56, 448)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.size % PATCH:
            near = round(self.size / PATCH) * PATCH
            raise SettingError(f"learned.size must be a multiple of {PATCH}, such as {near}, not {self.size}")

    @property
    def graph(self) -> Built:
        return Built(f"dinov2-small-{self.size}px-v1.graph", (DINOV2,), self._build)

    def _build(self) -> bytes:
        from lkcat.networks.dinov2 import Dinov2

        network = Dinov2(DINOV2.tensors(), self.size, integers=True)
        return network.serialise(network.embedding())


def embedder(settings: LearnedSettings) -> Network:
    """The function from a square BGR or grey crop to its unit vector."""
    return Network(settings.graph.session())
