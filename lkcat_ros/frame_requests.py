"""Requests that wait for the result of the next camera frame."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from lkcat.scene.result import Result


class _Request(NamedTuple):
    since: float
    deadline: float
    answer: Future[Result | None]


class FrameRequests:
    """For any thread. Times are those of `time.monotonic`."""

    def __init__(self) -> None:
        self.waiting: list[_Request] = []
        self._lock = threading.Lock()

    def add(self, timeout: float) -> Future[Result | None]:
        now = time.monotonic()
        request = _Request(now, now + timeout, Future())
        with self._lock:
            self.waiting.append(request)
        return request.answer

    def answer(self, result: Result) -> None:
        self._settle(lambda request: request.since <= result.frame.arrived, result)

    def expire(self, now: float) -> None:
        self._settle(lambda request: request.deadline <= now, None)

    def _settle(self, is_due: Callable[[_Request], bool], result: Result | None) -> None:
        with self._lock:
            due = list(filter(is_due, self.waiting))
            self.waiting = [request for request in self.waiting if not is_due(request)]
        for request in due:
            request.answer.set_result(result)
