"""Writing ROS 2 bags without ROS."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags import interfaces
from rosbags.rosbag2 import StoragePlugin, Writer

from lkcat.errors import InputError
from lkcat.messages.typestore import make, typestore
from lkcat.pictures.files import encode_jpeg
from lkcat.scene.geometry.camera import Camera, Lens
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.stamps import SECOND

IMAGE_TOPIC = "/camera/color/image_raw"
DEPTH_TOPIC = "/camera/aligned_depth_to_color/image_raw"
CAMERA_INFO_TOPIC = "/camera/color/camera_info"

_NEVER = interfaces.QosTime(0, 0)
_LATCHED = interfaces.Qos(
    history=interfaces.QosHistory.KEEP_LAST,
    depth=100,
    reliability=interfaces.QosReliability.RELIABLE,
    durability=interfaces.QosDurability.TRANSIENT_LOCAL,
    deadline=_NEVER,
    lifespan=_NEVER,
    liveliness=interfaces.QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NEVER,
    avoid_ros_namespace_conventions=False,
)


def header(stamp: int, frame_id: str) -> Any:
    time = make("builtin_interfaces/msg/Time", sec=stamp // SECOND, nanosec=stamp % SECOND)
    return make("std_msgs/msg/Header", stamp=time, frame_id=frame_id)


def image_message(array: NDArray, encoding: str, stamp: int = 0, frame_id: str = "") -> Any:
    data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    height, width = array.shape[:2]
    layout = {"height": height, "width": width, "step": len(data) // height, "encoding": encoding}
    return make("sensor_msgs/msg/Image", header=header(stamp, frame_id), data=data, **layout)


def camera_message(camera: Camera, stamp: int = 0) -> Any:
    lens = camera.lens or Lens("plumb_bob", (0.0,) * 5, camera)
    return make(
        "sensor_msgs/msg/CameraInfo",
        header=header(stamp, camera.frame_id),
        width=camera.width,
        height=camera.height,
        distortion_model=lens.model,
        d=lens.coefficients,
        k=lens.pinhole.matrix.ravel(),
        r=lens.rotation,
        p=(camera.matrix @ np.eye(3, 4)).ravel(),
    )


def transforms_message(transforms: Iterable[Transform]) -> Any:
    links = []
    for link in transforms:
        move = make(
            "geometry_msgs/msg/Transform",
            translation=make("geometry_msgs/msg/Vector3", **dict(zip("xyz", link.translation, strict=True))),
            rotation=make("geometry_msgs/msg/Quaternion", **dict(zip("xyzw", link.rotation, strict=True))),
        )
        fields = {"header": header(link.stamp, link.parent), "child_frame_id": link.child, "transform": move}
        links.append(make("geometry_msgs/msg/TransformStamped", **fields))
    return make("tf2_msgs/msg/TFMessage", transforms=links)


class BagWriter:
    """A new bag folder, for use in a `with` block. The `add` methods write what a camera driver would."""

    def __init__(self, path: str | PathLike[str], storage: str = "mcap", jpeg: bool = False) -> None:
        if Path(path).exists():
            raise InputError(f"{path} already exists; choose a new name for the bag")
        self._writer = Writer(Path(path), version=8, storage_plugin=StoragePlugin[storage.upper()])
        self._connections: dict[str, interfaces.Connection] = {}
        self._jpeg, self._now = jpeg, 0
        self._camera: Camera | None = None

    def __enter__(self) -> BagWriter:
        self._writer.open()
        return self

    def __exit__(self, *exception: object) -> None:
        self._writer.close()

    def write(self, topic: str, message: Any, time: int) -> None:
        """A message from `lkcat.messages.typestore.make`, as received at `time` (ns)."""
        kind = message.__msgtype__
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic,
                kind,
                typestore=typestore(),
                offered_qos_profiles=[_LATCHED] if topic.endswith("/tf_static") else [],
            )
        self._writer.write(self._connections[topic], time, typestore().serialize_cdr(message, kind))

    def add(self, message: Frame | Depth | Transform | Camera) -> None:
        """The next message in order of arrival. A `Camera` is then written before every frame."""
        if isinstance(message, Camera):
            self._camera = message
        elif isinstance(message, Transform):
            self.add_transform(message)
        elif isinstance(message, Depth):
            self.add_depth(message)
        else:
            if self._camera:
                self.add_camera(self._camera, message.stamp)
            self.add_frame(message)

    def add_frame(self, frame: Frame, topic: str = IMAGE_TOPIC) -> None:
        image, where = frame.pixels.image(), (frame.stamp, frame.frame_id)
        encoding = "bgr8" if image.ndim == 3 else "mono8"
        if self._jpeg:
            fields = {"format": f"{encoding}; jpeg compressed {encoding}", "data": encode_jpeg(image)}
            message = make("sensor_msgs/msg/CompressedImage", header=header(*where), **fields)
            self._arrive(f"{topic}/compressed", message, frame.stamp)
        else:
            self._arrive(topic, image_message(image, encoding, *where), frame.stamp)

    def add_depth(self, depth: Depth, topic: str = DEPTH_TOPIC) -> None:
        millimetres = np.rint(depth.metres * 1000)
        steps = np.where(millimetres < 2**16, millimetres, 0).astype(np.uint16)
        self._arrive(topic, image_message(steps, "16UC1", depth.stamp, depth.frame_id), depth.stamp)

    def add_camera(self, camera: Camera, stamp: int, topic: str = CAMERA_INFO_TOPIC) -> None:
        self._arrive(topic, camera_message(camera, stamp), stamp)

    def add_transform(self, transform: Transform) -> None:
        self._arrive(
            "/tf_static" if transform.static else "/tf", transforms_message([transform]), transform.stamp
        )

    def _arrive(self, topic: str, message: Any, stamp: int) -> None:
        """A late message is received after those before it, whatever its stamp."""
        self._now = max(self._now + 1, stamp)
        self.write(topic, message, self._now)


def record(
    path: str | PathLike[str],
    messages: Iterable[Frame | Depth | Transform | Camera],
    storage: str = "mcap",
    jpeg: bool = False,
) -> Path:
    """Write a stream, such as the simulated desk's, as a bag."""
    with BagWriter(path, storage, jpeg) as writer:
        for message in messages:
            writer.add(message)
    return Path(path)
