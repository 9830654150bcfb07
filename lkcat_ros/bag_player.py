"""Play one camera of a ROS 2 or ROS 1 bag onto the node's topics, and nothing else that the bag holds."""

from __future__ import annotations

import logging
import signal
import sys
import time
from pathlib import Path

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
from lkcat.messages.typestore import make, typestore
from lkcat.paths import expanded
from lkcat.scene.stamps import SECOND
from lkcat.sources.bag import Bag, deserialize
from lkcat.sources.storage.part import Record
from lkcat.sources.topics import Topics, choose_topics
from lkcat_ros.message_classes import message_class

log = logging.getLogger(__name__)

TF = "tf2_msgs/msg/TFMessage"
SETTLE_SECONDS = 1.0
"""For the other subscriptions to connect, and for the last messages to leave."""


class BagPlayer:
    def __init__(self, node: Node, bag: Bag, topics: Topics, clock: bool = False) -> None:
        self._bag, self._image = bag, topics.image
        routes = {topics.image: "image", topics.depth: "depth", topics.camera_info: "camera_info"}
        routes |= {name: "/" + name.rsplit("/", 1)[-1] for name in topics.transforms if message_class(TF)}
        self._kinds = {
            name: TF if name in topics.transforms else bag.topics[name].type for name in routes if name
        }
        self._publishers: dict[str, Publisher] = {}
        for name, kind in self._kinds.items():
            topic, qos = routes[name], QoSProfile(depth=100 if kind == TF else 5)
            if topic == "/tf_static":
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            if kind.endswith("CompressedImage"):
                topic = node.resolve_topic_name(topic) + (
                    "/compressedDepth" if topic == "depth" else "/compressed"
                )
            self._publishers[name] = node.create_publisher(message_class(kind), topic, qos)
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
            except InputError as error:
                log.warning("skipped a message on %s: %s", record.topic.name, error)

    def serialised(self, record: Record) -> bytes:
        if record.topic.encoding == "cdr" and record.data.startswith(b"\0\1"):
            return bytes(record.data)
        # Compressed, or of ROS 1, whose CameraInfo has capital letters.
        fields = {name.lower(): value for name, value in vars(deserialize(record)).items() if name[0] != "_"}
        kind = self._kinds[record.topic.name]
        return bytes(typestore().serialize_cdr(make(kind, **fields), kind))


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
