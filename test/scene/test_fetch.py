import json
import math
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from lkcat.model.prediction import Prediction
from lkcat.model.presets import preset_settings
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import rigid
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.pipeline import PipelineSettings
from lkcat.scene.result import CROP_TRACK, Detection, Result
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.sensors.observation import Lack, NoPose
from lkcat.scene.sensors.stream import CameraStream
from lkcat.scene.stamps import SECOND
from lkcat.scene.world.entry import Entry
from lkcat.scene.world.object_map import ObjectMap
from lkcat.scene.world.query import Region
from lkcat.scene.world.recall import Recall
from lkcat.scene.world.sighting import Sighting

CROP = Box(80, 0, 480, 480)
NO_DEPTH = NoPose(Lack.DEPTH, "no depth image has come")
RED = ArrayPixels(np.full((480, 640, 3), (20, 20, 200), np.uint8))
EPOCH = 1000 * SECOND


def said(category, confidence=0.9, box=CROP):
    return Prediction(category, category or "cup", confidence, {}, box)


def placed(*position):
    return Placement(position, rigid(position, (0, 0, 0, 1)), (0.1, 0.1, 0.1))


def thing(track, category="cup", at=(0, 0, 1), confidence=0.9, colours=("red",), fresh=True):
    box = Box(300 + round(100 * at[0]) if at else 10 * track, 200, 40, 40)
    prediction = said(category, confidence, box)
    view, no_pose = prediction if fresh else None, None if at else NO_DEPTH
    return Detection(track, prediction, box, None, colours, view, no_pose=no_pose, optical=at and placed(*at))


class Script:
    """Results written by the test, at 10 Hz on a clock of its own."""

    def __init__(self, query="a cup", expects_depth=False, returned=(), **request):
        self.now, self.feedback, self.map, stream = 0.0, [], ObjectMap(), CameraStream()
        self.transforms = stream.transforms
        self.transforms.add(Transform(0, "base", "camera", (0, 0, 1), (0, 0, 0, 1), static=True))
        self.model = SimpleNamespace(
            categories=("cup", "box", "my mug"),
            synonyms={},
            kinds={"my mug": "cup"},
            settings=preset_settings("fast"),
        )
        self.pipeline = pipeline = SimpleNamespace(
            model=self.model,
            settings=PipelineSettings(),
            stream=SimpleNamespace(
                labels=(),
                depths=stream.depths,
                expects_depth=expects_depth,
                transform_wait=lambda settings: 0.0,
            ),
            recall=Recall(self.map, stream),
            returned=frozenset(returned),
        )
        request = FetchRequest(query, **{"timeout": 3, **request})
        self.goal = FetchGoal(request, pipeline, None, lambda: self.now, self.feedback.append)

    def show(self, *things, crop=None, frames=1, lag=0.0, arrived=math.inf, attention="depth"):
        for _ in range(frames):
            self.now += 0.1
            result = Result(
                Frame(EPOCH + round((self.now - lag) * SECOND), "camera", RED, arrived),
                said(crop),
                things,
                attention if things else "",
                camera_frame="camera",
                no_depth=None if things else NO_DEPTH,
                transforms=self.transforms,
            )
            self.goal.observe(result.in_frame(""))
        return self.outcome

    def wait(self, seconds):
        self.now += seconds
        self.goal.tick()
        return self.outcome

    @property
    def outcome(self):
        return self.goal.outcome.result() if self.goal.outcome.done() else None


def tracks(outcome):
    return [match.detection.track for match in outcome.matches]


def test_a_colour_camera_finds_the_cup_in_the_crop_once_three_frames_agree():
    script = Script()
    assert script.show(crop="cup", frames=2) is None
    outcome = script.show(crop="cup")
    assert (outcome.code, tracks(outcome)) == (ErrorCode.FOUND, [CROP_TRACK])
    answer = json.loads(json.dumps(outcome.as_json()))
    assert (answer["category"], answer["has_pose"], answer["box"]) == ("cup", False, list(CROP))
    assert [feedback.frames for feedback in script.feedback] == [1, 2]


def test_the_crop_has_a_colour():
    assert Script("the red cup").show(crop="cup", frames=3).code is ErrorCode.FOUND
    assert "it is red" in Script("the blue cup").show(crop="cup", frames=31).message


def test_a_flicker_is_no_cup():
    script = Script()
    for _ in range(11):
        script.show(crop="cup", frames=2)
        script.show(crop="box")
    assert script.outcome.code is ErrorCode.NOT_SEEN


def blurred(score):
    """The track and its view when a frame gives no name."""
    unsure = Prediction(None, "cup", score, {}, CROP)
    return replace(thing(1), prediction=unsure, view=unsure)


@pytest.mark.parametrize(
    ("named_every", "score", "code"),
    [(3, 0.45, ErrorCode.FOUND), (3, 0.05, ErrorCode.NOT_SEEN), (8, 0.45, ErrorCode.NOT_SEEN)],
)
def test_scattered_views_add_up_while_the_others_lean_the_same_way(named_every, score, code):
    script, sharp = Script(timeout=10), replace(blurred(score), view=said("cup"))
    for index in range(101):
        script.show(blurred(score) if index % named_every else sharp)
    assert script.outcome.code is code
    assert all(match.detection.category == "cup" for match in script.outcome.matches)


def test_an_unsure_match_is_not_the_nearest_and_a_goal_can_ask_for_more():
    tin, mug = thing(1, at=(0, 0, 0.6), confidence=0.64), thing(2, confidence=0.99)
    assert tracks(Script("the nearest cup").show(tin, mug, frames=4)) == [2, 1]
    assert tracks(Script("all cups", min_confidence=0.8).show(tin, mug, frames=31)) == [2]
    assert "only at 64%" in Script(min_confidence=0.8).show(tin, frames=31).message


@pytest.mark.parametrize(
    ("query", "found", "message"),
    [
        ("all cups", [1, 3, 2], "found three cups"),
        ("how many red cups do you see?", [1, 2], "found two cups"),
        ("two cups", [1, 3], "found two cups"),
        ("what do you see", [1, 4, 3, 2], "found two cups, one box and one my mug"),
        ("four cups", [], "saw three cups, but four were asked for"),
        ("a cup of water", [1, 3, 2], "found cup at 1.04 m; whether it holds water cannot be seen"),
        ("the cup on the table", [], "cannot tell the floor from a table"),
    ],
)
def test_requests_about_the_whole_scene(query, found, message):
    outcome = Script(query).show(*CUPS, frames=31)
    assert (tracks(outcome), message in outcome.message) == (found, True)


def test_all_waits_for_what_turns_up_a_moment_later():
    script = Script("all cups")
    assert script.show(CUPS[0], frames=4) is None
    assert tracks(script.show(*CUPS[:2], frames=4)) == [1, 2]


def test_a_missing_landmark_is_named():
    outcome = Script("the cup next to the box").show(*CUPS[:2], frames=31)
    assert (outcome.code, outcome.message) == (ErrorCode.NOT_SEEN, "saw two cups, but no box")


def test_another_passes_over_what_was_returned_until_a_plain_goal_starts_anew():
    script = Script("another cup", returned={1})
    assert (tracks(script.show(*CUPS, frames=4))[0], script.pipeline.returned) == (3, {1, 3})
    assert "an earlier goal returned" in Script("another cup", returned={1}).show(CUPS[0], frames=31).message
    script = Script("a cup", returned={1, 3})
    assert (tracks(script.show(*CUPS, frames=4))[0], script.pipeline.returned) == (1, {1})


def test_the_big_one_is_not_guessed_while_a_bigger_thing_may_be_one():
    giant = replace(blurred(0.4), track=9, optical=replace(placed(0.5, 0, 1), size=(0.2, 0.2, 0.2)))
    assert "may be one" in Script("the big cup").show(CUPS[0], giant, frames=31).message
    assert tracks(Script("the small cup").show(CUPS[0], giant, frames=31)) == [1]
    assert "one more in doubt" in Script("all cups").show(CUPS[0], giant, frames=31).message


def test_the_crop_does_not_overrule_the_objects_that_depth_shows_in_it():
    assert Script().show(thing(1, "box"), crop="cup", frames=31).code is ErrorCode.NOT_SEEN


def test_a_remembered_name_is_no_fresh_classification():
    assert Script().show(thing(1, fresh=False), frames=31).code is ErrorCode.NOT_SEEN


def test_frames_from_before_the_goal_do_not_count():
    script = Script()
    assert script.show(crop="cup", frames=5, arrived=-0.01) is None
    outcome = script.wait(3)
    assert outcome.code is ErrorCode.NO_CAMERA
    assert "no images came" in outcome.message


def test_a_camera_that_stops_is_named():
    script = Script()
    script.show(crop="cup", frames=2)
    assert script.wait(3).code is ErrorCode.NO_CAMERA


@pytest.mark.parametrize(("lag", "frames"), [(0.0, 3), (0.45, 7), (500.0, 3), (-500.0, 3)])
def test_late_frames_wait_but_an_offset_clock_does_not(lag, frames):
    script = Script(stamp=EPOCH)
    assert script.show(crop="cup", frames=frames - 1, lag=lag) is None
    assert script.show(crop="cup", lag=lag).code is ErrorCode.FOUND


def test_the_position_must_be_steady():
    script = Script()
    for step in range(10):
        assert script.show(thing(1, at=(0.05 * step, 0, 1))) is None
    assert script.show(thing(1), frames=3).code is ErrorCode.FOUND


def test_the_pose_is_in_the_target_frame():
    match = Script(target_frame="base").show(thing(1), frames=3).matches[0]
    assert (match.result.pose_frame, match.detection.placement.centre) == ("base", (0, 0, 2))


@pytest.mark.parametrize(
    ("frame", "at", "code", "cause"),
    [("base", None, ErrorCode.NO_DEPTH, "no depth"), ("mars", (0, 0, 1), ErrorCode.NO_TRANSFORM, "'mars'")],
)
def test_with_a_target_frame_a_sighting_without_a_pose_is_no_success(frame, at, code, cause):
    outcome = Script(target_frame=frame).show(thing(1, at=at), frames=31)
    assert outcome.code is code
    assert cause in outcome.message


@pytest.mark.parametrize("seconds", [0.2, 5.0])
def test_transforms_that_have_come_are_not_blamed_for_a_cup_that_has_gone(seconds):
    script = Script(target_frame="map", timeout=0.4 + seconds)
    script.show(thing(1), frames=4)
    script.transforms.add(Transform(0, "map", "base", (0, 0, 0), (0, 0, 0, 1), static=True))
    outcome = script.show(thing(2, "box"), frames=round(10 * seconds) + 1)
    assert outcome.code is ErrorCode.NOT_SEEN


@pytest.mark.parametrize("at", [None, (0, 0, 1)])
def test_a_pose_that_is_still_lacking_is_not_blamed_for_a_cup_that_has_long_gone(at):
    script = Script(target_frame="map")
    script.show(thing(1, at=at), frames=4)
    outcome = script.show(thing(2, "box"), frames=27)
    assert (outcome.code, "earlier: saw cup" in outcome.message) == (ErrorCode.NOT_SEEN, True)


def test_the_nearest_is_among_the_matches_although_it_is_not_classified_in_every_frame():
    script, turns = Script("the nearest cup"), (CUPS[:2], CUPS[1::-1])
    for step in range(6):
        classified, waiting = turns[(step + 1) % 2]
        script.show(classified, replace(waiting, view=None))
    assert tracks(script.outcome) == [2, 1]


def test_late_depth_is_waited_for_but_not_for_ever():
    script = Script(expects_depth=True)
    assert script.show(thing(1, at=None), frames=4) is None
    assert script.show(thing(1), frames=3).matches[0].detection.placement
    assert Script(expects_depth=True).show(thing(1, at=None), frames=7).code is ErrorCode.FOUND


CUPS = (
    thing(1, at=(0.3, 0, 1.0), confidence=0.95),
    thing(2, at=(0, 0, 0.5), confidence=0.7, colours=("blue", "red")),
    thing(3, "my mug", at=(-0.3, 0, 2.0), confidence=0.8, colours=("white",)),
    thing(4, "box", at=(0.1, 0, 0.4)),
)


@pytest.mark.parametrize(
    ("query", "more", "ranked"),
    [
        ("a cup", {}, [1, 3, 2]),
        ("the nearest cup", {}, [2, 1, 3]),
        ("the farthest cup", {}, [3, 1, 2]),
        ("the rightmost cup", {}, [1, 2, 3]),
        ("the red cup", {}, [1, 2]),
        ("my mug", {}, [3]),
        ("the nearest cup or box", {}, [4, 2, 1, 3]),
        ("a cup", {"skip": frozenset({1})}, [3, 2]),
        ("a cup", {"target_frame": "base", "region": Region((1, 1, 2.5), (-1, -1, 1))}, [1, 2]),
        ("a green cup", {}, []),
    ],
)
def test_all_matches_are_ranked(query, more, ranked):
    assert tracks(Script(query, **more).show(*CUPS, frames=31)) == ranked


def test_a_particular_object_answers_to_its_kind():
    outcome = Script().show(CUPS[2], frames=3)
    assert outcome.matches[0].category == "cup"
    assert "my mug" in outcome.message


def test_the_nearest_waits_for_an_object_that_is_not_classified_yet():
    script = Script("the nearest cup")
    assert script.show(CUPS[0], replace(CUPS[1], view=None), frames=5) is None
    assert tracks(script.show(*CUPS[:2], frames=3)) == [2, 1]


def test_the_nearest_of_two_is_not_guessed_without_depth():
    outcome = Script("the nearest cup").show(thing(1, at=None), thing(2, at=None), frames=31)
    assert outcome.code is ErrorCode.NO_DEPTH


def test_a_skipped_cup_does_not_come_back_as_the_crop():
    cup = replace(thing(1, at=None), box=Box(100, 20, 400, 400))
    outcome = Script(skip=frozenset({1})).show(cup, crop="cup", frames=31, attention="picture")
    assert outcome.code is ErrorCode.NOT_SEEN


def test_a_timeout_says_where_and_when_the_object_was_last_seen():
    script = Script()
    memory = [
        Sighting(8, "box", 0.9, (), EPOCH, "map", placed(0, 0, 0)),
        Sighting(7, "cup", 0.9, (), EPOCH - 7 * SECOND, "map", placed(1, 2, 3)),
    ]
    script.map.restore("map", 8, [Entry(seen, (0, 0, 0), 0) for seen in memory])
    outcome = script.show(frames=31)
    assert (outcome.code, outcome.last_seen.track) == (ErrorCode.NOT_SEEN, 7)
    assert "10.0 s ago, at (1.00, 2.00, 3.00) in 'map'" in outcome.message


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ({"query": "a zebra"}, ErrorCode.UNKNOWN_CATEGORY),
        ({"query": "not the cup"}, ErrorCode.NOT_UNDERSTOOD),
        ({"min_confidence": 1.5}, ErrorCode.INVALID_GOAL),
        ({"timeout": -1}, ErrorCode.INVALID_GOAL),
        ({"timeout": math.nan}, ErrorCode.INVALID_GOAL),
        ({"timeout": math.inf}, ErrorCode.INVALID_GOAL),
        ({"region": Region((0, 0, np.nan), (1, 1, 1))}, ErrorCode.INVALID_GOAL),
    ],
)
def test_a_hopeless_goal_fails_at_once(request_, code):
    assert Script(**request_).outcome.code is code


def test_a_timeout_of_zero_is_the_default():
    script = Script(timeout=0)
    assert script.wait(9.9) is None
    assert script.wait(0.2).code is ErrorCode.NO_CAMERA


def test_cancel_needs_no_frame():
    script = Script()
    script.goal.cancel()
    assert script.show(crop="cup", frames=5).code is ErrorCode.CANCELED


def test_cancel_and_success_together_give_one_result():
    for _ in range(50):
        script, results = Script(), []
        script.goal.outcome.add_done_callback(results.append)
        script.show(crop="cup", frames=2)
        canceller = threading.Thread(target=script.goal.cancel)
        canceller.start()
        script.show(crop="cup")
        canceller.join()
        assert len(results) == 1
        assert script.outcome.code in (ErrorCode.FOUND, ErrorCode.CANCELED)
