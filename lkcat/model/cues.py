"""The cues of a model: each turns a crop into a vector, and compares such vectors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats, apply
from lkcat.features.colour import colour_histogram
from lkcat.features.extract import FeatureSettings, extract
from lkcat.features.feature_set import FeatureSet
from lkcat.features.learned import embedder
from lkcat.features.pooled import pooled_jets
from lkcat.kernels import local
from lkcat.kernels.words import Vocabulary
from lkcat.model.presets import ModelSettings
from lkcat.pictures.pixels import Image

Rows = dict[str, NDArray[np.floating]]
"""For each cue, by name, one array of views or of a single view."""

_COLOUR_FALLOFF = 5.0
_LEARNED_FALLOFF = 4.0
_STEPS = 32_000


@dataclass(frozen=True)
class VectorCue:
    """Unit vectors under a Gaussian kernel."""

    describe: Callable[[Image], Floats | None]
    falloff: float
    dtype = np.float16

    def pack(self, rows: NDArray[np.floating]) -> Floats:
        return rows.astype(np.float32)

    def compact(self, rows: NDArray[np.floating]) -> NDArray[np.int16]:
        return np.rint(self.pack(rows) * _STEPS).astype(np.int16)

    def row(self, vector: Floats, compact: NDArray[np.int16]) -> Floats:
        return self._gaussian(apply(compact, vector / np.float32(_STEPS)))

    def gram(self, a: Floats, b: Floats) -> Floats:
        return self._gaussian(a @ b.T)

    def _gaussian(self, products: Floats) -> Floats:
        products -= 1
        products *= self.falloff
        return np.exp(products, out=products)


@dataclass(frozen=True)
class SetCue:
    """Feature sets under the exact local kernel. A set is stored as rows of x, y, scale and descriptor."""

    features: FeatureSettings
    kernel: local.KernelSettings
    dtype = np.float32

    def describe(self, crop: Image) -> Floats | None:
        found = extract(crop, self.features)
        most = self.features.windows if self.features.detector == "grid" else self.features.points
        table = np.zeros((most, 3 + found.descriptors.shape[1]), np.float32)
        table[: len(found)] = np.column_stack([found.positions, found.scales, found.descriptors])
        return table if len(found) else None

    @staticmethod
    def feature_set(table: NDArray[Any]) -> FeatureSet:
        table = table[table[:, 2] > 0]
        return FeatureSet(table[:, :2], table[:, 2], table[:, 3:])

    def pack(self, rows: NDArray[np.floating]) -> local.Bank:
        return local.pack([self.feature_set(table) for table in rows], self.kernel)

    compact = pack

    def row(self, table: Floats, packed: local.Bank) -> Floats:
        return local.kernel_row(self.feature_set(table), packed)

    def gram(self, a: local.Bank, b: local.Bank) -> Floats:
        return local.gram(a, None if a is b else b)


@dataclass(frozen=True, eq=False)
class Cues:
    """What a model sees of a crop, and its kernel: (jets + learned) x (1 + colour), each with its share."""

    settings: ModelSettings
    vocabulary: Vocabulary | None

    @cached_property
    def each(self) -> dict[str, Any]:
        settings, falloff = self.settings, self.settings.cues.falloff
        cues: dict[str, Any] = {"jets": VectorCue(self._signature, falloff)}
        if settings.cues.jets == "papers":
            cues["jets"] = SetCue(settings.features, settings.kernel)
        if settings.cues.learned:
            cues["learned"] = VectorCue(lambda crop: embedder(settings.learned)(crop), _LEARNED_FALLOFF)
        return {**cues, "colour": VectorCue(colour_histogram, _COLOUR_FALLOFF)}

    def _signature(self, crop: Image) -> Floats | None:
        features = pooled_jets(crop, self.settings.pooled)
        return self.vocabulary.signature(features) if self.vocabulary and len(features) else None

    def describe(self, crop: Image, colour: bool = True) -> Rows | None:
        """The vectors of a crop, or None when it has no features."""
        vectors = {}
        for name, cue in self.each.items():
            if colour or name != "colour":
                if (vector := cue.describe(crop)) is None:
                    return None
                vectors[name] = vector
        return vectors

    def pack(self, rows: Rows, index: NDArray[np.intp] | slice) -> dict[str, Any]:
        return {name: cue.pack(rows[name][index]) for name, cue in self.each.items()}

    def compact(self, rows: Rows, index: NDArray[np.intp]) -> dict[str, Any]:
        """Views in the form that `row` reads most quickly."""
        return {name: cue.compact(rows[name][index]) for name, cue in self.each.items()}

    def row(self, vectors: Rows, packed: dict[str, Any], colour: float | Floats) -> Floats:
        """The kernel between one view and compact views."""
        return self._mix(lambda name: self.each[name].row(vectors[name], packed[name]), colour)

    def gram(self, a: dict[str, Any], b: dict[str, Any], colour: float | Floats) -> Floats:
        return self._mix(lambda name: self.each[name].gram(a[name], b[name]), colour)

    def _mix(self, kernel: Callable[[str], Floats], colour: float | Floats) -> Floats:
        values = kernel("jets")
        if share := self.settings.cues.learned:
            values *= 1 - share
            values += share * kernel("learned")
        if isinstance(colour, np.ndarray) or colour:
            values *= 1 - colour + colour * kernel("colour")
        return values
