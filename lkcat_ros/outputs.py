"""The node's result topics. A message is built only while somebody subscribes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks

from lkcat.messages.results import ResultMessages
from lkcat.scene.result import Result
from lkcat.views.overlay import draw_result
from lkcat_ros.message_classes import make, message_class

messages = ResultMessages(make)

OBJECT_TOPICS: dict[str, tuple[str, Callable[[Result], Any]]] = {
    "~/detections": ("vision_msgs/msg/Detection2DArray", messages.detections),
    "~/detections_3d": ("vision_msgs/msg/Detection3DArray", messages.detections_3d),
    "~/markers": ("visualization_msgs/msg/MarkerArray", messages.markers),
    "~/debug_image": ("sensor_msgs/msg/Image", lambda r: messages.debug_image(r.frame, draw_result(r))),
}


def create_publisher(node: Node, kind: str, topic: str, queue: int) -> Publisher:
    """Reliable. Subscribers report a QoS mismatch themselves; a handler here slows the executor."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_class(kind), topic, queue, event_callbacks=events)


class Outputs:
    def __init__(self, node: Node) -> None:
        self._category = create_publisher(node, "lkcat_ros/msg/Category", "~/category", 10)
        self._object_publishers = {
            topic: create_publisher(node, kind, topic, 1 if topic == "~/debug_image" else 10)
            for topic, (kind, _) in OBJECT_TOPICS.items()
            if message_class(kind)
        }

    def watched(self) -> list[str]:
        """The topics about objects that have a subscriber."""
        return [
            topic
            for topic, publisher in self._object_publishers.items()
            if publisher.get_subscription_count()
        ]

    def publish(self, result: Result, watched: list[str]) -> None:
        self._category.publish(messages.category(result.frame, result.prediction))
        for topic in watched:
            self._object_publishers[topic].publish(OBJECT_TOPICS[topic][1](result))
