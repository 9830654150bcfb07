"""The map, and what a robot needs to act on an answer, through the node."""

import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from lkcat_ros.action import Fetch
from lkcat_ros.msg import Sighting
from lkcat_ros.srv import ListObjects
from support import office_room as office
from support.room_node import Robot, centre_of
from support.ros_rig import DeskCamera
from visualization_msgs.msg import Marker, MarkerArray

from lkcat.sources import desk


def test_what_was_seen_is_listed_after_a_restart_without_a_camera(new_rig, model_file, cup_shot, tmp_path):
    rig, cup = new_rig.start(model=model_file, map_file=tmp_path / "objects.json"), cup_shot.desk.items[0]
    with DeskCamera(rig, [cup_shot]):
        found = rig.fetch("the cup right of the box", target_frame="map")
    assert (found.error_code, rig.stop()) == (Fetch.Result.FOUND, 0)
    rig.start(model=model_file, map_file=tmp_path / "objects.json")
    answer = rig.call(ListObjects, "list_objects", query=f"where is the {cup.thing.colour} cup")
    (seen,) = answer.objects
    assert (answer.success, answer.total, seen.track_id, seen.header.frame_id) == (
        True,
        1,
        found.track_id,
        "map",
    )
    assert math.dist(centre_of(seen), cup.centre) < 0.01
    assert (seen.surface, seen.has_approach, bytes(seen.picture.data[:2])) == ("table", True, b"\xff\xd8")
    missed = rig.fetch("a cup", 0.2)
    assert (missed.has_last_seen, missed.has_approach, missed.approach) == (True, True, seen.approach)


def test_the_service_refuses_by_name_and_markers_and_the_costmap_follow(new_rig, model_file, tmp_path):
    file = shutil.copy(Path(__file__).parents[1] / "scene/map-1.json", tmp_path)
    rig = new_rig.start(model=model_file, map_file=str(file))
    for fields, words in (({"query": "not the cup"}, "'not'"), ({"target_frame": "mars"}, "'mars'")):
        answer = rig.call(ListObjects, "list_objects", **fields)
        assert (answer.success, words in answer.message) == (False, True)
    none = rig.call(ListObjects, "list_objects", query="the box behind the bottle")
    assert (none.success, none.total, none.message) == (True, 0, "saw one box, but none behind the bottle")
    markers = rig.collect(MarkerArray, "lkcat/map_markers")
    names = [
        marker.text
        for marker in rig.until(lambda: markers)[0].markers
        if marker.type == Marker.TEXT_VIEW_FACING
    ]
    assert sorted(name.split()[0] for name in names) == ["bottle", "box", "cup", "cup"]
    Robot(rig).publish_costmap(office.costmap())
    for seen in (listed := rig.call(ListObjects, "list_objects", limit=3)).objects:
        at = seen.approach.pose.position
        assert (seen.approach_by_costmap, office.clearance(at.x, at.y) >= 0.25) == (True, True)
    assert (len(listed.objects), listed.total) == (3, 4)


def test_a_damaged_map_is_named_in_the_diagnostics(new_rig, model_file, tmp_path):
    (file := tmp_path / "objects.json").write_text('{"lkcat_map": 1, "fra')
    assert "is damaged" in new_rig.start(model=model_file, map_file=file).diagnostic("map").message


def test_a_found_cup_comes_with_its_points_its_handle_and_its_stance(rig, cup_shot):
    cup = replace(cup_shot.desk.items[0], yaw=-60)
    with DeskCamera(rig, [desk.photograph(replace(cup_shot.desk, items=[cup]), cup_shot.pose, (480, 360))]):
        (found,) = rig.fetch("a cup", target_frame="map").matches
        unsure = rig.fetch("a cup", 1.5, min_confidence=1.0)
        another = rig.fetch("another cup", 1.5)
    points = np.frombuffer(found.points.data, np.float32).reshape(found.points.width, 3)
    assert points.mean(axis=0) == pytest.approx(
        (found.position.x, found.position.y, found.position.z), abs=1e-3
    )
    assert (found.points.header.frame_id, found.stance) == ("map", Sighting.UPRIGHT)
    assert found.has_handle
    assert np.dot((found.handle.x, found.handle.y), cup.pose[:2, 1]) > math.cos(math.radians(20))
    assert ("only at" in unsure.message, "an earlier goal" in another.message) == (True, True)
