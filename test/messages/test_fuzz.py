"""Any message gives a sound picture or an InputError. LKCAT_FUZZ sets the rounds."""

import copy
import os
import random
from collections import Counter

import numpy as np
import pytest
from support.bag_messages import compressed, depth_header, packed, raw, rvl, sent
from support.mutation import mutated

from lkcat.errors import InputError
from lkcat.messages.decode import decode_depth, decode_frame
from lkcat.pictures.crop import CropRule

ROUNDS = int(os.environ.get("LKCAT_FUZZ", "1500"))
NOISE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
STEPS = NOISE[..., 0].astype(np.uint16) * 20 * (NOISE[..., 1] > 60)
ENCODINGS = ["rgb8", "bgra8", "mono8", "mono16", "rgb16", "yuyv", "nv21", "bayer_grbg8", "bayer_rggb16"]
PICTURES = [sent(NOISE, encoding) for encoding in ENCODINGS] + [
    compressed(packed(NOISE, ".jpg"), "rgb8; jpeg compressed rgb8"),
    compressed(packed(NOISE[..., 0], ".jpg"), "bayer_rggb8; jpeg compressed "),
    *(compressed(packed(NOISE, ending), "") for ending in (".jpg", ".png", ".tiff", ".webp", ".bmp")),
]
DEPTHS = [
    raw(STEPS, "16UC1"),
    raw(STEPS.astype(np.float32), "32FC1"),
    raw(STEPS.astype(np.float64), "64FC1"),
    compressed(packed(STEPS, ".png"), "16UC1; png compressed"),
    compressed(depth_header() + packed(STEPS, ".png"), "32FC1; compressedDepth png"),
    compressed(depth_header() + rvl(STEPS), "32FC1; compressedDepth rvl"),
    compressed(bytes(12) + rvl(STEPS), "16UC1; compressedDepth rvl"),
]


def damaged(rng, samples):
    message, other = copy.copy(rng.choice(samples)), rng.choice(PICTURES + DEPTHS)
    for _ in range(rng.randint(1, 3)):
        name = rng.choice([name for name in vars(message) if name not in ("header", "__msgtype__")])
        value = getattr(message, name)
        if name == "data":
            value = mutated(rng, bytes(value))
        elif isinstance(value, str):
            value = rng.choice([getattr(other, name, ""), mutated(rng, value.encode()).decode("latin-1")])
        else:
            value = rng.choice([0, 1, 2, 3, max(value - 1, 0), value + 1, value // 2, 2**16, 2**32 - 1])
        setattr(message, name, value)
    return message


def read_picture(message):
    pixels, rule = decode_frame(message).pixels, CropRule()
    assert rule.cut(pixels, rule.box(pixels.width, pixels.height)).shape[:2] == (128, 128)
    image = pixels.image()
    assert image.dtype == np.uint8
    assert image.shape in ((pixels.height, pixels.width), (pixels.height, pixels.width, 3))


def read_depth(message):
    metres = decode_depth(message).metres
    assert metres.dtype == np.float32 and metres.ndim == 2 and metres.size
    assert (np.isnan(metres) | (np.isfinite(metres) & (metres > 0))).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("samples", "read"), [(PICTURES, read_picture), (DEPTHS, read_depth)])
def test_damaged_messages_are_read_or_refused(samples, read):
    rng, endings = random.Random(8), Counter()
    for _ in range(ROUNDS):
        try:
            read(damaged(rng, samples))
            endings["read"] += 1
        except InputError as error:
            assert "\n" not in str(error)
            endings["refused"] += 1
    assert min(endings["read"], endings["refused"]) > ROUNDS / 20
