"""What the frames since a goal say about one track."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

from lkcat.scene.geometry.rigid import Vector
from lkcat.scene.result import Detection
from lkcat.scene.tracking.evidence import NEAR_MISS
from lkcat.scene.world.query import Query

FORGOTTEN_AFTER = 30
"""Frames without a track after which its evidence is dropped."""
_POSSIBLE = 0.4
"""The score from which an object may yet be what it looks most like."""
_NEAR_MISS_COST, _MISS_COST, _ABSENCE_COST = 0.15, 0.6, 0.1
"""In agreeing views: of such a view, of one that rules the name out, and of a frame without the track."""
_SCATTERED = 1.5
"""Times as much evidence is needed from scattered views as from views in a row."""


class Agreement:
    """A cumulative sum: blurred frames wear the evidence down, and a view with another name ends it."""

    def __init__(self, needed: int) -> None:
        self.positions: deque[Vector] = deque(maxlen=needed)
        self.in_a_row = self.last_frame = 0
        self.evidence = 0.0
        self.classified = False
        self._needed = needed

    @property
    def is_long_standing(self) -> bool:
        return self.in_a_row > 0 and self.evidence >= _SCATTERED * self._needed

    @property
    def is_enough(self) -> bool:
        return self.in_a_row >= self._needed or self.is_long_standing

    def weigh(self, found: Detection, query: Query, frame: int) -> None:
        absent, self.last_frame = frame - self.last_frame - 1, frame
        if absent >= self._needed:
            self.in_a_row = 0
            self.positions.clear()
        self.evidence = max(self.evidence - _ABSENCE_COST * absent, 0)
        self.classified |= found.prediction.basis == "name" or found.view is not None
        if (view := found.view) is None:
            return
        if query.covers(view.category):
            self.in_a_row, self.evidence = self.in_a_row + 1, self.evidence + 1
            return
        leans = query.covers(view.best) and view.confidence >= NEAR_MISS
        cost = self.evidence if view.category else _NEAR_MISS_COST if leans else _MISS_COST
        self.in_a_row, self.evidence = 0, max(self.evidence - cost, 0)


def leaning_to(query: Query, found: Detection) -> Detection | None:
    """An object under the name that it has or leans to, if it would then be among those asked for."""
    said = found.prediction
    named = replace(found, prediction=replace(said, category=said.category or said.best))
    is_possible = said.confidence >= _POSSIBLE and not query.objection(named)
    return named if is_possible else None
