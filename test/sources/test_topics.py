import numpy as np
import pytest
from support.bag_files import contents, ros2
from support.bag_messages import compressed, packed, raw
from support.cameras import cloud_message

from lkcat.errors import InputError
from lkcat.messages.decode import decode_depth, decode_frame
from lkcat.messages.typestore import make
from lkcat.sources.bag import Bag
from lkcat.sources.recording import header, transforms_message
from lkcat.sources.topics import Topics, choose_topics, holds_depth

BGR, STEPS = np.zeros((4, 4, 3), np.uint8), np.ones((4, 4), np.uint16)


def info(frame_id):
    return make("sensor_msgs/msg/CameraInfo", header=header(0, frame_id))


@pytest.fixture(scope="module")
def realsense(tmp_path_factory):
    colour, depth = {"header": header(0, "colour")}, {"header": header(0, "depth")}
    topics = {
        "/a/debug_image": raw(BGR, "bgr8", **colour),
        "/a/cam/aligned_depth_to_color/camera_info": info("colour"),
        "/a/cam/aligned_depth_to_color/image_raw/compressed": compressed(b"x", "16UC1; jpeg", 0, "colour"),
        "/a/cam/aligned_depth_to_color/image_raw/compressedDepth": compressed(
            b"x", "compressedDepth", 0, "colour"
        ),
        "/a/cam/color/camera_info": info("colour"),
        "/a/cam/color/image_raw": raw(BGR, "rgb8", **colour),
        "/a/cam/color/image_raw/compressed": compressed(packed(BGR, ".jpg"), "jpeg", 0, "colour"),
        "/a/cam/depth/camera_info": info("depth"),
        "/a/cam/depth/image_rect_raw": raw(STEPS, "16UC1", **depth),
        "/a/cam/infra1/image_rect_raw": raw(STEPS, "16UC1", **depth),
        "/a/detections": make("vision_msgs/msg/Detection2DArray"),
        **{name: transforms_message([]) for name in ("/a/tf", "/a/tf_static", "/b/tf")},
    }
    with Bag(ros2(tmp_path_factory.mktemp("bags") / "run", [(t, 1, m) for t, m in topics.items()])) as bag:
        yield bag


def test_the_colour_camera_and_its_aligned_depth_are_chosen_and_announced(realsense, caplog):
    assert choose_topics(realsense) == Topics(
        "/a/cam/color/image_raw",
        "/a/cam/aligned_depth_to_color/image_raw/compressedDepth",
        "/a/cam/color/camera_info",
        "",
        ("/a/tf", "/a/tf_static"),
        "/a/cam/aligned_depth_to_color/camera_info",
    )
    assert "--topic chooses /a/cam/infra1/image_rect_raw" in caplog.text


def test_another_camera_brings_its_own_depth_and_calibration(realsense):
    chosen = choose_topics(realsense, Topics("a/cam/infra1/image_rect_raw", boxes="/a/detections"))
    assert (chosen.depth, chosen.camera_info) == ("/a/cam/depth/image_rect_raw", "/a/cam/depth/camera_info")
    assert chosen.boxes == "/a/detections"
    assert choose_topics(realsense, Topics(depth="None")).depth == ""


def chosen_among(tmp_path, topics):
    topics = {"/cam/color/image_raw": raw(BGR, "rgb8", header=header(0, "colour")), **topics}
    with Bag(ros2(tmp_path / "run", [(name, 1, message) for name, message in topics.items()])) as bag:
        return choose_topics(bag)


def test_unaligned_depth_brings_its_own_calibration_which_never_serves_the_image(tmp_path):
    depth = raw(STEPS, "16UC1", header=header(0, "depth"))
    cloud = cloud_message(np.ones((1, 1, 3)), 0, "depth")
    topics = {
        "/cam/depth/image_rect_raw": depth,
        "/cam/depth/camera_info": info("depth"),
        "/cam/points": cloud,
    }
    chosen = chosen_among(tmp_path, topics)
    assert (chosen.depth, chosen.depth_camera_info, chosen.camera_info) == (*list(topics)[:2], "")


@pytest.mark.parametrize(
    ("name", "frame", "is_chosen"),
    [
        ("/points", "colour", True),
        ("/cam/depth/color/points", "other", True),
        ("/points2", "head_optical_frame", True),
        ("/velodyne_points", "velodyne", False),
        ("/cam/cloud_map", "map", False),
        ("/points", "base_link", False),
    ],
)
def test_only_a_cameras_cloud_is_taken_unasked(tmp_path, name, frame, is_chosen):
    assert (
        chosen_among(tmp_path, {name: cloud_message(np.ones((1, 1, 3)), 0, frame)}).depth == name * is_chosen
    )


@pytest.mark.parametrize("name", ["/image", "/a/tf"])
def test_a_wrong_topic_lists_the_image_topics(realsense, name):
    with pytest.raises(InputError, match=r"its image topics are .*/a/cam/color/image_raw, ") as caught:
        choose_topics(realsense, Topics(name))
    assert "camera_info" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "depth"), [("/cam/depth/image", True), ("/depth_cam/ir/image", False), ("/cam/image", False)]
)
def test_the_name_tells_sixteen_bit_grey_from_depth(name, depth):
    assert holds_depth(name, raw(STEPS, "mono16")) == depth


def test_a_real_robots_bags(data):
    shapes = {}
    for file in sorted((data / "bags").glob("*.bag")):
        for topic, _, message in contents(file):
            if holds_depth(topic, message):
                array = decode_depth(message).metres
                assert 0.3 < np.nanmedian(array) < 3
            else:
                array = decode_frame(message).pixels.image()
                assert array.std() > 3
            shapes.setdefault(topic.removesuffix("Depth").removesuffix("/compressed"), []).append(
                array.shape[:2]
            )
    assert shapes == {
        "/spot/depth/frontleft/image": [(240, 424)] * 3,
        "/spot/camera/frontleft/image": [(480, 640)] * 2,
        "/spot/camera/hand_color/image": [(480, 640)] * 2,
        "/spot/camera/hand_mono/image": [(171, 224)] * 2,
    }
    with Bag(data / "bags/spot-raw.bag") as bag:
        assert choose_topics(bag).image == "/spot/camera/hand_color/image"
    with (
        Bag(data / "bags/spot-compressedDepth.bag") as bag,
        pytest.raises(InputError, match="no colour or grey"),
    ):
        choose_topics(bag)
