from dataclasses import replace

import pytest
from support.scenes import BOX, CUP, DESK, SIZE, PaintModel, apart, depth, frame, pipeline, shot, the

from lkcat.scene import tracks
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.pipeline import RECHECK_FRAMES, Focus
from lkcat.sources.desk import START, Desk, look_at, make_thing, stream, sway


def watch(line, count, focus=None):
    """Results of a still scene, whose stamps stand still too."""
    line.set_camera(shot().camera)
    line.add_depth(depth())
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
    results = watch(pipeline("accurate"), 8)
    assert fresh(results) == [1] * 6 + [0, 0]
    assert [found.prediction.best is None for found in results[0].detections].count(True) == 1


def test_a_goal_has_all_classified_once_and_its_own_in_every_frame():
    line = pipeline()
    watch(line, 4)
    results = watch(line, 3, Focus(frozenset({"cup"})))
    assert fresh(results) == [2, 1, 1]
    assert the("cup", results[-1]).view.category == "cup"


def test_a_new_model_starts_the_evidence_again():
    line = pipeline()
    before = watch(line, 4)[-1]
    line.model = PaintModel()
    line.model.categories = ("mug", "box", "bottle")
    assert the("mug", watch(line, 1)[0]).track == the("cup", before).track


def test_one_odd_view_does_not_overturn_the_evidence():
    line = pipeline()
    track = the("cup", watch(line, 4)[-1]).track
    line.model.classify = lambda pixels, box=None: line.model.decide({"cup": 0, "box": 0, "bottle": 0.9}, box)
    results = watch(line, 3, Focus(tracks=frozenset({track})))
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
    monkeypatch.setattr(tracks, "MAX_TRACKS", 5)
    line = pipeline()
    for step in range(8):
        line.add(Transform(START, "odom", "camera_optical", (step, 0, 0), (1, 0, 0, 0), static=True))
        watch(line, 1)
        for _ in range(2):
            line.add_depth(depth(metres=shot().depth * 0))
            line.process(frame(image=shot().image * 0))
    assert len(line.last_seen()) == 5
