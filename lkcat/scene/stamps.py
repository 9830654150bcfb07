"""The time stamps of messages, which jump back when a bag loops or a simulator is reset."""

from __future__ import annotations

from typing import NamedTuple

SECOND = 1_000_000_000
"""Stamps are whole nanoseconds."""
MAX_REORDER = SECOND // 10
"""An image that is further back in its own stream is no late arrival: time has jumped back."""
MAX_DISORDER = SECOND
"""The same for a transform, which several nodes may publish, and for what is remembered."""


class Lap(NamedTuple):
    """A run of frames between two jumps back in time."""

    number: int
    first: int
    latest: int


class Laps:
    """Tells a new lap from one frame with a stray stamp, by whether the next frame returns to the old lap."""

    def __init__(self) -> None:
        self.current = Lap(0, 0, 0)
        self.has_restarted = False
        """The latest frame has confirmed the jump of the frame before it."""
        self._count = 0
        self._left: Lap | None = None

    def advance(self, stamp: int) -> None:
        """Take the next frame's stamp."""
        left, self._left = self._left, None
        self.has_restarted = left is not None and stamp < left.latest - MAX_REORDER
        lap = left if left and not self.has_restarted else self.current
        if not self._count or stamp < lap.latest - MAX_REORDER:
            self._left = lap if self._count else None
            self._count += 1
            lap = Lap(self._count, stamp, stamp)
        self.current = Lap(lap.number, lap.first, stamp)
