"""Expectations against the results of a replay, in memory that does not grow with the bag."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from lkcat.errors import InputError
from lkcat.model.model import Model
from lkcat.scene.fetch import FetchGoal
from lkcat.scene.fetch_outcome import ErrorCode
from lkcat.scene.result import Result
from lkcat.scene.world.grammar import understand
from lkcat.scene.world.query import Query, select

if TYPE_CHECKING:
    from lkcat.workflows.replay.expectations import Fetch, Span

SEE_SHARE = 0.9
"""A blurred frame now and then is no regression. What must not be seen is allowed in no frame."""
PICTURES = 6
"""Failing frames that are kept for each check."""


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


class SpanCheck:
    """One statement of a span. It takes whatever a fetch query can say, and "nothing"."""

    def __init__(self, span: Span, text: str, wanted: bool, model: Model, length: float) -> None:
        self.span, self._wanted = span, wanted
        self._query: Query | None = None
        try:
            self._query = understand(text, model)
        except InputError:
            if text.lower() not in ("nothing", "unknown", "none", "anything"):
                raise
            self._wanted = wanted == (text.lower() == "anything")
        until = f"{span.end:g} s" if span.end < math.inf else "the end"
        statement = f"{'see' if wanted else 'not see'} {text}{' in the centre' * span.centre}"
        self._name = f"{span.name}: " * bool(span.name) + f"{statement} from {span.start:g} s to {until}"
        self._end = max(min(span.end, length), span.start)
        self._frames = self._held = 0
        self._first_miss: float | None = None
        self._evidence: list[Evidence] = []

    def observe(self, result: Result, photograph: Callable[[], bytes]) -> None:
        seconds = result.frame.arrived
        if not self.span.start <= round(seconds, 6) <= self.span.end:
            return
        seen = [
            one for one in (result.centre, *(() if self.span.centre else result.detections)) if one.category
        ]
        present = bool(select(self._query, seen) if self._query else seen)
        self._frames += 1
        if present == self._wanted:
            self._held += 1
            return
        if self._first_miss is None:
            self._first_miss = seconds
        due = self._evidence[-1].seconds + (self._end - self.span.start) / PICTURES if self._evidence else 0
        if seconds >= due and len(self._evidence) < PICTURES and (jpeg := photograph()):
            names = ", ".join(sorted({str(one.category) for one in seen})) or "nothing"
            self._evidence.append(Evidence(seconds, f"saw {names}", jpeg))

    def verdict(self, lost_from: float = math.inf) -> Verdict:
        """`lost_from` is where a damaged bag breaks off."""
        share = self.span.share or (SEE_SHARE if self._wanted else 1.0)
        needed = math.ceil(round(share * self._frames, 6))
        passed, detail = self._held >= needed, f"held in {self._held} of {self._frames} frames"
        if not self._frames:
            passed, detail = False, "the replay has no frame in this span"
        elif not passed:
            detail += f", and must in {needed}; the first miss is at {self._first_miss:.2f} s"
        elif lost_from < self.span.end < math.inf:
            passed, detail = False, f"{detail}, but the damaged bag breaks off before the span ends"
        evidence = () if passed else tuple(self._evidence)
        return Verdict(self._name, passed, detail, self.span.start, self._end, evidence)


def check_fetch(fetch: Fetch, model: Model) -> None:
    """Refuse a query that can never end as expected, so that a typing error does not wait for the run."""
    if fetch.outcome not in (ErrorCode.NOT_UNDERSTOOD, ErrorCode.UNKNOWN_CATEGORY):
        understand(fetch.query, model)
    if fetch.category:
        understand(fetch.category, model)


def fetch_verdict(
    fetch: Fetch, goal: FetchGoal, model: Model, photograph: Callable[[Result], bytes]
) -> Verdict:
    outcome, end, expected = goal.outcome.result(), goal.ended_at, fetch.outcome.name.lower()
    name = (
        f"{fetch.name}: " * bool(fetch.name)
        + f"fetch {fetch.query!r} at {fetch.at:g} s, expecting {expected}"
    )
    passed, detail = outcome.code is fetch.outcome, f"after {end - fetch.at:.2f} s: {outcome.message}"
    if not passed:
        detail = f"ended as {outcome.code.name.lower()} {detail}"
    elif outcome.matches:
        found = outcome.matches[0].detection
        category = found.category
        if fetch.category and category not in understand(fetch.category, model).categories:
            passed, detail = False, f"{detail}, which is no {fetch.category}"
        elif fetch.position and found.placement:
            centre = found.placement.centre
            off = math.dist(centre, fetch.position)
            passed = off <= fetch.tolerance
            detail += f"; its centre [{', '.join(f'{value:.3f}' for value in centre)}] is {off * 100:.1f} cm"
            detail += f" from the expected position, of {fetch.tolerance * 100:g} cm allowed"
        elif fetch.position:
            passed, detail = False, f"{detail}; a position was expected"
    jpeg = photograph(goal.latest) if goal.latest and not passed else b""
    evidence = (Evidence(end, outcome.message, jpeg),) if jpeg else ()
    return Verdict(name, passed, detail, fetch.at, end, evidence)
