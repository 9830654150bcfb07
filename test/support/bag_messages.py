"""Image messages as drivers send them, built without the product's decoders."""

import struct

import cv2
import numpy as np

from lkcat.messages.typestore import make
from lkcat.sources.recording import header, image_message

MOSAICS = ("rggb", "bggr", "gbrg", "grbg")


def raw(array, encoding, padding=0, **changes):
    message = image_message(array, encoding)
    message.is_bigendian = int(array.dtype.byteorder == ">")
    rows = message.data.reshape(message.height, -1)
    message.data = np.pad(rows, ((0, 0), (0, padding)), constant_values=171).ravel()
    message.step += padding
    vars(message).update(changes)
    return message


def compressed(data, text, stamp=0, frame_id=""):
    return make("sensor_msgs/msg/CompressedImage", header=header(stamp, frame_id), format=text, data=data)


def packed(array, ending):
    return cv2.imencode(ending, array)[1].tobytes()


def mosaic(bgr, pattern):
    out = np.empty(bgr.shape[:2], bgr.dtype)
    for index, colour in enumerate(pattern):
        cell = np.s_[index // 2 :: 2, index % 2 :: 2]
        out[cell] = bgr[cell][..., "bgr".index(colour)]
    return out


def encoded(bgr, encoding):
    """The array that a camera with this encoding sends for a picture."""
    if encoding.endswith("16"):
        return encoded(bgr, encoding[:-2] + "8").astype(np.uint16) * 257
    if encoding.startswith("bayer"):
        return mosaic(bgr, encoding[6:10])
    if encoding in ("yuyv", "yuv422_yuy2", "uyvy", "yuv422", "nv12", "nv21"):
        height, width = bgr.shape[:2]
        planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
        y, (u, v) = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
        colour = np.dstack((v, u) if encoding == "nv21" else (u, v)).reshape(height // 2, width)
        if encoding.startswith("nv"):
            return np.vstack([y, colour])
        pair = [y, colour.repeat(2, axis=0)]
        return np.dstack(pair if "yuy" in encoding else pair[::-1])
    code = {"rgb8": "RGB", "rgba8": "RGBA", "bgra8": "BGRA", "mono8": "GRAY"}.get(encoding)
    return cv2.cvtColor(bgr, getattr(cv2, f"COLOR_BGR2{code}")) if code else bgr


def sent(bgr, encoding, padding=0, **changes):
    return raw(encoded(bgr, encoding), encoding, padding, **{"height": len(bgr), **changes})


def rvl(steps):
    """Width, height and the code of a 16-bit image."""
    nibbles, values, previous, at = [], steps.ravel().tolist(), 0, 0

    def put(number):
        while number > 7:
            nibbles.append(number & 7 | 8)
            number >>= 3
        nibbles.append(number)

    while at < len(values):
        first = next((i for i in range(at, len(values)) if values[i]), len(values))
        end = next((i for i in range(first, len(values)) if not values[i]), len(values))
        put(first - at)
        put(end - first)
        for value in values[first:end]:
            put(2 * (value - previous) if value >= previous else 2 * (previous - value) - 1)
            previous = value
        at = end
    text = "".join(f"{nibble:x}" for nibble in nibbles + [0] * (-len(nibbles) % 8))
    words = [int(text[i : i + 8], 16) for i in range(0, len(text), 8)]
    return struct.pack(f"<II{len(words)}I", *steps.shape[::-1], *words)


def depth_header(a=10100.0, b=-1009.0, order="<"):
    return struct.pack(f"{order}iff", 0, a, b)
