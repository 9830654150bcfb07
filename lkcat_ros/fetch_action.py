"""~/fetch: its goal, feedback and result in the engine's terms and back."""

from __future__ import annotations

from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from lkcat_ros.action import Fetch
from lkcat_ros.msg import Sighting
from rclpy.action.server import ServerGoalHandle

from lkcat.engine import Engine
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.fetch_outcome import FetchFeedback, FetchOutcome, Match
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import vector
from lkcat.scene.world.query import Region
from lkcat_ros.outputs import messages


def start(engine: Engine, handle: ServerGoalHandle, now: int) -> FetchGoal:
    def report(state: FetchFeedback) -> None:
        counts = {"frames": state.frames, "candidates": state.candidates}
        handle.publish_feedback(Fetch.Feedback(elapsed=float(state.elapsed), message=state.message, **counts))

    goal = handle.request
    low, high = ((corner.x, corner.y, corner.z) for corner in (goal.region_min, goal.region_max))
    region = Region(low, high) if any(low + high) else None
    request = FetchRequest(
        goal.query, goal.timeout, goal.target_frame, region, frozenset(goal.skip_tracks), now
    )
    return engine.fetch(request, report)


def waiting(reason: str) -> Fetch.Feedback:
    return Fetch.Feedback(message=reason)


def result(outcome: FetchOutcome) -> Fetch.Result:
    matches = [_match(match) for match in outcome.matches]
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
        answer.has_last_seen = True
        answer.last_seen = Sighting(
            header=messages.header(seen.stamp, seen.frame_id),
            track_id=int(seen.track),
            category=seen.category or "",
            confidence=float(seen.confidence),
            basis=seen.basis,
            colours=list(seen.colours),
            **_geometry(seen.placement),
        )
    return answer


def _match(match: Match) -> Sighting:
    found = match.detection
    return Sighting(
        header=messages.header(match.stamp, match.result.pose_frame if found.placement else match.frame_id),
        track_id=int(found.track),
        category=match.category,
        confidence=float(match.confidence),
        basis=found.prediction.basis,
        colours=list(found.colours),
        box=messages.region(found.box),
        no_pose_reason=found.no_pose.message if found.no_pose else "",
        **(_geometry(found.placement) if found.placement else {}),
    )


def _geometry(place: Placement) -> dict[str, Any]:
    return {
        "has_pose": True,
        "position": messages.xyz("Point", place.position),
        "pose": messages.pose(place),
        "size": messages.xyz("Vector3", place.size),
        "has_support": place.support is not None,
        "support_plane": np.array(place.support or (0, 0, 0, 0), np.float64),
    }
