import array
import logging
import struct
import tracemalloc

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bag_messages import MOSAICS, compressed, encoded, mosaic, packed, raw, sent

from lkcat.errors import InputError
from lkcat.messages import raw as raw_module
from lkcat.messages.decode import decode_frame
from lkcat.pictures.box import Box
from lkcat.sources.recording import header

NOISE = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
ORANGE = np.full((24, 32, 3), (20, 100, 200), np.uint8)
COLOUR = [f"{order}{bits}" for order in ("rgb", "bgr", "rgba", "bgra") for bits in (8, 16)]
YUV = ["yuyv", "yuv422_yuy2", "uyvy", "yuv422", "nv12", "nv21"]
BAYER = [f"bayer_{pattern}{bits}" for pattern in MOSAICS for bits in (8, 16)]
ALL = [*COLOUR, *YUV, *BAYER, "mono8", "mono16"]


def picture(message):
    return decode_frame(message).pixels.image()


def test_a_frame_keeps_its_stamp_and_frame_id():
    frame = decode_frame(sent(NOISE, "bgr8", header=header(1_700_000_000_123_456_789, "eye")))
    assert (frame.stamp, frame.frame_id) == (1_700_000_000_123_456_789, "eye")


@pytest.mark.parametrize("encoding", COLOUR)
def test_every_channel_order_gives_the_same_picture(encoding):
    np.testing.assert_array_equal(picture(sent(NOISE, encoding)), NOISE)


@pytest.mark.parametrize(("name", "meant"), [("8UC1", "mono8"), ("8UC3", "bgr8"), ("8UC4", "bgra8")])
def test_bare_channel_counts_are_guessed_with_one_warning(name, meant, caplog):
    raw_module._guess.cache_clear()
    with caplog.at_level(logging.WARNING):
        for _ in range(3):
            np.testing.assert_array_equal(
                picture(raw(encoded(NOISE, meant), name)), picture(sent(NOISE, meant))
            )
    assert len(caplog.records) == 1 and name in caplog.text and meant in caplog.text


@pytest.mark.parametrize("kind", [bytes, bytearray, lambda data: array.array("B", data)])
def test_data_may_be_any_buffer(kind):
    np.testing.assert_array_equal(picture(sent(NOISE, "bgr8", data=kind(NOISE.tobytes()))), NOISE)


@pytest.mark.parametrize("encoding", [*YUV[:4], "YUYV"])
def test_packed_yuv_has_the_right_byte_order(encoding):
    values = [81, 90, 81, 240] if "yuy" in encoding.lower() else [90, 81, 240, 81]
    decoded = picture(raw(np.array(values, np.uint8).reshape(1, 2, 2), encoding))
    np.testing.assert_allclose(decoded, [[[0, 0, 254]] * 2], atol=2)


@pytest.mark.parametrize("encoding", YUV)
def test_yuv_keeps_its_colour(encoding):
    np.testing.assert_allclose(picture(sent(ORANGE, encoding)), ORANGE, atol=2)


@pytest.mark.parametrize("encoding", ["h264", "32FC1", "8UC2", "", "rgb32", "8SC3"])
def test_an_unreadable_encoding_is_named(encoding):
    with pytest.raises(InputError, match=f"'{encoding}'"):
        decode_frame(raw(NOISE, encoding))


@pytest.mark.parametrize("encoding", BAYER)
def test_a_flat_mosaic_comes_back_as_its_colour(encoding):
    np.testing.assert_array_equal(picture(sent(ORANGE, encoding)), ORANGE)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_sixteen_bits_keep_their_contrast_in_either_byte_order(bits, order):
    ramp = np.arange(256).reshape(16, 16)
    message = raw((ramp << bits - 8).astype(f"{order}u2"), "mono16")
    np.testing.assert_array_equal(picture(message), ramp)


@pytest.mark.parametrize("padding", [1, 8])
@pytest.mark.parametrize("encoding", ALL)
def test_padded_rows_give_the_same_picture(encoding, padding):
    np.testing.assert_array_equal(picture(sent(NOISE, encoding, padding)), picture(sent(NOISE, encoding)))


@pytest.mark.parametrize(
    ("fault", "numbers"),
    [
        ({"step": 0}, "at least 96 bytes, but its step is 0"),
        ({"step": 95}, "at least 96 bytes, but its step is 95"),
        ({"data": NOISE.ravel()[:-1]}, "needs 2304 bytes, but has 2303"),
        ({"data": b""}, "needs 2304 bytes, but has 0"),
        ({"width": 0}, "0x24"),
        ({"width": 2**31, "height": 2**31, "step": 2**32 - 1}, "over the limit"),
    ],
)
def test_a_wrong_layout_is_refused_with_its_numbers(fault, numbers):
    with pytest.raises(InputError, match=numbers):
        decode_frame(sent(NOISE, "rgb8", **fault))


@pytest.mark.parametrize("ending", [".jpg", ".png", ".tiff", ".webp"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "jpeg",
        "png",
        "JPG",
        "rgb8; jpeg compressed bgr8",
        "rgb8; png compressed ",
        "bgra8;jpeg",
        "rgb8; jpeg",
    ],
)
def test_the_codec_comes_from_the_bytes_and_the_first_word_swaps_nothing(text, ending):
    np.testing.assert_allclose(picture(compressed(packed(ORANGE, ending), text)), ORANGE, atol=3)


@pytest.mark.parametrize("ending", [".jpg", ".png"])
def test_the_last_word_is_the_order(ending):
    pixels = decode_frame(compressed(packed(ORANGE[..., ::-1], ending), "bgr8; x compressed rgb8")).pixels
    np.testing.assert_allclose(pixels.region(Box(4, 4, 8, 8), 8), ORANGE[:8, :8], atol=3)
    np.testing.assert_allclose(pixels.image(), ORANGE, atol=3)


def test_grey_and_mosaic_and_deep_pictures():
    grey = picture(compressed(packed(ORANGE[..., 1], ".jpg"), "yuv422_yuy2; jpeg compressed mono8"))
    np.testing.assert_allclose(grey, 100, atol=1)
    for text in "bayer_rggb8; png compressed ", "bayer_rggb8; png compressed bayer_rggb8":
        np.testing.assert_array_equal(
            picture(compressed(packed(mosaic(ORANGE, "rggb"), ".png"), text)), ORANGE
        )
    twelve_bits = packed(NOISE[..., 0].astype(np.uint16) << 4, ".png")
    np.testing.assert_array_equal(picture(compressed(twelve_bits, "mono16; png compressed ")), NOISE[..., 0])


@pytest.mark.parametrize(
    "data", [b"", b"junk" * 40, packed(NOISE, ".jpg")[:900], packed(NOISE, ".png")[:900]]
)
def test_empty_junk_and_cut_off_data_are_refused(data):
    with pytest.raises(InputError):
        picture(compressed(data, "jpeg"))


def test_a_huge_compressed_picture_is_refused_by_its_header():
    data = bytearray(packed(NOISE, ".jpg"))
    struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, 12_000, 12_000)
    with pytest.raises(InputError, match="12000x12000 is over the limit"):
        decode_frame(compressed(bytes(data), "jpeg"))


@pytest.mark.parametrize("encoding", ALL)
@given(st.integers(0, 31), st.integers(0, 23), st.integers(1, 32), st.integers(1, 24))
def test_a_region_equals_that_part_of_the_whole_picture(encoding, x, y, width, height):
    box, message = Box(x, y, width, height).intersection(Box(0, 0, 32, 24)), sent(NOISE, encoding, 2)
    np.testing.assert_array_equal(decode_frame(message).pixels.region(box, 1), picture(message)[box.slices])


@pytest.mark.parametrize("encoding", ["rgb8", "bgra8", "yuyv", "nv12", "bayer_rggb8", "mono16"])
def test_a_region_converts_only_its_own_pixels(encoding):
    message = sent(cv2.resize(NOISE, (1920, 1080)), encoding)
    tracemalloc.start()
    decode_frame(message).pixels.region(Box(901, 501, 100, 100), 100)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200_000


@pytest.mark.parametrize("encoding", ["yuyv", "uyvy"])
def test_a_large_yuv_region_is_halved_first_and_shows_the_same(encoding):
    pixels, box = (
        decode_frame(sent(cv2.resize(NOISE, (1280, 720)), encoding, 3)).pixels,
        Box(281, 1, 719, 719),
    )
    region = pixels.region(box, 128)
    assert region.shape == (359, 358, 3)
    whole = cv2.resize(pixels.image()[box.slices], (358, 359), interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(region, whole).mean() < 8
    np.testing.assert_array_equal(pixels.region(box, 128), region)
