"""The rows on encodings, depth and calibration, through the node. test/messages has their finer points."""

from array import array

import cv2
import numpy as np
import pytest
from lkcat_ros.action import Fetch
from lkcat_ros.msg import Category
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, RegionOfInterest
from support.bag_messages import depth_header, encoded, packed, rvl
from support.ros_rig import header, image_message
from vision_msgs.msg import Detection3DArray


def compressed(data, format):
    return CompressedImage(header=header(0), format=format, data=array("B", bytes(data)))


def scores(result):
    return pytest.approx(list(result.scores), abs=1e-5)


@pytest.fixture
def see(rig):
    """The node's answer to a colour message."""
    results, camera = rig.collect(Category, "lkcat/category"), rig.publisher(Image, "image")

    def answer(message):
        return rig.result_of(camera, message, results)

    answer.camera = camera
    return answer


def test_channel_orders_agree(rig, see, close_cup):
    bgr = close_cup.image
    expected = scores(see(image_message(bgr)))
    bgra = cv2.cvtColor(bgr, cv2.COLOR_BGR2BGRA)
    forms = {
        "rgb8": bgr[..., ::-1],
        "bgra8": bgra,
        "rgba8": bgra[..., [2, 1, 0, 3]],
        "8UC3": bgr,
        "8UC4": bgra,
    }
    for encoding, pixels in forms.items():
        assert list(see(image_message(pixels, encoding)).scores) == expected, encoding
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    assert list(see(image_message(grey, "8UC1")).scores) == scores(see(image_message(grey, "mono8")))
    assert rig.log.count("8UC3") == 1


def test_yuv_bayer_and_sixteen_bits(see, close_cup):
    bgr = close_cup.image
    yuyv = encoded(bgr, "yuyv")
    expected = scores(see(image_message(cv2.cvtColor(yuyv, cv2.COLOR_YUV2BGR_YUY2))))
    assert list(see(image_message(yuyv, "yuv422_yuy2")).scores) == expected
    assert list(see(image_message(yuyv[..., ::-1], "uyvy")).scores) == expected
    mosaic = encoded(bgr, "bayer_rggb8")
    expected = scores(see(image_message(cv2.cvtColor(mosaic, cv2.COLOR_BayerBG2BGR))))
    assert list(see(image_message(mosaic, "bayer_rggb8")).scores) == expected
    twelve_bits = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY).astype(np.uint16) << 4
    little, big = (image_message(twelve_bits.astype(order), "mono16") for order in ("<u2", ">u2"))
    big.is_bigendian = 1
    assert list(see(big).scores) == scores(see(little))
    assert see(little).best == "cup"


def test_padded_malformed_and_blank_frames(rig, see, close_cup):
    padded = image_message(np.pad(close_cup.image, ((0, 0), (0, 3), (0, 0))))
    padded.width -= 3
    short = image_message(close_cup.image)
    short.step = 7
    rig.until(lambda: see.camera.publish(short) or "dropped a message" in rig.log)
    for malformed in (Image(), Image(width=2, height=2, step=2, encoding="what", data=[0] * 4)):
        see.camera.publish(malformed)
        rig.spin(0.05)
    assert list(see(padded).scores) == scores(see(image_message(close_cup.image)))
    assert rig.log.count("dropped a message") < 3, "the warning is throttled"
    for blank in (np.zeros((240, 320, 3), np.uint8), np.zeros((1, 1, 3), np.uint8)):
        answer = see(image_message(blank))
        assert (answer.category, np.isfinite([answer.confidence, *answer.scores]).all()) == ("", True)


@pytest.mark.parametrize("topic", ["image/compressed", "image"])
def test_compressed_images_are_found_and_read(rig, close_cup, topic):
    results = rig.collect(Category, "lkcat/category")
    camera = rig.publisher(CompressedImage, topic)
    jpeg = packed(close_cup.image, ".jpg")
    expected = rig.result_of(camera, compressed(jpeg, "jpeg"), results)
    assert expected.category == "cup"
    for format in ("", "rgb8; jpeg compressed bgr8"):
        camera.publish(compressed(b"junk" if format else b"", "jpeg"))
        assert list(rig.result_of(camera, compressed(jpeg, format), results).scores) == scores(expected)


def depth_message(form, metres):
    steps = np.nan_to_num(metres * 1000, nan=9000).round().astype(np.uint16)
    inverse = (10100 / (steps / 1000) - 1009).round().astype(np.uint16)
    return {
        "f14_png": lambda: compressed(bytes(12) + packed(steps, ".png"), "16UC1; compressedDepth"),
        "f15_inverse": lambda: compressed(
            depth_header() + packed(inverse, ".png"), "32FC1; compressedDepth png"
        ),
        "f16_rvl": lambda: compressed(bytes(12) + rvl(steps), "16UC1; compressedDepth rvl"),
        "f17_jpeg": lambda: compressed(packed(steps.astype(np.uint8), ".jpg"), "16UC1; jpeg compressed"),
        "f18_metres": lambda: image_message(metres, "32FC1"),
        "f19_zeros": lambda: image_message(steps * 0, "16UC1"),
        "f20_smaller": lambda: image_message(steps[::2, ::2], "16UC1"),
    }.get(form, lambda: image_message(steps, "16UC1"))()


def calibration(form, camera):
    info = CameraInfo(width=camera.width, height=camera.height, k=camera.matrix.ravel())
    if form == "f22_uncalibrated":
        info.k = np.zeros(9)
    if form == "f23_binned":
        info.k = (np.array([[2, 0, 100], [0, 2, 0], [0, 0, 1]]) @ camera.matrix).ravel()
        info.width, info.height, info.binning_x, info.binning_y = 2 * info.width + 100, 2 * info.height, 2, 2
        info.roi = RegionOfInterest(x_offset=100, width=2 * camera.width, height=2 * camera.height)
    return info


@pytest.fixture
def rgbd(rig, cup_shot):
    """Stream the cup with one form of depth or calibration, from the rig's own timer."""
    timers = []

    def start(form):
        depth = depth_message(form, cup_shot.depth)
        topic = "depth" if isinstance(depth, Image) else "depth/compressedDepth"
        parts = {
            "camera_info": calibration(form, cup_shot.camera),
            topic: depth,
            "image": image_message(cup_shot.image),
        }
        if form == "f21_no_depth":
            del parts[topic]
        publishers = {name: rig.publisher(type(message), name) for name, message in parts.items()}

        def publish():
            now = rig.node.get_clock().now().nanoseconds
            for name, message in parts.items():
                message.header = header(now - 20_000_000 * (message is depth))
                publishers[name].publish(message)

        timers.append(rig.node.create_timer(0.05, publish))

    yield start
    for timer in timers:
        rig.node.destroy_timer(timer)


@pytest.mark.parametrize(
    "form", ["f14_png", "f15_inverse", "f16_rvl", "f18_metres", "f20_smaller", "f23_binned"]
)
def test_each_form_of_depth_gives_the_position_in_the_optical_frame(rig, rgbd, cup_shot, form):
    rgbd(form)
    found = rig.fetch("a cup", target_frame="camera_optical")
    position, turn = found.position, found.pose.pose.orientation
    assert (position.x, position.y, position.z) == pytest.approx(cup_shot.truths[0].position, abs=0.015)
    assert np.linalg.norm([turn.x, turn.y, turn.z, turn.w]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("form", "reason"),
    [
        ("f17_jpeg", "compressedDepth"),
        ("f19_zeros", "depth"),
        ("f21_no_depth", "depth"),
        ("f22_uncalibrated", "uncalibrated"),
    ],
)
def test_unusable_depth_gives_a_reason_and_no_pose(rig, rgbd, form, reason):
    solid = rig.collect(Detection3DArray, "lkcat/detections_3d")
    rgbd(form)
    rig.until(lambda: len(solid) > 3)
    found = rig.fetch("a cup")
    assert (found.error_code, found.has_pose) == (Fetch.Result.FOUND, False)
    assert reason in found.matches[0].no_pose_reason
    assert not any(array.detections for array in solid)
