"""Expectations against the results of a replay.

A check passes only on what was really examined: at all of its times, in all of its places, and for all of
the attributes that it names.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from lkcat.model.catalogue import spelled_as
from lkcat.scene.fetch import FetchGoal
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.scene.result import Detection, Result
from lkcat.scene.world.query import Query
from lkcat.scene.world.selection import select
from lkcat.workflows.replay.timeline import Timeline

if TYPE_CHECKING:
    from lkcat.workflows.replay.expectations import Fetch, Span

SEE_SHARE = 0.9
"""A blurred frame now and then is no regression. What must not be seen is allowed in no frame."""
PICTURES = 6
"""Failing frames that are kept for each check."""
_NO_NAMES = ("nothing", "unknown", "none", "anything")

Understand = Callable[[str], Query]


class Evidence(NamedTuple):
    seconds: float
    caption: str
    jpeg: bytes


@dataclass(frozen=True)
class Verdict:
    name: str
    passed: bool
    detail: str
    start: float
    end: float
    evidence: tuple[Evidence, ...] = ()


_BREAKS_OFF = "the damaged bag breaks off before"


def _colour_unknown(query: Query | None, seen: list[Detection]) -> bool:
    """Whether an object of a grey camera might have the colour that is asked for."""
    return query is not None and any(query.covers(one.category) and not one.colours for one in seen)


def _surface_unknown(query: Query | None, seen: list[Detection]) -> bool:
    return bool(
        query and query.surface and any(query.covers(one.category) and not one.surface for one in seen)
    )


def _no_frames(gaps: list[tuple[float, float]]) -> str:
    return f"no new frame was examined from {gaps[0][0]:.2f} s to {gaps[0][1]:.2f} s"


class SpanCheck:
    """One statement of a span. It takes whatever a fetch query can say, and "nothing"."""

    def __init__(
        self,
        span: Span,
        text: str,
        wanted: bool,
        understand: Understand,
        categories: Sequence[str],
        length: float,
    ) -> None:
        self.span, self._wanted = span, wanted
        self._query: Query | None = None
        if text.lower() in _NO_NAMES and not spelled_as(text, categories):
            self._wanted = wanted == (text.lower() == "anything")
        else:
            self._query = understand(text)
        named = self._query.names if self._query else frozenset(categories)
        self.sought = named if self._wanted and not span.centre else frozenset()
        """The names that must be looked for."""
        self.ruled_out = frozenset() if self._wanted or span.centre else named
        """The categories that must be absent among the objects."""
        self.needs_surface = bool(self._query and self._query.needs_surface)
        until = f"{span.end:g} s" if span.end < math.inf else "the end"
        statement = f"{'see' if wanted else 'not see'} {text}{' in the centre' * span.centre}"
        self._name = f"{span.name}: " * bool(span.name) + f"{statement} from {span.start:g} s to {until}"
        self._end = max(min(span.end, length), span.start)
        self._frames = self._held = 0
        self._first_miss = ""
        self._evidence: list[Evidence] = []

    def covers(self, seconds: float) -> bool:
        return self.span.start <= round(seconds, 6) <= self.span.end

    def observe(self, result: Result, photograph: Callable[[], bytes]) -> None:
        seconds = result.frame.arrived
        if result.repeated or not self.covers(seconds):
            return
        seen = [result.centre] if result.prediction.category else []
        seen += [] if self.span.centre else [one for one in result.detections if one.category]
        if bool(select(self._query, seen) if self._query else seen) != self._wanted:
            miss = f"saw {', '.join(sorted({str(one.category) for one in seen})) or 'nothing'}"
        elif self.ruled_out and not result.searched:
            miss = "objects were not looked for; check `attention` and its input, or write `where: centre`"
        elif not self._wanted and _colour_unknown(self._query, seen):
            miss = "the camera gives no colour"
        elif not self._wanted and _surface_unknown(self._query, seen):
            miss = "what it stands on is not known"
        else:
            self._frames, self._held = self._frames + 1, self._held + 1
            return
        self.miss(seconds, miss)
        due = self._evidence[-1].seconds + (self._end - self.span.start) / PICTURES if self._evidence else 0
        if seconds >= due and len(self._evidence) < PICTURES and (jpeg := photograph()):
            self._evidence.append(Evidence(seconds, miss, jpeg))

    def miss(self, seconds: float, why: str) -> None:
        if self.covers(seconds):
            self._frames += 1
            self._first_miss = self._first_miss or f"the first miss is at {seconds:.2f} s: {why}"

    def verdict(self, timeline: Timeline, is_damaged: bool) -> Verdict:
        """Frames that are missing from the span count as frames in which it did not hold."""
        span = self.span
        gaps, missing = (
            timeline.unexamined(span.start, span.end),
            timeline.missing_frames(span.start, span.end),
        )
        share = span.share or (SEE_SHARE if self._wanted else 1.0)
        needed = max(math.ceil(round(share * (self._frames + missing), 6)), 1)
        passed, detail = self._held >= needed, f"held in {self._held} of {self._frames} frames"
        if not self._frames:
            detail = "the replay has no new frame in this span"
        elif is_damaged and span.end > timeline.last + timeline.period:
            passed, detail = False, f"{detail}, but {_BREAKS_OFF} the span ends"
        elif not passed:
            causes = [self._first_miss, gaps and _no_frames(gaps)]
            detail += f", and must in {needed}; {'; '.join(cause for cause in causes if cause)}"
        return Verdict(
            self._name, passed, detail, span.start, self._end, () if passed else tuple(self._evidence)
        )


class FetchCheck:
    """How a goal must end. A failure as expected counts only if the goal had its chance to succeed."""

    def __init__(self, fetch: Fetch, understand: Understand, least_frames: int) -> None:
        """Refuses a query that can never end as expected, so that a typo does not wait for the run."""
        self.fetch, self._least_frames = fetch, least_frames
        self._at_once = fetch.outcome in (ErrorCode.NOT_UNDERSTOOD, ErrorCode.UNKNOWN_CATEGORY)
        self._query = None if self._at_once else understand(fetch.query)
        self._answer = understand(fetch.category) if fetch.category else None
        self._verdict: Verdict | None = None
        self._searched = self._unsearched = 0
        self._is_grey = self._is_afloat = False

    def observe(self, result: Result) -> None:
        if self._verdict or result.repeated or result.frame.arrived < self.fetch.at:
            return
        is_searched = result.searched or not result.attention  # The attention `centre` needs no detector.
        self._searched, self._unsearched = self._searched + is_searched, self._unsearched + (not is_searched)
        self._is_afloat |= _surface_unknown(self._query, [*result.detections])
        if self._query and any(wanted.colour for wanted in self._query.alternatives):
            seen = [*result.detections, *([result.centre] if result.prediction.category else [])]
            self._is_grey |= _colour_unknown(self._query, seen)

    def conclude(self, goal: FetchGoal, photograph: Callable[[Result], bytes]) -> None:
        fetch, outcome, end = self.fetch, goal.outcome.result(), goal.ended_at
        name = f"fetch {fetch.query!r} at {fetch.at:g} s, expecting {fetch.outcome.name.lower()}"
        passed, detail = outcome.code is fetch.outcome, f"after {end - fetch.at:.2f} s: {outcome.message}"
        if not passed:
            detail = f"ended as {outcome.code.name.lower()} {detail}"
        elif outcome.matches:
            passed, more = self._judge(outcome.matches[0].detection)
            detail += more
        elif outcome.code is ErrorCode.NOT_SEEN and (why := self._blindness(goal.frames)):
            passed, detail = False, f"{detail}, but {why}"
        jpeg = photograph(goal.latest) if goal.latest and not passed else b""
        evidence = (Evidence(end, outcome.message, jpeg),) if jpeg else ()
        self._verdict = Verdict(
            f"{fetch.name}: " * bool(fetch.name) + name, passed, detail, fetch.at, end, evidence
        )

    def verdict(self, timeline: Timeline, is_damaged: bool) -> Verdict:
        assert self._verdict is not None
        fetch, verdict, why = self.fetch, self._verdict, ""
        if not verdict.passed or self._at_once or fetch.outcome is ErrorCode.FOUND:
            return verdict
        end, played = (
            fetch.at + fetch.within if fetch.within else verdict.end,
            min(timeline.end, timeline.length),
        )
        if is_damaged and end >= played:
            why = f"{_BREAKS_OFF} the goal's deadline"
        elif fetch.outcome is not ErrorCode.NO_CAMERA:
            why = _no_frames(gaps) if (gaps := timeline.unexamined(fetch.at, end)) else ""
        elif fetch.at < timeline.start or max(fetch.at, end - timeline.period) >= played:
            why = f"only {timeline.start:g} s to {played:.2f} s of the bag were replayed"
        return replace(verdict, passed=False, detail=f"{verdict.detail}, but {why}") if why else verdict

    def _judge(self, found: Detection) -> tuple[bool, str]:
        fetch = self.fetch
        if self._answer and not select(self._answer, [found]):
            return False, f", which is no {fetch.category}"
        if not fetch.position:
            return True, ""
        if not found.placement:
            return False, "; a position was expected"
        centre, off = found.placement.centre, math.dist(found.placement.centre, fetch.position)
        return off <= fetch.tolerance, (
            f"; its centre [{', '.join(f'{value:.3f}' for value in centre)}] is {off * 100:.1f} cm"
            f" from the expected position, of {fetch.tolerance * 100:g} cm allowed"
        )

    def _blindness(self, frames: int) -> str:
        if frames < self._least_frames:
            return f"it takes {self._least_frames} frames to find anything"
        if self._unsearched > self._searched:
            return "objects were not looked for; check `attention` and its input"
        return (
            "the camera gives no colour"
            if self._is_grey
            else "what it stands on is not known" * self._is_afloat
        )
