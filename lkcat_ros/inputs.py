"""The node's subscriptions, wired to the pipeline."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from lkcat.messages.cloud import CLOUD_TYPE
from lkcat.messages.decode import (
    COSTMAP_TYPE,
    base_topic,
    decode_boxes,
    decode_camera,
    decode_costmap,
    decode_depth,
    decode_transforms,
)
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.sensors.frame import DepthCamera
from lkcat_ros.message_classes import message_class
from lkcat_ros.settings import AUTO, NodeSettings
from lkcat_ros.stream import Stream, StreamType

IMAGE = StreamType("sensor_msgs/msg/Image", ("compressed",))
DEPTH = StreamType(
    "sensor_msgs/msg/Image", ("compressedDepth", "compressed"), queue=2, alternative=CLOUD_TYPE
)
CAMERA_INFO = StreamType("sensor_msgs/msg/CameraInfo", latched=True)
BOXES = StreamType("vision_msgs/msg/Detection2DArray", queue=5)
COSTMAP = StreamType(COSTMAP_TYPE, latched=True)
TF = StreamType("tf2_msgs/msg/TFMessage", queue=100)
TF_STATIC = StreamType("tf2_msgs/msg/TFMessage", queue=100, latched=True)


class Inputs:
    def __init__(
        self, node: Node, group: CallbackGroup, pipeline: Pipeline, on_image: Callable[[Any], None]
    ) -> None:
        def add_depth(message: Any) -> None:
            pipeline.add(decode_depth(message, pipeline.settings.depth_unit, self.depth.topic))

        def add_transforms(message: Any, static: bool = False) -> None:
            for transform in decode_transforms(message, static):
                pipeline.add(transform)

        def add_depth_camera(message: Any) -> None:
            pipeline.add(DepthCamera(decode_camera(message)))

        self._node, stream = node, partial(Stream, node, group)
        self.image = stream("image", IMAGE, on_image)
        self.depth = stream("depth", DEPTH, add_depth)
        self.camera_info = stream("camera_info", CAMERA_INFO, lambda m: pipeline.add(decode_camera(m)))
        self.depth_camera_info = stream("depth_camera_info", CAMERA_INFO, add_depth_camera)
        self.boxes = stream("boxes", BOXES, lambda m: pipeline.add(decode_boxes(m)))
        self.costmap = stream("costmap", COSTMAP, lambda m: pipeline.add(decode_costmap(m)))
        self.tf = stream("tf", TF, add_transforms)
        self.tf_static = stream("tf_static", TF_STATIC, lambda m: add_transforms(m, static=True))
        cameras = self.image, self.depth, self.camera_info, self.depth_camera_info
        self.streams = (*cameras, self.boxes, self.costmap, self.tf, self.tf_static)

    def follow(self, settings: NodeSettings) -> None:
        reliability = settings.reliability
        self.image.follow(settings.image_topic, transport=settings.image_transport, reliability=reliability)
        self.depth.follow(settings.depth_topic, transport=settings.depth_transport, reliability=reliability)
        self.camera_info.follow(settings.camera_info_topic)
        self.depth_camera_info.follow(*self._depth_camera_info_topics(settings))
        grids = self._nearest(settings.costmap_topic, "map", "global_costmap/costmap")
        self.costmap.follow(*grids)
        if message_class(BOXES.message):
            self.boxes.follow(settings.boxes_topic)
        if message_class(TF.message):
            topics = self._nearest(settings.tf_topic, "tf")
            self.tf.follow(*topics)
            self.tf_static.follow(*(topic and f"{topic}_static" for topic in topics))

    def _depth_camera_info_topics(self, settings: NodeSettings) -> list[str]:
        """Under the depth topic, or beside it as image_transport has it, unless that is the image's."""
        if settings.depth_camera_info_topic != AUTO or not settings.depth_topic:
            return [settings.depth_topic and settings.depth_camera_info_topic]
        depth = base_topic(self._node.resolve_topic_name(settings.depth_topic))
        topics = f"{depth}/camera_info", f"{depth.rpartition('/')[0]}/camera_info"
        return [topic for topic in topics if topic != self.camera_info.topic]

    def _nearest(self, given: str, *names: str) -> list[str]:
        """From the root down to the node's namespace, as a Nav2 robot has its own /robot1/tf."""
        if given != AUTO:
            return [given]
        parts = self._node.get_namespace().rstrip("/").split("/")
        return ["/".join([*parts[: end + 1], name]) for end in range(len(parts)) for name in names]

    def close(self) -> None:
        for stream in self.streams:
            stream.close()
