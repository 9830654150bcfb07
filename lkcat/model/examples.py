"""What a model was shown: its views, and the vectors of each view and of its variations."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lkcat.compute.stored import Arrays, from_folder, into_folder, require, require_indices
from lkcat.compute.threads import parallel_map
from lkcat.errors import MAX_VIEWS
from lkcat.learning.sampling import Index
from lkcat.model.archive import Manifest
from lkcat.model.cues import Cues, Rows
from lkcat.model.presets import ModelSettings
from lkcat.model.view import COVERED_MIRRORED, MADE_UP, ORIGINAL, Progress, View, no_progress

_MOST_ROWS = 30_000
_VOCABULARY_ROWS = 3_000  # At most.
_ENOUGH_ROWS = 1_000  # For a vocabulary. Fewer views are copied up to this,
_FEWEST_COPIES, _MOST_COPIES = 3, 15  # each so many times.


@dataclass(frozen=True, eq=False)
class Examples:
    views: tuple[View, ...]
    rows: Rows
    owners: Index
    """The view of each row. The rows of a view follow one another, its original first."""
    variations: Index
    merged: Mapping[int, Any] = field(default_factory=dict)
    """Classes that are trained as others."""

    @cached_property
    def taught(self) -> list[int]:
        """The labels of the categories that have views, rising."""
        return sorted({view.label for view in self.views if view.label >= 0})

    @cached_property
    def classes(self) -> Index:
        """For each row, its label's place in `taught`, as a head counts. Negative labels stay as they are."""
        labels = np.array([view.label for view in self.views], np.intp)
        classes = np.where(labels < 0, labels, np.searchsorted(self.taught, labels)).tolist()
        return np.array([self.merged.get(own, own) for own in classes], np.intp)[self.owners]

    @cached_property
    def originals(self) -> Index:
        """The first row of each view."""
        return np.flatnonzero(self.variations == ORIGINAL)

    def trained_rows(self, unmirrored: Sequence[int]) -> Index:
        """All rows but the mirror images of some classes."""
        return np.flatnonzero((self.variations % 2 == 0) | ~np.isin(self.classes, unmirrored))

    def revised(self, revise: Callable[[View], View | None]) -> Examples:
        """With each view replaced, or dropped with its rows."""
        views = [revise(view) for view in self.views]
        stays = np.array([view is not None for view in views], bool)
        index = stays[self.owners]
        rows = {name: values[index] for name, values in self.rows.items()}
        return Examples(
            tuple(filter(None, views)), rows, (stays.cumsum() - 1)[self.owners[index]], self.variations[index]
        )

    def joined(self, other: Examples) -> Examples:
        if not self.views or not other.views:
            return self if self.views else other
        rows = {name: np.concatenate([values, other.rows[name]]) for name, values in self.rows.items()}
        owners = np.concatenate([self.owners, other.owners + len(self.views)])
        return Examples(
            self.views + other.views, rows, owners, np.concatenate([self.variations, other.variations])
        )

    def stored(self) -> tuple[Manifest, Arrays]:
        views = [[view.id, view.label, view.object, *map(len, view.files)] for view in self.views]
        pictures = np.frombuffer(b"".join(file for view in self.views for file in view.files), np.uint8)
        arrays: Arrays = {"owners": self.owners, "variations": self.variations, "pictures": pictures}
        return {"views": views}, arrays | into_folder("rows", self.rows)

    @classmethod
    def restored(cls, manifest: Manifest, arrays: Arrays, cues: Cues) -> Examples:
        pictures = io.BytesIO(arrays["pictures"].tobytes())
        views = tuple(
            View(key, label, shown, *map(pictures.read, lengths))
            for key, label, shown, *lengths in manifest["views"]
        )
        require(len(views) <= MAX_VIEWS, "number of views")
        require(all(re.fullmatch("[0-9a-f]{16}", v.id) and isinstance(v.object, str) for v in views), "views")
        require(all(type(view.label) is int and view.label >= MADE_UP for view in views), "labels")
        examples = cls(views, from_folder("rows", arrays), arrays["owners"], arrays["variations"])
        count = len(examples.owners)
        require_indices(examples.owners, count, len(views), "owners")
        require_indices(examples.variations, count, COVERED_MIRRORED + 1, "variations")
        require(examples.owners[examples.originals].tolist() == list(range(len(views))), "originals")
        if views:
            require(examples.rows.keys() == cues.each.keys(), "cues")
            for name, cue in cues.each.items():
                cue.check(examples.rows[name], count, name)
        return examples


NO_EXAMPLES = Examples((), {}, np.zeros(0, np.intp), np.zeros(0, np.intp))


def copies_for(settings: ModelSettings, views: int) -> int:
    """Many views need fewer copies, which bounds the memory of training."""
    return min(settings.train.variations + settings.train.covered, max(_MOST_ROWS // max(views, 1) - 1, 1))


def learn_cues(views: Sequence[View], settings: ModelSettings) -> Cues:
    """The cues of a model, with a vocabulary learned from some of its views."""
    rng = np.random.default_rng(0)
    copies = max(settings.train.variations, _FEWEST_COPIES, min(_ENOUGH_ROWS // len(views), _MOST_COPIES))
    chosen = rng.permutation(len(views))[: _VOCABULARY_ROWS // (copies + 1)]
    crops = (make for index in chosen for _, make in views[index].pictures(settings, copies))
    with threadpool_limits(1):
        return Cues(settings, settings.jets.learn(crops, rng))


def describe_views(
    views: Sequence[View], cues: Cues, copies: int, progress: Progress = no_progress
) -> Examples:
    """The examples of those views that have features. Covered copies are made only after all others."""

    varied = min(copies, cues.settings.train.variations)

    def describe(view: View) -> list[tuple[int, Rows]]:
        described = [
            (variation, cues.describe(make()))
            for variation, make in view.pictures(cues.settings, varied, copies - varied)
        ]
        return [(variation, vectors) for variation, vectors in described if vectors and described[0][1]]

    kept, owners, variations = list[View](), list[int](), list[int]()
    rows: dict[str, list[NDArray[np.floating]]] = {name: [] for name in cues.each}
    for view, described in zip(
        views, progress(parallel_map(describe, views), "describing", len(views)), strict=True
    ):
        for variation, vectors in described:
            owners.append(len(kept))
            variations.append(variation)
            for name, vector in vectors.items():
                rows[name].append(vector.astype(cues.each[name].dtype))
        kept += [view] if described else []
    arrays = {name: np.array(vectors) for name, vectors in rows.items()}
    return Examples(tuple(kept), arrays, np.array(owners, np.intp), np.array(variations, np.intp))
