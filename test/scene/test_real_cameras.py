"""Lenses, depth from elsewhere, clouds and rolled cameras, on the simulated desk."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from support.cameras import LENSES, OPTICAL, START, VARIANTS, Capture, cloud_message, points_of
from support.scenes import BOX, CUP, PaintModel, apart, pipeline, the

from lkcat.errors import InputError
from lkcat.messages.decode import decode_depth, is_rectified, is_rectified_depth
from lkcat.pictures.box import Box
from lkcat.pictures.files import JpegPixels, encode_jpeg
from lkcat.pictures.framing import bounds
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.geometry.camera import Camera, Lens
from lkcat.scene.geometry.reprojection import Cloud, depth_from_elsewhere, depth_of_cloud
from lkcat.scene.geometry.rigid import rigid
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.pipeline import Pipeline, PipelineSettings, find_objects
from lkcat.scene.sensors.frame import Boxes, Depth
from lkcat.scene.sensors.mounting import quarter_turns
from lkcat.scene.sensors.observation import Lack
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import Desk, look_at, photograph

FAR_OUT = replace(CUP, x=-0.39)


@cache
def shot():
    return photograph(Desk([FAR_OUT, BOX], seed=1), look_at(0.8), (640, 480))


def plain():
    return Capture(shot().image, shot().depth, shot().camera, shot().pose)


@cache
def variant(name):
    return VARIANTS[name](plain())


def seen(capture, *more, **settings):
    *others, frame = capture.messages()
    return next(pipeline(target_frame="map", **settings).feed([*others, *more, frame]))


def cup_error(result):
    return apart(the("cup", result).placement.centre, FAR_OUT.centre)


def cup_mask(name):
    """The true one, in the picture as it arrives."""
    painted = replace(plain(), image=shot().truths[0].mask.astype(np.uint8) * 255)
    return VARIANTS[name](painted).image > 127


@pytest.mark.parametrize("name", VARIANTS)
def test_every_camera_gives_the_same_cup_in_its_own_pixels(name):
    result, mask = seen(variant(name)), cup_mask(name)
    cup = the("cup", result)
    assert cup_error(result) < 0.01
    assert cup.placement.support == pytest.approx((0, 0, 1, -0.75), abs=0.02)
    assert result.frame.pixels.image().shape[:2] == mask.shape
    assert cup.box == cup.prediction.box
    assert cup.box.iou(bounds(mask)) > 0.75
    assert (cup.box_mask() == mask[cup.box.slices]).mean() > 0.8
    assert cup.outline.x < the("box", result).outline.x, "left is the robot's left"


@pytest.mark.parametrize("model", LENSES)
def test_the_settings_overrule_the_topics_names(model):
    assert cup_error(seen(variant(model), rectify="never")) > 0.02
    misnamed = replace(variant(model), image_name="image_rect", depth_name="image_rect")
    assert cup_error(seen(misnamed)) > 0.02
    assert cup_error(seen(misnamed, rectify="always", rectify_depth="always")) < 0.01


def test_rectified_depth_without_a_calibration_of_its_own():
    oak = replace(variant("rectified depth, raw colour"), depth_camera=None)
    assert cup_error(seen(oak, rectify_depth="never")) < 0.01
    assert cup_error(seen(replace(oak, depth_name="stereo/image_raw"))) < 0.01


@pytest.mark.parametrize(
    ("topic", "rectified"),
    [
        ("/camera/image_rect_color/compressed", True),
        ("/camera/infra1/image_rect_raw", True),
        ("/zed/rgb/color/rect/image", True),
        ("/camera/image_color", False),
        ("/director/image_unrectified", False),
    ],
)
def test_a_topics_name_says_whether_it_is_rectified(topic, rectified):
    assert is_rectified(topic) == is_rectified_depth(topic) == rectified


def test_a_pinhole_camera_is_not_touched():
    for d in ((), (0.0,) * 5, (1e-8,) * 5):
        camera = Camera.from_info(640, 480, shot().camera.matrix.ravel(), [0] * 12, model="plumb_bob", d=d)
        result = seen(plain(), camera)
        assert result.upright is result


@pytest.mark.parametrize("side", [480, 200, 100, 50])
def test_each_level_of_a_rectified_jpeg_shows_the_same(side):
    *others, frame = variant("plumb_bob").messages()
    line, box = pipeline(), Box(64, 64, 416, 400)
    for message in others:
        line.add(message)
    view = line.stream.view(frame, line.settings)
    whole = view.upright(frame).pixels.image()[box.slices]
    for pixels in (frame.pixels, JpegPixels(encode_jpeg(frame.pixels.image(), 95))):
        part = view.upright(replace(frame, pixels=pixels)).pixels.region(box, side)
        assert min(part.shape[:2]) >= min(side, 400)
        assert (
            cv2.absdiff(part, cv2.resize(whole, part.shape[1::-1], interpolation=cv2.INTER_AREA)).mean() < 3
        )


def test_what_a_barrel_lens_adds_at_the_edge_is_kept():
    camera = variant("plumb_bob").camera
    picture = np.zeros((480, 640), np.uint8)
    picture[230:250, :10] = 255
    result = find_objects(PaintModel(), np.dstack([picture] * 3), camera=camera)
    assert (result.upright.frame.pixels.image()[:, :20] > 127).sum() > 3 * 150


@pytest.mark.parametrize("name", ["equidistant", "rolled by 90", "rolled, fisheye, unaligned"])
def test_another_nodes_box_comes_back_as_it_was_given(name):
    box = bounds(cup_mask(name))
    result = seen(variant(name), Boxes(START, (box,)))
    assert (result.attention, the("cup", result).box.iou(box) > 0.85) == ("boxes", True)
    assert cup_error(result) < 0.01


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_the_centre_crop_is_upright_by_transforms_or_by_the_setting(degrees):
    capture = plain().rolled(degrees)
    *transforms, _, _, frame = capture.messages()
    for line, messages in ((pipeline(), transforms), (pipeline(rotate=degrees), [])):
        for message in messages:
            line.add(message)
        result = line.process(frame, objects=False)
        assert np.array_equal(result.upright.frame.pixels.image(), shot().image)
        assert result.prediction.box == Box(0, 0, *capture.image.shape[1::-1])


def test_a_wrist_camera_that_turns_over_keeps_its_objects():
    line, ids = pipeline(target_frame="map"), set()
    for second, degrees in enumerate((0, 90, 180, 0)):
        stamp = START + second * SECOND
        result = next(line.feed(plain().rolled(degrees).messages(stamp)))
        assert cup_error(result) < 0.01
        ids.add(the("cup", result).track)
    assert len(ids) == 1


def test_the_turn_holds_near_the_diagonal_straight_down_and_for_a_body_frame():
    def roll(degrees):
        return shot().pose @ rigid((0, 0, 0), (0, 0, np.tan(np.radians(degrees) / 2), 1))

    assert [quarter_turns(roll(48), OPTICAL, before) for before in (0, 1)] == [0, 1]
    assert [quarter_turns(roll(degrees), OPTICAL, 0) for degrees in (60, -60, 170)] == [1, 3, 2]
    assert quarter_turns(look_at(0.8, 85), OPTICAL, 2) == 2
    assert quarter_turns(rigid((0, 0, 1), (0, 0.4, 0, 1)), "camera_link", 0) == 0


def test_a_late_transform_still_turns_the_picture():
    *_, frame = (capture := plain().rolled(180)).messages()
    line = pipeline()
    line.add(Transform.from_matrix(START - SECOND // 20, "odom", OPTICAL, capture.pose))
    assert line.stream.view(frame, line.settings).turns == 2


def test_registering_keeps_a_slanted_plane_flat_and_hides_what_is_behind():
    camera, (v, u) = Camera(320, 240, 260.0, 260.0, 159.5, 119.5), np.indices((240, 320))
    slope = np.float32(1 / (1 + 0.8 * (v - camera.cy) / camera.fy))
    registered = depth_from_elsewhere(slope, camera, rigid((0.05, 0, 0), (0, 0, 0.01, 1)), camera)
    tilt = np.sin(2 * np.arctan(0.01))
    x, y = (u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy
    expected = (1 - 0.8 * 0.05 * tilt) / (1 + 0.8 * (y * np.sqrt(1 - tilt**2) - x * tilt))
    assert np.abs(registered - expected)[20:-20, 40:-20].mean() < 2e-4, "rounding to cells gives 7e-4"
    near, far = (points_of(np.full((240, 320), z), camera) for z in (1.0, 2.0))
    for order in ((near, far), (far, near)):
        assert depth_of_cloud(Cloud(np.ravel(order)), np.eye(4), camera) == pytest.approx(np.ones((240, 320)))


@pytest.mark.parametrize(
    ("layout", "padding"),
    [
        ([("i", "u1"), ("z", "<f4"), ("y", "<f4"), ("x", "<f4")], 0),
        ([("x", ">f4"), ("y", ">f4"), ("z", ">f4")], 0),
        ([("x", "<f8"), ("y", "<f8"), ("z", "<f8")], 0),
        ([("rgb", "<f4"), ("x", "<f4"), ("y", "<f4"), ("z", "<f4")], 0),
        (None, 24),
    ],
)
def test_any_layout_of_a_cloud_gives_the_same(layout, padding):
    points = np.nan_to_num(points_of(shot().depth, shot().camera))
    cloud = decode_depth(cloud_message(points, START, OPTICAL, layout, padding))
    assert cup_error(seen(replace(plain(), depth=plain().depth * 0), cloud)) < 0.01


def test_a_malformed_cloud_is_named():
    good = cloud_message(np.ones((2, 3, 3)))
    for change, words in (
        ({"fields": good.fields[1:]}, "needs the float fields"),
        ({"point_step": 8}, "do not fit"),
        ({"data": good.data[:-1]}, "but has 119"),
        ({"width": 0}, "no points"),
    ):
        with pytest.raises(InputError, match=words):
            _ = decode_depth(replace(good, **change)).content


def reason(capture, *more, **settings):
    """Why the frame has no pose. Its cup is still named."""
    result = seen(capture, *more, **settings)
    assert the("cup", result).placement is None
    assert not any(found.placement for found in result.detections)
    return result.no_pose.message


@pytest.mark.parametrize("size", [(1920, 1440), (800, 600), (320, 240)])
def test_a_matrix_for_another_resolution_gives_no_pose(size):
    stale = replace(shot().camera.resized(*size), width=640, height=480)
    assert "another resolution" in reason(replace(plain(), camera=stale))
    assert seen(replace(plain(), camera=stale)).no_pose.lack is Lack.CALIBRATION
    own = variant("unaligned").depth_camera
    stale = replace(own.resized(2 * own.width, 2 * own.height), width=own.width, height=own.height)
    assert "for depth, camera_info" in reason(replace(variant("unaligned"), depth_camera=stale))


def test_a_picture_that_is_cropped_off_centre_needs_its_roi_or_the_setting():
    k = shot().camera.matrix.ravel()
    cropped = Camera.from_info(640, 480, k, [0] * 12, roi=(0, 0, 400, 480))
    capture = replace(plain(), image=shot().image[:, :400], depth=shot().depth[:, :400], camera=cropped)
    assert cup_error(seen(capture, cropped)) < 0.01
    assert "centre_tolerance" in reason(capture)
    assert cup_error(seen(capture, centre_tolerance=0.5)) < 0.01


def test_a_calibration_that_makes_no_sense_gives_no_pose():
    camera = shot().camera
    assert "not in pixels" in reason(replace(plain(), camera=replace(camera, fx=3.6, fy=3.6)))
    for lens, words in (
        (Lens("double_sphere", (0.1, 0.5), camera), "'double_sphere'"),
        (Lens("plumb_bob", (np.nan,) * 5, camera), "makes no sense"),
    ):
        assert words in reason(replace(plain(), camera=replace(camera, lens=lens)))


@pytest.mark.parametrize("factor", [0.1, 4, 5, 10])
def test_a_wrong_depth_unit_gives_no_pose_and_the_goal_names_it(factor):
    capture = replace(plain(), depth=shot().depth * factor)
    assert "depth_unit" in reason(capture)
    line = pipeline()
    goals = [FetchGoal(FetchRequest(query, 5, "map"), line, clock=lambda: 0.0) for query in ("cup", "bottle")]
    for index in range(4):
        result = next(line.feed(capture.messages(START + index * SECOND // 10)))
        for goal in goals:
            goal.observe(result)
    for goal, code in zip(goals, ("NO_DEPTH", "NOT_SEEN"), strict=True):
        goal.expire()
        assert (goal.outcome.result().code.name, "depth_unit" in goal.outcome.result().message) == (
            code,
            True,
        )


@pytest.mark.parametrize(("low", "high"), [(0, 0.62), (1.1, 9)])
def test_depth_whose_range_leaves_out_every_object_is_named(low, high):
    depth = np.where((shot().depth > low) & (shot().depth < high), shot().depth, np.nan)
    assert "range" in reason(replace(plain(), depth=depth))


def test_things_that_are_all_giants_show_a_wrong_unit_although_they_are_within_reach():
    class Names:
        name = "names"

        def detect(self, observation, settings):
            return [Candidate(truth.box, chances={"cup": 0.9}) for truth in shot().truths]

    for factor, has_poses in ((1, True), (3.3, False)):
        line = Pipeline(PaintModel(), PipelineSettings(max_distance=5), detectors=[Names()])
        result = next(line.feed(replace(plain(), depth=shot().depth * factor).messages()))
        assert [found.placement is not None for found in result.detections] == [has_poses] * 2
    assert "usual size" in result.no_pose.message


def test_a_cloud_in_another_unit_or_frame_is_named():
    points = points_of(shot().depth, shot().camera)
    assert "in metres" in reason(replace(plain(), depth=points * 1000))
    assert "check its frame" in reason(replace(plain(), depth=points * (1, 1, -1)))
    assert "'lidar'" in reason(replace(plain(), depth=points, depth_frame="lidar"))


def test_a_single_picture_with_a_lens():
    raw = variant("equidistant")
    cup = the("cup", find_objects(PaintModel(), raw.image, raw.depth, raw.camera))
    assert apart(cup.placement.position, shot().truths[0].position) < 0.01


def test_a_cloud_from_python():
    cloud = Depth(START, OPTICAL, Cloud(points_of(shot().depth, shot().camera).ravel()))
    assert cup_error(seen(replace(plain(), depth=plain().depth * 0), cloud)) < 0.01
