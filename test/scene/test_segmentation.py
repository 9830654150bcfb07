import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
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


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 12), st.integers(0, 99))
def test_any_depth_gives_finite_poses(width, height, block, seed):
    values = np.random.default_rng(seed).choice([0.5, 0.52, 0.6, 2.0, 0, np.nan, np.inf], (height, width))
    depth = values.repeat(block, 0).repeat(block, 1)[:height, :width].astype(np.float32)
    camera = Camera(width, height, 100.0, 100.0, width / 2, height / 2)
    found = segment(Surface.of(depth, camera))
    assert found.room.shape == (height, width)
    assert all(np.isfinite(one.placement.pose).all() for one in found.objects)
