import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference_features as reference

from lkcat.errors import InputError, SettingError
from lkcat.features import windows
from lkcat.features.detectors import quotas
from lkcat.features.extract import FeatureSettings, extract
from lkcat.features.filters import intensity

CHOICES = {name: spec.choices for name, _, spec in FeatureSettings().walk()}


def pixels(features):
    return features.positions * 128 - 0.5


def nearest(points, others):
    return np.linalg.norm(points[:, None] - others, axis=2).min(axis=1, initial=np.inf)


def blob(sigma):
    y, x = np.mgrid[:128, :128]
    return np.uint8(20 + 220 * np.exp(-((x - 60) ** 2 + (y - 70) ** 2) / (2 * sigma**2)))


def test_quotas_are_the_tables_of_the_thesis():
    assert quotas(78) == (25, 18, 11, 9, 6, 5, 4)
    assert quotas(156) == (50, 36, 22, 18, 12, 10, 8)
    assert all(sum(quotas(points)) == points for points in range(1, 513))


@pytest.mark.parametrize(
    ("halved", "floors"),
    [(False, (0.99, 0.99, 0.99, 0.92, 0.94, 0.82, 0.93)), (True, (0.99, 0.99, 0.93, 0.92, 0.87, 0.82, 0.93))],
)
def test_decimated_scales_find_the_points_of_full_size_filters(halved, floors):
    errors = {sigma: [] for sigma in reference.SCALES}
    for crop in map(reference.texture, range(120)):
        features = extract(crop, FeatureSettings(halved_harris=halved))
        for sigma, (points, _) in zip(reference.SCALES, reference.extract(crop), strict=True):
            found = pixels(features)[np.isclose(features.scales, sigma)]
            # A halved level ends short of the right and lower edge, so its mirror image differs there.
            errors[sigma] += list(nearest(points[points.max(axis=1) < 127 - 4 * sigma], found))
    for (sigma, distances), floor in zip(errors.items(), floors, strict=True):
        assert np.mean(np.array(distances) <= max(1, sigma / 2)) >= floor, sigma


@given(st.integers(0, 999))
def test_a_transposed_crop_gives_transposed_features(seed):
    crop = reference.texture(seed)
    a, b = extract(crop, FeatureSettings()), extract(crop.T, FeatureSettings())
    np.testing.assert_allclose(pixels(a), pixels(b)[:, ::-1], atol=0.02)
    same = np.isclose(a.descriptors, b.descriptors[:, [1, 0, 4, 3, 2, 8, 7, 6, 5]], atol=1e-4).all(axis=1)
    assert same.mean() > 0.95


@pytest.mark.parametrize("detector", CHOICES["detector"])
@pytest.mark.parametrize(("descriptor", "length"), [("jet", 9), ("sift", 128), ("window", 70)])
def test_every_detector_goes_with_every_descriptor(detector, descriptor, length):
    settings = FeatureSettings(detector=detector, descriptor=descriptor, points=50)
    for side in (32, 101):
        crop = reference.texture(1, side, side)
        features = extract(cv2.cvtColor(crop, cv2.COLOR_GRAY2BGR), settings)
        assert (side == 32 or len(features)) and len(features) <= 50
        assert features.descriptors.shape == (len(features), length)
        assert features.descriptors.dtype == features.positions.dtype == np.float32
        assert ((features.positions > 0) & (features.positions < 1)).all()
        np.testing.assert_array_equal(features.descriptors, extract(crop, settings).descriptors)
    assert extract(np.full((128, 128), 77, np.uint8), settings).descriptors.shape == (0, length)


def test_harris_finds_corners_and_laplace_finds_blobs():
    square = np.zeros((128, 128), np.uint8)
    square[30:90, 40:100] = 200
    corners = extract(square, FeatureSettings(detector="harris", scale=1))
    assert len(corners) == 4
    assert nearest(np.array([[40, 30], [99, 30], [40, 89], [99, 89]]), pixels(corners)).max() < 2
    centre = extract(blob(4), FeatureSettings(detector="laplace", scale=4, points=1))
    np.testing.assert_allclose(pixels(centre), [[60, 70]], atol=0.1)


@given(st.floats(1.5, 7))
def test_harris_laplace_selects_the_scale_of_a_blob(sigma):
    features = extract(blob(sigma), FeatureSettings(detector="harris_laplace"))
    on_blob = np.linalg.norm(pixels(features) - (60, 70), axis=1) < 1.5
    assert on_blob.sum() == 1
    assert abs(np.log2(features.scales[on_blob][0] / sigma)) < 0.2


def test_sift_is_that_of_opencv():
    crop = reference.texture(2, 96, 96)
    keypoints, descriptors = cv2.SIFT.create().detectAndCompute(crop, None)
    features = extract(crop, FeatureSettings(detector="sift", descriptor="sift", points=512))
    assert len(features) == len(keypoints)
    assert nearest(features.descriptors * 512, descriptors).max() < 1


@pytest.mark.parametrize(("count", "columns", "rows"), [(15, 3, 5), (45, 5, 9), (153, 9, 17)])
def test_grids(count, columns, rows):
    x, y = extract(reference.texture(3), FeatureSettings(detector="grid", windows=count)).positions.T
    assert (len(x), len(set(x)), len(set(y))) == (count, columns, rows)


@given(st.integers(0, 99), st.floats(0.1, 2), st.floats(-1, 1))
def test_window_descriptor_filters_the_normalised_window_under_any_light(seed, gain, offset):
    image = intensity(reference.texture(seed))
    window = image[50 - 18 : 50 + 19, 70 - 18 : 70 + 19].astype(float)
    window, expected = np.pad((window - window.mean()) / window.std(), 4), []
    for sigma in windows.SCALES:
        level = cv2.GaussianBlur(window, (37, 37), sigma)
        expected += [level[22, 22], *reference.jets(level, sigma, np.array([[22, 22]]))[0]]
    found = windows.window_descriptors(np.float32(gain * image + offset), np.float32([[70, 50, 1]]))
    np.testing.assert_allclose(found[0], expected, atol=2e-3)


def test_tone_is_a_power_of_the_grey_values():
    crop = reference.texture(4)
    expected = extract(np.uint8(np.round(np.sqrt(crop * 255.0))), FeatureSettings())
    np.testing.assert_array_equal(extract(crop, FeatureSettings(tone=0.5)).descriptors, expected.descriptors)


def test_bad_input_is_named():
    with pytest.raises(SettingError, match="15, 45 or 153"):
        FeatureSettings(windows=20)
    with pytest.raises(InputError, match="32 pixels"):
        extract(np.zeros((8, 8), np.uint8), FeatureSettings())
