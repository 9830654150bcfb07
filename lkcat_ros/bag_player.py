"""Play one camera of a ROS 2 or ROS 1 bag onto the node's topics, and nothing else that the bag holds."""

from __future__ import annotations

import logging
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import rclpy
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock

from lkcat.errors import InputError, LkcatError
from lkcat.messages.decode import is_rectified, is_rectified_depth
from lkcat.messages.typestore import make, typestore
from lkcat.paths import expanded
from lkcat.scene.stamps import SECOND
from lkcat.sources.bag import Bag
from lkcat.sources.storage.part import Record
from lkcat.sources.storage.serialisation import deserialize
from lkcat.sources.topics import Topics, choose_topics
from lkcat_ros.message_classes import message_class

log = logging.getLogger(__name__)

TF, INFO = "tf2_msgs/msg/TFMessage", "sensor_msgs/msg/CameraInfo"
SETTLE_SECONDS = 1.0
"""For the other subscriptions to connect, and for the last messages to leave."""


class BagPlayer:
    def __init__(self, node: Node, bag: Bag, topics: Topics, clock: bool = False) -> None:
        self._bag, self._image = bag, topics.image
        routes = {topics.image: "image", topics.depth: "depth", topics.camera_info: "camera_info"}
        routes[topics.depth_camera_info] = node.resolve_topic_name("depth") + "/camera_info"
        routes[topics.costmap] = "global_costmap/costmap"
        # The node cannot tell from its own topics' names that these pictures are rectified.
        self._rectified = {topics.camera_info} if is_rectified(topics.image) else set()
        self._rectified |= {topics.depth_camera_info} if is_rectified_depth(topics.depth) else set()
        self._stand_in = topics.camera_info if _needs_own_calibration(topics) else ""
        routes |= {name: "/" + name.rsplit("/", 1)[-1] for name in topics.transforms if message_class(TF)}
        self._kinds = {
            name: TF if name in topics.transforms else bag.topics[name].type for name in routes if name
        }
        self._publishers: dict[str, Publisher] = {}
        for name, kind in self._kinds.items():
            topic, qos = routes[name], QoSProfile(depth=100 if kind == TF else 5)
            if topic == "/tf_static" or name == topics.costmap:
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            if kind.endswith("CompressedImage"):
                topic = node.resolve_topic_name(topic) + (
                    "/compressedDepth" if topic == "depth" else "/compressed"
                )
            self._publishers[name] = node.create_publisher(message_class(kind), topic, qos)
        if self._stand_in:
            self._depth_info = node.create_publisher(message_class(INFO), routes[topics.depth_camera_info], 5)
        self._clock = node.create_publisher(Clock, "/clock", 1) if clock else None

    def wait_for_subscriber(self, timeout: float) -> None:
        image, deadline = self._publishers[self._image], time.monotonic() + timeout
        while not image.get_subscription_count():
            if time.monotonic() > deadline:
                raise InputError(f"nobody subscribed to {image.topic_name} in {timeout:g} s; start the node")
            time.sleep(0.05)
        time.sleep(SETTLE_SECONDS)

    def play(self, rate: float = 1.0) -> None:
        """One lap. After a stall it goes on at the same pace, and does not catch up in a burst."""
        start = time.monotonic()
        for record in self._bag.records(self._publishers):
            early = start + (record.time - self._bag.start) / SECOND / rate - time.monotonic()
            time.sleep(max(early, 0))
            start += max(-early - 0.01, 0)
            if self._clock:
                self._clock.publish(Clock(clock=Time(nanoseconds=record.time).to_msg()))
            try:
                self._publishers[record.topic.name].publish(self.serialised(record))
                if record.topic.name == self._stand_in:
                    self._depth_info.publish(_without_lens(record))
            except InputError as error:
                log.warning("skipped a message on %s: %s", record.topic.name, error)

    def serialised(self, record: Record) -> bytes:
        if record.topic.name in self._rectified:
            return _without_lens(record)
        if record.topic.encoding == "cdr" and record.data.startswith(b"\0\1"):
            return bytes(record.data)
        kind = self._kinds[record.topic.name]
        return bytes(typestore().serialize_cdr(_as_ros2(record, kind), kind))


def _as_ros2(record: Record, kind: str) -> Any:
    """A record may be compressed, or of ROS 1, whose CameraInfo has capital letters."""
    fields = {name.lower(): value for name, value in vars(deserialize(record)).items() if name[0] != "_"}
    return make(kind, **fields)


def _needs_own_calibration(topics: Topics) -> bool:
    """Rectified depth that is aligned to a raw image, and was recorded without its camera_info."""
    if topics.depth_camera_info or not topics.camera_info or is_rectified(topics.image):
        return False
    return is_rectified_depth(topics.depth)


def _without_lens(record: Record) -> bytes:
    """The CameraInfo as it would be for a camera that has no distortion."""
    info = _as_ros2(record, INFO)
    pinhole = info.p.reshape(3, 4)[:, :3].ravel() if info.p[0] > 0 else info.k
    plain = replace(info, distortion_model="plumb_bob", d=info.d * 0, k=pinhole)
    return bytes(typestore().serialize_cdr(plain, INFO))


@click.command(help=__doc__)
@click.argument("bag", type=click.Path(path_type=Path))
@click.option("--topic", default="", help="The bag's image topic, where it has several.")
@click.option("--rate", default=1.0, type=click.FloatRange(0.01, 100), help="Times the recorded speed.")
@click.option("--loop", is_flag=True, help="Start again at the end.")
@click.option("--clock", is_flag=True, help="Publish /clock.")
def play_bag(bag: Path, topic: str, rate: float, loop: bool, clock: bool) -> None:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with Bag(expanded(bag)) as opened:
            node = rclpy.create_node("play_bag")
            player = BagPlayer(node, opened, choose_topics(opened, Topics(image=topic)), clock)
            player.wait_for_subscriber(120)
            player.play(rate)
            while loop:
                time.sleep(0.03 / rate)
                player.play(rate)
            time.sleep(SETTLE_SECONDS)
    except KeyboardInterrupt:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal and `ros2 launch` each send one.
    except (LkcatError, OSError) as error:
        sys.exit(f"play_bag: {error}")
    finally:
        rclpy.shutdown()


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    play_bag(remove_ros_args()[1:], prog_name="play_bag")
