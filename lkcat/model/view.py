"""One picture that a model was shown, and the variations that it is trained as."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from lkcat.errors import ModelError
from lkcat.features.filters import grey
from lkcat.model.presets import ModelSettings
from lkcat.pictures.crop import MAX_CROP
from lkcat.pictures.cutout import MAX_SIDE, Cutout
from lkcat.pictures.files import decode_picture, encode_jpeg
from lkcat.pictures.pixels import Image, Mask, as_bgr
from lkcat.pictures.variations import covered, put_down, scaled, varied

Progress = Callable[[Iterable, str, int], Iterable]
"""Wraps items in a progress bar, given what is being done and their number."""

BACKGROUND = -1
"""The label of the user's pictures of no category."""
MADE_UP = -2
"""The label of the built-in ones."""

ORIGINAL, MIRRORED, VARIED, VARIED_MIRRORED, TURNED, COVERED, COVERED_MIRRORED = 0, 1, 2, 3, 5, 6, 7
"""The variations that a row may be. The odd ones may turn a left arrow into a right one."""

_JPEG_QUALITY, _CUTOUT_QUALITY = 92, 85
_MADE_UP_COVERS = 2
_CUT_OUT_COPIES = 3  # At least, of a view with a mask. From this one on, they are turned.


def no_progress(items: Iterable, doing: str, count: int) -> Iterable:
    return items


def _png(mask: Mask | None) -> bytes:
    return b"" if mask is None else cv2.imencode(".png", mask * np.uint8(255))[1].tobytes()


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
    cutout: bytes = b""
    """The JPEG of the `Cutout` that the finder learns; empty where it has none,"""
    cutout_mask: bytes = b""
    """and its PNG."""

    @classmethod
    def of(cls, crop: Image, label: int, object: str = "", mask: Mask | None = None) -> View:
        jpeg = encode_jpeg(crop, _JPEG_QUALITY)
        return cls(hashlib.sha256(jpeg).hexdigest()[:16], label, object, jpeg, _png(mask))

    @property
    def files(self) -> tuple[bytes, ...]:
        return self.jpeg, self.mask, self.cutout, self.cutout_mask

    def with_cutout(self, cutout: Cutout | None) -> View:
        if cutout is None:
            return self
        return replace(self, cutout=encode_jpeg(cutout.image, _CUTOUT_QUALITY), cutout_mask=_png(cutout.mask))

    def without_pixels(self) -> View:
        return View(self.id, self.label, self.object, b"", b"")

    def decoded(self) -> tuple[Image, Mask | None]:
        """The crop and the mask."""
        crop, mask = self._decoded(self.jpeg, self.mask, MAX_CROP)
        self._require(crop.shape[0] == crop.shape[1])
        return crop, mask

    def decoded_cutout(self) -> Cutout:
        image, mask = self._decoded(self.cutout, self.cutout_mask, MAX_SIDE)
        return Cutout(
            as_bgr(image), mask if mask is not None and mask.any() else np.ones(image.shape[:2], bool)
        )

    def _decoded(self, jpeg: bytes, png: bytes, most: int) -> tuple[Image, Mask | None]:
        """They may come from a file, so their size is checked first."""
        parts = [decode_picture(data) for data in (jpeg, png) if data]
        sizes = {(part.width, part.height) for part in parts}
        self._require(len(sizes) == 1 and max(parts[0].width, parts[0].height) <= most)
        return parts[0].image(), grey(parts[-1].image()) > 0 if png else None

    def _require(self, holds: bool) -> None:
        if not holds:
            raise ModelError(f"the picture of the view {self.id} is damaged: remove that view")

    def pictures(
        self, settings: ModelSettings, copies: int, covers: int = 0
    ) -> list[tuple[int, Callable[[], Image]]]:
        """The variation of each picture that this view is trained as, and a function that makes it."""
        crop, mask = self.decoded()

        def vary(number: int, variation: int) -> Image:
            rng = np.random.default_rng([int(self.id, 16), number])
            if variation == TURNED and mask is not None:
                return put_down(crop, mask, rng)
            picture = varied(crop, mask, rng) if variation >= VARIED else crop
            return np.asarray(cv2.flip(picture, 1), np.uint8) if variation % 2 else picture

        def cover(number: int, mirrored: int) -> Image:
            picture = np.asarray(cv2.flip(crop, 1), np.uint8) if mirrored else crop
            return covered(picture, np.random.default_rng([int(self.id, 16), number, COVERED]))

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
        # The made-up background is covered too, or a blank side would speak for any category.
        for number in range(min(covers, _MADE_UP_COVERS) if self.label == MADE_UP else covers):
            mirrored = settings.train.mirror and number % 2
            pictures.append((COVERED + mirrored, partial(cover, number, mirrored)))
        return pictures
