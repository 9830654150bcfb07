"""The picture in a sensor_msgs/CompressedImage."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.errors import InputError
from lkcat.messages.raw import ORDERS, USUAL_ORDER, ordered_pixels, payload
from lkcat.pictures.box import Box
from lkcat.pictures.files import JpegPixels, opened
from lkcat.pictures.pixels import Image, Pixels

JPEG = b"\xff\xd8"


def stored_size(data: bytes) -> tuple[int, int]:
    """Width and height from the header of a picture file, which must be within the limit."""
    with opened(data) as picture:
        return picture.size


def stored_array(data: bytes) -> NDArray:
    """Height x width x channels of a picture file, in the depth and order in which OpenCV returns them."""
    stored_size(data)
    try:
        array = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        array = None
    if array is None:
        raise InputError("the compressed image is damaged")
    return np.atleast_3d(array)


@dataclass(frozen=True, eq=False)
class _Swapped:
    """A JPEG whose sender gave the encoder RGB."""

    jpeg: JpegPixels
    width: int
    height: int

    def image(self) -> Image:
        return self.region(Box(0, 0, self.width, self.height), self.width + self.height)

    def region(self, box: Box, min_side: int) -> Image:
        return np.asarray(cv2.cvtColor(self.jpeg.region(box, min_side), cv2.COLOR_RGB2BGR), np.uint8)


def compressed_pixels(message: Any) -> Pixels:
    """The codec comes from the bytes; `format` is "[ORIGINAL;] CODEC [compressed] [ORDER]" or empty.

    ORIGINAL is what the camera sent, and matters only for a mosaic that was compressed as it came.
    """
    data, text = payload(message).tobytes(), message.format.lower()
    if "compresseddepth" in text:
        raise InputError("this is a compressedDepth image; choose the colour topic")
    original, _, stored = text.rpartition(";")
    before, order = _order(original), _order(stored)
    if not order and before.startswith("bayer"):
        order = before
    try:
        if data.startswith(JPEG) and not order.startswith("bayer"):
            jpeg = JpegPixels(data)
            return _Swapped(jpeg, jpeg.width, jpeg.height) if order.startswith("rgb") else jpeg
        array = stored_array(data)
    except InputError as error:
        raise InputError(f"cannot decode an image of format {message.format[:60]!r}: {error}") from None
    channels = array.shape[2]
    if array.dtype.kind != "u" or channels not in USUAL_ORDER:
        raise InputError(f"an image of {channels} x {array.dtype} is not a picture; choose the colour topic")
    return ordered_pixels(array, order if order and ORDERS[order][0] == channels else USUAL_ORDER[channels])


def _order(text: str) -> str:
    """The channel order that the last word names, or nothing."""
    word = re.search(r"([a-z_]+)(8|16)\W*$", text[-40:])
    return word[1] if word and word[1] in ORDERS else ""
