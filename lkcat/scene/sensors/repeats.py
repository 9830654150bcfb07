"""Noticing a frozen camera, whose driver goes on publishing its last picture."""

from __future__ import annotations

import zlib

from lkcat.pictures.box import Box
from lkcat.scene.sensors.frame import Frame

_STAMPS = 2
"""A driver may alternate between two buffers."""
_SIDE = 64
"""Pixels at which a JPEG is decoded for its checksum, at least."""


class Repeats:
    """A frame is a repeat if it has the stamp of a recent one, and its pixels are not known to differ.

    Only frames with a stamp that was there before get a checksum. So a camera with stamps of its own pays
    nothing, and one that leaves them all 0 loses only its second frame.
    """

    def __init__(self) -> None:
        self._checksums: dict[int, int | None] = {}

    def is_repeat(self, frame: Frame) -> bool:
        if frame.stamp not in self._checksums:
            self._checksums = dict([*self._checksums.items(), (frame.stamp, None)][-_STAMPS:])
            return False
        pixels, before = frame.pixels, self._checksums[frame.stamp]
        checksum = zlib.crc32(pixels.region(Box(0, 0, pixels.width, pixels.height), _SIDE).tobytes())
        self._checksums[frame.stamp] = checksum
        return before in (None, checksum)
