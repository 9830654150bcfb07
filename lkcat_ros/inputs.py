"""The node's subscriptions, wired to the pipeline."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from lkcat.messages.decode import decode_boxes, decode_camera, decode_depth, decode_transforms
from lkcat.scene.pipeline import Pipeline
from lkcat_ros.message_classes import message_class
from lkcat_ros.settings import NodeSettings
from lkcat_ros.stream import Stream, StreamType

IMAGE = StreamType("sensor_msgs/msg/Image", ("compressed",))
DEPTH = StreamType("sensor_msgs/msg/Image", ("compressedDepth", "compressed"), queue=2)
CAMERA_INFO = StreamType("sensor_msgs/msg/CameraInfo", latched=True)
BOXES = StreamType("vision_msgs/msg/Detection2DArray", queue=5)
TF = StreamType("tf2_msgs/msg/TFMessage", queue=100)
TF_STATIC = StreamType("tf2_msgs/msg/TFMessage", queue=100, latched=True)


class Inputs:
    def __init__(
        self, node: Node, group: CallbackGroup, pipeline: Pipeline, on_image: Callable[[Any], None]
    ) -> None:
        def add_depth(message: Any) -> None:
            pipeline.add(decode_depth(message, pipeline.settings.depth_unit))

        def add_transforms(message: Any, static: bool = False) -> None:
            for transform in decode_transforms(message, static):
                pipeline.add(transform)

        stream = partial(Stream, node, group)
        self.image = stream("image", IMAGE, on_image)
        self.depth = stream("depth", DEPTH, add_depth)
        self.camera_info = stream("camera_info", CAMERA_INFO, lambda m: pipeline.add(decode_camera(m)))
        self.boxes = stream("boxes", BOXES, lambda m: pipeline.add(decode_boxes(m)))
        self.tf = stream("tf", TF, add_transforms)
        self.tf_static = stream("tf_static", TF_STATIC, lambda m: add_transforms(m, static=True))
        self.streams = (self.image, self.depth, self.camera_info, self.boxes, self.tf, self.tf_static)

    def follow(self, settings: NodeSettings) -> None:
        self.image.follow(settings.image_topic, settings.image_transport, settings.reliability)
        self.depth.follow(settings.depth_topic, settings.depth_transport, settings.reliability)
        self.camera_info.follow(settings.camera_info_topic)
        if message_class(BOXES.message):
            self.boxes.follow(settings.boxes_topic)
        if message_class(TF.message):
            self.tf.follow("/tf")
            self.tf_static.follow("/tf_static")

    def close(self) -> None:
        for stream in self.streams:
            stream.close()
