"""The streams beside the colour frames, and which of their messages serves a frame."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Iterable
from typing import Generic, TypeVar

from lkcat.scene.sensors.frame import Boxes, Depth
from lkcat.scene.sensors.thumbnail import Thumbnail
from lkcat.scene.stamps import MAX_REORDER, SECOND

M = TypeVar("M", Depth, Boxes)
S = TypeVar("S", Depth, Boxes, Thumbnail)
_MAX_LEAD = SECOND // 4
"""How far these streams can be ahead of the colour frames."""


def nearest(messages: Iterable[S], stamp: int) -> S | None:
    """Of equally near messages, the first."""
    return min(messages, key=lambda message: abs(message.stamp - stamp), default=None)


class Inbox(Generic[M]):
    """The last few messages of one stream. Safe to use from several threads."""

    def __init__(self, size: int) -> None:
        self._messages: deque[M] = deque(maxlen=size)
        self._lock = threading.Lock()
        self.count = 0
        """Of all messages so far."""

    def add(self, message: M) -> None:
        with self._lock:
            if self._messages and message.stamp < self._messages[0].stamp - MAX_REORDER:
                self._messages.clear()
            self._messages.appendleft(message)
            self.count += 1

    def rewind(self, stamp: int) -> None:
        """Time has jumped back to `stamp`: drop what still belongs to the lap before."""
        with self._lock:
            if self._messages and self._messages[0].stamp > stamp + _MAX_LEAD:
                self._messages.clear()

    def newest_first(self) -> list[M]:
        with self._lock:
            return list(self._messages)

    def offset(self, stamp: int) -> float:
        """Seconds from `stamp` to the nearest message; infinite without one."""
        message = nearest(self.newest_first(), stamp)
        return (message.stamp - stamp) / SECOND if message else math.inf

    def pair(
        self, thumbnails: deque[Thumbnail], tolerance: float, max_age: float
    ) -> tuple[M, Thumbnail] | None:
        """The message for the first and newest of some frames, and the frame that was taken with it.

        That is the same frame where one is within `tolerance` seconds. A slow or late stream's newest
        message serves instead, if it belongs to an earlier frame of the last `max_age` seconds.
        """
        messages, now = self.newest_first(), thumbnails[0]
        best = nearest(messages, now.stamp)
        if best and abs(best.stamp - now.stamp) <= tolerance * SECOND:
            return best, now
        for message in messages:
            then = nearest(thumbnails, message.stamp) or now
            is_recent = 0 < now.stamp - message.stamp <= max_age * SECOND
            if is_recent and abs(then.stamp - message.stamp) <= tolerance * SECOND:
                return message, then
        return None
