import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lkcat.pictures.box import Box
from lkcat.pictures.crop import CropRule
from lkcat.pictures.pixels import ArrayPixels
from lkcat.pictures.resize import resize


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 90), st.integers(0, 90), st.booleans())
def test_shrinking_averages_over_areas(width, height, wider, higher, colour):
    whole = np.random.default_rng(width).integers(0, 256, (height + higher + 2, width + wider + 2, 3), "B")
    image = whole[1:-1, 1:-1] if colour else whole[1:-1, 1:-1, 0]
    expected = cv2.resize(image.astype("f"), (width, height), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(resize(image, width, height), expected, atol=1)


def test_the_crop_is_the_centred_square():
    assert CropRule().box(640, 480) == Box(80, 0, 480, 480)
    assert CropRule(share=0.5).box(480, 640) == Box(120, 200, 240, 240)


def test_an_object_at_the_edge_stays_in_the_middle_of_its_crop():
    image, rule = np.zeros((100, 200, 3), "B"), CropRule(margin=0.5)
    image[2:22, 2:22] = 255
    crop = rule.cut(ArrayPixels(image), rule.box(200, 100, Box(2, 2, 20, 20)))
    np.testing.assert_allclose(np.argwhere(crop[..., 0] > 127).mean(axis=0), 63.5, atol=1)
