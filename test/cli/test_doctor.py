import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import bag_scenes as scenes
from support.bag_files import contents, only_file, ros2
from support.bag_messages import compressed, packed
from support.bag_scenes import desk_bag, parade, run

from lkcat.scene.stamps import SECOND
from lkcat.sources.recording import CAMERA_INFO_TOPIC, DEPTH_TOPIC, IMAGE_TOPIC, header


def doctor(*arguments):
    """What is not in order beyond the installation, as text; and whether the command failed."""
    output, failure = run("doctor", *arguments, "--json")
    findings = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    troubles = [finding for finding in findings if finding["level"] != "ok"]
    assert all(finding["remedy"] for finding in troubles)
    own = [finding for finding in troubles if finding["subject"] not in ("ros", "packages")]
    return "\n".join("{level}: {message} -> {remedy}".format(**finding) for finding in own), bool(failure)


def test_a_sound_model_and_bag_have_no_findings():
    assert doctor(scenes.model_file(), desk_bag()) == ("", False)
    assert "15 frames of 480x360 at 30.0 Hz" in run("doctor", desk_bag())[0]


def test_a_cut_off_or_missing_model_is_an_error(tmp_path):
    (tmp_path / "cut.lkcat").write_bytes(scenes.model_file().read_bytes()[:5000])
    for name in "cut.lkcat", "lost.lkcat":
        text, failed = doctor(tmp_path / name)
        assert failed and text.startswith("error") and str(tmp_path / name) in text


def test_a_damaged_bag_is_a_warning_and_an_unreadable_one_an_error(tmp_path):
    data = only_file(parade()).read_bytes()
    for size, start, failed in (500_000, "warning: it is damaged", False), (50, "error: nothing in", True):
        (tmp_path / "cut.mcap").write_bytes(data[:size])
        text, failure = doctor(tmp_path / "cut.mcap")
        assert start in text and "mcap recover" in text and failure == failed


JPEG = packed(np.zeros((8, 8), "u1"), ".jpg")


@pytest.mark.parametrize(
    ("topic", "change", "finding"),
    [
        (IMAGE_TOPIC, lambda m: replace(m, step=3), "error: 6 of 6 messages are malformed"),
        (IMAGE_TOPIC, lambda m: replace(m, data=m.data * 0), "lens cap"),
        (IMAGE_TOPIC, lambda m: replace(m, header=header(0, m.header.frame_id)), "fill header.stamp"),
        (DEPTH_TOPIC, lambda m: None, "there is no depth"),
        (
            DEPTH_TOPIC,
            lambda m: replace(compressed(JPEG, "16UC1; jpeg"), header=m.header),
            "JPEG cannot hold",
        ),
        (CAMERA_INFO_TOPIC, lambda m: replace(m, k=m.k * 0, p=m.p * 0), "calibrate the camera"),
        ("/tf", lambda m: None, "record /tf"),
    ],
)
def test_faults_of_a_bag_are_found(topic, change, finding, tmp_path):
    entries = [(name, time, change(m) if name == topic else m) for name, time, m in contents(desk_bag())[:25]]
    bag = ros2(tmp_path / "run", [entry for entry in entries if entry[2]])
    assert finding in doctor("--bag", bag, "--set", "fixed_frame=map")[0]


def test_a_gap_and_stamps_that_go_back_are_found(tmp_path):
    entries = contents(parade())[:5]
    bag = ros2(tmp_path / "run", entries + [(topic, time + 3 * SECOND, m) for topic, time, m in entries])
    text, _ = doctor(bag)
    assert "no frame for 2.6 s after 0.4 s" in text and "the stamps go back" in text


def test_a_package_that_cannot_be_imported_is_named_with_its_remedy(tmp_path):
    (tmp_path / "cv2.py").write_text("raise AttributeError('_ARRAY_API not found')")
    command, env = [sys.executable, "-m", "lkcat", "doctor"], os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "cv2 cannot be imported (_ARRAY_API not found)" in done.stdout
    assert "pip install --upgrade opencv-python-headless" in done.stdout


def test_a_wrong_thread_cap_is_an_error(monkeypatch):
    monkeypatch.setenv("LKCAT_THREADS", "many")
    text, failed = doctor()
    assert failed and "unset LKCAT_THREADS" in text
