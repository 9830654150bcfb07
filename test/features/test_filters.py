import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference_features as reference

from lkcat.features.filters import decimate, gaussian_blur, intensity, laplacian_response
from lkcat.features.harris import harris_response, strongest_maxima
from lkcat.features.jets import jets

sides = st.integers(18, 150)
images = st.builds(reference.texture, st.integers(0, 99), sides, sides).map(intensity)
sigmas = st.floats(0.6, 9)


@given(images, sigmas)
def test_blur_equals_opencv(image, sigma):
    np.testing.assert_allclose(gaussian_blur(image, sigma), reference.blur(image, sigma), atol=1e-5)


@given(images)
def test_decimation_keeps_even_pixels(image):
    np.testing.assert_array_equal(decimate(image), image[::2, ::2])


@given(images, sigmas)
def test_interest_measures_follow_their_formulas(level, sigma):
    for found, expected in (
        (harris_response(level, sigma, 0.04), reference.harris(level, sigma)),
        (laplacian_response(level, sigma), reference.laplace(level, sigma)),
    ):
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


@given(st.integers(0, 99), sides, sides, st.integers(0, 60), st.floats(0, 2))
def test_maxima_are_the_strongest_peaks(seed, height, width, count, floor):
    response = np.random.default_rng(seed).standard_normal((height, width), np.float32)
    found, expected = strongest_maxima(response, count, floor), reference.maxima(response, count, floor)
    np.testing.assert_array_equal(found[:, 2], response[expected[:, 1], expected[:, 0]])
    np.testing.assert_allclose(found[:, :2], expected, atol=0.5)


def test_a_peak_between_pixels_is_found_once_and_exactly():
    y, x = np.mgrid[:32, :32].astype(np.float32)
    found = strongest_maxima(500 - (x - 10.5) ** 2 - (y - 20.25) ** 2, 5, 0.0)
    np.testing.assert_allclose(found[:, :2], [[10.5, 20.25]], atol=1e-3)


@given(images, st.lists(sigmas, min_size=1, max_size=3))
def test_jets_equal_full_size_derivatives_up_to_the_corners(image, scales):
    height, width = image.shape
    places = np.array([[0, 0], [width - 1, height - 1], [width // 2, height // 3], [3, height - 2]])
    points = np.float32([(*place, sigma) for sigma in scales for place in places])
    levels = {sigma: reference.blur(image.astype(float), sigma, reach=4) for sigma in points[:, 2].tolist()}
    expected = [reference.jets(levels[sigma], sigma, places) for sigma in points[::4, 2].tolist()]
    np.testing.assert_allclose(jets(image, points), np.concatenate(expected), atol=3e-4)


def test_pictures_narrower_than_a_vector_are_refused():
    with pytest.raises(ValueError, match="at least"):
        gaussian_blur(np.zeros((40, 15), np.float32), 1.0)
    with pytest.raises(ValueError, match="at least"):
        harris_response(np.zeros((40, 17), np.float32), 1.0, 0.04)
