"""The cues of a model, and the kernel that they make together."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.features.colour import LENGTH as COLOUR_BINS
from lkcat.features.colour import colour_histogram
from lkcat.features.learned import LearnedSettings, embedder
from lkcat.kernels.words import Vocabulary
from lkcat.learning.sampling import Index
from lkcat.learning.solver import Samples
from lkcat.model.comparison import Cue, VectorCue
from lkcat.model.presets import ModelSettings
from lkcat.pictures.pixels import Image

Rows = dict[str, NDArray[Any]]
"""For each cue, by name, one array of views or of a single view."""

_COLOUR = VectorCue(colour_histogram, falloff=5.0, cost=0.02, length=COLOUR_BINS)
_LEARNED_FALLOFF = 4.0
_LEARNED_MS = 20.0  # At the default size. It grows with the area.
_CHUNK = 256  # Rows whose kernel values one job computes.


@dataclass(frozen=True, eq=False)
class Cues:
    """What a model sees of a crop, and its kernel: (jets + learned) x (1 + colour), each with its share."""

    settings: ModelSettings
    vocabulary: Vocabulary | None = None

    @cached_property
    def each(self) -> dict[str, Cue]:
        cues, learned = {"jets": self.settings.jets.cue(self.vocabulary)}, self.settings.learned
        if self.settings.cues.learned:
            cost = _LEARNED_MS * (learned.size / LearnedSettings.size) ** 2
            cues["learned"] = VectorCue(lambda crop: embedder(learned)(crop), _LEARNED_FALLOFF, cost)
        return {**cues, "colour": _COLOUR}

    def describe(self, crop: Image, colour: bool = True) -> Rows | None:
        """The vectors of a crop, or None when it has no features."""
        vectors = {}
        for name, cue in self.each.items():
            if colour or name != "colour":
                if (vector := cue.describe(crop)) is None:
                    return None
                vectors[name] = vector
        return vectors

    def pack(self, rows: Rows, index: Index | slice) -> dict[str, Any]:
        return {name: cue.pack(rows[name][index]) for name, cue in self.each.items()}

    def compact(self, rows: Rows, index: Index) -> dict[str, Any]:
        """Views in the form that `row` reads most quickly."""
        return {name: cue.compact(rows[name][index]) for name, cue in self.each.items()}

    def row(self, vectors: Rows, packed: dict[str, Any], colour: float | Floats) -> Floats:
        """The kernel between one view and compact views."""
        return self._mix(lambda name: self.each[name].row(vectors[name], packed[name]), colour)

    def gram(self, a: dict[str, Any], b: dict[str, Any], colour: float | Floats) -> Floats:
        return self._mix(lambda name: self.each[name].gram(a[name], b[name]), colour)

    def samples(self, rows: Rows, index: Index, colour: float) -> Samples:
        """Some rows, for a solver to train on."""

        def kernel(columns: Index | None) -> Floats:
            packed = self.pack(rows, index if columns is None else index[columns])
            if columns is None:
                return self.gram(packed, packed, colour)
            values = np.empty((len(index), len(columns)), np.float32)

            def fill(start: int) -> None:
                part = slice(start, start + _CHUNK)
                values[part] = self.gram(self.pack(rows, index[part]), packed, colour)

            spread = map if any(cue.threaded for cue in self.each.values()) else parallel_map
            list(spread(fill, range(0, len(index), _CHUNK)))
            return values

        return Samples(kernel, lambda: [self.settings.jets.stored(row) for row in rows["jets"][index]])

    def _mix(self, kernel: Callable[[str], Floats], colour: float | Floats) -> Floats:
        values = kernel("jets")
        if share := self.settings.cues.learned:
            values *= 1 - share
            values += share * kernel("learned")
        if isinstance(colour, np.ndarray) or colour:
            values *= 1 - colour + colour * kernel("colour")
        return values
