"""~/teach: its goal, feedback and result in the engine's terms and back."""

from __future__ import annotations

from lkcat_ros.action import Teach
from rclpy.action.server import ServerGoalHandle

from lkcat.engine import Engine
from lkcat.teaching.goal import TeachFeedback, TeachGoal, TeachOutcome, TeachRequest


def start(engine: Engine, handle: ServerGoalHandle, now: int) -> TeachGoal:
    goal = handle.request
    request = TeachRequest(
        category=goal.category,
        views=goal.views,
        timeout=goal.timeout,
        track=goal.track_id or None,
        particular=goal.particular,
        kind=goal.kind,
        background=goal.background,
    )
    return engine.teach(request, lambda state: handle.publish_feedback(_feedback(state)))


def waiting(reason: str) -> Teach.Feedback:
    return Teach.Feedback(hint=reason)


def result(outcome: TeachOutcome) -> Teach.Result:
    return Teach.Result(
        error_code=int(outcome.code),
        message=outcome.message,
        category=outcome.category,
        views=outcome.views,
        looks_like=outcome.looks_like,
        model=outcome.path,
    )


def _feedback(state: TeachFeedback) -> Teach.Feedback:
    return Teach.Feedback(
        views=state.views,
        wanted=state.wanted,
        hint=state.hint,
        looks_like=state.looks_like,
        refusals=list(state.refused),
        refusal_counts=list(state.refused.values()),
        learning=state.learning,
    )
