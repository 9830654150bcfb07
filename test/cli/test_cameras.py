"""Lenses, unaligned depth, clouds, rolled cameras and RealSense files through the commands."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from support.bag_files import contents, ros2
from support.bag_scenes import CUP, capture, model_file, replayed, run
from support.cameras import LENSES, VARIANTS
from support.realsense import viewer_file

from lkcat.pictures.files import encode_jpeg, read_picture, write_picture
from lkcat.scene.geometry.rigid import move
from lkcat.sources.bag import Bag

IN_THE_OPTICAL_FRAME = move(np.linalg.inv(capture().pose), CUP.centre)


@pytest.mark.parametrize("name", VARIANTS)
def test_replay_picks_the_topics_and_finds_the_same_cup(name, tmp_path):
    bag = VARIANTS[name](capture()).bag(tmp_path / "bag", 6)
    fetch = replayed(bag, "--fetch", "a cup", "--set", "target_frame=map")[-1]["fetch"]
    assert math.dist(fetch["pose"]["position"], CUP.centre) < 0.01
    findings = [json.loads(line) for line in run("doctor", bag, "--json")[0].splitlines()]
    assert [finding["level"] for finding in findings if finding["subject"] == "poses"] == ["ok"]


def test_a_rolled_camera_classifies_and_exports_as_an_upright_one(tmp_path):
    upright, rolled = (capture().rolled(d).bag(tmp_path / f"bag{d}", 1) for d in (0, 90))
    (a,), (b,) = replayed(upright), replayed(rolled)
    assert b["scores"] == pytest.approx(a["scores"], abs=0.05)
    assert (a["box"], b["box"]) == ([60, 0, 360, 360], [0, 60, 360, 360])
    assert not run("export", rolled, tmp_path / "views")[1]
    (file,) = (tmp_path / "views").iterdir()
    assert cv2.absdiff(read_picture(file), capture().image).max() <= 2
    assert "turned by 90 degrees" in run("doctor", rolled)[0]


@pytest.mark.parametrize(("unit", "appended"), [(0.001, True), (0.0001, True), (0.00025, False)])
def test_a_file_of_the_realsense_viewer(tmp_path, unit, appended):
    raw = capture().with_lens("plumb_bob")
    scene = replace(capture().unaligned(), image=raw.image, camera=raw.camera)
    file = viewer_file(tmp_path / "viewer.bag", scene, unit, appended)
    fetch = replayed(file, "--fetch", "a cup")[-1]["fetch"]
    assert fetch["pose_frame"] == "device_0_color_0_optical_frame"
    assert math.dist(fetch["pose"]["position"], IN_THE_OPTICAL_FRAME) < 0.01


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"camera": replace(capture().camera.resized(1440, 1080), width=480, height=360)},
            "another resolution",
        ),
        ({"depth": capture().depth * 10}, "depth_unit"),
        ({"depth": capture().depth * 5}, "depth_unit"),
        ({"depth": capture().depth / 10}, "depth_unit"),
    ],
)
def test_implausible_input_gives_no_pose_and_is_named(tmp_path, change, words):
    bag = replace(capture(), **change).bag(tmp_path / "bag", 12)
    fetch = replayed(bag, "--fetch", "a cup", "--set", "target_frame=map")[-1]["fetch"]
    assert (fetch["has_pose"], words in fetch["message"]) == (False, True)
    assert words in run("doctor", bag)[0]


@pytest.mark.parametrize("padded", [False, True])
def test_mjpeg_in_a_raw_image_is_named(tmp_path, padded):
    def as_mjpeg(image):
        data = encode_jpeg(capture().image).ljust(len(image.data) * padded, b"\0")
        return replace(image, data=np.frombuffer(data, np.uint8))

    entries = contents(capture().bag(tmp_path / "good", 3))
    bag = ros2(tmp_path / "bag", [(n, t, as_mjpeg(m) if "color/image" in n else m) for n, t, m in entries])
    assert "bytes of a JPEG" in run("replay", model_file(), bag)[1]
    assert "bytes of a JPEG" in run("doctor", bag)[0]


@pytest.mark.parametrize("style", ["camera_calibration", "topic echo"])
def test_find_takes_a_calibration_file(tmp_path, style):
    raw, k, d = (
        capture().with_lens("equidistant"),
        capture().camera.matrix.ravel().tolist(),
        LENSES["equidistant"],
    )
    write_picture(tmp_path / "a.png", raw.image)
    cv2.imwrite(str(tmp_path / "d.png"), np.uint16(np.nan_to_num(raw.depth) * 1000))
    fields = {"width": 480, "height": 360, "k": k, "d": [*d], "roi": {"x_offset": 0}}
    if style == "camera_calibration":
        matrices = {"camera_matrix": {"data": k}, "distortion_coefficients": {"data": [*d]}}
        fields = {"image_width": 480, "image_height": 360, **matrices}
    (file := tmp_path / "camera.yaml").write_text(
        yaml.safe_dump({**fields, "distortion_model": "equidistant"}) + "---\n"
    )
    words = "find", model_file(), tmp_path / "a.png", "--depth", tmp_path / "d.png", "--camera", file
    (cup,) = json.loads(run(*words, "--for", "cup", "--json")[0])["objects"]
    assert math.dist(cup["pose"]["position"], IN_THE_OPTICAL_FRAME) < 0.01
    for text in ("k: [1, 2]", "just words", "k: [", ""):
        file.write_text(text)
        assert "no calibration file" in run(*words)[1]


@pytest.mark.parametrize(
    ("given", "option", "written"),
    [("sqlite3", [], "sqlite3"), ("mcap", [], "mcap"), ("mcap", ["--storage", "sqlite3"], "sqlite3")],
)
def test_a_bag_of_results_can_be_played_where_its_input_was_recorded(tmp_path, given, option, written):
    bag = ros2(tmp_path / "bag", contents(capture().bag(tmp_path / "first", 2)), given.upper())
    replayed(bag, "-o", tmp_path / "results", *option)
    about = yaml.safe_load((tmp_path / "results/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    with Bag(tmp_path / "results") as results:
        assert (about["storage_identifier"], results.counts["/lkcat/detections"]) == (written, 2)
    # Humble reads a topic's QoS only as one text, with numbers for its policies.
    offers = [topic["topic_metadata"]["offered_qos_profiles"] for topic in about["topics_with_message_count"]]
    assert [yaml.safe_load(text)[0]["durability"] for text in offers if text] == [1]
