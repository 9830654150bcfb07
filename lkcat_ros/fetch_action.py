"""~/fetch: its goal, feedback and result in the engine's terms and back."""

from __future__ import annotations

import numpy as np
from geometry_msgs.msg import PoseStamped
from lkcat_ros.action import Fetch
from rclpy.action.server import ServerGoalHandle

from lkcat.engine import Engine
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.fetch_outcome import FetchFeedback, FetchOutcome
from lkcat.scene.geometry.rigid import vector
from lkcat.scene.world.query import Region
from lkcat_ros import sightings
from lkcat_ros.outputs import messages


def start(engine: Engine, handle: ServerGoalHandle, now: int) -> FetchGoal:
    def report(state: FetchFeedback) -> None:
        counts = {"frames": state.frames, "candidates": state.candidates}
        handle.publish_feedback(Fetch.Feedback(elapsed=float(state.elapsed), message=state.message, **counts))

    goal = handle.request
    low, high = ((corner.x, corner.y, corner.z) for corner in (goal.region_min, goal.region_max))
    region = Region(low, high) if any(low + high) else None
    request = FetchRequest(
        goal.query,
        goal.timeout,
        goal.target_frame,
        region,
        frozenset(goal.skip_tracks),
        now,
        round(goal.min_confidence, 6),
    )
    return engine.fetch(request, report)


def waiting(reason: str) -> Fetch.Feedback:
    return Fetch.Feedback(message=reason)


def result(outcome: FetchOutcome) -> Fetch.Result:
    matches = [sightings.in_view(match) for match in outcome.matches]
    answer = Fetch.Result(error_code=int(outcome.code), message=outcome.message, matches=matches)
    if matches:
        best, found = matches[0], outcome.matches[0].detection
        for name in ("category", "confidence", "basis", "track_id", "box", "has_pose", "position", "size"):
            setattr(answer, name, getattr(best, name))
        answer.pose = PoseStamped(header=best.header, pose=best.pose)
        if found.placement and found.optical:
            camera = found.placement.pose @ np.linalg.inv(found.optical.pose)
            answer.viewpoint = messages.xyz("Point", vector(camera[:3, 3]))
    if seen := outcome.last_seen:
        answer.has_last_seen, answer.last_seen = True, sightings.remembered(seen, outcome.last_seen_approach)
    first = matches[0] if matches else answer.last_seen
    answer.has_approach, answer.approach = first.has_approach, first.approach
    return answer
