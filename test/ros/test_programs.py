import json
import math
import subprocess

import pytest
from lkcat_ros.action import Fetch
from lkcat_ros.msg import Category
from support.parity import through_node, through_replay
from support.ros_rig import executable, stamp_of
from support.tabletop import scene_bag, upright_cups

from lkcat.sources import desk
from lkcat.sources.recording import record


def bag_of(shot, path, **options):
    return record(path, desk.stream(shot.desk, 12, lambda _: shot.pose, (480, 360), rate=15), **options)


@pytest.mark.parametrize("jpeg", [False, True])
def test_a_bag_through_the_node_answers_as_replay_does(rig, model_file, cup_shot, tmp_path, jpeg):
    bag, results = bag_of(cup_shot, tmp_path / "bag", jpeg=jpeg), rig.collect(Category, "lkcat/category")
    player = rig.program("play_bag", bag, "--loop")
    try:
        found = rig.fetch("a cup", 60, target_frame="map")
        rig.until(lambda: len(results) > 12)
    finally:
        player.terminate()
    assert (found.error_code, found.has_pose, player.wait()) == (Fetch.Result.FOUND, True, 0)
    lines = subprocess.check_output([executable("lkcat"), "replay", model_file, bag, "--json"]).splitlines()
    replayed = {frame["stamp"]: frame["scores"] for frame in map(json.loads, lines)}
    for result in results:
        scores = dict(zip(result.categories, result.scores, strict=True))
        assert scores == pytest.approx(replayed[stamp_of(result)], abs=1e-3)


def test_office_fetches_a_real_cup_and_the_node_ends_its_goals_as_replay_does(
    new_rig, data, weights, tmp_path
):
    bag, goals = scene_bag(data, "test32", tmp_path), [("fetch a cup", 30), ("a laptop", 2)]
    live = through_node(new_rig.start(model="office"), bag, goals)
    assert [ending.code for ending in live] == [Fetch.Result.FOUND, Fetch.Result.NOT_SEEN]
    assert math.dist(live[0].position, upright_cups(data)["test32"][0]) < 0.015
    replayed = through_replay("office", bag, goals)
    assert [ending.code for ending in replayed] == [ending.code for ending in live]
    assert replayed[0].position == pytest.approx(live[0].position, abs=1e-4)


def test_the_player_names_a_mistyped_home_in_one_line(rig):
    complaint = rig.program("play_bag", "~typo/bag", stderr=subprocess.PIPE, text=True).communicate()[1]
    assert (len(complaint.splitlines()), "~typo/bag" in complaint) == (1, True)


def test_a_real_ros_1_bag_plays_into_the_node(rig, data):
    results = rig.collect(Category, "lkcat/category")
    bag = max(data.glob("bags/*.bag"), key=lambda path: path.stat().st_size)
    player = rig.program("play_bag", bag, "--loop", "--rate", 0.5)
    try:
        assert rig.until(lambda: results)[0].box.width > 0
    finally:
        player.terminate()
    assert player.wait() == 0
