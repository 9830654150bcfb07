"""Approach poses, and what an arm is told of a cup."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from support import office_room as office
from support.scenes import pipeline, the

from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.fetch_outcome import Match
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.world.approach import ApproachSettings
from lkcat.sources.desk import Desk, Item, look_at, make_thing, stream

RED_CUP = make_thing("cup", 1, colour="red", plain=True)
SETTINGS = ApproachSettings()


def approach_to(x, y, costmap=None, base_y=-1.05, **settings):
    line, room = pipeline(), office.Room((Item(RED_CUP, x, y),))
    list(
        line.feed(
            office.tour(room, size=(480, 360), seconds=1, path=lambda _: office.shifted(x, base_y, np.pi / 2))
        )
    )
    line.stream.costmap = costmap
    return line.recall.approach(line.last_seen()[0].track, replace(SETTINGS, **settings))


@pytest.mark.parametrize(
    "costmap", [None, office.costmap(), office.costmap(tops=False)], ids=["none", "tops", "legs"]
)
@pytest.mark.parametrize(("x", "y"), [(0.0, 0.1), (0.55, -0.3), (2.0, -0.1)])
def test_the_robot_stands_on_free_floor_within_reach_and_faces_the_object(x, y, costmap):
    way = approach_to(x, y, costmap)
    assert office.clearance(*way.position[:2]) >= SETTINGS.robot_radius
    distance = math.dist(way.position[:2], (x, y))
    assert (way.frame_id, way.position[2], way.by_costmap, distance <= SETTINGS.reach) == (
        "map",
        0,
        bool(costmap),
        True,
    )
    ahead = way.position[0] + distance * math.cos(way.yaw), way.position[1] + distance * math.sin(way.yaw)
    assert ahead == pytest.approx((x, y), abs=0.01)


def test_an_obstacle_in_the_costmap_is_kept_clear_of():
    usual, grid = approach_to(0.0, -0.3, office.costmap()), office.costmap()
    column, row = ((np.add(usual.position[:2], (4.5, 4.0))) / grid.resolution).astype(int)
    grid.costs[row - 2 : row + 3, column - 2 : column + 3] = 100
    assert math.dist(approach_to(0.0, -0.3, grid).position, usual.position) > 0.1 + SETTINGS.robot_radius


def test_the_far_side_of_a_wall_is_no_approach_and_the_reason_is_given():
    assert "approach.reach" in approach_to(0.0, 0.38, office.costmap(), reach=0.9)


def test_a_table_whose_edge_was_not_seen_may_reach_as_far_as_the_camera():
    way = approach_to(0.0, 0.0, base_y=-0.8)
    assert math.dist(way.position, (0, -0.8, 0)) < 0.05, "where it stood is known to be free"
    assert "table's edge" in approach_to(0.0, 0.0, base_y=-0.8, reach=0.7)


def test_a_costmap_in_another_frame_needs_a_transform():
    grid = office.costmap()
    in_odom = replace(
        grid, frame_id="odom", origin=np.linalg.inv(office.shifted(1.0, -2.0, 0.7)) @ grid.origin
    )
    assert approach_to(0.0, 0.0, in_odom).position == pytest.approx(approach_to(0.0, 0.0, grid).position)
    assert "'mars'" in approach_to(0.0, 0.0, replace(grid, frame_id="mars"))


@cache
def cup_at(yaw, elevation=45, **changes):
    cup = Item(RED_CUP, yaw=yaw, **changes)
    (result,) = pipeline(target_frame="map").feed(
        stream(Desk([cup]), 1, lambda _: look_at(0.7, elevation), noise=True)
    )
    return cup, Match(result, the("cup", result), "cup")


@pytest.mark.parametrize("upside_down", [False, True])
@pytest.mark.parametrize("yaw", [60, 120, 180, 280])
def test_the_handle_and_the_stance_of_a_cup(yaw, upside_down):
    cup, match = cup_at(yaw, upside_down=upside_down)
    assert np.dot(match.grasp.handle, cup.pose[:3, 1]) > math.cos(math.radians(10))
    assert match.grasp.upside_down is upside_down
    assert np.linalg.norm(match.grasp.points - cup.centre, axis=1).max() < RED_CUP.radius + 0.015
    assert match.grasp.points.mean(axis=0) == pytest.approx(match.detection.placement.position, abs=1e-3)


def test_what_cannot_be_seen_is_unknown():
    assert cup_at(0, 25)[1].grasp.handle is None
    assert cup_at(90, 8)[1].grasp.upside_down is None
    assert cup_at(30, lying=True)[1].grasp.upside_down is None
    assert replace(cup_at(60)[1], category="box").grasp[1:] == (None, None)


def test_a_goal_gives_the_approach_to_what_it_finds_and_to_what_it_only_remembers():
    line, room = pipeline(), office.Room((Item(RED_CUP, -2.5, -0.2),))
    found = FetchGoal(FetchRequest("a cup"), line, clock=lambda: 0.0)
    for message in office.tour(room, size=(480, 360), seconds=9):
        (found.process if isinstance(message, Frame) else line.add)(message)
    (missed := FetchGoal(FetchRequest("a cup"), line, clock=lambda: 0.0)).expire()
    for answer in (found.outcome.result(0).as_json(), missed.outcome.result(0).as_json()["last_seen"]):
        assert office.clearance(*answer["approach"]["position"][:2]) >= SETTINGS.robot_radius


def test_without_transforms_there_is_no_approach_and_the_reason_is_given():
    line = pipeline()
    goal = FetchGoal(FetchRequest("a cup"), line, clock=lambda: 0.0)
    for message in stream(Desk([Item(RED_CUP)]), 4, size=(320, 240)):
        if isinstance(message, Frame):
            goal.process(message)
        elif not isinstance(message, Transform):
            line.add(message)
    assert "transforms" in goal.outcome.result(0).as_json()["no_approach"]
