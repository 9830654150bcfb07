import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support.shapes import shape

from lkcat.features import pooled
from lkcat.features.colour import colour_histogram
from lkcat.features.pooled import PooledSettings, pooled_jets


def reference_descriptors(level, positions):
    level, side = level.astype(float), len(level) // 4
    stencils = [
        [[0, 0, 0], [-1, 0, 1], [0, 0, 0]],
        [[0, -1, 0], [0, 0, 0], [0, 1, 0]],
        [[0, 0, 0], [1, -2, 1], [0, 0, 0]],
        [[1, 0, -1], [0, 0, 0], [-1, 0, 1]],
        [[0, 1, 0], [0, -2, 0], [0, 1, 0]],
    ]
    jet = np.stack([np.pad(ndimage.correlate(level, stencil)[1:-1, 1:-1], 1) for stencil in stencils], -1)
    steered = jet @ pooled.STEERING[:5]
    blocks = np.maximum(steered, steered * pooled.STEERING[5]).reshape(side, 4, side, 4, 16).mean((1, 3))
    for axis in (0, 1):
        blocks = ndimage.correlate1d(blocks, [0.3, 0.4, 0.3], axis, mode="nearest")
    around = np.clip((positions * side).astype(int)[:, :, None] + [-2, 0, 2], 0, side - 1)
    cells = np.array([blocks[np.ix_(ys, xs)].ravel() for xs, ys in around])
    return (cells / (np.sqrt((cells**2).mean(1, keepdims=True)) + 6)) ** 0.75


@given(st.integers(0, 999), st.sampled_from([32, 64, 128]))
def test_descriptors_equal_the_plain_version(seed, side):
    rng = np.random.default_rng(seed)
    level, positions = rng.uniform(0, 99, (side, side)).astype("f"), rng.uniform(0, 0.999, (9, 2)).astype("f")
    found = np.empty((9, pooled.LENGTH), "f")
    pooled.describe(pooled.cells(pooled.block_responses(level)), positions, found)
    np.testing.assert_allclose(found, reference_descriptors(level, positions), atol=2e-3)


def test_the_first_points_are_the_corners():
    picture = np.full((128, 128), 40, "B")
    picture[32:96, 32:96] = 200
    corners = pooled_jets(picture, PooledSettings(corners=4)).positions[:4] * 128
    np.testing.assert_allclose(np.abs(corners - 64), 32, atol=4)


def test_a_blank_crop_has_no_features_but_a_plain_ball_has():
    noisy = np.random.default_rng(0).normal(120, 3, (128, 128)).astype("B")
    assert len(pooled_jets(noisy, PooledSettings())) == 0
    assert len(pooled_jets(cv2.circle(noisy, (64, 64), 45, (150,), -1), PooledSettings())) > 300


def test_colour_follows_the_hue_more_than_the_light():
    mask = shape("square", 0) > 60
    red, dim_red, blue = (
        colour_histogram(mask * np.uint8(c)) for c in ((20, 20, 220), (15, 15, 150), (220, 20, 20))
    )
    assert abs(np.linalg.norm(red) - 1) < 1e-5
    assert red @ dim_red > 0.95 > 0.5 > red @ blue
