"""A .bag file laid out as librealsense writes it."""

import struct

import numpy as np
from rosbags.rosbag1 import Writer
from rosbags.typesys import Stores, get_typestore
from support.cameras import BESIDE

from lkcat.scene.geometry.rigid import quaternion
from lkcat.scene.stamps import SECOND

DEPTH, COLOUR = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"


def viewer_file(path, capture, unit=0.001, appended=True, frames=8):
    """`capture` has unaligned depth. Older files have no unit after their images."""
    store, connections = get_typestore(Stores.ROS1_NOETIC), {}

    def new(kind, *fields):
        return store.types[kind.replace("/", "/msg/")](*fields)

    def header(time, frame_id):
        return new("std_msgs/Header", 0, new("builtin_interfaces/Time", *divmod(time, SECOND)), frame_id)

    def write(topic, time, message, tail=b""):
        kind = message.__msgtype__
        if topic not in connections:
            connections[topic] = writer.add_connection(topic, kind, typestore=store)
        writer.write(connections[topic], time, bytes(store.serialize_ros1(message, kind)) + tail)

    steps = np.rint(np.nan_to_num(capture.depth) / unit).astype(np.uint16)
    streams = {
        DEPTH: (capture.depth_camera, np.eye(4), steps, "mono16", unit, "Brown Conrady"),
        COLOUR: (capture.camera, BESIDE, capture.image[..., ::-1], "rgb8", 0, "Inverse Brown Conrady"),
    }
    with Writer(path) as writer:
        write("/file_version", 1, new("std_msgs/UInt32", 4))
        write(
            "/device_0/sensor_0/option/Depth_Units/value",
            1,
            new("std_msgs/Float32", 0.001 if appended else unit),
        )
        for name, (camera, pose, array, encoding, own_unit, lens) in streams.items():
            height, width = array.shape[:2]
            d = np.array(camera.lens.coefficients if camera.lens else (0.0,) * 5)
            matrices = d, camera.matrix.ravel(), np.zeros(9), np.zeros(12)
            roi = new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
            info = new("sensor_msgs/CameraInfo", header(0, ""), height, width, lens, *matrices, 0, 0, roi)
            write(f"{name}/info/camera_info", 1, info)
            move = (
                new("geometry_msgs/Vector3", *pose[:3, 3]),
                new("geometry_msgs/Quaternion", *quaternion(pose)),
            )
            write(f"{name}/tf/0", 1, new("geometry_msgs/Transform", *move))
            data = np.ascontiguousarray(array).view(np.uint8).ravel()
            for time in range(SECOND // 30, (frames + 1) * SECOND // 30 - 30, SECOND // 30):
                layout = height, width, encoding, 0, len(data) // height
                image = new("sensor_msgs/Image", header(360 * SECOND + time, "0"), *layout, data)
                write(f"{name}/image/data", time, image, struct.pack("<f", own_unit) * appended)
    return path
