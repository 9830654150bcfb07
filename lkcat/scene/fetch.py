"""The rules of a fetch goal: when the object counts as found, and what to say when it is not."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from lkcat.errors import InputError
from lkcat.model.model import Model
from lkcat.scene.fetch_outcome import ErrorCode, FetchFeedback, FetchOutcome, Match
from lkcat.scene.geometry.rigid import Vector
from lkcat.scene.geometry.transforms import frame_name
from lkcat.scene.goal import MAX_TIMEOUT, Clock, Goal, internal_error
from lkcat.scene.naming.schedule import Focus
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.result import Detection, Result
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.sensors.observation import Lack
from lkcat.scene.stamps import SECOND
from lkcat.scene.world.grammar import NotUnderstoodError, UnknownCategoryError, understand
from lkcat.scene.world.object_map import Sighting
from lkcat.scene.world.query import Order, Query, Region, select
from lkcat.settings import Settings, setting

_RIVAL_FRAMES = 10
"""How long a match waits for other objects that may yet rank above it."""
_LAPSE_FRAMES = 10
"""After so many frames without an object that lacks a pose, that lack no longer explains a failure."""
_BOX_JITTER = 0.2
"""Share of its size by which a detector's object may seem to move, as its box takes in more or less of it."""
_POSE_WAIT = 0.6
"""Seconds into a goal that needs no pose, for which it still waits for depth that is on its way."""


@dataclass(frozen=True)
class FetchSettings(Settings):
    timeout: float = setting(10.0, "Seconds for a fetch goal that gives none.", 0.1, MAX_TIMEOUT)
    frames: int = setting(3, "Fresh classifications in a row that must agree.", 1, 100)
    steady: float = setting(0.03, "Metres that the position may move in those frames, per metre.", 0.001, 10)
    max_latency: float = setting(
        1.0, "Seconds by which a stamp can trail the goal's clock; more is taken for a clock offset.", 0, 60
    )


@dataclass(frozen=True)
class FetchRequest:
    query: str
    timeout: float = 0.0
    """Seconds; 0 is the default of the settings."""
    target_frame: str = ""
    """Empty for the pipeline's own."""
    region: Region | None = None
    skip: frozenset[int] = frozenset()
    """Ids of tracks that must not be returned."""
    stamp: int = 0
    """When the goal was made, on the clock that the camera should share; 0 if there is none."""


class _Obstacle(NamedTuple):
    """Why an object that looks right is not the answer."""

    code: ErrorCode
    reason: str
    passing: bool = False
    """More frames may remove it."""
    whole_frame: bool = False
    """It kept every object of its frame from having a pose."""


@dataclass
class _Agreement:
    """What the frames since the goal say about one track."""

    positions: deque[Vector]
    agreeing: int = 0
    classified: bool = False
    last_frame: int = 0


class FetchGoal(Goal[FetchOutcome]):
    """Feed it with `process`, or with `observe` when somebody else runs the pipeline with its `focus`."""

    def __init__(
        self,
        request: FetchRequest,
        pipeline: Pipeline,
        settings: FetchSettings | None = None,
        clock: Clock = time.monotonic,
        on_feedback: Callable[[FetchFeedback], None] | None = None,
    ) -> None:
        super().__init__(clock)
        self.request, self._pipeline, self._on_feedback = request, pipeline, on_feedback
        self._settings = settings or FetchSettings()
        self._target = frame_name(request.target_frame or pipeline.settings.target_frame)
        self._query, self.focus = Query(()), Focus()
        self._agreements: dict[int, _Agreement] = {}
        self._fixed_frame = ""
        self._matches: tuple[Match, ...] = ()
        self._waited = 0
        self._obstacle: _Obstacle | None = None
        self._obstacle_frame = 0
        self.latest: Result | None = None
        """The last frame that counted."""
        try:
            self._limit(request.timeout, self._settings.timeout)
            if request.region and math.isnan(sum(map(abs, (*request.region.low, *request.region.high)))):
                raise InputError("the region's corners must be numbers")
        except InputError as error:
            self.end(ErrorCode.INVALID_GOAL, str(error))
        self.use_model(pipeline.model)

    def use_model(self, model: Model) -> None:
        """Read the request against a model. One that no longer knows the category ends the goal."""
        self._labels = self._pipeline.stream.labels
        try:
            query = understand(self.request.query, model, self._pipeline.settings, self._labels or None)
            self._query = replace(query, region=self.request.region, skip=self.request.skip)
            self.focus, self._agreements, self._matches = Focus(self._query.categories), {}, ()
        except NotUnderstoodError as error:
            self.end(ErrorCode.NOT_UNDERSTOOD, str(error))
        except UnknownCategoryError as error:
            self.end(ErrorCode.UNKNOWN_CATEGORY, str(error))

    def end(self, code: ErrorCode, message: str) -> None:
        self._finish(FetchOutcome(code, message))

    def cancel(self) -> None:
        self.end(ErrorCode.CANCELED, "canceled by the client")

    def crash(self, error: Exception) -> None:
        self.end(ErrorCode.INTERNAL_ERROR, internal_error(error))

    def process(self, frame: Frame) -> Result:
        result = self._pipeline.process(frame, focus=self.focus)
        self.observe(result)
        return result

    def observe(self, result: Result) -> None:
        if self._taken_before(result.frame) or not self._admit(result):
            return
        if self._labels != self._pipeline.stream.labels:
            self.use_model(self._pipeline.model)
        self.latest = result
        if self._target and self._target != result.pose_frame:
            result = result.in_frame(
                self._target, self._pipeline.stream.transform_wait(self._pipeline.settings)
            )
        confirmed, undecided = self._judge(result)
        self._matches = self._ranked(result, confirmed)
        self._let_obstacle_lapse(result)
        self._waited = self._waited + 1 if self._matches else 0
        patience = self._settings.frames if self._query.order is Order.BEST else _RIVAL_FRAMES
        if self._matches and (not undecided or self._waited > patience):
            self._succeed()
        elif self._on_feedback:
            candidates = sum(agreement.agreeing > 0 for agreement in self._agreements.values())
            state = self._obstacle.reason if candidates and self._obstacle else f"looking for {self._query}"
            self._on_feedback(FetchFeedback(self.frames, self.elapsed, state, candidates))
        self.tick()

    def expire(self) -> None:
        trouble = self._camera_trouble()
        if self._matches and not trouble:
            return self._succeed()
        if trouble:
            code, message = ErrorCode.NO_CAMERA, trouble
        elif self._obstacle:
            code, message = self._obstacle.code, self._obstacle.reason
        else:
            code, message = ErrorCode.NOT_SEEN, f"no {self._query} seen in {self.frames} frames"
            if self.latest and self.latest.no_depth and self._pipeline.stream.depths.count:
                message += f"; depth is of no use: {self.latest.no_depth.message}"
        if seen := self._last_seen():
            x, y, z = seen.placement.position
            when = f"at stamp {seen.stamp / SECOND:.1f}"
            if self.latest and self.latest.frame.stamp >= seen.stamp:
                when = f"{(self.latest.frame.stamp - seen.stamp) / SECOND:.1f} s ago"
            message += f"; last seen {when}, at ({x:.2f}, {y:.2f}, {z:.2f}) in {seen.frame_id!r}"
        return self._finish(FetchOutcome(code, message, last_seen=seen))

    def _taken_before(self, frame: Frame) -> bool:
        """Whether a frame was still on its way when the goal began. An offset clock tells nothing."""
        since_goal = min(frame.arrived, self._clock()) - self._started
        head_start = (self.request.stamp - frame.stamp) / SECOND
        return self.request.stamp > 0 and 0 < head_start <= self._settings.max_latency - since_goal

    def _judge(self, result: Result) -> tuple[list[Detection], bool]:
        """The objects that this frame confirms, and whether some other may still be confirmed."""
        if result.fixed_frame != self._fixed_frame:
            self._fixed_frame = result.fixed_frame
            for agreement in self._agreements.values():
                agreement.positions.clear()
        at_rest = {d.track: d.placement for d in result.in_frame(result.fixed_frame).detections}
        confirmed, undecided, unclassified = [], False, False
        for found in self._objects(result):
            agreement = self._weigh(found)
            if place := at_rest.get(found.track):
                agreement.positions.append(place.position)
            unclassified |= not agreement.classified
            if not agreement.agreeing or found.category not in self._query.categories:
                continue
            if obstacle := self._hindrance(found, agreement, result):
                undecided |= obstacle.passing
                if not (self._obstacle and obstacle.code is ErrorCode.NOT_SEEN and obstacle.passing):
                    self._obstacle, self._obstacle_frame = obstacle, self.frames
            else:
                confirmed.append(found)
        recent = self.frames - self._settings.frames
        self._agreements = {track: a for track, a in self._agreements.items() if a.last_frame > recent}
        is_by_name = any(found.prediction.basis == "name" for found in confirmed)  # All were judged at once.
        return confirmed, undecided or (unclassified and not (is_by_name and self._query.order is Order.BEST))

    def _objects(self, result: Result) -> Iterator[Detection]:
        """The tracked objects, and the centre crop unless one of them already accounts for it."""
        yield from result.detections
        crop = result.prediction.box
        inside = [d for d in result.detections if crop.intersection(d.box).area > d.box.area / 2]
        if result.attention in ("", "picture"):
            inside = [
                d for d in inside if d.track in self._query.skip or d.category in self._query.categories
            ]
        if not inside and result.attention != "boxes":
            yield result.centre

    def _weigh(self, found: Detection) -> _Agreement:
        agreement = self._agreements.setdefault(found.track, _Agreement(deque(maxlen=self._settings.frames)))
        agreement.last_frame = self.frames
        agreement.classified |= found.prediction.basis == "name"
        if found.view is not None:
            agreement.classified = True
            agreement.agreeing = (
                agreement.agreeing + 1 if found.view.category in self._query.categories else 0
            )
        return agreement

    def _hindrance(self, found: Detection, agreement: _Agreement, result: Result) -> _Obstacle | None:
        seen = f"saw {found.category}"
        if objection := self._query.objection(found):
            return _Obstacle(ErrorCode.NOT_SEEN, objection)
        if found.prediction.basis == "name" and found.confidence < self._pipeline.settings.min_confidence:
            return _Obstacle(
                ErrorCode.NOT_SEEN, f"{seen} by its name alone, but only at {found.confidence:.0%}"
            )
        if agreement.agreeing < self._settings.frames:
            return _Obstacle(ErrorCode.NOT_SEEN, f"{seen}, but not in enough frames in a row", True)
        if found.no_pose:
            due = self._pipeline.stream.expects_depth and self.elapsed < min(_POSE_WAIT, self._timeout / 2)
            if not (self._target or self._query.region or due):
                return None
            code = ErrorCode.NO_TRANSFORM if found.no_pose.lack is Lack.TRANSFORM else ErrorCode.NO_DEPTH
            reason = f"{seen}, but it has no pose: {found.no_pose.message}"
            return _Obstacle(code, reason, True, found.no_pose == result.no_pose)
        positions = agreement.positions
        moved = max((math.dist(positions[-1], earlier) for earlier in positions), default=0.0)
        allowed = self._settings.steady * max(found.distance or 0.0, 1.0)
        if found.prediction.basis == "name" and found.placement:
            allowed = max(allowed, _BOX_JITTER * max(found.placement.size))
        if len(positions) < self._settings.frames or moved > allowed:
            return _Obstacle(ErrorCode.NOT_SEEN, f"{seen}, but its position is not steady", True)
        return None

    def _let_obstacle_lapse(self, result: Result) -> None:
        """Depth or transforms are to blame only while they are lacking and the object is there."""
        obstacle, age = self._obstacle, self.frames - self._obstacle_frame
        if obstacle is None or obstacle.code is ErrorCode.NOT_SEEN or not age:
            return
        if age > _LAPSE_FRAMES or (obstacle.whole_frame and not result.no_pose):
            self._obstacle = _Obstacle(
                ErrorCode.NOT_SEEN, f"no {self._query} is confirmed; earlier: {obstacle.reason}"
            )

    def _ranked(self, result: Result, confirmed: list[Detection]) -> tuple[Match, ...]:
        query, order = self._query, self._query.order
        if order.by_distance and len(confirmed) > 1 and any(found.distance is None for found in confirmed):
            reason = f"saw {len(confirmed)} of {query}, but cannot tell the {order.value} without depth"
            self._obstacle, self._obstacle_frame = _Obstacle(ErrorCode.NO_DEPTH, reason), self.frames
            return ()
        return tuple(
            Match(result, found, wanted.name)
            for found in select(query, confirmed)
            if (wanted := query.satisfied_by(found.category, found.colours))
        )

    def _succeed(self) -> None:
        if matches := self._matches:
            name, found = matches[0].category, matches[0].detection
            message = f"found {name}" + (f" ({found.category})" if found.category != name else "")
            message += " by its name alone" * (found.prediction.basis == "name")
            if found.distance is not None:
                message += f" at {found.distance:.2f} m"
            if found.no_pose:
                message += f", without a pose: {found.no_pose.message}"
            self._finish(FetchOutcome(ErrorCode.FOUND, message, matches))

    def _last_seen(self) -> Sighting | None:
        remembered = self._pipeline.last_seen(self._target)
        is_comparable = remembered and remembered[0].frame_id == self._target
        query = self._query if is_comparable else replace(self._query, region=None)
        return max(select(query, remembered), key=lambda seen: seen.stamp, default=None)
