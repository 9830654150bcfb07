"""Metres from a depth image: raw, compressedDepth (PNG or RVL), or a plain 16-bit PNG."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lkcat.errors import InputError
from lkcat.messages.compressed import JPEG, stored_array, stored_size
from lkcat.messages.raw import payload, rows
from lkcat.messages.rvl import decode_rvl
from lkcat.pictures.pixels import Metres
from lkcat.scene.sensors.frame import to_metres

MAX_DEPTH_PIXELS = 4096 * 4096
DEPTH_KINDS = {"16uc1": "u2", "mono16": "u2", "16sc1": "i2", "32sc1": "i4", "32fc1": "f4", "64fc1": "f8"}

_HEADER_BYTES = 12
_PNG = b"\x89PNG"
_TIFF = (b"II*\0", b"MM\0*")


def depth_metres(message: Any, unit: float) -> Metres:
    """The distances in an Image or CompressedImage. Integers count `unit` metres."""
    with np.errstate(all="ignore"):
        return to_metres(_compressed(message) if hasattr(message, "format") else _raw(message), unit)


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_DEPTH_PIXELS:
        raise InputError(f"a depth image of {width}x{height} is not within 1 to {MAX_DEPTH_PIXELS:,} pixels")


def _raw(message: Any) -> NDArray:
    kind = DEPTH_KINDS.get(message.encoding.strip().lower())
    if kind is None:
        raise InputError(f"cannot read the encoding {message.encoding[:40]!r} as depth; use 16UC1 or 32FC1")
    _check_size(int(message.width), int(message.height))
    return rows(message, kind, 1)[..., 0]


def _compressed(message: Any) -> NDArray:
    data, text = payload(message).tobytes(), message.format.lower()
    if data.startswith(JPEG):
        raise InputError("JPEG cannot hold depth beyond 255 steps; use the compressedDepth topic")
    if data.startswith((_PNG, *_TIFF)):
        return _stored(data)
    body = data[_HEADER_BYTES:]
    if body.startswith(_PNG):
        steps = _stored(body)
    elif len(body) >= 8 and ("rvl" in text or text.rstrip().endswith("compresseddepth")):
        width, height = struct.unpack_from("<II", body)
        _check_size(width, height)
        steps = decode_rvl(body[8:], width, height)
    else:
        raise InputError(f"a depth image of format {message.format[:60]!r} holds neither PNG nor RVL")
    if "16uc1" in text or "mono16" in text:
        return steps
    # The header is in the sender's byte order, and holds noise unless the image is inverse depth.
    for order in "<>":
        kind, a, b = struct.unpack_from(f"{order}iff", data)
        if kind == 0 and 1 <= a <= 1e10 and -1e10 <= b <= 1 and ("32fc1" in text or b <= -1):
            return np.where(steps > 0, np.float32(a) / (steps.astype(np.float32) - np.float32(b)), 0)
    if "32fc1" in text:
        raise InputError("the header of a 32FC1 compressedDepth image has no usable quantisation")
    return steps


def _stored(data: bytes) -> NDArray:
    _check_size(*stored_size(data))
    array = stored_array(data)
    if array.itemsize == 1 or array.shape[2] != 1:
        raise InputError("depth needs one channel of 16 bits or more; use the compressedDepth topic")
    return array[..., 0]
