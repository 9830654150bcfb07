"""The rules of a fetch goal: when the object counts as found, and what to say when it is not."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from lkcat.errors import InputError
from lkcat.model.model import Model
from lkcat.scene.agreement import FORGOTTEN_AFTER, Agreement, leaning_to
from lkcat.scene.fetch_outcome import ErrorCode, FetchFeedback, FetchOutcome, Match
from lkcat.scene.geometry.transforms import TransformError, frame_name
from lkcat.scene.goal import MAX_TIMEOUT, Clock, Goal, internal_error
from lkcat.scene.naming.schedule import Focus
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.result import Detection, Result
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.sensors.observation import Lack
from lkcat.scene.stamps import SECOND
from lkcat.scene.world.approach import Approach, ApproachSettings
from lkcat.scene.world.grammar import NotUnderstoodError, UnknownCategoryError, understand
from lkcat.scene.world.query import Order, Query, Region
from lkcat.scene.world.selection import inventory, select, shortfall
from lkcat.scene.world.sighting import Sighting
from lkcat.scene.world.words import number_word
from lkcat.settings import Settings, setting

_RIVAL_FRAMES = 10
"""How long a match waits for other objects that may yet rank above it."""
_LAPSE_FRAMES = 10
"""After so many frames without an object that lacks a pose, that lack no longer explains a failure."""
_BOX_JITTER = 0.2
"""Share of its size by which an object may seem to move, as more or less of it is seen."""
_SURVEY, _SURVEY_BY_NAME = 0.6, 2.0
"""Seconds of searching before objects are counted or compared; the same with the detector."""
_POSE_WAIT = 0.6
"""Seconds into a goal that needs no pose, for which it still waits for depth that is on its way."""


@dataclass(frozen=True)
class FetchSettings(Settings):
    timeout: float = setting(10.0, "Seconds for a fetch goal that gives none.", 0.1, MAX_TIMEOUT)
    frames: int = setting(3, "Fresh classifications that must agree: in a row, or more with gaps.", 1, 100)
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
    min_confidence: float = 0.0
    """0 for the pipeline's own."""


class _Obstacle(NamedTuple):
    """Why an object that looks right is not the answer."""

    code: ErrorCode
    reason: str
    passing: bool = False
    """More frames may remove it."""
    whole_frame: bool = False
    """It kept every object of its frame from having a pose."""


class FetchGoal(Goal[FetchOutcome]):
    """Feed it with `process`, or with `observe` when somebody else runs the pipeline with its `focus`."""

    def __init__(
        self,
        request: FetchRequest,
        pipeline: Pipeline,
        settings: FetchSettings | None = None,
        clock: Clock = time.monotonic,
        on_feedback: Callable[[FetchFeedback], None] | None = None,
        approach: ApproachSettings | None = None,
    ) -> None:
        super().__init__(clock)
        self._approach_settings, self._returned = approach or ApproachSettings(), pipeline.returned
        self.request, self._pipeline, self._on_feedback = request, pipeline, on_feedback
        self._settings = settings or FetchSettings()
        self._target = frame_name(request.target_frame or pipeline.settings.target_frame)
        self._query, self.focus = Query(()), Focus()
        self._agreements: dict[int, Agreement] = {}
        self._fixed_frame = ""
        self._matches: tuple[Match, ...] = ()
        self._leanings: dict[int, tuple[Detection, int]] = {}
        self._waited = 0
        self._obstacle: _Obstacle | None = None
        self._obstacle_frame = 0
        self.latest: Result | None = None
        """The last frame that counted."""
        try:
            self._limit(request.timeout, self._settings.timeout)
            if request.region and math.isnan(sum(map(abs, (*request.region.low, *request.region.high)))):
                raise InputError("the region's corners must be numbers")
            if not 0 <= request.min_confidence <= 1:
                raise InputError(
                    f"min_confidence must be from 0 (the default) to 1, not {request.min_confidence}"
                )
        except InputError as error:
            self.end(ErrorCode.INVALID_GOAL, str(error))
        self.use_model(pipeline.model)

    def use_model(self, model: Model) -> None:
        """Read the request against a model. One that no longer knows the category ends the goal."""
        self._labels = self._pipeline.stream.labels
        try:
            query = understand(self.request.query, model, self._pipeline.settings, self._labels or None)
            request, self._agreements, self._matches = self.request, {}, ()
            skip = request.skip | (self._returned if query.another else frozenset())
            self._query = replace(
                query, region=request.region, skip=skip, min_confidence=request.min_confidence
            )
            self.focus = Focus(query.names, least=request.min_confidence or 1.0, surfaces=query.needs_surface)
        except NotUnderstoodError as error:
            self.end(ErrorCode.NOT_UNDERSTOOD, str(error))
        except UnknownCategoryError as error:
            self.end(ErrorCode.UNKNOWN_CATEGORY, str(error))

    @property
    def _takes_the_first(self) -> bool:
        return self._query.order is Order.BEST and not self._query.is_about_the_scene

    @property
    def _survey_time(self) -> float:
        settings, model = self._pipeline.settings, self._pipeline.model
        return _SURVEY_BY_NAME if settings.uses_detector(model) else _SURVEY

    @property
    def _doubts(self) -> list[Detection]:
        """The objects that lately leaned to what is asked for, and are not confirmed."""
        return [found for found, _ in self._leanings.values()]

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
        patience = self._settings.frames if self._takes_the_first else _RIVAL_FRAMES
        is_early = self._query.is_about_the_scene and self.elapsed < min(self._survey_time, self._timeout / 2)
        if self._matches and not is_early and (not undecided or self._waited > patience):
            self._succeed()
        elif self._on_feedback:
            candidates = sum(
                a.in_a_row > 0 and a.last_frame == self.frames for a in self._agreements.values()
            )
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
        way = self._approach(seen.track) if seen else ""
        return self._finish(FetchOutcome(code, message, last_seen=seen, last_seen_approach=way))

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
            agreement = self._agreements.setdefault(found.track, Agreement(self._settings.frames))
            agreement.weigh(found, self._query, self.frames)
            if place := at_rest.get(found.track):
                agreement.positions.append(place.position)
            unclassified |= not agreement.classified
            if agreement.is_long_standing and found.view and not found.category:
                # The mean of sharp and blurred views may stay under the threshold.
                found = replace(found, prediction=replace(found.view, box=found.box))
            if not agreement.in_a_row or not self._query.covers(found.category):
                undecided |= self._query.is_about_the_scene and self._query.covers(found.category)
                continue
            if obstacle := self._hindrance(found, agreement, result):
                undecided |= obstacle.passing
                if not (self._obstacle and obstacle.code is ErrorCode.NOT_SEEN and obstacle.passing):
                    self._obstacle, self._obstacle_frame = obstacle, self.frames
            else:
                confirmed.append(found)
        recent = self.frames - FORGOTTEN_AFTER
        self._agreements = {track: a for track, a in self._agreements.items() if a.last_frame > recent}
        is_by_name = any(found.prediction.basis == "name" for found in confirmed)  # All were judged at once.
        return confirmed, undecided or (unclassified and not (is_by_name and self._takes_the_first))

    def _objects(self, result: Result) -> Iterator[Detection]:
        """The tracked objects, and the centre crop unless one of them already accounts for it."""
        yield from result.detections
        crop = result.prediction.box
        inside = [d for d in result.detections if crop.intersection(d.box).area > d.box.area / 2]
        if result.attention in ("", "picture"):
            inside = [d for d in inside if d.track in self._query.skip or self._query.covers(d.category)]
        if not inside and result.attention != "boxes":
            yield result.centre

    def _hindrance(self, found: Detection, agreement: Agreement, result: Result) -> _Obstacle | None:
        seen = f"saw {found.category}"
        if objection := self._query.objection(found):
            return _Obstacle(ErrorCode.NOT_SEEN, objection)
        least = self._query.min_confidence or self._pipeline.settings.min_confidence
        if found.prediction.basis == "name" and found.confidence < least:
            return _Obstacle(
                ErrorCode.NOT_SEEN, f"{seen} by its name alone, but only at {found.confidence:.0%}"
            )
        if not agreement.is_enough:
            return _Obstacle(ErrorCode.NOT_SEEN, f"{seen}, but not in enough frames", True)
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
        if found.placement:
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
        """Landmarks need only their names. The request's own objects count once they are confirmed."""
        query, order, ids = self._query, self._query.order, {found.track for found in confirmed}
        if order.by_distance and len(confirmed) > 1 and any(found.distance is None for found in confirmed):
            reason = f"saw {len(confirmed)} of {query}, but cannot tell the {order.value} without depth"
            self._obstacle, self._obstacle_frame = _Obstacle(ErrorCode.NO_DEPTH, reason), self.frames
            return ()
        others = [one for one in result.detections if one.category and one.track not in ids]
        leanings = (leaning_to(query, one) for one in result.detections if one.track not in ids)
        self._leanings |= {one.track: (one, self.frames) for one in leanings if one}
        recent = self.frames - _RIVAL_FRAMES
        self._leanings = {
            own: seen for own, seen in self._leanings.items() if seen[1] > recent and own not in ids
        }
        query = replace(query, skip=query.skip | {one.track for one in others})
        chosen = select(query, objects := [*confirmed, *others])
        reason = "" if chosen else shortfall(query, objects)
        if chosen and query.is_superlative and self._would_be_beaten(objects, chosen):
            chosen, reason = [], f"saw {query}, but also something that may be one and would be the answer"
        if reason:
            self._obstacle, self._obstacle_frame = _Obstacle(ErrorCode.NOT_SEEN, reason), self.frames
        return tuple(Match(result, found, query.name_for(found)) for found in chosen)

    def _would_be_beaten(self, objects: list[Detection], chosen: list[Detection]) -> bool:
        sure = max(one.confidence for one in chosen)
        doubts = [replace(one, prediction=replace(one.prediction, confidence=sure)) for one in self._doubts]
        ids = {one.track for one in doubts}
        return any(
            one in doubts
            for one in select(self._query, [*(o for o in objects if o.track not in ids), *doubts])
        )

    def _succeed(self) -> None:
        if not (matches := self._matches):
            return
        query, name, found = self._query, matches[0].category, matches[0].detection
        is_several = len(matches) > 1 and (query.count or query.every)
        if query.count or query.every:
            message = f"found {inventory(match.category for match in matches)}"
        else:
            message = f"found {name}" + (f" ({found.category})" if found.category != name else "")
            message += " by its name alone" * (found.prediction.basis == "name")
        if found.distance is not None and not is_several:
            message += f" at {found.distance:.2f} m"
        if found.no_pose:
            message += f", without a pose: {found.no_pose.message}"
        if query.every and self._doubts and not query.relation:
            message += f"; {number_word(len(self._doubts))} more in doubt"
        message += query.unchecked
        returned = frozenset(match.detection.track for match in (matches if is_several else matches[:1]))
        self._pipeline.returned = returned | (self._pipeline.returned if query.another else frozenset())
        matches = tuple(replace(match, approach=self._approach(match.detection.track)) for match in matches)
        self._finish(FetchOutcome(ErrorCode.FOUND, message, matches))

    def _approach(self, own: int) -> Approach | str:
        return self._pipeline.recall.approach(own, self._approach_settings)

    def _last_seen(self) -> Sighting | None:
        """The match that the map would give first; for a plain request, the one that was seen last."""
        query = replace(self._query, count=0)
        recall = partial(
            self._pipeline.recall.objects, self._pipeline.model, newest_first=self._takes_the_first
        )
        try:
            remembered = recall(query if self._target else replace(query, region=None), self._target, 1)
        except TransformError:
            remembered = recall(replace(query, region=None), limit=1)
        return next(iter(remembered.objects), None)
