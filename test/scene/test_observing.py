from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.scenes import (
    BOX,
    CUP,
    DESK,
    SIZE,
    PaintModel,
    apart,
    depth,
    frame,
    one_result,
    pipeline,
    shot,
    the,
)

from lkcat.errors import InputError
from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import move
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.sensors.frame import Boxes, Depth, Frame, Label
from lkcat.scene.sensors.observation import Lack
from lkcat.sources.desk import OPTICAL_FRAME, START, Desk, look_at, photograph, stream, sway


def cup_error(result):
    return apart(the("cup", result).placement.position, shot().truths[0].position)


def no_pose(result):
    """The reason, for a cup that is still recognised."""
    cup = the("cup", result)
    assert cup.placement is None
    return cup.no_pose.message


def test_depth_gives_box_mask_colour_and_position():
    result = one_result(depth(), frame())
    cup, truth = the("cup", result), shot().truths[0]
    assert (result.attention, len(result.detections), cup.colours) == ("depth", 2, ("red",))
    assert cup.box.iou(truth.box) > 0.8
    assert (cup.box_mask() == truth.mask[cup.box.slices]).mean() > 0.85
    assert cup_error(result) < 0.01


def test_the_picture_alone_gives_each_object_once():
    result = one_result(frame())
    assert result.attention == "picture"
    assert all(the(truth.category, result).box.iou(truth.box) > 0.5 for truth in shot().truths)


def test_given_boxes_win_and_are_cut_to_the_picture():
    boxes = Boxes(START, (shot().truths[0].box, Box(900, 900, 5, 5), Box(300, 220, 90, 90), Box(5, 5, 0, 0)))
    result = one_result(depth(), boxes, frame())
    assert [found.box for found in result.detections] == [boxes.boxes[0], Box(300, 220, 20, 20)]
    assert cup_error(result) < 0.01


@pytest.mark.parametrize("margin", [0, 4])
def test_a_given_box_gets_the_mask_that_depth_shows(margin):
    truth = shot().truths[0]
    x, y, width, height = truth.box
    box = Box(x - margin, y - margin, width + 2 * margin, height + 2 * margin)
    cup = the("cup", one_result(depth(), Boxes(START, (box,)), frame()))
    mask, true_mask = cup.box_mask(), truth.mask[box.slices]
    assert (mask & true_mask).sum() > 0.85 * (mask | true_mask).sum()


def test_a_detector_of_ones_own_names_its_candidates_and_gains_poses_and_tracks():
    box = shot().truths[0].box

    class Teapots:
        name = "teapots"

        def detect(self, observation, settings):
            return [Candidate(box, prediction=Prediction("teapot", "teapot", 0.4, {"teapot": 0.4}, box))]

    line = Pipeline(PaintModel(), detectors=[Teapots()])
    first, second = line.feed([shot().camera, depth(), frame(), frame(0.03)])
    assert (second.attention, the("teapot", second).track) == ("teapots", the("teapot", first).track)
    assert apart(the("teapot", second).placement.position, shot().truths[0].position) < 0.01


def test_late_boxes_follow_the_picture():
    box = shot().truths[0].box
    result = one_result(frame(), Boxes(START, (box,)), frame(0.2, np.roll(shot().image, 12, axis=1)))
    assert the("cup", result).box.iou(box._replace(x=box.x + 12)) > 0.85


@pytest.mark.parametrize("factor", [0.001, 1000])
def test_an_implausible_range_is_reported(factor):
    assert "depth_unit" in no_pose(one_result(depth(metres=shot().depth * factor), frame()))


@pytest.mark.parametrize("attention", ["depth", "picture"])
@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_a_hole_in_the_middle_does_not_move_the_answer(hole, attention):
    metres, (x, y) = shot().depth.copy(), map(int, shot().truths[0].box.centre)
    metres[y - 5 : y + 5, x - 5 : x + 5] = hole
    assert cup_error(one_result(depth(metres=metres), frame(), attention=attention)) < 0.02


def test_an_object_without_depth_has_a_category_and_no_pose():
    metres = np.where(shot().truths[0].mask, np.float32("nan"), shot().depth)
    assert "too few depth pixels" in no_pose(one_result(depth(metres=metres), frame()))
    assert "no valid pixels" in no_pose(one_result(depth(metres=np.zeros_like(metres)), frame()))


def test_depth_without_relief_still_places_what_is_recognised():
    result = one_result(depth(metres=np.full(SIZE[::-1], 1.5, np.float32)), frame())
    assert the("cup", result).placement.position[2] == pytest.approx(1.5)


@pytest.mark.parametrize("size", [(160, 120), (960, 720)])
def test_registered_depth_of_another_size_is_scaled(size):
    assert cup_error(one_result(depth(metres=photograph(DESK, look_at(0.8), size).depth), frame())) < 0.01


def test_depth_from_another_viewpoint_needs_its_transform_and_its_calibration():
    def mounted(x):
        return Transform(0, OPTICAL_FRAME, "depth_optical", (x, 0, 0), (0, 0, 0, 1), static=True)

    other = depth(frame_id="depth_optical")
    assert "no transform from 'depth_optical'" in no_pose(one_result(other, frame()))
    assert "no camera_info for depth" in no_pose(one_result(mounted(0.015), other, frame()))
    assert "aligned" in no_pose(one_result(depth(metres=cv2.resize(shot().depth, (424, 240))), frame()))
    assert cup_error(one_result(mounted(0), other, frame())) < 0.01


def test_the_nearest_depth_is_paired_and_no_other_is_decoded():
    def refuse():
        raise InputError("JPEG is not depth")

    near, far = depth(0.02), Depth(START - 40_000_000, OPTICAL_FRAME, refuse)
    assert one_result(far, near, frame()).depth.stamp == near.stamp
    assert no_pose(one_result(far, frame())) == "JPEG is not depth"


def test_the_missing_stream_or_the_offset_is_named():
    assert "no depth image" in no_pose(one_result(frame()))
    assert "0.200 s before" in no_pose(one_result(depth(-0.2), frame()))
    assert "1.500 s before" in no_pose(one_result(depth(), frame(), frame(1.5)))
    assert "no camera_info" in no_pose(next(pipeline().feed([depth(), frame()])))


@pytest.mark.parametrize("transforms", [True, False])
def test_slow_late_depth_is_carried_along_with_the_camera(transforms):
    path = sway(0.8)
    messages = stream(DESK, 18, path, SIZE, 15, depth_every=5, depth_delay=0.2, noise=True)
    results = list(pipeline().feed(m for m in messages if transforms or not isinstance(m, Transform)))
    for index, result in list(enumerate(results))[3:]:
        for item in (CUP, BOX):
            assert (
                apart(move(path(index / 15), the(item.thing.category, result).placement.centre), item.centre)
                < 0.015
            )
    assert len({the("cup", result).track for result in results}) == 1


@pytest.mark.parametrize("every", [15, 16, 17])
def test_slow_late_depth_is_paired_whichever_frames_are_looked_at(every):
    line, frames, looks = pipeline(), 0, []
    for message in stream(DESK, 8 * every + 1, size=(160, 120), depth_every=10, depth_delay=0.2):
        if not isinstance(message, Frame):
            line.add(message)
            continue
        if (result := line.process(message, objects=frames > 0 and frames % every == 0)).attention:
            looks.append(result.attention)
        frames += 1
    assert looks == ["depth"] * 8


def test_old_depth_does_not_place_an_object_that_has_gone():
    result = one_result(depth(), frame(), frame(0.3, photograph(Desk([BOX], 1), look_at(0.8), SIZE).image))
    assert [found.prediction.category for found in result.detections] == ["box"]


def test_an_uncalibrated_camera_still_classifies():
    result = one_result(Camera(*SIZE, 0, 0, 0, 0), depth(), frame())
    assert "uncalibrated" in no_pose(result)
    assert result.no_pose.lack is Lack.CALIBRATION


def test_camera_info_of_another_size(caplog):
    assert cup_error(one_result(shot().camera.resized(640, 480), depth(), frame(), frame(0.03))) < 0.01
    assert caplog.text.count("rescaling") == 1
    assert "320x180" in no_pose(one_result(replace(shot().camera, height=180), depth(), frame()))


@pytest.mark.parametrize("height", [0.0, 1.2])
def test_transforms_that_leave_out_the_cameras_tilt_do_not_tip_the_desk(height):
    level = Transform(0, "body", OPTICAL_FRAME, (0, 0, height), (-0.5, 0.5, -0.5, 0.5), static=True)
    place = the("cup", one_result(level, depth(), frame())).placement
    assert place.moved(shot().pose).support == pytest.approx((0, 0, 1, -0.75), abs=0.01)


def test_another_nodes_label_is_kept_and_can_be_fetched_under_any_spelling():
    def boxes(seconds, *labels):
        return Boxes(frame(seconds).stamp, tuple(truth.box for truth in shot().truths), labels)

    scene = pipeline()
    scene.add(shot().camera)
    scene.add(boxes(0, None, Label("widget", 0.7)))
    goal = FetchGoal(FetchRequest("a sofa"), scene, clock=lambda: 0.0)
    for seconds in (0.1, 0.2, 0.3):
        scene.add(depth(seconds))
        scene.add(boxes(seconds, None, Label("Couch", 0.4)))
        result = goal.process(frame(seconds))
    (match,) = goal.outcome.result(0).matches
    assert (match.detection.category, match.confidence, match.detection.prediction.basis) == (
        "Couch",
        0.4,
        "label",
    )
    assert apart(match.detection.placement.position, shot().truths[1].position) < 0.01
    assert the("cup", result)
    assert the("box", one_result(boxes(0, None, Label("Couch", 0.4)), frame(), box_labels=False))
