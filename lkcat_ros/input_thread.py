"""A second executor, for the node's subscriptions alone.

rclpy rebuilds its wait set twice for each message. With the node's 20 services and actions in it, that
costs as much as classifying a frame, and a service that takes its time would hold up depth and transforms.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from lkcat_ros.spinning import spin_until, steady_timer


class InputThread(ReentrantCallbackGroup):
    """The callback group whose members run on its own thread, which also calls `tick` now and then."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self._executor, self._stop = node, _GroupExecutor(node, self), threading.Event()
        self._thread = threading.Thread(
            target=spin_until, args=(self._executor, self._stop), name="inputs", daemon=True
        )

    def can_execute(self, entity: Any) -> bool:
        return threading.get_ident() == self._thread.ident

    def start(self, period: float, tick: Callable[[], None]) -> None:
        self._timer = steady_timer(self._node, period, tick, self)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._executor.wake()
        self._thread.join()
        self._executor.shutdown()
        self._node.destroy_timer(self._timer)


class _GroupExecutor(SingleThreadedExecutor):
    """Serves one callback group of a node that belongs to another executor, as rclcpp's executors can."""

    def __init__(self, node: Node, group: ReentrantCallbackGroup) -> None:
        super().__init__(context=node.context)
        self._node, self._group = node, group

    def get_nodes(self) -> list[Node]:
        return [self._node]

    def can_execute(self, entity: Any) -> bool:
        return entity.callback_group is self._group and super().can_execute(entity)
