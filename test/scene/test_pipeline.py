import math
import threading

import numpy as np
import pytest
from support.scenes import CUP, DESK, SIZE, apart, depth, frame, one_result, pipeline, shot, the

import lkcat
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.sensors.frame import Boxes, Depth
from lkcat.scene.sensors.observation import Lack
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import OPTICAL_FRAME, START, stream, training_views


@pytest.fixture(scope="module")
def model():
    return lkcat.train(training_views(("cup", "box"), objects=3, views=4))


def mount(seconds, child=OPTICAL_FRAME):
    return Transform.from_matrix(START + round(seconds * SECOND), "map", child, shot().pose)


@pytest.mark.parametrize("shape", [(240, 320, 3), (240, 320), (1, 1, 3), (3, 900, 3)])
@pytest.mark.parametrize("level", [0, 130])
def test_a_blank_frame_is_nothing_recognised(model, shape, level):
    blank = np.full(shape, level, np.uint8)
    messages = [
        shot().camera,
        frame(),
        frame(0.1, blank),
        Boxes(START + SECOND, (shot().truths[0].box,)),
        frame(1, blank),
    ]
    _, bare, boxed = Pipeline(model).feed(messages)
    assert (bare.prediction.category, bare.detections) == (None, ())
    assert all(map(math.isfinite, bare.prediction.scores.values()))
    assert not any(found.prediction.category for found in boxed.detections)


def test_the_centre_crop_alone_touches_neither_depth_nor_tracks(model):
    line = Pipeline(model)
    line.add(shot().camera)
    line.add(Depth(START, OPTICAL_FRAME, pytest.fail))
    result = line.process(frame(), objects=False)
    assert (result.prediction, result.detections) == (model.classify(shot().image), ())


def test_a_grey_camera_names_no_colours(model):
    (result,) = Pipeline(model).feed([shot().camera, depth(), frame(image=shot().image[..., 1])])
    assert [found.colours for found in result.detections] == [(), ()]


def test_a_setting_overrides_the_drivers_frame():
    messages = mount(0), depth(frame_id="camera_link"), frame(frame_id="camera_link")
    result = one_result(*messages, camera_frame=OPTICAL_FRAME, target_frame="/map")
    place = the("cup", result).placement
    assert (result.pose_frame, result.frame.frame_id) == ("map", "camera_link")
    assert apart(place.centre, CUP.centre) < 0.01
    assert math.hypot(*place.orientation) == pytest.approx(1)


@pytest.mark.parametrize("transforms", [[], [mount(-0.04)]])
def test_no_transform_at_the_stamp_means_no_pose(transforms):
    result = one_result(*transforms, depth(), frame(), target_frame="map")
    cup = the("cup", result)
    assert (cup.placement, cup.no_pose.lack) == (None, Lack.TRANSFORM)
    assert f"from '{OPTICAL_FRAME}' to 'map'" in cup.no_pose.message
    assert apart(the("cup", result.in_frame("")).placement.position, shot().truths[0].position) < 0.01


def test_a_live_frame_waits_for_a_late_transform():
    line = pipeline(live=True, target_frame="map", transform_wait=2)
    messages = [shot().camera, mount(-0.04), depth(), frame()]
    threading.Timer(0.05, line.add, [mount(0.01)]).start()
    assert apart(the("cup", next(line.feed(messages))).placement.centre, CUP.centre) < 0.01


@pytest.mark.parametrize("rate", [2, 30])
def test_the_second_lap_answers_like_the_first(rate):
    static, *lap = stream(DESK, 8, size=SIZE, rate=rate, noise=True)
    results = pipeline(target_frame="map").feed([static, *lap, *lap])
    answers = [
        [(d.prediction, d.box, d.fresh, np.round(d.placement.centre, 6).tolist()) for d in result.detections]
        for result in results
    ]
    assert answers[:8] == answers[8:]
    assert len(answers[8]) == 2


def test_depth_is_expected_while_it_comes_or_the_camera_is_new():
    line = pipeline()
    assert not line.stream.expects_depth
    expected = [
        line.stream.expects_depth
        for _ in line.feed([shot().camera, frame(), frame(1), depth(1), frame(2), frame(9)])
    ]
    assert expected == [True, False, True, False]
