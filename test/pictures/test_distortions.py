import numpy as np
from support.shapes import shape

from lkcat.pictures.distortions import cluttered, occluded


def test_occlusion_covers_its_share_from_the_left():
    crop = shape("hexagon", 0)
    changed = (occluded(crop, 0.25, np.random.default_rng(0)) != crop).any(axis=2)
    assert changed[:, :32].mean() > 0.95 and not changed[:, 32:].any()


def test_clutter_replaces_the_background_and_keeps_the_object():
    crop = shape("triangle", 0)
    changed = (cluttered(crop, np.random.default_rng(0)) != crop).any(axis=2)
    assert changed[crop[..., 0] == 30].mean() > 0.95 and not changed[crop[..., 0] > 100].any()
