"""When each category was seen in a replay, in memory that does not grow with the bag."""

from __future__ import annotations

from dataclasses import dataclass, field

from lkcat.scene.result import Result

_MIN_GAP, _MIN_GAP_SHARE = 0.25, 0.001
"""Shorter gaps are closed: in seconds, and as a share of the bag."""


@dataclass
class Stretch:
    """A time in which a category was seen, apart from short gaps."""

    start: float
    end: float
    first_frame: int
    frames: int = 0
    seen: int = 0


@dataclass
class Timeline:
    length: float
    stretches: dict[str, list[Stretch]] = field(default_factory=dict)
    frames: int = 0

    def observe(self, result: Result) -> None:
        seconds, named = (
            result.frame.arrived,
            (result.prediction, *(found.prediction for found in result.detections)),
        )
        for category in sorted({one.category for one in named if one.category}):
            stretches = self.stretches.setdefault(category, [])
            last = stretches[-1] if stretches else None
            broken = last and last.first_frame + last.frames < self.frames
            if last is None or (broken and seconds - last.end > max(_MIN_GAP, _MIN_GAP_SHARE * self.length)):
                stretches.append(last := Stretch(seconds, seconds, self.frames))
            last.end, last.frames, last.seen = seconds, self.frames - last.first_frame + 1, last.seen + 1
        self.frames += 1
