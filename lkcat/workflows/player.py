"""An engine on a recording's own clock, so that every run gives the same answers."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from lkcat.engine import Drop, Engine, EngineSettings, PerceptionSettings
from lkcat.model.model import Model
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.result import Result
from lkcat.scene.sensors.frame import Frame, Message

OnEnd = Callable[[FetchGoal], object]


class _Planned(NamedTuple):
    at: float
    request: FetchRequest
    on_end: OnEnd


class Player:
    """The clock follows the frames' `arrived`. With a `frame_time`, each frame takes so many seconds."""

    def __init__(self, model: Model, settings: PerceptionSettings, frame_time: float = 0.0) -> None:
        self.now = 0.0
        self.skipped = 0
        self.engine = Engine(model, EngineSettings(**vars(settings)), lambda: self.now)
        self._frame_time = frame_time
        self._planned: list[_Planned] = []
        self._sent: dict[FetchGoal, OnEnd] = {}

    def plan(self, at: float, request: FetchRequest, on_end: OnEnd) -> None:
        """Send a goal at some time. Unlike on the node, goals overlap and do not supersede each other."""
        bisect.insort(self._planned, _Planned(at, request, on_end), key=lambda planned: planned.at)

    def play(
        self, messages: Iterable[Message], drop: Drop | None = None, objects: bool = False
    ) -> Iterator[Result]:
        for result in self.engine.feed(self.timed(messages), drop, objects):
            self._report_ended()
            yield result

    def finish(self, seconds: float) -> None:
        """The recording has ended. A goal that was never due ends for lack of a camera."""
        self._advance(max(seconds, self.now))
        for goal in self.engine.running:
            goal.expire()
        self._advance(math.inf)

    def timed(self, messages: Iterable[Message]) -> Iterator[Message]:
        """The messages that a robot would take. While it is busy it keeps only the newest frame."""
        waiting: Frame | None = None
        for message in messages:
            if not isinstance(message, Frame):
                yield message
                continue
            if waiting and self.now < message.arrived:
                yield self._take(waiting)
            elif waiting:
                self.skipped += 1
            waiting = message if self._frame_time and self.now > message.arrived else None
            if not waiting:
                yield self._take(message)
        if waiting:
            yield self._take(waiting)

    def _take(self, frame: Frame) -> Frame:
        self._advance(max(self.now, frame.arrived) + self._frame_time)
        return frame

    def _advance(self, seconds: float) -> None:
        """Move the clock on, stopping wherever a goal is to be sent or has its deadline."""
        while True:
            self._report_ended()
            deadline = min((goal.deadline for goal in self._sent), default=math.inf)
            if self._planned and self._planned[0].at <= min(deadline, seconds):
                self.now, request, on_end = self._planned.pop(0)
                self._sent[self.engine.fetch(request, supersede=False)] = on_end
            elif deadline < seconds:
                self.now = deadline
                self.engine.tick()
            else:
                self.now = seconds
                return

    def _report_ended(self) -> None:
        for goal in [goal for goal in self._sent if goal.outcome.done()]:
            self._sent.pop(goal)(goal)
