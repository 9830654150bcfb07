"""Which tracks are classified in a frame. Budgets are counts and not times, so that a replay repeats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lkcat.scene.tracking.track import Track

RECHECK_FRAMES = 45
"""A settled track that looks the same is classified again after this many observations."""
_ROUTINE_MS, _MOST_ROUTINE = 20.0, 24
"""A frame's budget: at the model's nominal cost, and in tracks."""
_LEAST_FOR_A_GOAL, _MOST_FOR_A_GOAL = 2, 8
"""A goal adds as many again, within these bounds."""


@dataclass(frozen=True, eq=False)
class Focus:
    """The categories that a goal wants classified in every frame. Pass the same object while it runs."""

    categories: frozenset[str] = frozenset()


class Due(NamedTuple):
    routine: list[Track]
    for_goal: list[Track]


class Schedule:
    """A goal's classifications come on top of the routine ones, so it never holds up another track."""

    def __init__(self) -> None:
        self._number = 0
        self._classified_at: dict[int, int] = {}
        self._focus: Focus | None = None
        self._examined: set[int] = set()

    def due(self, tracks: Sequence[Track], focus: Focus | None, cost_ms: float, limit: int) -> Due:
        """The tracks to classify now, at most `limit` of each kind unless that is 0."""
        self._number += 1
        if focus is not self._focus:
            self._focus, self._examined = focus, set()
        budget = limit or min(max(int(_ROUTINE_MS / cost_ms), 1), _MOST_ROUTINE)
        queue = sorted(
            tracks, key=lambda track: (self._classified_at.get(track.id, 0), track.candidate.tentative)
        )
        routine = [track for track in queue if self._is_due(track)][:budget]
        wanted: list[Track] = []
        unexamined: list[Track] = []
        for track in queue if focus else ():
            if track not in routine and focus and track.evidence.category in focus.categories:
                wanted.append(track)
            elif track not in routine and track.id not in self._examined:
                unexamined.append(track)
        room = budget - len(routine) + (limit or min(max(budget, _LEAST_FOR_A_GOAL), _MOST_FOR_A_GOAL))
        wanted = wanted[: room - bool(unexamined and not routine)]
        for_goal = [*wanted, *unexamined][:room]
        self._classified_at |= {track.id: self._number for track in (*routine, *wanted)}
        self._examined |= {track.id for track in (*routine, *for_goal)}
        return Due(routine, for_goal)

    def keep_only(self, ids: set[int]) -> None:
        self._classified_at = {track: at for track, at in self._classified_at.items() if track in ids}
        self._examined &= ids

    def _is_due(self, track: Track) -> bool:
        evidence = track.evidence
        is_dismissed = evidence.views and track.candidate.tentative and not evidence.category
        return (
            not (evidence.settled or is_dismissed)
            or self._number - self._classified_at.get(track.id, 0) >= RECHECK_FRAMES
            or evidence.is_outdated_by(track.appearance)
        )
