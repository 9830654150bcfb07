"""The .bag files of the RealSense Viewer, read as the ROS driver would have recorded them.

librealsense appends the depth unit to each image, gives all images one frame_id, has its own names for
lenses, and keeps each sensor's place on a topic of its own.
"""

from __future__ import annotations

import re
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from lkcat.errors import InputError
from lkcat.messages.decode import stamp_of
from lkcat.messages.depth import depth_metres
from lkcat.messages.typestore import make, typestore
from lkcat.scene.geometry.camera import FISHEYE
from lkcat.scene.geometry.rigid import rigid
from lkcat.scene.geometry.transforms import Transform
from lkcat.sources.recording import header, image_message, transforms_message
from lkcat.sources.storage.part import Record, Topic
from lkcat.sources.storage.ros1 import Ros1Part
from lkcat.sources.storage.serialisation import deserialize

_STREAM = re.compile(r"/(device_\d+)/sensor_\d+/(\w+)/(image/data|info/camera_info|tf/\d+)")
_UNIT = re.compile(r"/device_\d+/sensor_\d+/option/Depth[ _]Units/value")
_LENSES = {"kannala brandt4": FISHEYE, "none": "plumb_bob"} | {
    f"{kind}brown conrady": "plumb_bob" for kind in ("", "modified ", "inverse ")
}
_TF_STATIC = Topic("/tf_static", "tf2_msgs/msg/TFMessage")
_MILLIMETRE = float(np.float32(0.001))


def is_viewer_file(part: Ros1Part) -> bool:
    names = [topic.name for topic in part.counts]
    return "/file_version" in names and any(map(_STREAM.fullmatch, names))


class ViewerFile:
    """The images and calibrations of such a file under their own names, and its sensors on /tf_static."""

    def __init__(self, part: Ros1Part) -> None:
        self._part = part
        self._topics = {
            topic: _TF_STATIC if "/tf/" in topic.name else Topic(topic.name, topic.type)
            for topic in part.counts
            if _STREAM.fullmatch(topic.name)
        }
        self.name, self.start, self.end = part.name, part.start, part.end
        self.counts: Counter[Topic] = Counter()
        for topic, new in self._topics.items():
            self.counts[new] += part.counts[topic]

    @property
    def damage(self) -> str:
        return self._part.damage

    def records(self, names: Collection[str]) -> Iterator[Record]:
        for record in self._part.records(
            {old.name for old, new in self._topics.items() if new.name in names}
        ):
            topic = self._topics[record.topic]
            try:
                data = typestore().serialize_cdr(self._message(record), topic.type)
            except (InputError, ValueError):
                yield record._replace(topic=topic, data=b"")  # It counts as malformed where it is read.
            else:
                yield Record(topic, record.time, bytes(data))

    @cached_property
    def _unit(self) -> float:
        """Older files state it only once, as an option of the sensor."""
        options = self._part.records(
            {topic.name for topic in self._part.counts if _UNIT.fullmatch(topic.name)}
        )
        return next((deserialize(record).data for record in options), _MILLIMETRE)

    def _message(self, record: Record) -> Any:
        device, stream, kind = _STREAM.findall(record.topic.name)[0]
        frame_id = f"{device}_{stream.lower()}_optical_frame"
        if kind == "image/data":
            return self._image(record, frame_id, stream.startswith("Depth"))
        message = deserialize(record)
        if kind == "info/camera_info":
            model = _LENSES.get(message.distortion_model.lower(), message.distortion_model)
            numbers = {"width": message.width, "height": message.height, "k": message.K, "d": message.D}
            return make(record.topic.type, header=header(0, frame_id), distortion_model=model, **numbers)
        t, q = message.translation, message.rotation
        # The file has what takes the points of the group's first sensor to this one.
        pose = np.linalg.inv(rigid((t.x, t.y, t.z), (q.x, q.y, q.z, q.w)))
        group = f"{device}_group_{kind.removeprefix('tf/')}_optical_frame"
        return transforms_message([Transform.from_matrix(0, group, frame_id, pose)])

    def _image(self, record: Record, frame_id: str, is_depth: bool) -> Any:
        try:
            image = deserialize(record._replace(data=record.data[:-4]))
            (unit,) = struct.unpack("<f", record.data[-4:])
        except InputError:
            image, unit = deserialize(record), 0.0
        stamp = stamp_of(image)
        if is_depth and (unit := unit or self._unit) != _MILLIMETRE:
            return image_message(depth_metres(image, unit), "32FC1", stamp, frame_id)
        layout = {name: getattr(image, name) for name in ("height", "width", "is_bigendian", "step", "data")}
        encoding = "mono8" if image.encoding == "8UC1" else image.encoding
        return make(record.topic.type, header=header(stamp, frame_id), encoding=encoding, **layout)
