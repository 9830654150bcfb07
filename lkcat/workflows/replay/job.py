"""What a replay is asked to do, and what it found. Both travel to and from a cluster."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lkcat.engine import PerceptionSettings
from lkcat.model.model import Model
from lkcat.pictures.pixels import Image
from lkcat.scene.fetch import FetchRequest
from lkcat.scene.result import Result
from lkcat.scene.world.grammar import understand
from lkcat.scene.world.query import Query
from lkcat.sources.topics import Topics
from lkcat.workflows.replay.checks import Verdict
from lkcat.workflows.replay.timeline import Timeline

if TYPE_CHECKING:  # Its schema is slow to import, and most replays have no file of expectations.
    from lkcat.workflows.replay.expectations import Expectations


@dataclass(frozen=True)
class Job:
    """What to do with one bag. Times are seconds from its start."""

    bag: Path
    topics: Topics = field(default_factory=Topics)
    settings: PerceptionSettings = field(default_factory=PerceptionSettings)
    start: float = 0.0
    end: float = math.inf
    objects: bool = False
    """Look for objects in every frame, and not only where goals and expectations need them."""
    fetch: tuple[FetchRequest, ...] = ()
    """Goals to send at `start`, whose outcome is reported and not judged."""
    expect: Expectations | None = None
    frame_time: float = 0.0
    """Imitate a robot that needs this many seconds for a frame; with 0 no frame is skipped."""
    output: Path | None = None
    storage: str = ""
    """Of `output`: mcap or sqlite3; empty for that of `bag`."""
    draw: Callable[[Result], Image] | None = None
    """Makes the pictures of failing frames and the debug images of `output`."""

    def understand(self, model: Model, text: str) -> Query:
        """A request, read before the bag shows which labels another node's boxes have."""
        return understand(text, model, self.settings.scene, () if self.topics.boxes else None)


@dataclass(frozen=True)
class Answer:
    """How a goal of `Job.fetch` ended."""

    request: FetchRequest
    seconds: float
    outcome: dict[str, Any]


@dataclass(frozen=True)
class Summary:
    """What a replay found. It holds no frames, so it is small enough to come back from a cluster."""

    bag: Path
    error: str = ""
    """Why the bag could not be replayed."""
    topics: Topics = field(default_factory=Topics)
    timeline: Timeline = field(default_factory=lambda: Timeline(0.0))
    skipped: int = 0
    dropped: int = 0
    damage: tuple[str, ...] = ()
    answers: tuple[Answer, ...] = ()
    verdicts: tuple[Verdict, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.error and all(verdict.passed for verdict in self.verdicts)

    @property
    def counts(self) -> str:
        counts = {
            "skipped": self.skipped,
            "dropped as malformed": self.dropped,
            "repeated by a frozen camera": self.timeline.repeats,
        }
        others = "".join(f", {count} {what}" for what, count in counts.items() if count)
        return f"{self.timeline.frames} frames of {self.topics.image}{others}"
