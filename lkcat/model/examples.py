"""What a model was shown: its views, and the vectors of each view and of its variations."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cv2
import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from lkcat.compute.stored import Arrays, from_folder, into_folder, require, require_indices
from lkcat.compute.threads import parallel_map
from lkcat.errors import MAX_VIEWS, ModelError
from lkcat.features.filters import grey
from lkcat.learning.sampling import Index
from lkcat.model.archive import Manifest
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
"""The variations that a row may be. The odd ones may turn a left arrow into a right one."""

_JPEG_QUALITY = 92
_MOST_ROWS = 30_000
_CUT_OUT_COPIES = 3  # At least, of a view with a mask. From this one on, they are turned.
_VOCABULARY_ROWS = 3_000  # At most.
_ENOUGH_ROWS = 1_000  # For a vocabulary. Fewer views are copied up to this,
_FEWEST_COPIES, _MOST_COPIES = 3, 15  # each so many times.


def no_progress(items: Iterable, doing: str, count: int) -> Iterable:
    return items


@dataclass(frozen=True)
class View:
    id: str
    label: int
    """The index of its category in the catalogue, or `BACKGROUND` or `MADE_UP`."""
    object: str
    """Views of one category with the same text show the same object; empty where that is not known."""
    jpeg: bytes
    """The crop; empty in a model without pixels."""
    mask: bytes
    """A PNG that is white on the object; empty where that is not known."""

    @classmethod
    def of(cls, crop: Image, label: int, object: str = "", mask: Mask | None = None) -> View:
        jpeg = encode_jpeg(crop, _JPEG_QUALITY)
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

    def pictures(self, settings: ModelSettings, copies: int) -> list[tuple[int, Callable[[], Image]]]:
        """The variation of each picture that this view is trained as, and a function that makes it."""
        crop, mask = self.decoded()

        def vary(number: int, variation: int) -> Image:
            rng = np.random.default_rng([int(self.id, 16), number])
            if variation == TURNED and mask is not None:
                return put_down(crop, mask, rng)
            picture = varied(crop, mask, rng) if variation >= VARIED else crop
            return np.asarray(cv2.flip(picture, 1), np.uint8) if variation % 2 else picture

        pictures: list[tuple[int, Callable[[], Image]]] = [(ORIGINAL, lambda: crop)]
        if self.label != MADE_UP:
            cut_out = mask is not None and mask.any() and copies > 0
            for number in range(1, 1 + (max(copies, _CUT_OUT_COPIES) if cut_out else copies)):
                mirrored = settings.train.mirror and number % 2
                variation = TURNED if cut_out and number >= _CUT_OUT_COPIES else VARIED + mirrored
                variation = MIRRORED if mirrored and number == 1 else variation
                pictures.append((variation, partial(vary, number, variation)))
            if settings.train.scales:
                pictures += [(VARIED, partial(scaled, crop, 2**power)) for power in (-0.5, 0.5)]
        return pictures


@dataclass(frozen=True, eq=False)
class Examples:
    views: tuple[View, ...]
    rows: Rows
    owners: Index
    """The view of each row. The rows of a view follow one another, its original first."""
    variations: Index

    @cached_property
    def taught(self) -> list[int]:
        """The labels of the categories that have views, rising."""
        return sorted({view.label for view in self.views if view.label >= 0})

    @cached_property
    def classes(self) -> Index:
        """For each row, its label's place in `taught`, as a head counts. Negative labels stay as they are."""
        labels = np.array([view.label for view in self.views], np.intp)
        return np.where(labels < 0, labels, np.searchsorted(self.taught, labels))[self.owners]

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
        views = [[view.id, view.label, view.object, len(view.jpeg), len(view.mask)] for view in self.views]
        pictures = np.frombuffer(b"".join(view.jpeg + view.mask for view in self.views), np.uint8)
        arrays: Arrays = {"owners": self.owners, "variations": self.variations, "pictures": pictures}
        return {"views": views}, arrays | into_folder("rows", self.rows)

    @classmethod
    def restored(cls, manifest: Manifest, arrays: Arrays, cues: Cues) -> Examples:
        pictures = io.BytesIO(arrays["pictures"].tobytes())
        views = tuple(
            View(key, label, shown, pictures.read(jpeg), pictures.read(mask))
            for key, label, shown, jpeg, mask in manifest["views"]
        )
        require(len(views) <= MAX_VIEWS, "number of views")
        require(all(re.fullmatch("[0-9a-f]{16}", v.id) and isinstance(v.object, str) for v in views), "views")
        require(all(type(view.label) is int and view.label >= MADE_UP for view in views), "labels")
        examples = cls(views, from_folder("rows", arrays), arrays["owners"], arrays["variations"])
        count = len(examples.owners)
        require_indices(examples.owners, count, len(views), "owners")
        require_indices(examples.variations, count, TURNED + 1, "variations")
        require(examples.owners[examples.originals].tolist() == list(range(len(views))), "originals")
        if views:
            require(examples.rows.keys() == cues.each.keys(), "cues")
            for name, cue in cues.each.items():
                cue.check(examples.rows[name], count, name)
        return examples


NO_EXAMPLES = Examples((), {}, np.zeros(0, np.intp), np.zeros(0, np.intp))


def copies_for(settings: ModelSettings, views: int) -> int:
    """Many views need fewer copies, which bounds the memory of training."""
    return min(settings.train.variations, max(_MOST_ROWS // max(views, 1) - 1, 1))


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
    """The examples of those views that have features."""

    def describe(view: View) -> list[tuple[int, Rows]]:
        described = [
            (variation, cues.describe(make())) for variation, make in view.pictures(cues.settings, copies)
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
