"""Incoming messages as the pipeline takes them. Fields are read by name, so any message class will do."""

from __future__ import annotations

import functools
import math
import re
from typing import Any

import numpy as np

from lkcat.errors import MAX_NAME_LENGTH, InputError
from lkcat.messages.cloud import cloud_points
from lkcat.messages.compressed import compressed_pixels
from lkcat.messages.depth import depth_metres
from lkcat.messages.raw import raw_pixels
from lkcat.messages.rvl import decode_rvl
from lkcat.pictures.box import Box
from lkcat.pictures.folders import is_reserved
from lkcat.pictures.pixels import Metres
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.reprojection import Cloud
from lkcat.scene.geometry.rigid import rigid
from lkcat.scene.geometry.transforms import Transform, frame_name
from lkcat.scene.sensors.frame import Boxes, Costmap, Depth, Frame, Label
from lkcat.scene.stamps import SECOND

_MAX_COORDINATE = 1e6
_FINEST_GRID = 0.005
"""Metres along a costmap's cell."""
COSTMAP_TYPE = "nav_msgs/msg/OccupancyGrid"


def warm_up() -> None:
    """Compile the depth decoder, so that the first RVL image is not slow."""
    decode_rvl(b"\0\0\0\x10", 1, 1)


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec) * SECOND + int(message.header.stamp.nanosec)


@functools.lru_cache
def is_rectified(topic: str) -> bool:
    """As image_pipeline names its topics: image_rect and image_rect_color are, and image_raw is not."""
    return bool(re.search(r"(?<![a-z])(rect|rectified|undistorted)(?![a-z])", topic.lower()))


def is_rectified_depth(topic: str) -> bool:
    """Stereo matching works on rectified pictures, also where depthai calls its result image_raw."""
    return is_rectified(topic) or bool(re.search(r"(^|/)stereo/(image_raw|depth)", topic))


def base_topic(topic: str) -> str:
    """Without the ending that image_transport adds for compressed pictures."""
    return re.sub("/compressed(Depth)?$", "", topic)


def decode_frame(message: Any, arrived: float = math.inf, topic: str = "") -> Frame:
    """An Image or CompressedImage. A malformed one raises `InputError`, here or when its pixels are read."""
    pixels = compressed_pixels(message) if hasattr(message, "format") else raw_pixels(message)
    return Frame(stamp_of(message), message.header.frame_id, pixels, arrived, is_rectified(topic))


def decode_depth(message: Any, unit: float = 0.001, topic: str = "") -> Depth:
    """An Image, CompressedImage or PointCloud2, which is neither checked nor decoded until it is read."""

    def read() -> Metres | Cloud:
        return cloud_points(message) if hasattr(message, "point_step") else depth_metres(message, unit)

    return Depth(stamp_of(message), message.header.frame_id, read, is_rectified_depth(topic))


def decode_camera(message: Any) -> Camera:
    """A CameraInfo of ROS 2, or of ROS 1 with its capital letters."""
    names = "kpdr" if hasattr(message, "k") else "KPDR"
    k, p, d, r = (np.asarray(getattr(message, name)).tolist() for name in names)
    binning, roi = (message.binning_x, message.binning_y), message.roi
    window, frame_id = (roi.x_offset, roi.y_offset, roi.width, roi.height), message.header.frame_id
    return Camera.from_info(
        message.width, message.height, k, p, binning, window, frame_id, message.distortion_model, d, r
    )


def decode_costmap(message: Any) -> Costmap:
    """An OccupancyGrid."""
    info, at, q = message.info, message.info.origin.position, message.info.origin.orientation
    if len(message.data) != info.width * info.height or not _FINEST_GRID <= info.resolution < math.inf:
        size = f"{info.width}x{info.height} cells of {info.resolution:g} m"
        raise InputError(f"a costmap of {size} with {len(message.data)} values makes no sense")
    turn = (q.x, q.y, q.z, q.w) if q.x or q.y or q.z or q.w else (0, 0, 0, 1)
    if not math.isfinite(at.x + at.y + at.z + sum(turn)):
        raise InputError("the origin of a costmap must be numbers")
    costs = np.asarray(message.data, np.int8).reshape(info.height, info.width)
    return Costmap(
        frame_name(message.header.frame_id), rigid((at.x, at.y, at.z), turn), info.resolution, costs
    )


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
