"""Incoming messages as the pipeline takes them. Fields are read by name, so any message class will do."""

from __future__ import annotations

import functools
import math
from typing import Any

from lkcat.errors import MAX_NAME_LENGTH
from lkcat.messages.compressed import compressed_pixels
from lkcat.messages.depth import depth_metres
from lkcat.messages.raw import raw_pixels
from lkcat.messages.rvl import decode_rvl
from lkcat.pictures.box import Box
from lkcat.pictures.folders import is_reserved
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import Boxes, Depth, Frame, Label
from lkcat.scene.stamps import SECOND

_MAX_COORDINATE = 1e6


def warm_up() -> None:
    """Compile the depth decoder, so that the first RVL image is not slow."""
    decode_rvl(b"\0\0\0\x10", 1, 1)


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec) * SECOND + int(message.header.stamp.nanosec)


def decode_frame(message: Any, arrived: float = math.inf) -> Frame:
    """An Image or CompressedImage. A malformed one raises `InputError`, here or when its pixels are read."""
    pixels = compressed_pixels(message) if hasattr(message, "format") else raw_pixels(message)
    return Frame(stamp_of(message), message.header.frame_id, pixels, arrived)


def decode_depth(message: Any, unit: float = 0.001) -> Depth:
    """An Image or CompressedImage, which is neither checked nor decoded until its `metres` are read."""
    return Depth(stamp_of(message), message.header.frame_id, functools.partial(depth_metres, message, unit))


def decode_camera(message: Any) -> Camera:
    """A CameraInfo of ROS 2, or of ROS 1 with its capital K and P."""
    k, p = (message.k, message.p) if hasattr(message, "k") else (message.K, message.P)
    binning, roi = (message.binning_x, message.binning_y), message.roi
    window = roi.x_offset, roi.y_offset, roi.width, roi.height
    return Camera.from_info(message.width, message.height, k, p, binning, window, message.header.frame_id)


def decode_transforms(message: Any, static: bool = False) -> list[Transform]:
    """A TFMessage, from /tf_static if `static`."""
    transforms = []
    for link in message.transforms:
        t, q = link.transform.translation, link.transform.rotation
        frames = link.header.frame_id, link.child_frame_id
        transforms.append(Transform(stamp_of(link), *frames, (t.x, t.y, t.z), (q.x, q.y, q.z, q.w), static))
    return transforms


def decode_boxes(message: Any) -> Boxes:
    """A Detection2DArray. A turned box becomes the upright one around it; one without area is left out."""
    boxes, labels = [], []
    for detection in message.detections:
        box = detection.bbox
        centre = getattr(box.center, "position", box.center)  # Before vision_msgs 4 it has x and y itself.
        numbers = centre.x, centre.y, box.size_x, box.size_y, box.center.theta
        if all(abs(number) < _MAX_COORDINATE for number in numbers) and min(box.size_x, box.size_y) >= 1:
            cos, sin = abs(math.cos(box.center.theta)), abs(math.sin(box.center.theta))
            width, height = box.size_x * cos + box.size_y * sin, box.size_x * sin + box.size_y * cos
            boxes.append(Box(*map(round, (centre.x - width / 2, centre.y - height / 2, width, height))))
            labels.append(_label(detection.results))
    return Boxes(stamp_of(message), tuple(boxes), tuple(labels) if any(labels) else ())


def _label(results: Any) -> Label | None:
    """The likeliest class that is a name, and not a number that only its sender can read."""
    hypotheses = (
        getattr(result, "hypothesis", None) for result in results
    )  # Before vision_msgs 3 there is none.
    named = [
        one
        for one in hypotheses
        if one and any(map(str.isalpha, one.class_id)) and not is_reserved(one.class_id)
    ]
    if not (best := max(named, key=lambda one: one.score, default=None)):
        return None
    return Label(
        " ".join(best.class_id.split())[:MAX_NAME_LENGTH], float(best.score) if 0 < best.score <= 1 else 1.0
    )
