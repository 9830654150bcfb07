"""What a model was shown: its views, and the vectors of each view and of its variations."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lkcat.compute.threads import parallel_map
from lkcat.errors import ModelError
from lkcat.features.filters import grey
from lkcat.features.pooled import pooled_jets
from lkcat.learning.sampling import Index
from lkcat.learning.vocabulary import learn_vocabulary
from lkcat.model.cues import Cues, Rows
from lkcat.model.presets import ModelSettings
from lkcat.pictures.crop import MAX_CROP
from lkcat.pictures.files import decode_picture, encode_jpeg
from lkcat.pictures.pixels import Image, Mask
from lkcat.pictures.variations import put_down, scaled, varied

Progress = Callable[[Iterable, str, int], Iterable]
"""Wraps items in a progress bar, given what is being done and their number."""

BACKGROUND = -1
"""The label of the user's pictures of no category."""
MADE_UP = -2
"""The label of the built-in ones."""

ORIGINAL, MIRRORED, VARIED, VARIED_MIRRORED, TURNED = 0, 1, 2, 3, 5
"""The kinds of rows. The odd ones may turn a left arrow into a right one."""

_MOST_ROWS = 30_000
_VOCABULARY_ROWS = 3_000


def no_progress(items: Iterable, doing: str, count: int) -> Iterable:
    return items


@dataclass(frozen=True)
class View:
    id: str
    label: int
    object: str
    """Views of one category with the same text show the same object; empty where that is not known."""
    jpeg: bytes
    """The crop; empty in a model without pixels."""
    mask: bytes
    """A PNG that is white on the object; empty where that is not known."""

    @classmethod
    def of(cls, crop: Image, label: int, object: str = "", mask: Mask | None = None) -> View:
        jpeg = encode_jpeg(crop, 92)
        png = b"" if mask is None else cv2.imencode(".png", mask * np.uint8(255))[1].tobytes()
        return cls(hashlib.sha256(jpeg).hexdigest()[:16], label, object, jpeg, png)

    def without_pixels(self) -> View:
        return replace(self, jpeg=b"", mask=b"")

    def decoded(self) -> tuple[Image, Mask | None]:
        """The crop and the mask. They may come from a file, so their size is checked first."""
        parts = [decode_picture(data) for data in (self.jpeg, self.mask) if data]
        if (
            len({side for part in parts for side in (part.width, part.height)}) != 1
            or parts[0].width > MAX_CROP
        ):
            raise ModelError(f"the picture of the view {self.id} is damaged: remove that view")
        return parts[0].image(), grey(parts[1].image()) > 0 if self.mask else None

    def pictures(self, settings: ModelSettings, variations: int) -> list[tuple[int, Callable[[], Image]]]:
        """The kind of each picture that this view is trained as, and a function that makes it."""
        crop, mask = self.decoded()

        def vary(number: int, kind: int) -> Image:
            rng = np.random.default_rng([int(self.id, 16), number])
            if kind == TURNED and mask is not None:
                return put_down(crop, mask, rng)
            picture = varied(crop, mask, rng) if kind >= VARIED else crop
            return np.asarray(cv2.flip(picture, 1), np.uint8) if kind % 2 else picture

        pictures: list[tuple[int, Callable[[], Image]]] = [(ORIGINAL, lambda: crop)]
        if self.label != MADE_UP:
            cut_out = mask is not None and mask.any() and variations > 0
            for number in range(1, 1 + (max(variations, 3) if cut_out else variations)):
                mirrored = settings.train.mirror and number % 2
                kind = (
                    MIRRORED
                    if mirrored and number == 1
                    else TURNED
                    if cut_out and number > 2
                    else VARIED + mirrored
                )
                pictures.append((kind, partial(vary, number, kind)))
            if settings.train.scales:
                pictures += [(VARIED, partial(scaled, crop, 2**power)) for power in (-0.5, 0.5)]
        return pictures


@dataclass(frozen=True, eq=False)
class Examples:
    views: tuple[View, ...]
    rows: Rows
    owners: Index
    """The view of each row. The rows of a view follow one another, its original first."""
    kinds: Index

    @cached_property
    def labels(self) -> Index:
        """The label of each row."""
        return np.array([view.label for view in self.views], np.intp)[self.owners]

    @cached_property
    def originals(self) -> Index:
        """The first row of each view."""
        return np.flatnonzero(self.kinds == ORIGINAL)

    def revised(self, revise: Callable[[View], View | None]) -> Examples:
        """With each view replaced, or dropped with its rows."""
        views = [revise(view) for view in self.views]
        stays = np.array([view is not None for view in views], bool)
        index = stays[self.owners]
        rows = {name: values[index] for name, values in self.rows.items()}
        return Examples(
            tuple(filter(None, views)), rows, (stays.cumsum() - 1)[self.owners[index]], self.kinds[index]
        )

    def joined(self, other: Examples) -> Examples:
        if not self.views or not other.views:
            return self if self.views else other
        rows = {name: np.concatenate([values, other.rows[name]]) for name, values in self.rows.items()}
        owners = np.concatenate([self.owners, other.owners + len(self.views)])
        return Examples(self.views + other.views, rows, owners, np.concatenate([self.kinds, other.kinds]))


NO_EXAMPLES = Examples((), {}, np.zeros(0, np.intp), np.zeros(0, np.intp))


def variations_for(settings: ModelSettings, views: int) -> int:
    """Many views need fewer copies, which bounds the memory of training."""
    return min(settings.train.variations, max(_MOST_ROWS // max(views, 1) - 1, 1))


def learn_cues(views: Sequence[View], settings: ModelSettings) -> Cues:
    """The cues of a model, with a vocabulary learned from some of its views."""
    if settings.cues.jets != "pooled":
        return Cues(settings, None)
    rng = np.random.default_rng(0)
    copies = max(settings.train.variations, 3, min(1000 // len(views), 15))
    chosen = rng.permutation(len(views))[: _VOCABULARY_ROWS // (copies + 1)]
    makers = [make for index in chosen for _, make in views[index].pictures(settings, copies)]
    sample = [
        partial(lambda make: pooled_jets(make(), settings.pooled), makers[i])
        for i in rng.permutation(len(makers))
    ]
    with threadpool_limits(1):
        return Cues(settings, learn_vocabulary(sample, settings.vocabulary, rng))


def describe_views(
    views: Sequence[View], cues: Cues, variations: int, progress: Progress = no_progress
) -> Examples:
    """The examples of those views that have features."""

    def describe(view: View) -> list[tuple[int, Rows]]:
        described = [(kind, cues.describe(make())) for kind, make in view.pictures(cues.settings, variations)]
        return [(kind, vectors) for kind, vectors in described if vectors and described[0][1]]

    kept, owners, kinds = list[View](), list[int](), list[int]()
    rows: dict[str, list[NDArray[np.floating]]] = {name: [] for name in cues.each}
    for view, described in zip(
        views, progress(parallel_map(describe, views), "describing", len(views)), strict=True
    ):
        for kind, vectors in described:
            owners.append(len(kept))
            kinds.append(kind)
            for name, vector in vectors.items():
                rows[name].append(vector.astype(cues.each[name].dtype))
        kept += [view] if described else []
    arrays = {name: np.array(vectors) for name, vectors in rows.items()}
    return Examples(tuple(kept), arrays, np.array(owners, np.intp), np.array(kinds, np.intp))
