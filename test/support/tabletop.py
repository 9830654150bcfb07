"""The real RGB-D scenes of `tabletop`, as bags of a camera that stands still."""

import json

import cv2
import numpy as np
from support.cameras import Capture

from lkcat.pictures.files import read_picture
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.detection.depth.segmentation import segment
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import axes
from lkcat.scene.geometry.surface import Surface
from lkcat.scene.sensors.frame import Depth, Frame, to_metres
from lkcat.scene.stamps import SECOND
from lkcat.sources.recording import record

KINECT = Camera(640, 480, 525.0, 525.0, 319.5, 239.5, "camera")


def labels(data):
    return json.loads((data / "tabletop/objects.json").read_text())


def upright_cups(data):
    """For each scene that has any, their true positions."""
    cups = {
        name: [one["centroid"] for one in own if one.get("cup") == "upright"]
        for name, own in labels(data).items()
    }
    return {name: positions for name, positions in cups.items() if positions}


def pictures(data, name):
    depth = cv2.imread(str(data / f"tabletop/{name}-depth.png"), cv2.IMREAD_UNCHANGED)
    return read_picture(data / f"tabletop/{name}-color.jpg"), to_metres(depth)


def scene_bag(data, name, folder, seconds=3, rate=10):
    """Each frame has its own sensor noise."""
    (image, depth), rng = pictures(data, name), np.random.default_rng(0)
    messages = [KINECT]
    for stamp in range(1000 * SECOND, (1000 + seconds) * SECOND, SECOND // rate):
        noisy = np.clip(image + rng.integers(-2, 3, image.shape), 0, 255).astype(np.uint8)
        messages += [Depth(stamp, "camera", depth), Frame(stamp, "camera", ArrayPixels(noisy))]
    return record(folder / name, messages)


def capture(data, name):
    """With the camera's pose over the table, which the data set does not give."""
    image, depth = pictures(data, name)
    up = segment(Surface.of(depth, KINECT)).up
    pose = np.eye(4)
    pose[:3, :3], pose[2, 3] = axes(up).T, 1.2
    return Capture(image, depth, KINECT, pose)
