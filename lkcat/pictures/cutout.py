"""An object with its mask and some of its surroundings, as a finder learns it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from lkcat.pictures.box import Box, as_box
from lkcat.pictures.framing import bounds, object_masks, resized_mask
from lkcat.pictures.overlap import edges, rounded
from lkcat.pictures.pixels import ArrayPixels, Image, Mask, Pixels, as_bgr
from lkcat.pictures.resize import resize

MAX_SIDE = 320
"""Of a cutout's picture."""
_OBJECT_SIDE = 128  # The longer one, at most.
_SURROUNDINGS = (MAX_SIDE / _OBJECT_SIDE - 1) / 2  # On each side, as a share of that.
_SEARCHED_PIXELS = 640 * 480
_BOX_MARGIN = 0.15  # Around a given box, in its sides.
_FILLS_THE_BOX = 0.75  # The IoU that a mask's bounds need with it.
_SAMPLING = 8  # Every so many pixels tell the usual colour.
_HALO = 7  # Pixels by which a mask is widened to be sure of leaving the object out.
_BLANK, _MOSTLY = 2, 0.8  # Grey levels within which that share of a blank ground lies.


class Shown(NamedTuple):
    """A teaching picture, with what is known of where its object is."""

    pixels: Pixels
    mask: Mask | None = None
    """Over the whole picture, at any resolution."""
    box: Box | None = None
    others: Sequence[Box] = ()
    """Further objects, which must not be learned as its background."""

    @property
    def has_mask(self) -> bool:
        return self.mask is not None and bool(self.mask.any())

    def reduced(self) -> tuple[Image, Box | None]:
        """The picture, or the part around `box`, with the others painted out; and the box in that."""
        whole = Box(0, 0, self.pixels.width, self.pixels.height)
        window = _around(self.box).intersection(whole) if self.box else whole
        image = as_bgr(reduced(self.pixels, box=window))
        zoom = image.shape[1] / window.width

        def moved(box: Box) -> Box:
            inside = rounded((edges(box) - np.tile(window[:2], 2)) * zoom + (-0.5, -0.5, 0.5, 0.5))
            return inside.intersection(Box(0, 0, *image.shape[1::-1]))

        hidden = np.zeros(image.shape[:2], bool)
        for box in self.others:
            hidden[moved(box).slices] = True
        if self.box:
            hidden[moved(self.box).slices] = False
        if hidden.any():
            image[hidden] = np.median(image[::_SAMPLING, ::_SAMPLING], axis=(0, 1))
        return image, self.box and moved(self.box)

    def shrunk(self) -> Shown:
        """With no more pixels than are used, so that many can be held at once."""
        if self.has_mask:
            return Shown(ArrayPixels(reduced(self.pixels)), self.mask)
        image, box = self.reduced()
        return Shown(ArrayPixels(image), box=box)


@dataclass(frozen=True, eq=False)
class Cutout:
    image: Image
    """BGR."""
    mask: Mask
    """True on the object."""

    @classmethod
    def of(cls, image: Image, mask: Mask) -> Cutout:
        """From a picture of any size, and a mask over it at any resolution."""
        whole = Box(0, 0, *image.shape[1::-1])
        box = bounds(mask := resized_mask(mask, *whole[2:]))
        window = _around(box).intersection(whole) if box.area else whole
        zoom = _OBJECT_SIDE / max(box[2:] if box.area else whole[2:])
        size = [min(max(round(length * min(zoom, 1)), 1), MAX_SIDE) for length in window[2:]]
        return cls(
            as_bgr(resize(image[window.slices], *size)).copy(), resized_mask(mask[window.slices], *size)
        )

    @classmethod
    def of_background(cls, shown: Shown) -> Cutout:
        """The whole picture, with whatever stands out in it as the object."""
        image = shown.reduced()[0]
        zoom = min(MAX_SIDE / max(image.shape[:2]), 1)
        small = resize(image, *(max(round(zoom * length), 1) for length in image.shape[1::-1]))
        return cls(small, object_masks([small])[0])

    @cached_property
    def box(self) -> Box:
        return bounds(self.mask)

    @cached_property
    def _is_clear(self) -> Mask:
        return cv2.dilate(self.mask.view(np.uint8), np.ones((_HALO, _HALO))) == 0

    @cached_property
    def is_on_blank(self) -> bool:
        """Whether it has no real surroundings, as in a catalogue."""
        around = self.image[::2, ::2][self._is_clear[::2, ::2]]
        return not len(around) or np.quantile(np.abs(around - np.median(around, axis=0)), _MOSTLY) <= _BLANK

    @cached_property
    def ground(self) -> Image:
        """The object's place without it: each of its pixels is the nearest other one's mirror image."""
        from scipy import ndimage  # Slow to load, and needed only in teaching.

        if not self._is_clear.any():
            return self.image
        nearest = ndimage.distance_transform_edt(~self._is_clear, return_distances=False, return_indices=True)
        mirrored = (2 * nearest - np.indices(self.mask.shape)).clip(
            0, np.reshape(self.mask.shape, (2, 1, 1)) - 1
        )
        source = np.where(self._is_clear[tuple(mirrored)], mirrored, nearest)
        return self.image[tuple(source)]


def _around(box: Box, share: float = _SURROUNDINGS) -> Box:
    margin = share * max(box[2:])
    return as_box([box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin])


def reduced(pixels: Pixels, most: int = _SEARCHED_PIXELS, box: Box | None = None) -> Image:
    """A copy of the picture, or of a box in it, of about `most` pixels or fewer."""
    box = box or Box(0, 0, pixels.width, pixels.height)
    zoom = min(math.sqrt(most / box.area), 1.0)
    size = max(round(box.width * zoom), 1), max(round(box.height * zoom), 1)
    return resize(pixels.region(box, min(size)), *size).copy()


def cut_out(pictures: Sequence[Shown]) -> list[Cutout]:
    """The object in each view of one category. It is looked for where no mask shows it."""
    searched = [one.reduced() for one in pictures if not one.has_mask]
    masks = object_masks([image[_close_up(image, box).slices] for image, box in searched])
    found = (
        Cutout.of(image, _placed(mask, image, box))
        for (image, box), mask in zip(searched, masks, strict=True)
    )
    return [
        Cutout.of(reduced(one.pixels), one.mask) if one.mask is not None and one.has_mask else next(found)
        for one in pictures
    ]


def _close_up(image: Image, box: Box | None) -> Box:
    whole = Box(0, 0, *image.shape[1::-1])
    return _around(box, _BOX_MARGIN).intersection(whole) if box else whole


def _placed(mask: Mask, image: Image, box: Box | None) -> Mask:
    """A close-up's mask over the whole picture. A given box is trusted more: the mask must fill it out."""
    placed, inside = np.zeros((2, *image.shape[:2]), bool)
    placed[_close_up(image, box).slices] = mask
    if box is None:
        return placed
    inside[box.slices] = True
    return placed & inside if bounds(placed & inside).iou(box) >= _FILLS_THE_BOX else inside
