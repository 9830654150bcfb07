"""The goals that the page has started, as it shows them."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from lkcat.scene.fetch import FetchGoal
from lkcat.scene.fetch_outcome import FetchFeedback
from lkcat.teaching.goal import TeachFeedback, TeachGoal

_WAITING = "waiting for the camera"


@dataclass
class ShownGoal:
    number: int = 0
    """Counts up, from 0 for no goal yet."""
    goal: FetchGoal | TeachGoal | None = None
    feedback: FetchFeedback | TeachFeedback | None = None

    def report(self, feedback: FetchFeedback | TeachFeedback) -> None:
        self.feedback = feedback

    def cancel(self) -> None:
        if self.goal:
            self.goal.cancel()

    def as_json(self) -> dict[str, Any]:
        goal, state = self.goal, {"number": self.number}
        progress = asdict(self.feedback) if self.feedback else {}
        if goal is None:
            return state
        if not goal.outcome.done() and isinstance(goal, FetchGoal):
            return {**state, "running": True, "query": goal.request.query, "message": _WAITING, **progress}
        if not goal.outcome.done() and isinstance(goal, TeachGoal):
            start = {"views": 0, "wanted": 1, "hint": _WAITING}
            return {**state, "running": True, "track": goal.request.track or 0, **start, **progress}
        outcome = goal.outcome.result()
        ended = {**state, "ok": not outcome.code, "message": outcome.message}
        for best in getattr(outcome, "matches", ())[:1]:
            ended["track"] = best.detection.track
            if best.detection.placement:
                ended.update(centre=best.detection.placement.centre, frame=best.result.pose_frame)
        return ended
