"""Waiting for another thread inside a callback, without holding up the executor."""

from __future__ import annotations

from concurrent.futures import Future
from typing import TypeVar

from rclpy import task
from rclpy.node import Node

T = TypeVar("T")


async def finished(node: Node, future: Future[T]) -> T:
    """The future's result or exception. The callback that awaits this must be in a reentrant group."""
    executor = node.executor
    signal = task.Future(executor=executor)

    def resume(_: Future[T]) -> None:
        signal.set_result(None)
        executor.wake()  # Before late Jazzy, a waiting task is only looked at when the executor wakes.

    future.add_done_callback(resume)
    await signal
    return future.result()
