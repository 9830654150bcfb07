"""What a replay examined and saw, and when, in memory that hardly grows with the bag."""

from __future__ import annotations

import math
import statistics
from collections import deque
from dataclasses import dataclass, field

from lkcat.scene.result import Result

_MIN_GAP, _MIN_GAP_SHARE = 0.25, 0.001
"""Shorter gaps in a stretch are closed: in seconds, and as a share of the bag."""
_GAP_PERIODS, _MAX_PERIOD = 3, 2.0
"""Frames are missing after so many of the camera's usual periods, which is at most so many seconds."""
_PERIODS = 1_000
_START_AND_STOP = 1.0
"""Seconds that a camera may begin after the recorder, and end before it."""


@dataclass
class Stretch:
    """A time in which something held, apart from short gaps."""

    start: float
    end: float
    first_frame: int
    frames: int = 0
    seen: int = 0


@dataclass
class Timeline:
    """Of a bag that is `length` seconds long, and was replayed from `start` to `end`."""

    length: float
    start: float = 0.0
    end: float = math.inf
    stretches: dict[str, list[Stretch]] = field(default_factory=dict)
    """When each category was seen."""
    centre_only: list[Stretch] = field(default_factory=list)
    """When objects were not looked for."""
    frames: int = 0
    repeats: int = 0
    """Frames of a frozen camera, which count for nothing else."""
    first: float = math.inf
    last: float = -math.inf
    _pauses: list[tuple[float, float]] = field(default_factory=list)
    _periods: deque[float] = field(default_factory=lambda: deque(maxlen=_PERIODS))

    def observe(self, result: Result) -> None:
        if result.repeated:
            self.repeats += 1
            return
        seconds, named = (
            result.frame.arrived,
            (result.prediction, *(found.prediction for found in result.detections)),
        )
        if self.frames:
            self._periods.append(seconds - self.last)
            if seconds - self.last > _MIN_GAP:
                self._pauses.append((self.last, seconds))
        self.first, self.last = min(self.first, seconds), seconds
        for category in sorted({one.category for one in named if one.category}):
            self._extend(self.stretches.setdefault(category, []))
        if not result.searched:
            self._extend(self.centre_only)
        self.frames += 1

    @property
    def period(self) -> float:
        """The usual seconds from one frame to the next."""
        usual = statistics.median(self._periods) if self._periods else 0.0
        return min(usual, _MAX_PERIOD) or _MIN_GAP / _GAP_PERIODS

    def unexamined(self, start: float = 0.0, end: float = math.inf) -> list[tuple[float, float]]:
        """The times within a span from which frames are missing. 0 and infinity are the bag's two ends."""
        if start == self.start == 0 and self.first <= _START_AND_STOP:
            start = self.first
        if end == math.inf:
            is_whole = self.end >= self.length and self.length - self.last <= _START_AND_STOP
            end = self.last if is_whole else self.length
        allowed = max(_MIN_GAP, _GAP_PERIODS * self.period)
        pauses = [(-math.inf, self.first), *self._pauses, (self.last, math.inf)][: None if self.frames else 1]
        within = ((max(a, start), min(b, end)) for a, b in pauses)
        return [(a, b) for a, b in within if b - a > allowed]

    def missing_frames(self, start: float = 0.0, end: float = math.inf) -> int:
        return round(sum(b - a for a, b in self.unexamined(start, end)) / self.period)

    def _extend(self, stretches: list[Stretch]) -> None:
        last = stretches[-1] if stretches else None
        broken = last and last.first_frame + last.frames < self.frames
        if last is None or (broken and self.last - last.end > max(_MIN_GAP, _MIN_GAP_SHARE * self.length)):
            stretches.append(last := Stretch(self.last, self.last, self.frames))
        last.end, last.frames, last.seen = self.last, self.frames - last.first_frame + 1, last.seen + 1
