"""The decoder against the distribution's cv_bridge, which runs in the system's Python on its own NumPy."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.bag_messages import MOSAICS, compressed, packed, raw, sent

from lkcat.messages.decode import decode_depth, decode_frame

PACKAGES = Path("/usr/lib/python3/dist-packages")
BRIDGE = """
import pickle, sys
from types import SimpleNamespace
from cv_bridge import CvBridge

def convert(fields, wanted):
    read = CvBridge().compressed_imgmsg_to_cv2 if "format" in fields else CvBridge().imgmsg_to_cv2
    array = read(SimpleNamespace(**fields), wanted)
    return array.tolist()

pickle.dump({name: convert(*case) for name, case in pickle.load(sys.stdin.buffer).items()}, sys.stdout.buffer)
"""

NOISE = np.random.default_rng(1).integers(0, 256, (24, 32, 3), np.uint8)
STEPS = np.random.default_rng(2).integers(1, 9000, (24, 32), np.uint16)
ENCODINGS = ["rgb8", "bgr8", "rgba8", "bgra8", "rgb16", "bgra16", "yuv422", *(f"bayer_{m}8" for m in MOSAICS)]
PICTURES = {
    **{name: (sent(NOISE, name), "bgr8") for name in ENCODINGS},
    **{name: (sent(NOISE, name), "mono8") for name in ("mono8", "mono16")},
    "8UC3": (raw(NOISE, "8UC3"), "passthrough"),
    "big-endian": (raw((NOISE[..., 0].astype(int) * 257).astype(">u2"), "mono16"), "mono8"),
    "jpeg": (compressed(packed(NOISE, ".jpg"), "rgb8; jpeg compressed bgr8"), "bgr8"),
    "png": (compressed(packed(NOISE, ".png"), "png"), "bgr8"),
}
DEPTHS = {
    f"{name} {kind}": (raw((STEPS * scale).astype(kind), name), "passthrough")
    for name, kind, scale in [("16UC1", "<u2", 1), ("16UC1", ">u2", 1), ("32FC1", "<f4", 0.001)]
}


@pytest.fixture(scope="module")
def bridged():
    if not (PACKAGES / "cv_bridge").is_dir() and os.environ.get("CI", "").lower() not in ("true", "1"):
        pytest.skip("install python3-cv-bridge to compare the decoder with it")
    cases = {}
    for name, (message, wanted) in (PICTURES | DEPTHS).items():
        cases[name] = vars(message) | {"header": None, "data": bytes(message.data)}, wanted
    # -S keeps out a NumPy 2 from pip, under which cv_bridge cannot be imported.
    run = subprocess.run(
        ["/usr/bin/python3", "-S", "-c", BRIDGE],
        input=pickle.dumps(cases),
        env={"PYTHONPATH": str(PACKAGES)},
        capture_output=True,
        timeout=120,
    )
    assert run.returncode == 0, run.stderr.decode()
    return pickle.loads(run.stdout)


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_equal_those_of_cv_bridge(bridged, name):
    np.testing.assert_array_equal(decode_frame(PICTURES[name][0]).pixels.image(), bridged[name])


@pytest.mark.parametrize("name", DEPTHS)
def test_depth_equals_that_of_cv_bridge(bridged, name):
    scale = 0.001 if name.startswith("16") else 1
    np.testing.assert_allclose(decode_depth(DEPTHS[name][0]).metres, np.multiply(bridged[name], scale), 1e-6)


def test_replay_imports_nothing_of_ros_and_no_scikit_learn():
    code = "import sys, lkcat.workflows.replay.run; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "lkcat.messages.decode" in modules
    assert not {"cv_bridge", "rclpy", "sensor_msgs", "sklearn"} & set(modules)
