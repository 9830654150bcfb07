import copy
import json
import math
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from support import bag_scenes as scenes
from support.bag_files import contents, only_file, ros1, ros2
from support.bag_messages import compressed, depth_header, packed, raw, rvl, sent
from support.bag_scenes import CUP, START, desk_bag, desk_messages, parade, replayed, run

from lkcat.messages.typestore import make
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources.recording import CAMERA_INFO_TOPIC, DEPTH_TOPIC, IMAGE_TOPIC, header, record
from lkcat.workflows.replay.job import Job
from lkcat.workflows.replay.run import replay

IN_MAP = ["--fetch", "a cup", "--set", "target_frame=map"]


def bag_of(path, messages):
    stamped = [(START + index * SECOND // 10, copy.copy(message)) for index, message in enumerate(messages)]
    for stamp, message in stamped:
        message.header = header(stamp, "eye")
    return ros2(path, [("/image", stamp, message) for stamp, message in stamped])


def altered(path, topic, change):
    """The desk bag with each message of a topic changed, or left out where `change` gives None."""
    entries = [(name, time, change(m) if name == topic else m) for name, time, m in contents(desk_bag())]
    return ros2(path, [entry for entry in entries if entry[2] is not None])


def assert_finds_the_cup(lines):
    fetch = lines[-1]["fetch"]
    assert (fetch["error_code"], fetch["category"], fetch["pose_frame"]) == (0, "cup", "map")
    assert math.dist(fetch["pose"]["position"], CUP.centre) < 0.03


def test_every_frame_gets_the_pipelines_answer_with_its_own_stamp():
    lines = replayed(parade())
    assert [line["category"] for line in lines] == ["cup"] * 10 + ["bottle"] * 10 + [None] * 10
    assert [(line["stamp"], line["frame_id"]) for line in lines] == [
        (START + index * SECOND // 10, "eye") for index in range(30)
    ]
    live = Pipeline(scenes.model()).process(scenes.frames(scenes.sure_views("cup"))[3]).prediction.as_json()
    assert {key: lines[3][key] for key in live} == json.loads(json.dumps(live))
    assert [line["objects"] for line in replayed(parade(), "--objects", "--from", 2)] == [[]] * 10


def test_the_text_tells_when_each_category_was_seen():
    output, _ = run("replay", scenes.model_file(), parade(), "--to", 1.5)
    assert "16 frames of" in output and "cup in 10 frames: 0.00-0.90 s" in output
    assert "bottle in 6 frames: 1.00-1.50 s" in output


def test_channel_orders_and_padding_give_identical_results(tmp_path):
    picture = scenes.sure_views("cup")[0]
    messages = [sent(picture, name, pad) for name in ("rgb8", "bgr8", "rgba8", "bgra8") for pad in (0, 5)]
    first, *others = replayed(bag_of(tmp_path / "run", messages))
    assert first["category"] == "cup"
    assert [line["scores"] for line in others] == [first["scores"]] * 7


def test_other_encodings_are_recognised(tmp_path):
    picture = scenes.sure_views("cup")[0]
    names = ["yuyv", "uyvy", "nv12", "bayer_grbg8", "bayer_bggr16", "mono8", "mono16"]
    lines = replayed(bag_of(tmp_path / "raw", [sent(picture, name) for name in names]))
    packs = [compressed(packed(picture, ending), "rgb8; jpeg compressed bgr8") for ending in (".jpg", ".png")]
    lines += replayed(bag_of(tmp_path / "compressed", packs))
    assert [line["best"] for line in lines] == ["cup"] * 9


@pytest.mark.parametrize("mode", [[], ["--objects"]])
def test_malformed_frames_are_dropped_with_few_warnings(mode, tmp_path, caplog):
    good = sent(scenes.sure_views("cup")[0], "rgb8")
    bad = sent(scenes.sure_views("cup")[0], "rgb8", step=7)
    lines = replayed(bag_of(tmp_path / "run", [good, *[bad] * 20, good]), *mode)
    assert [(line["time"], line["category"]) for line in lines] == [(0, "cup"), (2.1, "cup")]
    assert 1 <= caplog.text.count("its step is 7") <= 5


def test_a_bag_without_one_readable_frame_fails(tmp_path):
    bag = bag_of(tmp_path / "run", [compressed(b"", "jpeg"), compressed(b"junk", "jpeg")])
    assert "no frame on /image" in run("replay", scenes.model_file(), bag)[1]


def test_a_tiny_frame_is_nothing(tmp_path):
    (line,) = replayed(bag_of(tmp_path / "run", [raw(np.full((1, 1, 3), 99, np.uint8), "rgb8")]))
    assert line["category"] is None


def test_a_slower_robot_takes_the_newest_frame_whenever_it_is_free():
    times = [line["time"] for line in replayed(parade(), "--to", 1.25, "--frame-time", 0.23)]
    assert times == [0, 0.2, 0.4, 0.6, 0.9, 1.1, 1.2]
    assert len(replayed(parade(), "--frame-time", 0.05)) == 30
    options = ["--fetch", "cup", "--set", "attention=centre", "--frame-time"]
    quick, slow = (replayed(parade(), *options, cost)[-1]["fetch"] for cost in (0, 0.23))
    assert quick["found"] and slow["found"] and slow["time"] >= 0.69 > quick["time"]


def test_a_goal_runs_on_the_bags_clock_and_sees_no_earlier_frame():
    def fetch(*options):
        return replayed(parade(), "--set", "attention=centre", "--fetch", *options)[-1]["fetch"]

    assert fetch("Bring me the bottle, please")["stamp"] >= START + 1.2 * SECOND
    early = fetch("a bottle", "--timeout", 0.75)
    assert (early["error"], early["time"]) == ("NOT_SEEN", 0.75)
    assert fetch("a cup", "--from", 1)["error"] == "NOT_SEEN"


def test_an_unknown_category_fails_at_once():
    output, failure = run("replay", scenes.model_file(), parade(), "--fetch", "a botle", "--json")
    assert "bottle" in failure and "stamp" not in output


def test_fetch_gives_a_pose_and_agrees_with_a_goal_on_the_live_stream():
    lines = replayed(desk_bag(), *IN_MAP)
    assert len(lines) == 16 and lines == replayed(desk_bag(), *IN_MAP)
    assert_finds_the_cup(lines)
    pipeline = Pipeline(scenes.model())
    goal = FetchGoal(FetchRequest("a cup", target_frame="map"), pipeline, clock=lambda: 0.0)
    for message in desk_messages():
        if not isinstance(message, Frame):
            pipeline.add(message)
        elif not goal.outcome.done():
            goal.process(message)
    live, fetch = goal.outcome.result(0).as_json(), lines[-1]["fetch"]
    assert (live["stamp"], live["id"]) == (fetch["stamp"], fetch["id"])
    assert live["position"] == pytest.approx(fetch["position"], abs=0.002)  # The bag rounds to millimetres.


def test_between_goals_a_replay_looks_only_as_often_as_the_idle_node(tmp_path):
    (tmp_path / "late.yaml").write_text("fetch: {query: a cup, at: 0.3}")
    lines = replayed(desk_bag(), "--expect", tmp_path / "late.yaml", "--set", "memory_period=0.125")
    assert [number for number, line in enumerate(lines) if "objects" in line] == [0, 4, 8, 9, 10, 11, 12]


def test_a_crash_in_a_goal_fails_the_replay(monkeypatch):
    monkeypatch.setattr(FetchGoal, "observe", lambda goal, result: 1 / 0)
    assert (
        "internal error: ZeroDivisionError"
        in run("replay", scenes.model_file(), parade(), "--fetch", "cup")[1]
    )


def test_a_ros1_bag_gives_the_same_pose(tmp_path):
    assert replayed(ros1(tmp_path / "run", contents(desk_bag())), *IN_MAP) == replayed(desk_bag(), *IN_MAP)


def _steps(message):
    return message.data.view(np.uint16).reshape(message.height, -1)


def _inverse(steps):
    return np.where(steps > 0, 10100 / np.maximum(steps / 1000, 0.2) - 1009, 0).round().astype(np.uint16)


DEPTH_FORMS = {
    "big-endian": lambda steps: raw(steps.astype(">u2"), "16UC1"),
    "png": lambda steps: compressed(bytes(12) + packed(steps, ".png"), "16UC1; compressedDepth"),
    "inverse": lambda s: compressed(depth_header() + packed(_inverse(s), ".png"), "32FC1; compressedDepth"),
    "rvl, smaller": lambda s: compressed(bytes(12) + rvl(s[1::3, 1::3]), "16UC1; compressedDepth rvl"),
    "plain png": lambda steps: compressed(packed(steps, ".png"), "16UC1; png compressed "),
    "metres": lambda steps: raw(steps / np.float32(1000), "32FC1"),
}


def with_depth(path, form):
    return altered(path, DEPTH_TOPIC, lambda message: replace(form(_steps(message)), header=message.header))


@pytest.mark.parametrize("form", DEPTH_FORMS)
def test_every_form_of_depth_gives_the_pose(form, tmp_path):
    assert_finds_the_cup(replayed(with_depth(tmp_path / "run", DEPTH_FORMS[form]), *IN_MAP, "--to", 0.35))


def test_jpeg_depth_gives_no_pose_and_the_remedy(tmp_path):
    def jpeg(steps):
        return compressed(packed(steps.astype(np.uint8), ".jpg"), "16UC1; jpeg compressed")

    lines = replayed(with_depth(tmp_path / "run", jpeg), *IN_MAP, "--to", 0.2)
    assert not lines[-1]["fetch"]["found"]
    assert "compressedDepth" in lines[0]["no_pose"]


def test_another_unit_is_reported_and_can_be_set(tmp_path):
    bag = with_depth(tmp_path / "run", lambda steps: raw(steps // 10, "16UC1"))
    assert not replayed(bag, *IN_MAP, "--to", 0.2)[-1]["fetch"]["has_pose"]
    bag = with_depth(tmp_path / "tum", lambda steps: raw(steps * 5, "16UC1"))
    assert_finds_the_cup(replayed(bag, *IN_MAP, "--set", "depth_unit=0.0002"))


@pytest.mark.parametrize(
    ("topic", "change", "reason"),
    [
        (DEPTH_TOPIC, lambda m: replace(m, data=m.data * 0), "depth"),
        (DEPTH_TOPIC, lambda m: replace(m, header=replace(m.header, frame_id="infrared")), "aligned"),
        (DEPTH_TOPIC, lambda m: None, "depth"),
        (CAMERA_INFO_TOPIC, lambda m: None, "camera_info"),
        (CAMERA_INFO_TOPIC, lambda m: replace(m, k=m.k * 0, p=m.p * 0), "uncalibrated"),
        (CAMERA_INFO_TOPIC, lambda m: replace(m, height=100), "480x100"),
        ("/tf", lambda m: None, "'map'"),
    ],
)
def test_frames_are_classified_and_the_lack_of_a_pose_is_explained(topic, change, reason, tmp_path):
    *frames, last = replayed(altered(tmp_path / "run", topic, change), *IN_MAP, "--to", 0.18)
    assert len(frames) == 6 and not last["fetch"]["found"]
    assert reason in frames[-1]["no_pose"]
    assert not any(found["position"] for frame in frames for found in frame["objects"])


def test_depth_and_transforms_that_arrive_after_their_frame_are_used(tmp_path):
    late = {"/tf": SECOND // 20, DEPTH_TOPIC: SECOND // 25}
    entries = [(topic, time + late.get(topic, 0), message) for topic, time, message in contents(desk_bag())]
    lines = replayed(ros2(tmp_path / "run", entries), *IN_MAP)
    assert lines[0]["no_pose"] is None
    assert lines[-1]["fetch"]["position"] == replayed(desk_bag(), *IN_MAP)[-1]["fetch"]["position"]


def test_the_second_lap_of_a_looping_bag_answers_like_the_first(tmp_path):
    def slowed(message):  # So that the jump back is longer than a second.
        timed = isinstance(message, Frame | Depth | Transform)
        return replace(message, stamp=START + (message.stamp - START) * 8) if timed else message

    lap = contents(record(tmp_path / "lap", map(slowed, desk_messages()[:26])))
    length = lap[-1][1] - lap[0][1] + SECOND // 30
    again = [(topic, time + length, message) for topic, time, message in lap if topic != "/tf_static"]
    lines = replayed(ros2(tmp_path / "run", lap + again), "--objects", "--set", "target_frame=map")
    seen = [[(found["category"], found["position"]) for found in line["objects"]] for line in lines]
    assert len(seen) == 16 and seen[:8] == seen[8:]
    assert all(objects and all(position for _, position in objects) for objects in seen)


def test_boxes_of_another_node_are_used_when_their_topic_is_named(tmp_path):
    centre = make("vision_msgs/msg/Pose2D", position=make("vision_msgs/msg/Point2D", x=80, y=70))
    box = make("vision_msgs/msg/BoundingBox2D", center=centre, size_x=100, size_y=120)
    entries = contents(parade())[:3]
    for _, time, image in entries[:]:
        found = [make("vision_msgs/msg/Detection2D", bbox=box)]
        entries.append(
            (
                "/boxes",
                time + 1,
                make("vision_msgs/msg/Detection2DArray", header=image.header, detections=found),
            )
        )
    lines = replayed(ros2(tmp_path / "run", entries), "--objects", "--boxes-topic", "boxes")
    assert [[found["box"] for found in line["objects"]] for line in lines] == [[[30, 10, 100, 120]]] * 3


def test_results_go_to_a_new_bag_with_the_transforms(tmp_path):
    options = [desk_bag(), "--set", "target_frame=map", "--to", 0.15, "-o", tmp_path / "results"]
    lines = replayed(*options)
    written = {}
    for topic, _, message in contents(tmp_path / "results"):
        written.setdefault(topic.removeprefix("/lkcat/"), []).append(message)
    assert set(written) == {
        "category",
        "detections",
        "detections_3d",
        "markers",
        "debug_image",
        "/tf",
        "/tf_static",
    }
    assert [message.header.stamp.nanosec for message in written["category"]] == [
        x["stamp"] % SECOND for x in lines
    ]
    centres = [vars(found.bbox.center.position) for found in written["detections_3d"][-1].detections]
    assert centres
    assert [[c["x"], c["y"], c["z"]] for c in centres] == [
        o["pose"]["position"] for o in lines[-1]["objects"]
    ]
    assert "already exists" in run("replay", scenes.model_file(), *options)[1]
    assert [file.name for file in tmp_path.iterdir()] == ["results"]


def test_memory_does_not_grow_with_the_bag(tmp_path):
    peaks = []
    for count in 80, 320:
        bag = record(tmp_path / f"run{count}", scenes.frames(scenes.sure_views("cup")[:1] * count))
        tracemalloc.start()
        assert replay(scenes.model(), Job(bag)).timeline.frames == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2_000_000  # The further frames are 18 MB.


def test_the_real_command_reports_damage_in_a_line_and_fails_on_nothing(tmp_path):
    data, file = only_file(parade()).read_bytes(), tmp_path / "killed.mcap"
    command = [sys.executable, "-m", "lkcat", "replay", scenes.model_file(), file, "--json"]
    file.write_bytes(data[: len(data) // 2 + 9000])
    half = subprocess.run(command, capture_output=True, text=True)
    assert half.returncode == 0 and len(half.stdout.splitlines()) == 15
    assert "is damaged" in half.stderr and "got 15 frames" in half.stderr
    file.write_bytes(data[:9000])
    nothing = subprocess.run(command, capture_output=True, text=True)
    assert (nothing.returncode, nothing.stdout, len(nothing.stderr.splitlines())) == (1, "", 1)
    assert "mcap recover" in nothing.stderr


def test_a_wrong_topic_or_span_is_one_line():
    assert IMAGE_TOPIC in run("replay", scenes.model_file(), parade(), "--topic", "/image")[1]
    assert "it is 2.90 s long" in run("replay", scenes.model_file(), parade(), "--from", 60)[1]
