"""The rows of a sensor_msgs/Image, and pictures that convert them only where they are looked at."""

from __future__ import annotations

import contextlib
import functools
import logging
import re
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.errors import MAX_MESSAGE_BYTES, InputError
from lkcat.pictures.box import Box
from lkcat.pictures.files import opened
from lkcat.pictures.pixels import ArrayPixels, Image, Pixels, check_size, spare_bits

log = logging.getLogger(__name__)

# Channel order -> channels and OpenCV conversion. OpenCV names a mosaic by its second row, ROS by its first.
ORDERS: dict[str, tuple[int, int | None]] = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
USUAL_ORDER = {1: "mono", 3: "bgr", 4: "bgra"}
_PACKED_YUV = {
    "yuyv": cv2.COLOR_YUV2BGR_YUY2,
    "yuv422_yuy2": cv2.COLOR_YUV2BGR_YUY2,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
    "yuv422": cv2.COLOR_YUV2BGR_UYVY,
}
_PLANAR_YUV = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}


def payload(message: Any) -> NDArray[np.uint8]:
    """The `data` of an image message without a copy, be it an array.array, bytes or a NumPy array."""
    if len(message.data) > MAX_MESSAGE_BYTES:
        raise InputError(f"{len(message.data):,} bytes are over the limit of {MAX_MESSAGE_BYTES >> 20} MB")
    if not len(message.data):
        raise InputError("the image has no data")
    return np.frombuffer(message.data, np.uint8)


def rows(message: Any, kind: str, channels: int, count: int = 0) -> NDArray:
    """A view of `count` rows (default: the height) x width x channels numbers of a NumPy `kind`."""
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_size(width, height)
    dtype = np.dtype((">" if message.is_bigendian else "<") + kind)
    count, pixel = count or height, channels * dtype.itemsize
    name = f"a {width}x{height} {message.encoding} image"
    if step < width * pixel:
        raise InputError(f"{name} needs a step of at least {width * pixel} bytes, but its step is {step}")
    if len(message.data) < step * count:
        raise InputError(f"{name} with step {step} needs {step * count} bytes, but has {len(message.data)}")
    return np.ndarray((count, width, channels), dtype, payload(message), 0, (step, pixel, dtype.itemsize))


@dataclass(frozen=True, eq=False)
class RawPixels(ArrayPixels):
    """Pixels as the camera sent them, height x width x channels.

    With a `halo`, neighbours share their colour (YUV, Bayer): a region is converted from an even row and
    column and with that many more pixels around it, so that it equals the same part of the whole picture.
    """

    conversion: int | None
    halo: int | None = None

    def image(self) -> Image:
        return self._whole

    def region(self, box: Box, min_side: int) -> Image:
        if "_whole" in vars(self):
            return self._whole[box.slices]
        if self.halo is None:
            return self._convert(*box.slices)
        x, y = max(box.x - self.halo, 0) & ~1, max(box.y - self.halo, 0) & ~1
        right, bottom = (end + self.halo + 1 & ~1 for end in (box.x + box.width, box.y + box.height))
        around = self._convert(slice(y, bottom), slice(x, right))
        return around[box._replace(x=box.x - x, y=box.y - y).slices]

    @functools.cached_property
    def _whole(self) -> Image:
        return self._convert(slice(0, self.height), slice(0, self.width))

    @functools.cached_property
    def _spare_bits(self) -> int:
        return spare_bits(self.array)

    def _convert(self, down: slice, across: slice) -> Image:
        part = self.array[down, across]
        if part.itemsize > 1:
            part = (part >> self._spare_bits).astype(np.uint8)
        if self.conversion == cv2.COLOR_RGB2BGR and part.size == 3:  # OpenCV 4.5 fails on this one pixel.
            return part[..., ::-1].copy()
        if self.conversion is not None:
            return np.asarray(cv2.cvtColor(part, self.conversion), np.uint8)
        return part[..., 0] if part.shape[2] == 1 else part


class _PackedYuvPixels(RawPixels):
    """YUYV or UYVY. A region that is far larger than needed is halved before it is converted."""

    def region(self, box: Box, min_side: int) -> Image:
        if min(box.width, box.height) < 4 * max(min_side, 64):
            return super().region(box, min_side)
        width, height = box.width // 4, box.height // 2
        pairs = self.array[Box(box.x & ~1, box.y, 4 * width, 2 * height).slices].reshape(2 * height, -1, 4)
        half = cv2.resize(pairs, (width, height), interpolation=cv2.INTER_AREA).reshape(height, -1, 2)
        return np.asarray(cv2.cvtColor(half, self.conversion or 0), np.uint8)


class _TwoPlanePixels(RawPixels):
    """NV12 or NV21: under the brightness lies a plane of half the height, with a colour for 2x2 pixels."""

    @property
    def height(self) -> int:
        return self.array.shape[0] * 2 // 3

    def _convert(self, down: slice, across: slice) -> Image:
        colours = self.array[self.height :][down.start // 2 : down.stop // 2]
        planes = np.concatenate([self.array[: self.height][down, across], colours[:, across]])
        return np.asarray(cv2.cvtColor(planes, self.conversion or 0), np.uint8)


def ordered_pixels(array: NDArray, order: str) -> Pixels:
    """Height x width x channels integers in one of the `ORDERS`."""
    mosaic = order.startswith("bayer")
    if mosaic and min(array.shape[:2]) < 3:
        raise InputError(f"a Bayer image of {array.shape[1]}x{array.shape[0]} is too small to have colours")
    return RawPixels(array, ORDERS[order][1], 2 if mosaic else None)


def _is_jpeg(data: Any) -> bool:
    """A picture's first pixels may happen to be a JPEG's first bytes, but not its whole header."""
    if bytes(data[:3]) == b"\xff\xd8\xff":
        with contextlib.suppress(InputError), opened(bytes(data)):
            return True
    return False


def raw_pixels(message: Any) -> Pixels:
    """The picture in a sensor_msgs/Image."""
    encoding = message.encoding.strip().lower()
    if _is_jpeg(message.data):
        raise InputError(
            f"an image of encoding {message.encoding[:40]!r} holds the bytes of a JPEG; have the driver "
            "decode its MJPEG (usb_cam: pixel_format mjpeg2rgb), or use its compressed topic"
        )
    if encoding in _PACKED_YUV or encoding in _PLANAR_YUV:
        planar = encoding in _PLANAR_YUV
        if message.width % 2 or (planar and message.height % 2):
            raise InputError(f"a {encoding} image cannot have the odd size {message.width}x{message.height}")
        if planar:
            return _TwoPlanePixels(rows(message, "u1", 1, message.height * 3 // 2), _PLANAR_YUV[encoding], 0)
        return _PackedYuvPixels(rows(message, "u1", 2), _PACKED_YUV[encoding], 0)
    if plain := re.fullmatch(r"(8|16)uc([134]?)", encoding):
        encoding = _guess(message.encoding, USUAL_ORDER[int(plain[2] or 1)] + plain[1])
    named = re.fullmatch(r"(\D+)(8|16)", encoding)
    if not named or named[1] not in ORDERS:
        advice = (
            "it looks like depth, so choose the colour topic"
            if encoding.startswith(("32f", "64f"))
            else "have the driver send rgb8, bgr8, mono8, yuyv, uyvy, nv12 or Bayer"
        )
        raise InputError(f"cannot read the encoding {message.encoding[:40]!r} as a picture; {advice}")
    return ordered_pixels(rows(message, f"u{int(named[2]) // 8}", ORDERS[named[1]][0]), named[1])


@functools.lru_cache
def _guess(encoding: str, guess: str) -> str:
    """Cached, so that each guess is announced once."""
    log.warning("the encoding %s does not say what its channels are; reading it as %s", encoding, guess)
    return guess
