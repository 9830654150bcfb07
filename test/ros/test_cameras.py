"""Real cameras and real robots' namespaces, through the node."""

import contextlib
import math
import threading
import time
from array import array
from dataclasses import replace

import numpy as np
import pytest
from lkcat_ros.action import Fetch
from rclpy.qos import QoSProfile
from support.cameras import VARIANTS, Capture
from support.realsense import viewer_file
from support.ros_rig import LATCHED, DeskCamera, Rig

from lkcat.messages.typestore import typestore
from lkcat.pictures.files import encode_jpeg
from lkcat_ros.message_classes import message_class


@pytest.fixture
def capture(cup_shot):
    return Capture(cup_shot.image, cup_shot.depth, cup_shot.camera, cup_shot.pose)


@contextlib.contextmanager
def driver(rig, capture, tf_static="/tf_static"):
    """Publishes under a driver's own names, in the rig's namespace."""
    stopped, publishers = threading.Event(), {}
    for name, message in capture.topics(0).items():
        topic, qos = (tf_static, LATCHED) if name == "/tf_static" else (name[1:], QoSProfile(depth=2))
        publishers[name] = rig.node.create_publisher(message_class(message.__msgtype__), topic, qos)

    def publish():
        while not stopped.wait(0.1):
            for name, message in capture.topics(time.time_ns()).items():
                publishers[name].publish(bytes(typestore().serialize_cdr(message, message.__msgtype__)))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield {
            "image_topic": f"camera/color/{capture.image_name}",
            "depth_topic": f"camera/depth/{capture.depth_name}",
            "camera_info_topic": "camera/color/camera_info",
        }
    finally:
        stopped.set()
        thread.join()


def error_of(found, cup_shot):
    assert found.error_code == Fetch.Result.FOUND, found.message
    centre = found.pose.pose.position
    return math.dist((centre.x, centre.y, centre.z), cup_shot.desk.items[0].centre)


@pytest.mark.parametrize(
    "name",
    ["already rectified", "rectified depth, raw colour", "unorganised cloud", "rolled, fisheye, unaligned"],
)
def test_three_topic_names_are_all_that_a_camera_needs(rig, capture, cup_shot, name):
    with driver(rig, VARIANTS[name](capture)) as topics:
        assert all(rig.set(*entry).successful for entry in topics.items())
        if VARIANTS[name](capture).depth_camera:
            rig.diagnostic("depth_camera_info", lambda status: status.message == "receiving")
        assert error_of(rig.fetch("a cup", target_frame="map"), cup_shot) < 0.01


@pytest.mark.parametrize(
    "name", ["already rectified", "organised cloud", "rolled, fisheye, unaligned", "stereo"]
)
def test_the_player_keeps_what_the_bags_names_say(rig, capture, cup_shot, tmp_path, name):
    stereo = replace(capture.like_oak_d(), depth_camera=None, depth_name="stereo/image_raw")
    bag = (stereo if name == "stereo" else VARIANTS[name](capture)).bag(tmp_path / "bag")
    player = rig.program("play_bag", bag, "--loop")
    try:
        assert error_of(rig.fetch("a cup", target_frame="map"), cup_shot) < 0.01
    finally:
        player.terminate()
        player.wait()


def test_a_file_of_the_realsense_viewer_plays(rig, capture, cup_shot, tmp_path):
    file = viewer_file(tmp_path / "viewer.bag", capture.unaligned(), 0.0001, frames=45)
    player = rig.program("play_bag", file, "--loop")
    try:
        at = rig.fetch("a cup", target_frame="device_0_color_0_optical_frame").position
    finally:
        player.terminate()
        player.wait()
    assert math.dist((at.x, at.y, at.z), cup_shot.truths[0].position) < 0.01


def test_a_namespaced_robots_own_transforms_are_heard_unasked(model_file, capture, cup_shot, tmp_path):
    with Rig(tmp_path, own_tree=False) as rig:
        elsewhere = replace(capture, pose=np.eye(4)).topics(0)["/tf_static"]
        other_robot = rig.node.create_publisher(message_class(elsewhere.__msgtype__), "/tf_static", LATCHED)
        other_robot.publish(bytes(typestore().serialize_cdr(elsewhere, elsewhere.__msgtype__)))
        with driver(rig, capture, "tf_static") as topics:
            rig.start(model=model_file, **topics)
            assert error_of(rig.fetch("a cup", target_frame="map"), cup_shot) < 0.01


def test_a_stale_matrix_is_named_in_the_result_and_the_diagnostics(rig, cup_shot):
    stale = replace(cup_shot.camera.resized(1440, 1080), width=480, height=360)
    with DeskCamera(rig, [replace(cup_shot, camera=stale)]) as camera:
        rig.receives(camera)
        rig.diagnostic("recognition", lambda status: "another resolution" in status.message)
        found = rig.fetch("a cup", 3, target_frame="map")
    assert (found.error_code, "another resolution" in found.message) == (Fetch.Result.NO_DEPTH, True)


def test_mjpeg_in_a_raw_image_is_named_in_the_result_and_the_diagnostics(rig, close_cup):
    def as_mjpeg(image):
        image.data = array("B", jpeg.ljust(len(image.data), b"\0"))
        return image

    jpeg = encode_jpeg(close_cup.image)
    with DeskCamera(rig, [close_cup], depth=False) as camera:
        camera.spoil = as_mjpeg
        rig.diagnostic("image", lambda status: "bytes of a JPEG" in status.message)
        found = rig.fetch("a cup", 3)
    assert (found.error_code, "bytes of a JPEG" in found.message) == (Fetch.Result.NO_CAMERA, True)
