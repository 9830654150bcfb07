import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support.bag_messages import compressed, depth_header, packed, raw, rvl

from lkcat.errors import InputError
from lkcat.messages.decode import decode_depth
from lkcat.messages.rvl import decode_rvl

STEPS = np.array([[0, 1000, 1001, 65535]], np.uint16)
METRES = [[np.nan, 1.0, 1.001, 65.535]]
INVERSE = np.array([[0, 9091, 4041]], np.uint16)
NOISY_HEADER = b"\x00\x00\x00\x008\xa9\xe0N\xa1\x7f\x00\x00"


def assert_metres(message, expected, **options):
    metres = decode_depth(message, **options).metres
    assert metres.dtype == np.float32
    np.testing.assert_allclose(metres, expected, rtol=1e-6)


def test_depth_honours_the_byte_order():
    assert_metres(raw(np.array([[3, 0xE8]], np.uint8), "16UC1", width=1, is_bigendian=1), [[1.0]])
    assert_metres(raw(np.array([[1.5]], ">f4"), "32FC1"), [[1.5]])


def test_depth_rows_may_be_padded_and_must_be_whole():
    assert_metres(raw(STEPS.repeat(3, axis=0), "16UC1", padding=3), METRES * 3)
    with pytest.raises(InputError, match="at least 8 bytes"):
        assert_metres(raw(STEPS, "16UC1", step=4), METRES)


@pytest.mark.parametrize("head", [NOISY_HEADER, bytes(12), b"\xff" * 12])
@pytest.mark.parametrize(
    "text",
    [
        "16UC1; compressedDepth",
        "16UC1; compressedDepth png",
        "mono16; compressedDepth",
        "compressedDepth",
        "",
    ],
)
def test_the_header_of_integer_depth_is_skipped_and_ignored(text, head):
    assert_metres(compressed(head + packed(STEPS, ".png"), text), METRES)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("text", ["32FC1; compressedDepth", "32FC1; compressedDepth png", "compressedDepth"])
def test_float_depth_is_quantised_inverse_depth(text, order):
    assert_metres(compressed(depth_header(order=order) + packed(INVERSE, ".png"), text), [[np.nan, 1, 2]])


def test_the_quantisation_comes_from_the_header():
    png, text = packed(np.array([[2045]], np.uint16), ".png"), "32FC1; compressedDepth"
    assert_metres(compressed(depth_header(2550, -505) + png, text), [[1.0]])
    with pytest.raises(InputError, match="quantisation"):
        assert_metres(compressed(bytes(12) + png, text), [[1.0]])


def test_rvl_decodes_the_worked_example():
    data = NOISY_HEADER + struct.pack("<II", 4, 1) + bytes.fromhex("21f38a1200000000")
    assert_metres(compressed(data, "16UC1; compressedDepth rvl"), [[np.nan, 1, 1.001, np.nan]])
    assert_metres(compressed(depth_header() + rvl(INVERSE), "32FC1; compressedDepth rvl"), [[np.nan, 1, 2]])


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2), elements=st.integers(0, 65535) | st.just(0)))
def test_rvl_gives_back_any_image(steps):
    np.testing.assert_array_equal(decode_rvl(rvl(steps)[8:], *steps.shape[::-1]), steps)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (rvl(STEPS.repeat(9, axis=0))[:-8], "cut off"),
        (struct.pack("<II", 2, 1) + rvl(STEPS)[8:], "does not describe 2x1"),
        (struct.pack("<II", 4, 1) + b"\xff" * 40, "cut off"),
        (struct.pack("<II", 2**32 - 1, 2**32 - 1) + bytes(8), "not within"),
        (struct.pack("<II", 0, 4) + bytes(8), "not within"),
        (b"1234", "neither PNG nor RVL"),
    ],
)
def test_cut_off_and_absurd_rvl_is_refused(body, reason):
    with pytest.raises(InputError, match=reason):
        assert_metres(compressed(bytes(12) + body, "16UC1; compressedDepth rvl"), METRES)


@pytest.mark.parametrize("ending", [".jpg", ".png"])
def test_eight_bit_depth_is_refused(ending):
    with pytest.raises(InputError, match="compressedDepth"):
        assert_metres(compressed(packed(STEPS.astype(np.uint8), ending), "16UC1; jpeg compressed"), METRES)


def test_a_headerless_png_or_tiff_is_accepted():
    assert_metres(compressed(packed(STEPS, ".png"), "16UC1; png compressed "), METRES)
    assert_metres(
        compressed(packed(np.float32([[1.5, 0]]), ".tiff"), "32FC1; tiff compressed "), [[1.5, np.nan]]
    )


def test_the_unit_comes_from_the_encoding_or_the_setting():
    for encoding in "16UC1", "mono16":
        assert_metres(raw(np.uint16([[1500]]), encoding), [[1.5]])
    assert_metres(raw(np.uint16([[7500]]), "16UC1"), [[1.5]], unit=0.0002)
    assert_metres(raw(np.float32([[1.5]]), "32FC1"), [[1.5]], unit=0.0002)
    assert_metres(raw(np.float64([[1.5]]), "64FC1"), [[1.5]])
    with pytest.raises(InputError, match="'rgb8'"):
        assert_metres(raw(np.zeros((1, 1, 3), np.uint8), "rgb8"), [[0]])


def test_every_kind_of_hole_is_nan():
    assert_metres(raw(np.float32([[0, np.nan, np.inf, -np.inf, -1, 2]]), "32FC1"), [[np.nan] * 5 + [2]])
