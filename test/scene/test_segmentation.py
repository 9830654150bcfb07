from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from support.scenes import apart

from lkcat.scene.detection.depth.segmentation import segment
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.surface import Surface
from lkcat.sources.desk import CATEGORIES, DESK_HEIGHT, Desk, Item, look_at, make_thing, photograph


def places(items, pose=None, size=(640, 480)):
    shot = photograph(Desk(items), pose, size, noise=True)
    return [
        found.placement.moved(shot.pose) for found in segment(Surface.of(shot.depth, shot.camera)).objects
    ]


@pytest.mark.parametrize("lying", [False, True])
@pytest.mark.parametrize("category", CATEGORIES)
def test_the_body_has_its_centre_size_direction_and_support(category, lying):
    item = Item(make_thing(category, 5), 0.1, -0.05, yaw=70, lying=lying)
    (place,) = places([item], look_at(0.8, 40, 15))
    assert apart(place.centre, item.centre) < 0.015
    assert place.size == pytest.approx((max(item.size[:2]), min(item.size[:2]), item.size[2]), abs=0.02)
    assert place.support == pytest.approx((0, 0, 1, -DESK_HEIGHT), abs=0.01)
    assert np.linalg.det(place.pose) == pytest.approx(1)
    if item.direction:
        assert abs(place.pose[:3, 0] @ item.direction) > np.cos(np.radians(10))


@pytest.mark.parametrize(
    "pose", [look_at(1.0, 20), look_at(1.6, 30, 50), look_at(0.7, 88), look_at(2.2, 15, -30)]
)
def test_desk_floor_and_wall_are_not_objects(pose):
    assert places([], pose) == []


def test_touching_and_stacked_objects_are_apart():
    box = Item(make_thing("box", 2), lying=True)
    cup = Item(make_thing("cup", 2), lift=box.size[2])
    can = make_thing("can", 2)
    items = [box, cup, Item(can, x=(box.size[0] + can.size[0]) / 2)]
    found = places(items)
    assert len(found) == 3
    assert all(min(apart(place.centre, item.centre) for place in found) < 0.015 for item in items)
    on_top = min(found, key=lambda place: apart(place.centre, cup.centre))
    assert -on_top.support[3] == pytest.approx(DESK_HEIGHT + box.size[2], abs=0.01)


def test_an_object_on_the_floor_stands_on_the_floor():
    item = Item(make_thing("box", 1), 0, -0.9, lift=-DESK_HEIGHT)
    place = min(
        places([item], look_at(1.0, 55, target=item.centre)), key=lambda p: apart(p.centre, item.centre)
    )
    assert apart(place.centre, item.centre) < 0.015
    assert place.support == pytest.approx((0, 0, 1, 0), abs=0.02)


def test_a_held_object_has_no_support():
    item = Item(make_thing("can", 1), lift=0.25)
    (place,) = places([item], look_at(0.6, 30, target=item.centre))
    assert place.support is None
    assert apart(place.centre, item.centre) < 0.015


def test_a_flat_box_is_found_at_720p():
    item = Item(make_thing("box", 3, flat=True), yaw=20)
    (place,) = places([item], look_at(1.1, 50), (1280, 720))
    assert apart(place.centre, item.centre) < 0.015


def assert_sound(found):
    """What holds for the objects of any depth picture."""
    taken = found.room.copy()
    for one in found.objects:
        place = one.placement
        assert np.isfinite(place.pose).all() and np.isfinite(place.size).all()
        assert place.pose[:3, :3].T @ place.pose[:3, :3] == pytest.approx(np.eye(3), abs=1e-6)
        assert np.linalg.det(place.pose) == pytest.approx(1)
        assert place.size[0] >= place.size[1] >= 0 and place.size[2] >= 0
        assert cv2.boundingRect(one.mask.view(np.uint8)) == (0, 0, one.box.width, one.box.height)
        points = found.surface.points[one.box.slices][one.mask]
        assert len(points) == len(one.points) and (points[:, 2] > 0).all()
        assert apart(place.position, points.mean(axis=0)) < 0.001
        assert not taken[one.box.slices][one.mask].any()
        taken[one.box.slices] |= one.mask


@cache
def desk_of_three(seed):
    spots = zip(np.random.default_rng(seed).permutation(CATEGORIES).tolist(), (-0.24, 0, 0.24), strict=False)
    return Desk([Item(make_thing(category, seed), x, yaw=40 * seed) for category, x in spots])


@given(
    seed=st.integers(0, 9),
    size=st.tuples(st.integers(330, 700), st.integers(241, 400)).filter(lambda size: size[0] > 1.3 * size[1]),
    elevation=st.integers(35, 60),
    noise=st.booleans(),
    bad_value=st.sampled_from([0, -1, np.nan, np.inf, -np.inf, 1e30]),
    bad_share=st.sampled_from([0.001, 0.01, 0.03]),
)
def test_objects_are_found_and_placed_in_spoiled_depth(seed, size, elevation, noise, bad_value, bad_share):
    shot = photograph(desk_of_three(seed), look_at(0.9, elevation), size, noise, seed)
    depth = shot.depth.copy()
    depth[np.random.default_rng(seed).random(depth.shape) < bad_share] = bad_value
    depth[:9] = depth[:, -7:] = bad_value
    found = segment(Surface.of(depth, shot.camera))
    assert_sound(found)
    labels = cv2.resize(shot.labels, found.room.shape[::-1], interpolation=cv2.INTER_NEAREST)
    covered = np.array([np.bincount(labels[o.box.slices][o.mask], minlength=4) for o in found.objects])
    pieces = np.bincount(covered.argmax(axis=1), minlength=4)
    assert set(pieces[1:]) <= {1, 2}  # Holes can cut the inside of a cup or a bowl off its outside.
    assert (covered[:, 1:].max(axis=1) > 0.9 * covered.sum(axis=1)).all()
    assert (covered.sum(axis=0) > 0.5 * np.bincount(labels[found.surface.depth > 0]))[1:].all()
    moved = [one.placement.moved(shot.pose) for one in found.objects]
    footprint_errors = []
    for item in shot.desk.items:
        place = min(moved, key=lambda place: apart(place.centre, item.centre))
        assert apart(place.centre, item.centre) < 0.015
        assert place.size[2] == pytest.approx(item.size[2], abs=0.02)
        assert place.support == pytest.approx((0, 0, 1, -DESK_HEIGHT), abs=0.01)
        footprint_errors.append(np.abs(np.sort(item.size[:2])[::-1] - place.size[:2]).max())
    assert sorted(footprint_errors)[1] < 0.02  # In noise, a small box may be fitted as a cylinder.


@pytest.mark.parametrize(("seed", "size", "elevation"), [(7, (640, 480), 42), (2, (645, 263), 38)])
def test_a_box_with_a_face_seen_edge_on_is_one_object(seed, size, elevation):
    shot = photograph(desk_of_three(seed), look_at(0.9, elevation), size)
    assert len(segment(Surface.of(shot.depth, shot.camera)).objects) == 3


@pytest.mark.filterwarnings("error")
@settings(max_examples=100)
@example(values=np.full((9, 1), 0.5, np.float32), block=6)
@given(
    values=arrays(
        np.float32,
        array_shapes(min_dims=2, max_dims=2, max_side=12),
        elements=st.sampled_from([0.5, 0.515625, 0.625, 2.0, 0, np.nan, np.inf]) | st.floats(width=32),
    ),
    block=st.integers(1, 12),
)
def test_any_depth_is_segmented_without_an_error(values, block):
    depth = values.repeat(block, 0).repeat(block, 1)
    height, width = depth.shape
    found = segment(Surface.of(depth, Camera(width, height, 100.0, 100.0, width / 2, height / 2)))
    assert found.room.shape == (height, width)
    assert_sound(found)
