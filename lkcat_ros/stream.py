"""One input topic: a subscription that follows its publishers, and knows why it is silent."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

from lkcat.errors import LkcatError
from lkcat_ros.message_classes import message_class

log = logging.getLogger(__name__)

COMPRESSED = "sensor_msgs/msg/CompressedImage"
FAULT_SECONDS = 5.0
"""How long a bad message shows in the diagnostics, and the pause between two warnings."""


@dataclass(frozen=True)
class StreamType:
    message: str
    compressed_topics: tuple[str, ...] = ()
    """Where image_transport puts its compressed forms, below the topic."""
    queue: int = 1
    latched: bool = False
    """Whether a message from before the subscription is still true."""
    alternative: str = ""
    """Another type that the topic may carry."""


class _Choice(NamedTuple):
    topic: str
    message: str
    reliable: bool
    latched: bool


class Stream:
    def __init__(
        self, node: Node, group: CallbackGroup, name: str, kind: StreamType, receive: Callable[[Any], None]
    ) -> None:
        self.name = name
        self.topic = ""
        """The resolved name; empty while there is no subscription."""
        self.count = 0
        self.published = False
        self.cause = ""
        """Why nothing arrives, should that be so, and the remedy."""
        self._node, self._group, self._kind, self._receive = node, group, kind, receive
        self._choice: _Choice | None = None
        self._subscription: Subscription | None = None
        self._heard = time.monotonic()
        self._fault, self._faulted, self._warned = "", -math.inf, -math.inf

    @property
    def silence(self) -> float:
        """Seconds since the last message, or since the start."""
        return time.monotonic() - self._heard

    @property
    def fault(self) -> str:
        """What was wrong with a recent message."""
        return self._fault if time.monotonic() - self._faulted < FAULT_SECONDS else ""

    def follow(self, *topics: str, transport: str = "raw", reliability: str = "auto") -> None:
        """Subscribe anew if the publishers, as they are now, need another name, type or QoS.

        The first of the `topics` is taken unless a later one has a publisher.
        """
        choice = self._choose(topics, transport, reliability) if topics[0] else None
        if choice == self._choice:
            return
        self.close()
        if choice is not None:
            qos = QoSProfile(
                depth=self._kind.queue,
                reliability=ReliabilityPolicy.RELIABLE if choice.reliable else ReliabilityPolicy.BEST_EFFORT,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if choice.latched else DurabilityPolicy.VOLATILE,
            )
            # `cause` replaces rclpy's QoS warnings, whose handlers slow every turn of the executor.
            events = SubscriptionEventCallbacks(use_default_callbacks=False)
            self._subscription = self._node.create_subscription(
                message_class(choice.message),
                choice.topic,
                self._take,
                qos,
                callback_group=self._group,
                event_callbacks=events,
            )
            self._choice, self.topic = choice, self._subscription.topic_name

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._choice, self.topic = None, None, ""

    def drop(self, error: Exception) -> None:
        """Report a message that could not be used. An error that lkcat did not raise is a bug."""
        self._fault, self._faulted = f"dropped a message on {self.topic}: {error}", time.monotonic()
        if self._faulted - self._warned >= FAULT_SECONDS:
            self._warned = self._faulted
            log.warning("%s", self._fault, exc_info=None if isinstance(error, LkcatError) else error)

    def _take(self, message: Any) -> None:
        self.count += 1
        self._heard = time.monotonic()
        try:
            self._receive(message)
        except LkcatError as error:
            self.drop(error)

    def _options(self, topic: str, transport: str) -> list[tuple[str, str]]:
        resolved = self._node.resolve_topic_name(topic)
        below = [(f"{resolved}/{name}", COMPRESSED) for name in self._kind.compressed_topics]
        raw = [(topic, message) for message in (self._kind.message, self._kind.alternative) if message]
        compressed = [*below, (topic, COMPRESSED)]
        return {"raw": raw, "compressed": compressed, "auto": raw + compressed}[transport]

    def _choose(self, topics: tuple[str, ...], transport: str, reliability: str) -> _Choice:
        options = [option for topic in reversed(topics) for option in self._options(topic, transport)]
        present = {name: self._node.get_publishers_info_by_topic(name) for name in dict(options)}
        for name, message in options:
            if offers := [info.qos_profile for info in present[name] if info.topic_type == message]:
                break
        else:
            name, message = self._options(topics[0], transport)[0]
        all_reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        any_latched = any(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        others = [info.topic_type for info in present[name] if info.topic_type != message]
        self.published = bool(offers or others)
        if offers and reliability == "reliable" and not all_reliable:
            self.cause = (
                "incompatible QoS, the publisher is best-effort; set the parameter reliability to auto"
            )
        elif offers:
            self.cause = "its publisher is silent or its messages get lost; check it with `ros2 topic hz`"
        elif others:
            self.cause = f"wrong type, it carries {others[0]} and not {message}; choose another topic"
        else:
            self.cause = f"no publisher; start it, or remap {self.name} to a topic from `ros2 topic list`"
        reliable = all_reliable if reliability == "auto" else reliability == "reliable"
        return _Choice(name, message, reliable, self._kind.latched and any_latched)
