from dataclasses import replace

import pytest
from support.scenes import BOX, CUP, DESK, SIZE, SLOW, PaintModel, apart, depth, frame, pipeline, shot, the

from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.naming.schedule import RECHECK_FRAMES, Focus
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.scene.world import object_map
from lkcat.sources.desk import START, Desk, look_at, make_thing, stream, sway


def watch(line, count, focus=None):
    """Results of a still scene, whose stamps stand still too."""
    line.add(shot().camera)
    line.add(depth())
    return [line.process(frame(), focus=focus) for _ in range(count)]


def fresh(results):
    return [sum(found.fresh for found in result.detections) for result in results]


@pytest.mark.parametrize(("transforms", "depth_every"), [(True, 1), (False, 1), (False, 0)])
def test_ids_hold_while_the_camera_moves(transforms, depth_every):
    messages = stream(DESK, 12, sway(0.8, amount=2), SIZE, 10, depth_every, noise=True)
    results = list(pipeline().feed(m for m in messages if transforms or not isinstance(m, Transform)))
    assert len({(name, the(name, result).track) for result in results for name in ("cup", "box")}) == 2


def test_a_settled_track_is_only_rechecked_now_and_then():
    results = watch(pipeline(), RECHECK_FRAMES + 4)
    assert fresh(results) == [2] * 3 + [0] * (RECHECK_FRAMES - 1) + [2, 0]
    assert the("cup", results[5]).settled


def test_a_slow_model_has_a_budget_and_reaches_every_track():
    results = watch(pipeline(SLOW), 8)
    assert fresh(results) == [1] * 6 + [0, 0]
    assert [found.prediction.best is None for found in results[0].detections].count(True) == 1


def test_an_idle_look_names_new_tracks_at_once_and_then_keeps_the_budget():
    """A robot that drives past sees a thing in only a few of these looks."""
    line = pipeline(SLOW)
    line.add(shot().camera)
    line.add(depth())
    assert fresh(line.process(frame(), idle=True) for _ in range(5)) == [2, 2, 1, 1, 0]


def test_a_goal_has_all_classified_once_and_its_own_in_every_frame():
    line = pipeline()
    watch(line, 4)
    results = watch(line, 3, Focus(frozenset({"cup"})))
    assert fresh(results) == [2, 1, 1]
    assert the("cup", results[-1]).view.category == "cup"


@pytest.mark.parametrize(("cost", "limit"), [(0.35, 1), (0.35, 2), (SLOW, 0), (3.0, 0)])
@pytest.mark.parametrize("depth_every", [1, 0])
def test_a_goal_takes_nothing_from_the_other_tracks(cost, limit, depth_every):
    """The box is put down beside three cups when the goal has long been running."""
    cups = [replace(CUP, x=-0.25 + 0.13 * n, y=-0.15) for n in range(3)]
    desks = Desk(cups, 1), Desk([*cups, BOX], 1)
    messages = list(stream(lambda t: desks[t > 0.3], 30, sway(0.8, amount=0), SIZE, depth_every=depth_every))

    def frames_with_the_box(focus):
        line, count = pipeline(cost, classifications=limit), 0
        for message in messages:
            if isinstance(message, Frame):
                count += any(
                    found.category == "box" for found in line.process(message, focus=focus).detections
                )
            else:
                line.add(message)
        return count

    assert frames_with_the_box(Focus(frozenset({"cup"}))) >= frames_with_the_box(None) > 0


def test_what_a_goal_rules_out_keeps_its_name():
    line = pipeline()
    before = the("box", watch(line, 4)[-1])
    line.model.classify = lambda pixels, box=None: line.model.decide({"cup": 0, "box": 0.1, "bottle": 0}, box)
    results = watch(line, 5, Focus(frozenset({"cup"})))
    assert [the("box", result).prediction for result in results] == [before.prediction] * 5
    assert the("box", results[0]).view.category is None


def test_a_new_model_starts_the_evidence_again():
    line = pipeline()
    before = watch(line, 4)[-1]
    line.model = PaintModel(categories=("mug", "box", "bottle"))
    (after,) = watch(line, 1)
    assert (the("mug", after).track, fresh([after])) == (the("cup", before).track, [2])


def test_one_odd_view_does_not_overturn_the_evidence():
    line = pipeline()
    track = the("cup", watch(line, 4)[-1]).track
    line.model.classify = lambda pixels, box=None: line.model.decide({"cup": 0, "box": 0, "bottle": 0.9}, box)
    results = watch(line, 3, Focus(frozenset({"cup", "bottle"})))
    said = [found.prediction.category for r in results for found in r.detections if found.track == track]
    assert (said[0], said[-1]) == ("cup", "bottle")


def test_a_swapped_object_is_noticed_at_once():
    swapped = Desk([replace(CUP, thing=make_thing("cup", 1, colour="green", plain=True)), BOX], 1)
    results = list(pipeline().feed(stream(lambda t: DESK if t < 0.15 else swapped, 6, sway(amount=0), SIZE)))
    assert the("bottle", results[5]).track != the("cup", results[4]).track
    assert the("bottle", results[5]).colours == ("green",)


def test_what_is_out_of_view_is_remembered_and_keeps_its_id():
    def path(seconds):
        return look_at(0.8, target=(3 if 0.35 < seconds < 2.95 else 0, 0, 0.8))

    line = pipeline()
    results = line.feed(stream(DESK, 31, path, SIZE, 10))
    before = [next(results) for _ in range(30)]
    (seen,) = [seen for seen in line.last_seen() if seen.category == "cup"]
    assert (seen.frame_id, seen.stamp, seen.colours) == ("map", START + 300_000_000, ("red",))
    assert apart(seen.placement.centre, CUP.centre) < 0.015
    assert {seen.frame_id for seen in line.last_seen("camera_link")} == {"camera_link"}
    assert {seen.frame_id for seen in line.last_seen("nowhere")} == {"map"}
    assert the("cup", next(results)).track == seen.track == the("cup", before[0]).track


def test_what_is_visibly_gone_is_neither_reported_nor_remembered():
    line, rest = pipeline(), Desk([BOX], 1)
    results = list(line.feed(stream(lambda t: DESK if t < 0.1 else rest, 8, size=SIZE, noise=True)))
    assert [len(result.detections) for result in results] == [2] * 3 + [1] * 5
    assert [seen.category for seen in line.last_seen()] == ["box"]


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(object_map, "MAX_REMEMBERED", 5)
    line = pipeline()
    for step in range(8):
        line.add(Transform(START, "odom", "camera_optical", (step, 0, 0), (1, 0, 0, 0), static=True))
        watch(line, 1)
        for _ in range(2):
            line.add(depth(metres=shot().depth * 0))
            line.process(frame(image=shot().image * 0))
    assert len(line.last_seen()) == 5


@pytest.fixture
def turned_away():
    """A pipeline that has seen the desk, and at 3 s has long been looking elsewhere."""
    line = pipeline()
    list(line.feed(stream(DESK, 31, lambda t: look_at(0.8, target=(3 * (t > 0.35), 0, 0.8)), SIZE, 10)))
    assert {seen.category for seen in line.last_seen()} == {"cup", "box"}
    return line


@pytest.mark.parametrize("objects", [True, False])
@pytest.mark.parametrize("seconds", [3 - 0.11, -1000])
def test_one_frame_with_a_stray_stamp_erases_no_memory(turned_away, seconds, objects):
    before = turned_away.last_seen()
    for stamp in (seconds, 3.1, 3.2):
        turned_away.process(frame(stamp, shot().image * 0), objects)
    assert turned_away.last_seen() == before


def test_a_simulator_that_starts_again_erases_what_was_seen_since(turned_away):
    for stamp in (-5, -4.9):
        turned_away.process(frame(stamp), objects=False)
    assert turned_away.last_seen() == []


def test_tracks_without_depth_outlast_a_stray_stamp():
    results = list(pipeline().feed(frame(seconds) for seconds in (5, 5.1, 5.2, 5.09, 5.3)))
    assert the("cup", results[4]).track == the("cup", results[0]).track
    assert the("cup", results[4]).settled


def test_a_renamed_category_keeps_its_remembered_objects(turned_away):
    before = {seen.category: seen.track for seen in turned_away.last_seen()}
    turned_away.model = PaintModel(categories=("box", "cup", "bottle"))
    swapped = {"box": before["cup"], "cup": before["box"]}
    assert {seen.category: seen.track for seen in turned_away.last_seen()} == swapped
    turned_away.process(frame(3.1, shot().image * 0))
    assert {seen.category: seen.track for seen in turned_away.last_seen()} == swapped


def test_another_object_in_a_remembered_place_is_not_taken_for_it(turned_away):
    cup = next(seen for seen in turned_away.last_seen() if seen.category == "cup")
    swapped = Desk([replace(CUP, thing=make_thing("cup", 1, colour="green", plain=True)), BOX], 1)
    (result,) = turned_away.feed(stream(swapped, 1, lambda t: look_at(0.8), SIZE, start=START + 4 * SECOND))
    assert the("bottle", result).track != cup.track
    assert {seen.category for seen in turned_away.last_seen()} == {"bottle", "box"}
