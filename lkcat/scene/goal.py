"""What fetching and teaching share: a deadline on a clock that is passed in, and exactly one outcome."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from typing import Generic, TypeVar

from lkcat.errors import InputError
from lkcat.scene.result import Result

Clock = Callable[[], float]
"""Seconds that never go back: the steady clock on a robot, the bag's time in a replay."""

MAX_TIMEOUT = 3600.0
SILENCE = 2.0
"""Seconds without a frame after which the camera counts as stopped."""
FROZEN_FRAMES = 3
"""Repeated frames in a row from which it counts as frozen."""
_SILENT_SHARE = 0.75
"""The share of a short goal's timeout that takes the place of `SILENCE`."""

Outcome = TypeVar("Outcome")


def internal_error(error: Exception) -> str:
    """What a client is told of a fault in lkcat itself."""
    return f"internal error: {error!r}; please report it with the log"


class Goal(Generic[Outcome]):
    """One thread feeds a goal its frames, and any thread may end it. The first ending stands."""

    def __init__(self, clock: Clock) -> None:
        self.outcome: Future[Outcome] = Future()
        self.outcome.set_running_or_notify_cancel()  # so that a waiter who gives up cannot cancel it
        self.frames = 0
        self.ended_at = math.inf
        self.fault = ""
        """What was wrong with the last frame, if it could not be read."""
        self._clock, self._repeats = clock, 0
        self._started = self._last_frame = clock()
        self._timeout = math.inf

    @property
    def elapsed(self) -> float:
        return self._clock() - self._started

    @property
    def deadline(self) -> float:
        return self._started + self._timeout

    def tick(self) -> None:
        """End the goal if its time is up. Call this also while no frames come."""
        if self._clock() >= self.deadline and not self.outcome.done():
            self.expire()

    def observe(self, result: Result) -> None:
        """Weigh one frame."""
        raise NotImplementedError

    def crash(self, error: Exception) -> None:
        """End the goal because of a fault in lkcat itself."""
        raise NotImplementedError

    def expire(self) -> None:
        """End the goal with what it has, as at its deadline."""
        raise NotImplementedError

    def _limit(self, timeout: float, default: float) -> None:
        if not 0 <= timeout <= MAX_TIMEOUT:
            raise InputError(
                f"timeout must be from 0 (the default) to {MAX_TIMEOUT:g} seconds, not {timeout}"
            )
        self._timeout = timeout or default

    def _admit(self, result: Result) -> bool:
        """Count a frame, unless the goal is over, or the frame is a repeat or was waiting when it began."""
        if self.outcome.done() or result.frame.arrived < self._started:
            return False
        self._repeats = self._repeats + 1 if result.repeated else 0
        if not result.repeated:
            self.frames, self.fault = self.frames + 1, ""
            self._last_frame = self._clock()
        return not result.repeated

    def _camera_trouble(self) -> str:
        """Why the camera is to blame for a timeout, if it is."""
        silence = self._clock() - self._last_frame
        if self._repeats >= (FROZEN_FRAMES if self.frames else 1):
            return f"the camera is frozen: for {silence:.1f} s it has repeated one picture with its old stamp"
        is_silent = not self.frames or silence > min(SILENCE, _SILENT_SHARE * self._timeout)
        if is_silent and self.fault:
            return f"no usable image came for {silence:.1f} s: {self.fault}"
        if not self.frames:
            return f"no images came in {self.elapsed:.1f} s; check the camera and the image topic"
        if is_silent:
            return (
                f"no images came in the last {silence:.1f} s; the camera stopped after {self.frames} frames"
            )
        return ""

    def _finish(self, outcome: Outcome) -> None:
        self.ended_at = min(self.ended_at, self._clock())
        with contextlib.suppress(InvalidStateError):
            self.outcome.set_result(outcome)
