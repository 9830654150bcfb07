"""RVL, the run-length and variable-length code for depth of compressed_depth_image_transport."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.errors import InputError


def decode_rvl(stream: bytes, width: int, height: int) -> NDArray[np.uint16]:
    pixels = np.zeros(width * height, np.uint16)
    if not unpack(np.frombuffer(stream, "<u4", len(stream) // 4), pixels):
        raise InputError(f"the RVL stream is cut off or does not describe {width}x{height} pixels")
    return pixels.reshape(height, width)


@jit
def unpack(words: NDArray[np.uint32], pixels: NDArray[np.uint16]) -> bool:
    """Fill zeroed `pixels`; false unless the stream covers exactly all of them.

    Nibbles, top one first, carry three bits of a number each and a bit for "more". The numbers are a count
    of zeros, a count of others, then that many zigzag differences, over and over.
    """
    done = value = shift = previous = 0
    pending = -1  # Differences still to come; -1 before a count of zeros, 0 before a count of others.
    for index in range(8 * len(words)):
        nibble = np.int64(words[index >> 3]) >> (28 - 4 * (index & 7))
        value |= int(nibble & 7) << shift
        shift += 3
        if nibble & 8:
            if shift > 33:
                return False
            continue
        if pending > 0:
            previous += (value >> 1) ^ -(value & 1)
            pixels[done] = previous & 0xFFFF
            done += 1
            pending = pending - 1 if pending > 1 else -1
        elif value > len(pixels) - done:
            return False
        elif pending < 0:
            done += value
            pending = 0
        else:
            pending = value if value else -1
        if done == len(pixels):
            return True
        value = shift = 0
    return False
