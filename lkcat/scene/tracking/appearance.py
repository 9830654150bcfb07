"""How an object looks, roughly: enough for its colours, and to notice that it has changed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.colours import colour_names, colour_shares
from lkcat.pictures.pixels import Image, Mask
from lkcat.pictures.resize import resize
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.geometry.rigid import Vector, vector
from lkcat.scene.sensors.thumbnail import Thumbnail

_SIDE = 16
_MIDDLE = np.pad(np.ones((_SIDE // 2,) * 2, bool), _SIDE // 4)
_CHANGED = 22  # Grey levels by which its pixels differ on average when it should be classified again.
_OTHER_HUE, _OTHER_BRIGHTNESS = 60, 90  # The same for its mean colour when it is another object.
_NEWEST_COLOURS = 0.4  # Weight of the newest frame in the colour shares.


@dataclass(frozen=True, eq=False)
class Appearance:
    patch: Image
    """Its box as a tiny square."""
    inside: Mask
    """The object's pixels in that: the middle, without a mask."""
    shares: NDArray[np.float64] | None
    """Of each colour name, over the last few frames; None from a grey camera."""

    @classmethod
    def of(cls, candidate: Candidate, thumbnail: Thumbnail) -> Appearance:
        (height, width), scale, box = thumbnail.image.shape[:2], thumbnail.scale, candidate.box
        x, y = min(int(box.x * scale), width - 1), min(int(box.y * scale), height - 1)
        part = Box(x, y, max(round(box.width * scale), 1), max(round(box.height * scale), 1))
        patch, inside = resize(thumbnail.image[part.slices], _SIDE, _SIDE), _MIDDLE
        if candidate.mask is not None:
            inside = (
                cv2.resize(candidate.mask.view(np.uint8), (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST) > 0
            )
        return cls(
            patch, inside, colour_shares(patch[inside]) if thumbnail.has_colour and inside.any() else None
        )

    def after(self, earlier: Appearance) -> Appearance:
        """With the colours of the same object's earlier frames blended in."""
        shares = earlier.shares if self.shares is None else self.shares
        if self.shares is not None and earlier.shares is not None:
            shares = earlier.shares + _NEWEST_COLOURS * (self.shares - earlier.shares)
        return Appearance(self.patch, self.inside, shares)

    @cached_property
    def colours(self) -> tuple[str, ...]:
        return () if self.shares is None else colour_names(self.shares)

    def has_changed_from(self, earlier: Appearance) -> bool:
        return bool(np.abs(self.patch.astype(np.int16) - earlier.patch).mean() > _CHANGED)

    @cached_property
    def tint(self) -> Vector:
        """Its mean colour."""
        return vector(cv2.mean(self.patch, self.inside.view(np.uint8) if self.inside.any() else None)[:3])


def is_another_tint(a: Vector, b: Vector) -> bool:
    """Whether two mean colours are too far apart for one object."""
    shift = [one - other for one, other in zip(a, b, strict=True)]
    return max(shift) - min(shift) > _OTHER_HUE or min(map(abs, shift)) > _OTHER_BRIGHTNESS
