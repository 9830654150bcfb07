import contextlib
import shutil
import threading
import time
from unittest.mock import Mock

import pytest
from support import bag_scenes
from support.scenes import DESK, PaintModel
from support.shapes import shape
from support.taught import BLANK, Rig, blurred, model_file, triangles, two_shapes

import lkcat
from lkcat.engine import Engine, EngineSettings
from lkcat.errors import InputError, ModelError
from lkcat.model.model import Model
from lkcat.model.summary import summary
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.fetch import FetchRequest
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import START, stream
from lkcat.teaching.goal import TeachCode, TeachRequest
from lkcat.teaching.store import ModelStore

TRIANGLE = TeachRequest("triangle", views=6)


@pytest.fixture
def path(tmp_path):
    return model_file(tmp_path)


@pytest.fixture
def rig(path):
    return Rig(path)


def ended(goal):
    return goal.outcome.result(60)


@pytest.fixture
def held_up(monkeypatch):
    """Events: learning has begun, and learning may go on."""
    began, go_on, teach = threading.Event(), threading.Event(), Model.teach

    def waiting(*arguments, **options):
        began.set()
        assert go_on.wait(60)
        return teach(*arguments, **options)

    monkeypatch.setattr(Model, "teach", waiting)
    yield began, go_on
    go_on.set()


def test_teach_then_fetch_and_still_there_after_a_restart(rig, path):
    feedback = []
    goal = rig.engine.teach(TRIANGLE, feedback.append)
    first = triangles()[0]
    rig.show([BLANK, blurred(first), first, first, *triangles()[1:]])
    outcome = ended(goal)
    assert (outcome.code, outcome.views, outcome.path) == (TeachCode.TAUGHT, 6, str(path))
    assert feedback[-1].learning
    assert feedback[-1].refused == {"featureless": 1, "blurred": 1, "repeated": 1}
    assert feedback[3].hint == "turn the object"
    for running in (rig, Rig(path)):
        goal = running.engine.fetch(FetchRequest("bring me a triangle"))
        running.show([shape("triangle", 20)] * 3)
        assert ended(goal).code is ErrorCode.FOUND


def test_teaching_starts_from_no_model(tmp_path):
    rig = Rig(tmp_path / "new.lkcat", create=True)
    goal = rig.engine.teach(TRIANGLE)
    rig.show(triangles())
    assert ended(goal).code is TeachCode.TAUGHT
    assert lkcat.load(tmp_path / "new.lkcat").categories == ("triangle",)


def test_a_look_alike_is_announced_and_the_deadline_keeps_enough_views(rig):
    goal = rig.engine.teach(TeachRequest("coin"))
    rig.show(shape("hexagon", seed) for seed in range(30, 37))
    rig.wait(10)
    assert (ended(goal).code, ended(goal).looks_like) == (TeachCode.TAUGHT, "hexagon")


def test_background(rig):
    goal = rig.engine.teach(TeachRequest(background=True, views=3))
    rig.show(triangles(3))
    assert ended(goal).code is TeachCode.TAUGHT
    assert rig.engine.model.categories == ("hexagon", "square")
    assert rig.show(triangles(1)).prediction.category is None


@pytest.mark.parametrize(
    ("track", "pictures", "code", "cause"),
    [
        (None, [], TeachCode.NO_CAMERA, "no images"),
        (None, [BLANK] * 8, TeachCode.TOO_FEW_VIEWS, "8 featureless"),
        (None, triangles(1) * 8, TeachCode.TOO_FEW_VIEWS, "7 repeated); turn the object"),
        (99, triangles(8), TeachCode.TRACK_LOST, "track 99"),
    ],
)
def test_a_goal_without_views_says_why_and_changes_nothing(rig, path, track, pictures, code, cause):
    before = path.read_bytes()
    goal = rig.engine.teach(TeachRequest("thing", timeout=3, track=track))
    for picture in pictures:
        rig.show([picture])
    rig.wait(3)
    assert ended(goal).code is code
    assert cause in ended(goal).message
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "request_",
    [TeachRequest(" "), TeachRequest("x" * 999), TeachRequest("x", 10**6), TeachRequest("x", 0, -1)],
)
def test_an_invalid_goal_fails_at_once_and_leaves_the_running_one(rig, request_):
    running = rig.engine.teach(TRIANGLE)
    assert ended(rig.engine.teach(request_)).code is TeachCode.INVALID_GOAL
    assert not running.outcome.done()


def test_frames_go_on_while_it_learns_and_a_cancel_leaves_the_old_model(rig, path, held_up):
    goal = rig.engine.teach(TRIANGLE)
    rig.show(triangles())
    assert held_up[0].wait(60)
    assert rig.show([shape("hexagon", 0)]).prediction.category == "hexagon"
    goal.cancel()
    assert goal.outcome.result(0).code is TeachCode.CANCELED
    held_up[1].set()
    goal.learner.join()
    assert rig.engine.model.categories == lkcat.load(path).categories == ("hexagon", "square")


def test_a_goal_that_has_its_views_is_not_superseded(rig, held_up):
    goal = rig.engine.teach(TRIANGLE)
    rig.show(triangles())
    rig.engine.teach(TeachRequest("next"))
    held_up[1].set()
    assert ended(goal).code is TeachCode.TAUGHT


def test_a_failed_save_is_no_success(rig, monkeypatch):
    def full(model, path):
        raise ModelError("No space left on device")

    monkeypatch.setattr(Model, "write", full)
    goal = rig.engine.teach(TRIANGLE)
    rig.show(triangles())
    assert ended(goal).code is TeachCode.NOT_SAVED
    assert "triangle" not in rig.engine.model.categories


def test_a_new_goal_supersedes_its_like_only(rig):
    engine = rig.engine
    fetch, teach = engine.fetch(FetchRequest("hexagon")), engine.teach(TRIANGLE)
    assert ended(engine.fetch(FetchRequest("zebra"))).code is ErrorCode.UNKNOWN_CATEGORY
    assert not fetch.outcome.done()
    second_fetch = engine.fetch(FetchRequest("square"))
    assert ended(fetch).code is ErrorCode.SUPERSEDED
    assert not teach.outcome.done()
    second_teach = engine.teach(TRIANGLE)
    assert ended(teach).code is TeachCode.SUPERSEDED
    engine.stop_goals()
    assert (ended(second_fetch).code, ended(second_teach).code) == (ErrorCode.INACTIVE, TeachCode.INACTIVE)
    assert not engine.needs_frames


def test_a_crash_in_one_goal_is_an_internal_error_of_that_goal_alone(rig):
    fetch = rig.engine.fetch(FetchRequest("square"), lambda feedback: 1 / 0)
    teach = rig.engine.teach(TRIANGLE)
    rig.show(triangles())
    assert (ended(fetch).code, ended(teach).code) == (ErrorCode.INTERNAL_ERROR, TeachCode.TAUGHT)
    assert "ZeroDivisionError" in ended(fetch).message


def test_a_crash_in_the_pipeline_ends_the_goals_and_bad_pixels_do_not(rig, monkeypatch):
    fetch, teach = rig.engine.fetch(FetchRequest("square")), rig.engine.teach(TRIANGLE)
    for error in InputError("cut off"), KeyError("bug"):
        assert rig.engine.running == [fetch, teach]
        monkeypatch.setattr(Model, "classify", Mock(side_effect=error))
        with pytest.raises(type(error)):
            rig.show(triangles(1))
    assert (ended(fetch).code, ended(teach).code) == (ErrorCode.INTERNAL_ERROR, TeachCode.INTERNAL_ERROR)


def test_a_crash_while_learning_is_an_internal_error(rig, monkeypatch):
    monkeypatch.setattr(Model, "teach", Mock(side_effect=KeyError("bug")))
    goal = rig.engine.teach(TRIANGLE)
    rig.show(triangles())
    assert ended(goal).code is TeachCode.INTERNAL_ERROR


@pytest.mark.parametrize("first", [0, 4])
@pytest.mark.parametrize(("period", "depth_every", "looks"), [(0.5, 1, [15, 30]), (0, 1, []), (0.5, 0, [])])
def test_an_idle_engine_looks_by_the_stamps_while_depth_comes(first, period, depth_every, looks):
    engine = Engine(PaintModel(), EngineSettings(memory_period=period), clock=lambda: 0.0)
    messages = stream(
        DESK, 40 - first, size=(80, 60), depth_every=depth_every, start=START + first * SECOND // 30 + 9
    )
    looked = [number for number, result in enumerate(engine.feed(messages), first) if result.attention]
    assert looked == [first] * bool(looks) + looks


def test_renaming_keeps_what_is_remembered(tmp_path):
    engine = Engine(ModelStore(shutil.copy(bag_scenes.model_file(), tmp_path)))
    list(engine.feed(bag_scenes.desk_messages(), objects=True))
    (cup,) = [seen for seen in engine.pipeline.last_seen() if seen.category == "cup"]
    engine.rename("cup", "beaker")
    goal = engine.fetch(FetchRequest("a beaker"))
    goal.expire()
    assert (ended(goal).last_seen.track, ended(goal).last_seen.category) == (cup.track, "beaker")
    engine.move("undo")
    assert cup in engine.pipeline.last_seen()
    engine.forget("cup")
    assert cup.track not in [seen.track for seen in engine.pipeline.last_seen()]


def test_forgetting_ends_the_goals_about_that_category(rig):
    fetch, teach = rig.engine.fetch(FetchRequest("hexagon")), rig.engine.teach(TeachRequest("Hexagon"))
    rig.engine.rename("square", "tile")
    assert not fetch.outcome.done()
    assert not teach.outcome.done()
    rig.engine.forget("hexagon")
    assert (ended(fetch).code, ended(teach).code) == (ErrorCode.UNKNOWN_CATEGORY, TeachCode.SUPERSEDED)
    assert rig.engine.move("undo") == "forget hexagon"
    assert rig.engine.model.categories == ("hexagon", "tile")


def test_an_engine_takes_in_another_writers_change_and_outlasts_a_damaged_file(
    rig, path, monkeypatch, caplog
):
    def soon(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    monkeypatch.setattr("lkcat.engine.FOLLOW_SECONDS", 0.01)
    with contextlib.closing(rig.engine) as engine:
        engine.follow_file()
        ModelStore(path).change("rename", lambda model: model.rename("square", "tile"))
        soon(lambda: "tile" in engine.model.categories)
        path.write_bytes(b"half a copy")
        soon(lambda: "damaged" in caplog.text)
        assert rig.show([shape("square", 0)]).prediction.category == "tile"
        assert engine.move("undo") == "rename"
        assert engine.model.categories == ("hexagon", "square")


@pytest.mark.parametrize("stamp", [0, 7 * SECOND])
@pytest.mark.parametrize("before_the_goal", [0, 5])
def test_a_frozen_camera_is_no_camera(rig, stamp, before_the_goal):
    frame = Frame(stamp, "camera", ArrayPixels(shape("hexagon", 0)))
    list(rig.engine.feed([frame] * before_the_goal))
    goals = rig.engine.fetch(FetchRequest("hexagon")), rig.engine.teach(TRIANGLE)
    list(rig.engine.feed([frame] * 9))
    rig.wait(10)
    assert [(ended(goal).code.name, "frozen" in ended(goal).message) for goal in goals] == [
        ("NO_CAMERA", True)
    ] * 2


def test_a_camera_that_leaves_its_stamps_empty_is_not_frozen(rig):
    goal = rig.engine.fetch(FetchRequest("hexagon"))
    list(rig.engine.feed(Frame(0, "camera", ArrayPixels(shape("hexagon", seed))) for seed in range(4)))
    assert ended(goal).code is ErrorCode.FOUND


@pytest.mark.parametrize("name", ["background", " Unknown"])
def test_the_words_for_no_category_are_no_names(rig, name):
    for request in TeachRequest(name), TeachRequest("pen", kind=name):
        assert ended(rig.engine.teach(request)).code is TeachCode.INVALID_GOAL
    with pytest.raises(InputError, match="means no category"):
        rig.engine.rename("square", name)
    trained = lkcat.train({"square": [shape("square", 0)], name: triangles(2)})
    assert (trained.categories, summary(trained)["background_views"]) == (("square",), 2)


def test_loading_swaps_the_model_unless_the_file_is_bad(rig, tmp_path):
    fetch, teach = rig.engine.fetch(FetchRequest("hexagon")), rig.engine.teach(TRIANGLE)
    other = tmp_path / "other.lkcat"
    other.write_bytes(b"PK")
    with pytest.raises(ModelError):
        rig.engine.load_model(other)
    assert not teach.outcome.done()
    two_shapes().rename("square", "tile").save(other)
    rig.engine.load_model(other)
    assert (rig.engine.model.categories, rig.engine.store.path) == (("hexagon", "tile"), other)
    assert ended(teach).code is TeachCode.SUPERSEDED
    rig.show([shape("hexagon", 0)] * 3)
    assert ended(fetch).code is ErrorCode.FOUND
