"""Running an executor, and waiting in its callbacks without holding it up."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from rclpy import task
from rclpy.callback_groups import CallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.executors import Executor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.timer import Timer

log = logging.getLogger(__name__)

T = TypeVar("T")

REQUESTS = QoSProfile(depth=2_000)
"""For services. The default keeps ten requests, and drops the rest of a burst without an answer."""
ANSWER_INTERVAL = 0.008
"""Seconds between the answers to a burst, in which a Python client reads one."""


class Pace:
    """Spaces a server's answers. A client keeps ten by default, and loses those that it is too slow for."""

    def __init__(self) -> None:
        self._last = 0.0

    def wait(self) -> None:
        time.sleep(max(self._last + ANSWER_INTERVAL - time.monotonic(), 0))
        self._last = time.monotonic()


def spin_until(executor: Executor, stop: threading.Event) -> None:
    """Wake the executor after setting `stop`."""
    while not stop.is_set():
        try:
            executor.spin_once()
        except Exception:  # Such as an answer to a client that has gone.
            log.exception("a callback failed; the node goes on")


def steady_timer(
    node: Node, period: float, tick: Callable[[], None], group: CallbackGroup | None = None
) -> Timer:
    """A timer that a paused simulation does not stop."""
    return node.create_timer(period, tick, group, Clock(clock_type=ClockType.STEADY_TIME))


async def finished(node: Node, future: Future[T]) -> T:
    """The future's result or exception. The callback that awaits this must be in a reentrant group."""
    executor = node.executor
    assert executor is not None
    signal = task.Future(executor=executor)

    def resume(_: Future[T]) -> None:
        signal.set_result(None)
        executor.wake()  # Before late Jazzy, a waiting task is only looked at when the executor wakes.

    future.add_done_callback(resume)
    await signal
    return future.result()
