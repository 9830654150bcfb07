"""The learned detector in the pipeline, with the real networks on the simulated desk."""

import json
import threading
from functools import cache

import numpy as np
import pytest
from support.bag_scenes import run
from support.scenes import apart

import lkcat
from lkcat.pictures.box import Box
from lkcat.pictures.files import write_picture
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.detection.learned import searches
from lkcat.scene.detection.learned.detector import _is_group
from lkcat.scene.detection.learned.passes import CLOSER, QUICK
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.scene.pipeline import Pipeline, PipelineSettings, find_objects
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources import desk
from lkcat.sources.recording import record

pytestmark = pytest.mark.usefixtures("weights")

TABLE = desk.Desk.arrange(
    [desk.make_thing(kind, 2 + i) for i, kind in enumerate(("cup", "bottle", "bowl", "ball"))], 2
)
ALWAYS = PipelineSettings(detector="always")
BLANK = lkcat.Model.empty()


@cache
def shot(*without):
    items = [item for item in TABLE.items if item.thing.category not in without]
    return desk.photograph(desk.Desk(items, seed=2), desk.look_at(0.8, 35, 0))


def truth(category):
    return next(one for one in shot().truths if one.category == category)


def frame(seconds, image=None):
    return Frame(round(seconds * SECOND), "eye", ArrayPixels(shot().image if image is None else image))


def named(result):
    return {found.category: found for found in result.detections if found.category}


@pytest.fixture(autouse=True)
def passes(monkeypatch, known={}):  # noqa: B006  The networks' answers are shared among the tests.
    """The effort of each pass so far."""
    efforts, run_pass = [], searches.run_pass

    def remembering(picture, effort):
        efforts.append(effort)
        if (key := (picture.tobytes(), effort)) not in known:
            known[key] = run_pass(picture, effort)
        return known[key]

    monkeypatch.setattr(searches, "run_pass", remembering)
    return efforts


def fetch(query, model=BLANK):
    pipeline = Pipeline(model, ALWAYS)
    goal = FetchGoal(FetchRequest(query), pipeline, clock=lambda: 0.0)
    pipeline.add(shot().camera)
    for number in range(8):
        pipeline.add(Depth(number * SECOND // 10, "eye", shot().depth))
        goal.process(frame(number / 10))
    goal.expire()
    return goal.outcome.result()


@pytest.mark.parametrize(
    ("query", "thing"), [("fetch a bottle", "bottle"), ("a ball", "ball"), ("a plastic ball", "ball")]
)
def test_a_name_that_was_never_taught_is_fetched_with_its_pose(query, thing):
    match = fetch(query).matches[0]
    assert apart(match.detection.placement.position, truth(thing).position) < 0.02
    assert match.as_json()["basis"] == "name"


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("a laptop", "NOT_SEEN"),
        ("democracy", "NOT_SEEN"),
        ("a vebitox", "UNKNOWN_CATEGORY"),
        ("the empty cup", "NOT_UNDERSTOOD"),
    ],
)
def test_what_is_absent_or_nonsense_is_not_found(query, code):
    assert fetch(query).code is ErrorCode[code]


def test_a_prompt_names_a_category_without_views():
    (match,) = fetch("item 7", BLANK.with_prompt("item 7", "bottle")).matches
    assert match.detection.box.iou(truth("bottle").box) > 0.6


@pytest.mark.parametrize("with_depth", [True, False])
def test_what_was_taught_wins_over_a_name_also_for_its_parts(with_depth):
    alone, box = shot("ball", "cup"), truth("bottle").box
    views = [BLANK.crop(alone.image, box._replace(x=box.x + dx)) for dx in range(-3, 4)]
    model = lkcat.train({"medicine": views}, "accurate", background=desk.background_views(12))
    found = named(find_objects(model, alone.image, alone.depth if with_depth else None, alone.camera))
    assert found["medicine"].prediction.basis == "views"
    assert "bottle" not in found
    assert "bottle" in named(find_objects(BLANK, alone.image, settings=ALWAYS))


def test_what_was_taught_as_background_gets_no_name():
    office = lkcat.load("office")
    corrected = office.teach_background([office.crop(shot().image, truth("bottle").box)])
    before, after = (
        named(find_objects(m, shot().image, shot().depth, shot().camera)) for m in (office, corrected)
    )
    assert after.keys() == before.keys() - {"bottle"} and "bottle" in before and "cup" in after


def test_a_doubtful_box_does_not_join_what_depth_shows_to_be_two_objects():
    stack = [Candidate(Box(10, 10, 80, 40)), Candidate(Box(10, 50, 80, 40))]
    around = [Candidate(Box(10, 10, 80, 80), chances={"box": chance}) for chance in (0.6, 0.95)]
    assert [_is_group(one, stack) for one in around] == [True, False]
    assert not _is_group(around[0], stack[:1])


def test_depth_rules_out_a_name_of_the_wrong_size():
    def chance(zoom, settings=ALWAYS, within=np.s_[:]):
        depth = shot().depth.copy()
        depth[within] *= zoom
        result = find_objects(BLANK, shot().image, depth, shot().camera, settings, ["cup"], weak=True)
        return max(found.confidence for found in result.detections)

    box = truth("cup").box
    cup = np.s_[box.y : box.y + box.height, box.x : box.x + box.width]
    assert chance(1) > 0.5 > chance(6, ALWAYS.override({"max_distance": 10}), cup)
    assert chance(6, within=cup) < 0.5, "also where it is too far for a pose"
    assert chance(6) > 0.5, "where all things are too large, the unit of depth is wrong and not the name"


def test_the_list_of_names_is_a_setting():
    settings = ALWAYS.override({"names": " Ball;cup,\n"})
    assert named(find_objects(BLANK, shot().image, settings=settings)).keys() == {"Ball", "cup"}


def test_a_box_follows_the_camera_and_goes_with_its_object(passes):
    pipeline = Pipeline(BLANK, ALWAYS)
    first = named(pipeline.process(frame(0)))["cup"]
    moved = named(pipeline.process(frame(0.1, np.roll(shot().image, 20, axis=1))))["cup"]
    assert moved.track == first.track
    assert moved.box.x - first.box.x == pytest.approx(20, abs=3)
    after = named(pipeline.process(frame(0.2, np.roll(shot("cup").image, 20, axis=1))))
    assert "cup" not in after and "bottle" in after


def test_a_new_object_is_named_one_pass_later_and_a_still_scene_costs_nothing(passes):
    pipeline = Pipeline(BLANK, ALWAYS)
    pipeline.process(frame(0, shot("cup").image))
    seen = ["cup" in named(pipeline.process(frame(step / 10))) for step in range(1, 30)]
    assert seen == [False] * 5 + [True] * 24
    assert passes[2:] == [QUICK, CLOSER]


def test_a_live_frame_does_not_wait_for_the_networks(monkeypatch):
    release, ended, run_pass = threading.Event(), threading.Event(), searches.run_pass

    def held(*arguments):
        assert release.wait(60)
        return run_pass(*arguments)

    monkeypatch.setattr(searches, "run_pass", held)
    pipeline = Pipeline(BLANK, ALWAYS, live=True)
    assert not any(pipeline.process(frame(step)).searched for step in range(3))
    release.set()
    results = (pipeline.process(frame(step)) for step in range(3, 6_000) if not ended.wait(0.01))
    assert "cup" in named(next(result for result in results if result.searched))


def test_find_takes_many_pictures_and_names_as_they_are_given(tmp_path):
    write_picture(full := tmp_path / "full.png", shot().image)
    write_picture(less := tmp_path / "less.png", shot("cup").image)
    (bad := tmp_path / "bad.png").write_text("no picture")
    words = "find", "office", full, bad, less, "--for", "Mug", "--for", "blorft", "--json"
    output, failure = run(*words)
    lines = [json.loads(line) for line in output.splitlines()]
    assert [line["image"] for line in lines] == [str(full), str(bad), str(less)]
    assert [[one["category"] for one in line["objects"]] for line in lines] == [["Mug"], [], []]
    assert "1 of 3" in failure and "error" in lines[1]
    weak = json.loads(run(*words, "--weak")[0].splitlines()[0])["objects"]
    assert None in [one["category"] for one in weak]
    assert all(one["scores"].keys() == {"Mug", "blorft"} and not one["scores"]["blorft"] for one in weak)


def test_expectations_look_for_what_they_name_and_refuse_a_typo(tmp_path):
    bag, file = (
        record(tmp_path / "bag", [frame(1 + step / 10) for step in range(5)]),
        tmp_path / "expect.yaml",
    )

    def replayed(statement):
        file.write_text(f"spans:\n  - {statement}")
        return run("replay", "office", bag, "--expect", file)

    assert not replayed("see: ball")[1]
    assert "saw ball" in replayed("not_see: ball")[0]
    assert "no word" in replayed("not_see: balll")[1]
