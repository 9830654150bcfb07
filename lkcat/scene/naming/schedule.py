"""Which tracks are classified in a frame. Budgets are counts and not times, so that a replay repeats."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from lkcat.scene.tracking.track import Track

RECHECK_FRAMES = 45
"""A settled track that looks the same is classified again after this many observations."""
_ROUTINE_MS, _MOST_ROUTINE = 20.0, 24
"""A frame's budget: at the model's nominal cost, and in tracks."""
_LEAST_FOR_A_GOAL, _MOST_FOR_A_GOAL = 2, 8
"""A goal adds as many again, within these bounds."""
_LEAST_WHEN_IDLE, _FIRST_VIEWS = 4, 2
"""An idle look stands for many frames, so it takes this many tracks that have fewer views than that."""


@dataclass(frozen=True, eq=False)
class Focus:
    """The categories that a goal wants classified in every frame. Pass the same object while it runs."""

    categories: frozenset[str] = frozenset()
    ruled_out: frozenset[str] = frozenset()
    """For these, each new track is classified at once, whatever the budget."""
    sought: frozenset[str] = frozenset()
    """Further names for the detector, which cost no classification."""
    weak: bool = False
    """Also report the candidates that get no name."""
    least: float = 1.0
    """The confidence that names an object, where that is under the setting."""
    surfaces: bool = False
    """Tell tables from the floor even without transforms."""

    @property
    def names(self) -> frozenset[str]:
        return self.categories | self.ruled_out | self.sought


Due = dict[Track, frozenset[str] | None]
"""The tracks to classify, each with the categories that it is examined for; None for routine."""


class Schedule:
    """A goal's classifications come on top of the routine ones, so it never holds up another track."""

    def __init__(self) -> None:
        self._number = 0
        self._classified_at: dict[int, int] = {}
        self._focus: Focus | None = None
        self._examined: set[int] = set()

    def due(
        self,
        tracks: Sequence[Track],
        focus: Focus | None,
        cost_ms: float,
        limit: int,
        opinion_only: bool = False,
        idle: bool = False,
    ) -> Due:
        """The tracks to classify now, as a routine at most `limit` unless that is 0.

        With `opinion_only`, the detector leads, and the routine takes one view of a track now and then.
        """
        self._number += 1
        if focus is not self._focus:
            self._focus, self._examined = focus, set()
        budget = limit or min(max(int(_ROUTINE_MS / cost_ms), 1), _MOST_ROUTINE)
        queue = sorted(
            tracks, key=lambda track: (self._classified_at.get(track.id, 0), track.candidate.tentative)
        )
        waiting = [track for track in queue if self._is_due(track, opinion_only)]
        routine = waiting[:budget]
        if idle and not (limit or opinion_only):
            new = (
                t for t in waiting[budget:] if t.evidence.views < _FIRST_VIEWS and not t.candidate.tentative
            )
            routine += islice(new, max(_LEAST_WHEN_IDLE - budget, 0))
        due: dict[Track, frozenset[str] | None] = dict.fromkeys(routine)
        wanted: list[Track] = []
        if focus and focus.categories:
            rest = [t for t in queue if t not in due and not t.candidate.accepted & focus.categories]
            wanted = [t for t in rest if t.evidence.category in focus.categories]
            wanted += [t for t in rest if t.evidence.leaning in focus.categories and not opinion_only]
            others = [t for t in rest if t not in wanted and t.id not in self._examined and not opinion_only]
            room = budget - len(routine) + (limit or min(max(budget, _LEAST_FOR_A_GOAL), _MOST_FOR_A_GOAL))
            wanted = wanted[: room - bool(others and not routine)]
            due |= dict.fromkeys([*wanted, *others][:room], focus.categories | focus.ruled_out)
        if focus and focus.ruled_out:
            unseen = (t for t in queue if not (t in due or t.evidence.views or t.id in self._examined))
            due |= dict.fromkeys(unseen, focus.ruled_out)
        self._classified_at |= {track.id: self._number for track in (*routine, *wanted)}
        self._examined |= {track.id for track in due}
        return due

    def keep_only(self, ids: set[int]) -> None:
        self._classified_at = {track: at for track, at in self._classified_at.items() if track in ids}
        self._examined &= ids

    def _is_due(self, track: Track, opinion_only: bool) -> bool:
        evidence = track.evidence
        is_old = self._number - self._classified_at.get(track.id, 0) >= RECHECK_FRAMES
        if opinion_only:
            return is_old or not evidence.views
        is_dismissed = evidence.views and track.candidate.tentative and not evidence.category
        return not (evidence.settled or is_dismissed) or is_old or evidence.is_outdated_by(track.appearance)
