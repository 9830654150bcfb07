import itertools
import math
import re
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import Point, Pose
from lkcat_ros.action import Fetch
from lkcat_ros.msg import Category
from lkcat_ros.srv import ListCategories
from rosgraph_msgs.msg import Clock
from support.ros_rig import LATCHED, DeskCamera, header, stamp_of, transform_message
from tf2_msgs.msg import TFMessage

from lkcat.sources import desk
from lkcat_ros.spinning import ANSWER_INTERVAL

Code = Fetch.Result


def fields(message):
    return {name: getattr(message, name) for name in message.get_fields_and_field_types()}


def xyz(point):
    return point.x, point.y, point.z


def test_finds_the_cup_with_its_pose(rig, cup_shot):
    cup = cup_shot.truths[0]
    with DeskCamera(rig, [cup_shot]):
        asked = time.time_ns()
        goal = rig.send(Fetch, query="Bring me the mug, please", target_frame="map", timeout=30.0)
        answer = rig.outcome(goal.answer)
    found = answer.result
    assert (answer.status, found.error_code, found.category) == (GoalStatus.STATUS_SUCCEEDED, 0, "cup")
    assert (found.has_pose, found.pose.header.frame_id) == (True, "map")
    assert stamp_of(found.pose) > asked
    assert xyz(found.pose.pose.position) == pytest.approx(tuple(cup.item.centre), abs=0.02)
    assert xyz(found.viewpoint) == pytest.approx(tuple(cup_shot.pose[:3, 3]), abs=1e-3)
    assert (found.box.x_offset, found.box.y_offset) == pytest.approx(cup.box[:2], abs=12)
    assert tuple(found.matches[0].support_plane) == pytest.approx((0, 0, 1, -desk.DESK_HEIGHT), abs=0.03)
    assert goal.feedback


def test_region_and_skipped_tracks_narrow_the_goal(rig, cup_shot):
    def corners(x):
        return {"region_min": Point(x=x, y=-1.0), "region_max": Point(x=x + 1, y=1.0, z=2.0)}

    with DeskCamera(rig, [cup_shot]):
        found = rig.fetch("a cup", target_frame="map", **corners(0.0))
        assert found.error_code == Code.FOUND
        for reason, limit in (
            ("outside the region", corners(-1.0)),
            ("skipped", {"skip_tracks": [found.track_id]}),
        ):
            answer = rig.fetch("a cup", 2, target_frame="map", **limit)
            assert answer.error_code != Code.FOUND
            assert (answer.error_code, reason in answer.message) == (Code.NOT_SEEN, True)


def test_a_timeout_says_where_the_object_was_last_seen(rig, cup_shot):
    away = desk.photograph(
        cup_shot.desk, desk.look_at(0.3, 60, 0, (-0.5, -0.3, desk.DESK_HEIGHT)), (480, 360)
    )
    results = rig.collect(Category, "lkcat/category")
    assert rig.set("memory_period", 0.2).successful
    with DeskCamera(rig, [cup_shot]) as camera:
        rig.until(lambda: len(results) > 25)  # No goal and no subscriber asks for objects.
        camera.show([away])
        rig.receives(camera)
        answer = rig.fetch("a cup", 1, target_frame="map")
    assert (answer.error_code, answer.has_last_seen) == (Code.NOT_SEEN, True)
    assert xyz(answer.last_seen.pose.position) == pytest.approx(
        tuple(cup_shot.desk.items[0].centre), abs=0.03
    )


def test_late_transforms_are_waited_for_and_unknown_frames_named(rig, cup_shot):
    tf = rig.publisher(TFMessage, "/tf", 100)
    rig.publisher(TFMessage, "/tf_static", LATCHED).publish(transform_message(0, "site", "map", np.eye(4)))
    assert rig.set("scene.transform_wait", 1).successful
    with DeskCamera(rig, [cup_shot], transforms=False) as camera:
        rig.receives(camera)
        missing = rig.fetch("a cup", 2, target_frame="site")
        assert (missing.error_code, missing.has_pose) == (Code.NO_TRANSFORM, False)
        assert "site" in missing.message
        assert desk.OPTICAL_FRAME in missing.message

        def one_frame_late(image):
            tf.publish(transform_message(camera.stamps[-2], "map", desk.OPTICAL_FRAME, cup_shot.pose))
            return image

        camera.spoil = one_frame_late
        found = rig.fetch("a cup", target_frame="site")
    assert (found.error_code, found.pose.header.frame_id) == (Code.FOUND, "site")
    assert xyz(found.pose.pose.position) == pytest.approx(tuple(cup_shot.desk.items[0].centre), abs=0.02)


def test_the_second_lap_of_old_stamps_answers_like_the_first(rig, cup_shot):
    shift = np.eye(4)
    shift[0, 3] = 2.0
    rig.publisher(TFMessage, "/tf_static", LATCHED).publish(transform_message(0, "site", "map", shift))
    laps = []
    with DeskCamera(rig, [cup_shot]) as camera:
        for start in (5000, 1000):
            camera.clock = itertools.count(start * 10**9, 66_000_000).__next__
            rig.spin(0.3)
            laps.append(rig.fetch("a cup", target_frame="site"))
    assert [stamp_of(lap.pose) // 10**12 for lap in laps] == [5, 1]
    expected = cup_shot.desk.items[0].centre + shift[:3, 3]
    assert [xyz(lap.pose.pose.position) for lap in laps] == [pytest.approx(tuple(expected), abs=0.02)] * 2


def test_a_paused_clock_cannot_hang_a_goal(rig):
    assert rig.set("use_sim_time", True).successful
    rig.publisher(Clock, "/clock").publish(Clock(clock=header(7 * 10**9).stamp))
    assert rig.fetch("a cup", 0.4).error_code == Code.NO_CAMERA


@pytest.mark.parametrize("streaming", [False, True])
def test_cancel_ends_the_goal_and_the_next_one_works(rig, cup_shot, streaming):
    results = rig.collect(Category, "lkcat/category")
    with DeskCamera(rig, [cup_shot]) as camera:
        camera.paused = not streaming
        goal = rig.send(Fetch, query="a bottle", timeout=3000.0)
        before = len(results)
        rig.until(lambda: not streaming or len(results) > before + 2)
        goal.handle.cancel_goal_async()
        answer = rig.outcome(goal.answer)
        assert (answer.status, answer.result.error_code) == (GoalStatus.STATUS_CANCELED, Code.CANCELED)
        camera.paused = False
        assert rig.fetch("a cup").error_code == Code.FOUND


def test_each_way_to_fail_has_its_code(rig, cup_shot):
    with DeskCamera(rig, [cup_shot]):
        first = rig.send(Fetch, query="a bottle", timeout=3000.0)
        unknown = rig.fetch("a cupp", 3000)
        assert (unknown.error_code, "cup" in unknown.message) == (Code.UNKNOWN_CATEGORY, True)
        assert rig.fetch("not the cup", 3000).error_code == Code.NOT_UNDERSTOOD
        assert rig.fetch("a cup", math.nan).error_code == Code.INVALID_GOAL
        rig.until(lambda: first.feedback)
        unseen = rig.fetch("a bottle", 1.5)
        assert (unseen.error_code, "no bottle seen" in unseen.message) == (Code.NOT_SEEN, True)
        answer = rig.outcome(first.answer)
        assert (answer.status, answer.result.error_code) == (GoalStatus.STATUS_ABORTED, Code.SUPERSEDED)


def test_cancels_that_race_with_success_leave_one_result_each(rig, close_cup):
    goals = []
    with DeskCamera(rig, [close_cup], rate=60, depth=False):
        for index in range(24):
            goals.append(rig.send(Fetch, query="a cup", timeout=30.0))
            rig.spin(index * 0.005)
            if index % 3:
                goals[-1].handle.cancel_goal_async()
        endings = {
            (answer.status, answer.result.error_code) for answer in (rig.outcome(g.answer) for g in goals)
        }
    assert endings <= {
        (GoalStatus.STATUS_SUCCEEDED, Code.FOUND),
        (GoalStatus.STATUS_CANCELED, Code.CANCELED),
        (GoalStatus.STATUS_ABORTED, Code.SUPERSEDED),
    }


def test_a_frozen_camera_is_no_camera_and_shows_in_the_diagnostics(rig, cup_shot):
    with DeskCamera(rig, [cup_shot]) as camera:
        rig.receives(camera)
        camera.clock = itertools.repeat(camera.stamps[-1]).__next__
        status = rig.diagnostic("image", lambda status: "frozen" in status.message)
        answer = rig.fetch("a cup", 1.5)
        assert (status.level, answer.error_code, "frozen" in answer.message) == (
            status.ERROR,
            Code.NO_CAMERA,
            True,
        )
        camera.clock = time.time_ns
        assert rig.fetch("a cup").error_code == Code.FOUND


def test_every_goal_and_call_of_a_burst_is_answered(rig, cup_shot):
    with DeskCamera(rig, [cup_shot]):
        rig.fetch("a giraffe")
        rig.call(ListCategories, "list_categories")
        for _ in range(2):
            began = time.monotonic()
            sent = rig.burst(Fetch, 150, query="a bottle", timeout=0.5)
            calls = [rig.ask(ListCategories, "list_categories") for _ in range(150)]
            answers = [rig.outcome(goal).get_result_async() for goal in sent]
            assert time.monotonic() - began > 149 * ANSWER_INTERVAL, "too quick for a client that keeps ten"
            codes = {rig.outcome(answer).result.error_code for answer in answers}
            assert codes <= {Code.SUPERSEDED, Code.NOT_SEEN, Code.NO_CAMERA}
            assert all(rig.outcome(call).success for call in calls)


def test_the_example_client_gives_an_approach_pose(rig, cup_shot):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with DeskCamera(rig, [cup_shot]):
        found = rig.program("fetch", "a cup", "--frame", "map", "--timeout", 30, **pipes)
        unknown = rig.program("fetch", "a", "giraffe", **pipes)
        text, complaint = found.communicate()[0], unknown.communicate()[0]
    assert (found.returncode, unknown.returncode, len(complaint.splitlines())) == (0, 1, 1)
    x, y, yaw = map(float, re.search(r"approach pose in map: x (\S+), y (\S+), yaw (\S+)", text).groups())
    cup = cup_shot.desk.items[0]
    assert yaw == pytest.approx(math.atan2(cup.y - y, cup.x - x), abs=0.03)
    assert (y < -0.45 - 0.25, math.dist((x, y), (cup.x, cup.y)) <= 1) == (True, True), (
        "clear of the desk, in reach"
    )


def test_the_manuals_examples_give_nav2_a_goal_and_moveit_a_box(rig, cup_shot):
    """Neither is installed here, so plain records take what they would be given."""
    page = (Path(__file__).parents[2] / "docs/integration.md").read_text()
    driven = []
    names = {
        **{"Fetch": Fetch, "Point": Point, "Pose": Pose},
        "fetch": lambda goal, action: rig.outcome(rig.send(Fetch, **fields(goal)).answer).result,
        "BasicNavigator": lambda: SimpleNamespace(goToPose=driven.append),
        "SolidPrimitive": type("SolidPrimitive", (SimpleNamespace,), {"BOX": 1}),
        "CollisionObject": type("CollisionObject", (SimpleNamespace,), {"ADD": 0}),
    }
    base = np.eye(4)
    base[0, 3] = 0.3
    rig.publisher(TFMessage, "/tf_static", LATCHED).publish(transform_message(0, "base_link", "map", base))
    with DeskCamera(rig, [cup_shot]):
        for example in re.findall(r"^```python\n(.*?)^```", page, re.M | re.S):
            exec(example, names)
    cup = cup_shot.desk.items[0]
    assert math.dist(xyz(driven[0].pose.position)[:2], cup.centre[:2]) <= 1
    assert driven[0].pose.position.y < -0.45 - 0.25
    assert xyz(names["cup"].pose.position) == pytest.approx(tuple(cup.centre + base[:3, 3]), abs=0.02)
    assert names["cup"].primitives[0].dimensions[2] == pytest.approx(cup.size[2], abs=0.02)
