import time

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from lkcat_ros.action import Fetch
from lkcat_ros.msg import Category
from lkcat_ros.srv import Classify
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import String
from support.ros_rig import DeskCamera, Rig, header, image_message, stamp_of
from vision_msgs.msg import Detection2DArray, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from lkcat_ros.outputs import messages


def reliabilities(rig):
    subscriptions = rig.node.get_subscriptions_info_by_topic(f"{rig.namespace}/image")
    return [info.qos_profile.reliability for info in subscriptions]


def values(status):
    return {pair.key: pair.value for pair in status.values}


def classes(array):
    return {detection.results[0].hypothesis.class_id for detection in array.detections}


def test_follows_publishers_that_appear_later(rig, close_cup):
    results, frame = rig.collect(Category, "lkcat/category"), image_message(close_cup.image)
    reliable = rig.publisher(Image, "image")
    assert rig.result_of(reliable, frame, results).category == "cup"
    assert reliabilities(rig) == [ReliabilityPolicy.RELIABLE]
    best_effort = rig.publisher(Image, "image", qos_profile_sensor_data)
    assert rig.result_of(best_effort, frame, results).category == "cup"
    rig.node.destroy_publisher(best_effort)
    rig.until(lambda: reliabilities(rig) == [ReliabilityPolicy.RELIABLE])
    assert rig.set("reliability", "best_effort").successful
    rig.until(lambda: reliabilities(rig) == [ReliabilityPolicy.BEST_EFFORT])


def test_silence_names_the_topic_and_the_cause(rig):
    def warned(cause):
        return rig.until(lambda: f"nothing on {rig.namespace}/image for 1 s: {cause}" in rig.log)

    assert warned("no publisher")
    assert rig.set("reliability", "reliable").successful
    rig.node.create_publisher(Image, "image", qos_profile_sensor_data)
    assert warned("incompatible QoS")
    rig.node.create_publisher(String, "chatter", 1)
    assert rig.set("image_topic", "chatter").successful
    rig.until(lambda: "chatter for 1 s: wrong type, it carries std_msgs/msg/String" in rig.log)


def test_missing_depth_is_a_finding_only_once_a_topic_is_named(rig):
    assert rig.diagnostic("depth", lambda status: "not in use" in status.message).level == DiagnosticStatus.OK
    assert rig.set("depth_topic", "aligned_depth").successful
    finding = rig.diagnostic("depth", lambda status: status.level == DiagnosticStatus.WARN)
    assert "aligned_depth for 1 s: no publisher" in finding.message


def test_a_second_instance_shares_nothing(rig, model_file, close_cup, tmp_path):
    first_results = rig.collect(Category, "lkcat/category")
    with Rig(tmp_path) as other:
        other.start("-r", "image:=eye/raw", model=model_file)
        results = other.collect(Category, "lkcat/category")
        camera = other.publisher(Image, "eye/raw")
        assert other.result_of(camera, image_message(close_cup.image), results).category == "cup"
        offered = other.node.get_publisher_names_and_types_by_node("lkcat", other.namespace)
        offered += other.node.get_service_names_and_types_by_node("lkcat", other.namespace)
    outside = {name for name, _ in offered if not name.startswith(f"{other.namespace}/")}
    assert outside <= {"/rosout", "/parameter_events"}
    rig.spin(0.1)
    assert not first_results


def test_one_result_a_frame_and_silence_shows(rig, close_cup):
    results = rig.collect(Category, "lkcat/category")
    with DeskCamera(rig, [close_cup], depth=False) as camera:
        rig.until(lambda: len(results) >= 5)
        camera.paused = True
        assert (
            "publisher is silent"
            in rig.diagnostic("image", lambda s: s.level == DiagnosticStatus.ERROR).message
        )
        answer = rig.fetch("a cup", timeout=0.3)
        assert (answer.error_code, "no images came" in answer.message) == (Fetch.Result.NO_CAMERA, True)
        before, camera.paused = len(results), False
        rig.until(lambda: len(results) > before)
        running = values(rig.diagnostic("recognition", lambda status: status.message == "running"))
    stamps = list(map(stamp_of, results))
    assert len(set(stamps)) == len(stamps)
    assert set(stamps) <= set(camera.stamps)
    assert min(float(running[key]) for key in ("input rate (Hz)", "output rate (Hz)")) > 0
    assert {"result age (s)", "skipped frames"} <= set(running)


def test_results_carry_the_header_of_their_image(rig, cup_shot):
    kinds = {"category": Category, "detections": Detection2DArray, "debug_image": Image}
    topics = {name: rig.collect(kind, f"lkcat/{name}") for name, kind in kinds.items()}
    with DeskCamera(rig, [cup_shot]) as camera:
        found = rig.until(lambda: next((m for m in topics["detections"] if m.detections), None))
        assert found.header in map(header, camera.stamps)
        for received in topics.values():
            rig.until(lambda received=received: found.header in [message.header for message in received])
    assert all(detection.header == found.header for detection in found.detections)
    picture = topics["debug_image"][-1]
    assert (picture.encoding, len(picture.data)) == ("bgr8", picture.height * picture.width * 3)


def test_an_object_that_leaves_gives_empty_results(rig, cup_shot, empty_shot):
    flat = rig.collect(Detection2DArray, "lkcat/detections")
    solid = rig.collect(Detection3DArray, "lkcat/detections_3d")
    markers = rig.collect(MarkerArray, "lkcat/markers")
    categories = rig.collect(Category, "lkcat/category")
    assert rig.set("scene.target_frame", "map").successful
    with DeskCamera(rig, [cup_shot]) as camera:
        seen = rig.until(lambda: next((array for array in solid if "cup" in classes(array)), None))
        rig.until(lambda: any(marker.text.startswith("cup") for array in markers for marker in array.markers))
        camera.show([empty_shot])
        rig.until(
            lambda: not flat[-1].detections and not solid[-1].detections and len(markers[-1].markers) == 1
        )
    assert markers[-1].markers[0].action == Marker.DELETEALL
    assert categories[-1].category == ""
    centre = next(
        d.bbox.center.position for d in seen.detections if d.results[0].hypothesis.class_id == "cup"
    )
    assert seen.header.frame_id == "map"
    assert (centre.x, centre.y, centre.z) == pytest.approx(tuple(cup_shot.desk.items[0].centre), abs=0.03)


def test_boxes_from_another_node_are_classified(rig, cup_shot):
    box = cup_shot.truths[0].box
    found = rig.collect(Detection2DArray, "lkcat/detections")
    boxes = rig.publisher(Detection2DArray, "boxes")

    def with_boxes(image):
        sent = messages.make("vision_msgs/msg/Detection2D", bbox=messages.box_2d(box))
        boxes.publish(Detection2DArray(header=image.header, detections=[sent]))
        return image

    assert rig.set("scene.attention", "boxes").successful
    with DeskCamera(rig, [cup_shot], depth=False) as camera:
        camera.spoil = with_boxes
        answer = rig.until(lambda: next((array for array in found if "cup" in classes(array)), None))
    assert [detection.bbox for detection in answer.detections] == [messages.box_2d(box)]


def test_on_demand_recognises_only_when_asked(rig, close_cup):
    assert rig.set("on_demand", True).successful
    results = rig.collect(Category, "lkcat/category")
    with DeskCamera(rig, [close_cup], depth=False):
        rig.diagnostic("image", lambda status: float(values(status)["rate (Hz)"]) > 0)
        assert not results
        asked = time.time_ns()
        assert rig.call(Classify, "classify", timeout=30.0).category.category == "cup"
        assert rig.fetch("a cup").error_code == Fetch.Result.FOUND
        rig.diagnostic("recognition", lambda status: status.message == "idle")
    assert stamp_of(results[-1]) > asked
