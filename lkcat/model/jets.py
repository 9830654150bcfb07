"""The two ways in which a model takes and matches local features."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.compute.stored import Arrays, require, require_numbers
from lkcat.features import pooled
from lkcat.features.extract import FeatureSettings, extract
from lkcat.features.feature_set import FeatureSet
from lkcat.features.windows import window_contrast
from lkcat.kernels import local
from lkcat.kernels.words import Vocabulary
from lkcat.learning.vocabulary import VocabularySettings, learn_vocabulary, load_vocabulary
from lkcat.model.comparison import Cue, VectorCue
from lkcat.pictures.pixels import Image

Crops = Iterable[Callable[[], Image]]
"""Pictures that are made on demand, to save memory."""

_POOLED_MS = 0.33
_PAPERS_MS = 3.1  # With the default number of points, and the support views of a few hundred photos.
_SHOWN_KERNEL = local.KernelSettings(metric="correlation", sigma=38)  # The vocabulary's position term.
_SHOWN_POINTS = 80  # Those with most contrast; the rest of the grid would bury them.
_SHOWN_RADIUS = 0.04  # Within which that contrast is taken, as a share of the crop's side.


class Jets(Protocol):
    keeps_features: ClassVar[bool]
    """Whether a row holds the features themselves, taken at the crop's own size."""

    @property
    def kernel(self) -> local.KernelSettings:
        """What matches the features of two crops in an explanation."""

    def learn(self, crops: Crops, rng: np.random.Generator) -> Vocabulary | None: ...

    def load(self, arrays: Arrays) -> Vocabulary | None:
        """The checked vocabulary in a file's arrays."""

    def cue(self, vocabulary: Vocabulary | None) -> Cue: ...

    def shown(self, crop: Image) -> FeatureSet:
        """The features that an explanation shows."""

    def stored(self, row: NDArray[Any]) -> FeatureSet:
        """The features that a row of the cue holds."""


@dataclass(frozen=True)
class PooledJets:
    """Pooled jets, matched against a vocabulary. A row is the signature of those matches."""

    features: pooled.PooledSettings
    vocabulary: VocabularySettings
    falloff: float
    kernel: local.KernelSettings = _SHOWN_KERNEL
    keeps_features: ClassVar[bool] = False

    def learn(self, crops: Crops, rng: np.random.Generator) -> Vocabulary:
        sample = [partial(lambda make: pooled.pooled_jets(make(), self.features), make) for make in crops]
        return learn_vocabulary([sample[i] for i in rng.permutation(len(sample))], self.vocabulary, rng)

    def load(self, arrays: Arrays) -> Vocabulary:
        return load_vocabulary(arrays, pooled.LENGTH)

    def cue(self, vocabulary: Vocabulary | None) -> Cue:
        def signature(crop: Image) -> Floats | None:
            found = pooled.pooled_jets(crop, self.features)
            return vocabulary.signature(found) if vocabulary and len(found) else None

        return VectorCue(signature, self.falloff, _POOLED_MS, len(vocabulary.gains) if vocabulary else None)

    def shown(self, crop: Image) -> FeatureSet:
        found = pooled.pooled_jets(crop, self.features)
        return found.select(
            np.argsort(-window_contrast(crop, found.positions, _SHOWN_RADIUS))[:_SHOWN_POINTS]
        )

    def stored(self, row: NDArray[Any]) -> FeatureSet:
        return _feature_set(np.zeros((0, 3 + pooled.LENGTH), np.float32))


@dataclass(frozen=True)
class PaperJets:
    """The papers' features under the exact local kernel. A row is a table of x, y, scale and descriptor."""

    features: FeatureSettings
    kernel: local.KernelSettings
    keeps_features: ClassVar[bool] = True
    dtype: ClassVar[type] = np.float32
    threaded: ClassVar[bool] = True

    def learn(self, crops: Crops, rng: np.random.Generator) -> None:
        return None

    def load(self, arrays: Arrays) -> None:
        require(not arrays, "vocabulary")

    def cue(self, vocabulary: Vocabulary | None) -> Cue:
        return self

    def shown(self, crop: Image) -> FeatureSet:
        return extract(crop, self.features)

    def stored(self, row: NDArray[Any]) -> FeatureSet:
        return _feature_set(row)

    @property
    def cost(self) -> float:
        """Every point is compared with every point of each support view."""
        return _PAPERS_MS * (self.features.most_points / FeatureSettings.points) ** 2

    @property
    def _shape(self) -> tuple[int, int]:
        return self.features.most_points, 3 + self.features.descriptor_length

    def describe(self, crop: Image) -> Floats | None:
        found, table = extract(crop, self.features), np.zeros(self._shape, np.float32)
        table[: len(found)] = np.column_stack([found.positions, found.scales, found.descriptors])
        return table if len(found) else None

    def pack(self, rows: NDArray[Any]) -> local.Bank:
        return local.pack([_feature_set(table) for table in rows], self.kernel)

    compact = pack

    def row(self, described: Floats, compact: local.Bank) -> Floats:
        return local.kernel_row(_feature_set(described), compact)

    def gram(self, a: local.Bank, b: local.Bank) -> Floats:
        return local.gram(a, None if a is b else b)

    def check(self, rows: NDArray[Any], count: int, name: str) -> None:
        require_numbers(rows, (count, *self._shape), f"the cue {name}")


def _feature_set(table: NDArray[Any]) -> FeatureSet:
    table = table[table[:, 2] > 0]
    return FeatureSet(table[:, :2], table[:, 2], table[:, 3:])
