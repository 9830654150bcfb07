"""Pictures that convert only the pixels that are asked for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from lkcat.errors import MAX_PICTURE_PIXELS, InputError
from lkcat.pictures.box import Box

Image = NDArray[np.uint8]
"""Height x width x 3 in BGR order, or height x width for grey."""
Mask = NDArray[np.bool_]
Metres = NDArray[np.float32]
"""Height x width distances along the optical axis, NaN where there is none."""


class Pixels(Protocol):
    """A picture that may still be YUV, Bayer or JPEG. Both methods may raise `InputError`."""

    @property
    def width(self) -> int: ...

    @property
    def height(self) -> int: ...

    def image(self) -> Image:
        """The whole picture at full size."""

    def region(self, box: Box, min_side: int) -> Image:
        """A box inside the picture, at full size or shrunk as long as no side falls under `min_side`."""


@dataclass(frozen=True, eq=False)
class ArrayPixels:
    """A picture that is already decoded."""

    array: Image

    @property
    def width(self) -> int:
        return self.array.shape[1]

    @property
    def height(self) -> int:
        return self.array.shape[0]

    def image(self) -> Image:
        return self.array

    def region(self, box: Box, min_side: int) -> Image:
        return self.array[box.slices]


def as_bgr(image: Image) -> Image:
    """The picture itself, or a grey one with three channels."""
    return image if image.ndim == 3 else np.dstack([image] * 3)


def spare_bits(deep: NDArray) -> int:
    """The shift to 8 bits. Nothing says whether 8, 10, 12, 14 or 16 are in use but the brightest pixel."""
    bits = int(deep.max()).bit_length()
    return max(bits + bits % 2 - 8, 0)


def check_size(width: int, height: int) -> None:
    if width <= 0 or height <= 0:
        raise InputError(f"the picture is empty ({width}x{height})")
    if width * height > MAX_PICTURE_PIXELS:
        raise InputError(f"a picture of {width}x{height} is over the limit of {MAX_PICTURE_PIXELS:,} pixels")


def as_pixels(picture: Image | Pixels) -> Pixels:
    """Accept what callers pass as a picture, or say what is wrong with it."""
    if not isinstance(picture, np.ndarray):
        if not hasattr(picture, "region"):
            raise InputError(f"a picture must be a BGR or grey uint8 array, not {type(picture).__name__}")
        return picture
    if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"a picture must be BGR or grey uint8, not {picture.dtype} of shape {picture.shape}")
    check_size(picture.shape[1], picture.shape[0])
    return ArrayPixels(picture[..., 0] if picture.shape[2:] == (1,) else picture)
