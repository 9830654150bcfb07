"""The rules of a fetch goal: when the object counts as found, and what to say when it is not."""

from __future__ import annotations

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from lkcat.errors import InputError
from lkcat.pictures.box import Box
from lkcat.pictures.colours import colour_names, colour_shares
from lkcat.scene.geometry.rigid import Vector
from lkcat.scene.geometry.transforms import frame_name
from lkcat.scene.goal import MAX_TIMEOUT, Clock, Goal
from lkcat.scene.pipeline import Focus, Pipeline
from lkcat.scene.result import Detection, Lack, NoPose, Result, Sighting
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.scene.world.grammar import (
    NotUnderstoodError,
    Order,
    Query,
    UnknownCategoryError,
    Wanted,
    parse_query,
)
from lkcat.settings import Settings, setting

if TYPE_CHECKING:
    from lkcat.model.model import Model

CROP_TRACK = 0
"""The track id of a match that is the centre crop and no tracked object."""
RIVAL_FRAMES = 10
"""How long a match waits for other objects that may yet rank above it."""
POSE_WAIT = 0.6
"""Seconds into a goal that needs no pose, for which it still waits for depth that is on its way."""


class ErrorCode(IntEnum):
    FOUND = 0
    NOT_UNDERSTOOD = 1
    UNKNOWN_CATEGORY = 2
    NOT_SEEN = 3
    NO_CAMERA = 4
    NO_DEPTH = 5
    NO_TRANSFORM = 6
    SUPERSEDED = 7
    INACTIVE = 8
    CANCELED = 9
    INVALID_GOAL = 10


@dataclass(frozen=True)
class FetchSettings(Settings):
    timeout: float = setting(10.0, "Seconds for a fetch goal that gives none.", 0.1, MAX_TIMEOUT)
    frames: int = setting(3, "Fresh classifications in a row that must agree.", 1, 100)
    steady: float = setting(0.03, "Metres that the position may move in those frames, per metre.", 0.001, 10)
    max_latency: float = setting(
        1.0, "Seconds by which a stamp can trail the goal's clock; more is taken for a clock offset.", 0, 60
    )


class Region(NamedTuple):
    """A box along the axes of the goal's frame, between two opposite corners."""

    low: Vector
    high: Vector

    def contains(self, point: Vector) -> bool:
        return all(min(a, b) <= p <= max(a, b) for a, b, p in zip(self.low, self.high, point, strict=True))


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


@dataclass(frozen=True)
class FetchFeedback:
    frames: int
    elapsed: float
    message: str
    candidates: int


@dataclass(frozen=True, eq=False)
class Match:
    """An object that satisfies the request."""

    result: Result
    detection: Detection
    category: str
    """As it was asked for: "cup", also when the detection says "my mug"."""

    @property
    def stamp(self) -> int:
        return self.result.frame.stamp

    @property
    def frame_id(self) -> str:
        """Of the image. The placement is in `result.pose_frame`."""
        return self.result.frame.frame_id

    @property
    def confidence(self) -> float:
        return self.detection.prediction.confidence

    def as_json(self) -> dict[str, Any]:
        has_pose = self.detection.placement is not None
        where = {"stamp": self.stamp, "frame_id": self.frame_id, "pose_frame": self.result.pose_frame}
        return {**self.detection.as_json(), "category": self.category, "has_pose": has_pose, **where}


@dataclass(frozen=True)
class FetchOutcome:
    code: ErrorCode
    message: str
    matches: tuple[Match, ...] = ()
    """Ranked; the first is the answer."""
    last_seen: Sighting | None = None

    def as_json(self) -> dict[str, Any]:
        matches = [match.as_json() for match in self.matches]
        seen = self.last_seen
        return {
            "found": self.code is ErrorCode.FOUND,
            "error_code": int(self.code),
            "error": self.code.name,
            "message": self.message,
            **(matches[0] if matches else {"category": None, "has_pose": False}),
            "matches": matches,
            "last_seen": seen
            and {"stamp": seen.stamp, "frame_id": seen.frame_id, "position": list(seen.placement.position)},
        }


class _Obstacle(NamedTuple):
    """Why an object that looks right is not the answer."""

    code: ErrorCode
    reason: str
    passing: bool = False
    """More frames may remove it."""


@dataclass
class _Evidence:
    """What the frames since the goal say about one track."""

    positions: deque[Vector]
    agreeing: int = 0
    classified: bool = False
    last_frame: int = 0


def _middle_colours(result: Result) -> tuple[str, ...]:
    """The colours of the object in the crop; none from a grey camera."""
    middle = result.frame.pixels.region(middle_third(result.prediction.box), 32)
    sample = middle[:: len(middle) // 32 + 1, :: len(middle) // 32 + 1]
    return colour_names(colour_shares(sample.reshape(-1, 3))) if sample.ndim == 3 else ()


def middle_third(square: Box) -> Box:
    third = square.width // 3
    return Box(square.x + third, square.y + third, max(third, 1), max(third, 1))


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
        self._evidence: dict[int, _Evidence] = {}
        self._fixed_frame = ""
        self._matches: tuple[Match, ...] = ()
        self._waited = 0
        self._obstacle: _Obstacle | None = None
        self._newest_stamp = 0
        try:
            self._limit(request.timeout, self._settings.timeout)
            if request.region and math.isnan(sum(map(abs, (*request.region.low, *request.region.high)))):
                raise InputError("the region's corners must be numbers")
        except InputError as error:
            self.end(ErrorCode.INVALID_GOAL, str(error))
        self.use_model(pipeline.model)

    def use_model(self, model: Model) -> None:
        """Read the request against a model. One that no longer knows the category ends the goal."""
        try:
            self._query = parse_query(self.request.query, model.categories, model.synonyms, model.kinds)
            self.focus, self._evidence, self._matches = Focus(self._query.categories), {}, ()
        except NotUnderstoodError as error:
            self.end(ErrorCode.NOT_UNDERSTOOD, str(error))
        except UnknownCategoryError as error:
            self.end(ErrorCode.UNKNOWN_CATEGORY, str(error))

    def end(self, code: ErrorCode, message: str) -> None:
        self._finish(FetchOutcome(code, message))

    def cancel(self) -> None:
        self.end(ErrorCode.CANCELED, "canceled by the client")

    def process(self, frame: Frame) -> Result:
        result = self._pipeline.process(frame, focus=self.focus)
        self.observe(result)
        return result

    def observe(self, result: Result, arrived: float | None = None) -> None:
        """Weigh a frame that reached us at `arrived` on the goal's clock."""
        if self._taken_before(result.frame, arrived) or not self._admit(arrived):
            return
        self._newest_stamp = result.frame.stamp
        if self._target and self._target != result.pose_frame:
            wait = self._pipeline.settings.transform_wait if self._pipeline.live else 0.0
            result = result.in_frame(self._target, wait)
        matches, undecided = self._judge(result)
        self._matches = self._ranked(matches)
        self._waited = self._waited + 1 if self._matches else 0
        patience = self._settings.frames if self._query.order is Order.BEST else RIVAL_FRAMES
        if self._matches and (not undecided or self._waited > patience):
            self._succeed()
        elif self._on_feedback:
            candidates = sum(evidence.agreeing > 0 for evidence in self._evidence.values())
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
        if seen := self._last_seen():
            x, y, z = seen.placement.position
            when = f"at stamp {seen.stamp / SECOND:.1f}"
            if self._newest_stamp >= seen.stamp:
                when = f"{(self._newest_stamp - seen.stamp) / SECOND:.1f} s ago"
            message += f"; last seen {when}, at ({x:.2f}, {y:.2f}, {z:.2f}) in {seen.frame_id!r}"
        return self._finish(FetchOutcome(code, message, last_seen=seen))

    def _taken_before(self, frame: Frame, arrived: float | None) -> bool:
        """Whether a frame was still on its way when the goal began. An offset clock tells nothing."""
        since_goal = self.elapsed if arrived is None else arrived - self._started
        head_start = (self.request.stamp - frame.stamp) / SECOND
        return self.request.stamp > 0 and 0 < head_start <= self._settings.max_latency - since_goal

    def _judge(self, result: Result) -> tuple[list[Match], bool]:
        """This frame's matches, and whether some other object may still become one."""
        if result.fixed_frame != self._fixed_frame:
            self._fixed_frame = result.fixed_frame
            for evidence in self._evidence.values():
                evidence.positions.clear()
        at_rest = {d.track: d.placement for d in result.in_frame(result.fixed_frame).detections}
        matches, undecided = [], False
        for found in self._objects(result):
            evidence = self._weigh(found)
            if place := at_rest.get(found.track):
                evidence.positions.append(place.position)
            undecided |= not evidence.classified
            if not evidence.agreeing or found.prediction.category not in self._query.categories:
                continue
            wanted = self._query.satisfied_by(found.prediction.category, found.colours)
            if obstacle := self._hindrance(found, wanted, evidence):
                undecided |= obstacle.passing
                if not (self._obstacle and obstacle.code is ErrorCode.NOT_SEEN and obstacle.passing):
                    self._obstacle = obstacle
            elif wanted:
                matches.append(Match(result, found, wanted.name))
        recent = self.frames - self._settings.frames
        self._evidence = {track: e for track, e in self._evidence.items() if e.last_frame > recent}
        return matches, undecided

    def _objects(self, result: Result) -> Iterator[Detection]:
        """The tracked objects, and the centre crop unless one of them already accounts for it."""
        yield from result.detections
        crop = result.prediction
        inside = [d for d in result.detections if crop.box.intersection(d.box).area > d.box.area / 2]
        if result.attention in ("", "picture"):
            categories = self._query.categories
            inside = [
                d for d in inside if d.track in self.request.skip or d.prediction.category in categories
            ]
        if not inside and result.attention != "boxes":
            why = "depth shows no separate object in the crop" if result.attention else "attention is centre"
            no_pose = result.no_pose or NoPose(Lack.DEPTH, why)
            colours = _middle_colours(result) if any(w.colour for w in self._query.alternatives) else ()
            yield Detection(CROP_TRACK, crop, crop.box, colours=colours, view=crop, no_pose=no_pose)

    def _weigh(self, found: Detection) -> _Evidence:
        evidence = self._evidence.setdefault(found.track, _Evidence(deque(maxlen=self._settings.frames)))
        evidence.last_frame = self.frames
        if found.view is not None:
            evidence.classified = True
            evidence.agreeing = evidence.agreeing + 1 if found.view.category in self._query.categories else 0
        return evidence

    def _hindrance(self, found: Detection, wanted: Wanted | None, evidence: _Evidence) -> _Obstacle | None:
        seen, region, place = f"saw {found.prediction.category}", self.request.region, found.placement
        if wanted is None:
            colour = f"it is {found.colours[0]}" if found.colours else "the camera gives no colour"
            return _Obstacle(ErrorCode.NOT_SEEN, f"no {self._query}: {seen}, but {colour}")
        if found.track in self.request.skip:
            return _Obstacle(
                ErrorCode.NOT_SEEN, f"{seen} only as track {found.track}, which is to be skipped"
            )
        if region and place and not region.contains(place.centre):
            return _Obstacle(ErrorCode.NOT_SEEN, f"{seen}, but outside the region")
        if evidence.agreeing < self._settings.frames or not found.fresh:
            return _Obstacle(ErrorCode.NOT_SEEN, f"{seen}, but not in enough frames in a row", True)
        if found.no_pose:
            due = self._pipeline.expects_depth and self.elapsed < min(POSE_WAIT, self._timeout / 2)
            if not (self._target or region or due):
                return None
            code = ErrorCode.NO_TRANSFORM if found.no_pose.lack is Lack.TRANSFORM else ErrorCode.NO_DEPTH
            return _Obstacle(code, f"{seen}, but it has no pose: {found.no_pose.message}", True)
        positions = evidence.positions
        moved = max((math.dist(positions[-1], earlier) for earlier in positions), default=0.0)
        allowed = self._settings.steady * max(found.distance or 0.0, 1.0)
        if len(positions) < self._settings.frames or moved > allowed:
            return _Obstacle(ErrorCode.NOT_SEEN, f"{seen}, but its position is not steady", True)
        return None

    def _ranked(self, matches: list[Match]) -> tuple[Match, ...]:
        order = self._query.order
        by_distance = order in (Order.NEAREST, Order.FARTHEST)
        if by_distance and len(matches) > 1 and any(m.detection.distance is None for m in matches):
            reason = f"saw {len(matches)} of {self._query}, but cannot tell the {order.value} without depth"
            self._obstacle = _Obstacle(ErrorCode.NO_DEPTH, reason)
            return ()

        def rank(match: Match) -> tuple[float, ...]:
            found = match.detection
            if order is Order.BEST:
                mainly = self._query.satisfied_by(found.prediction.category, found.colours[:1])
                return mainly is None, found.placement is None, found.track == CROP_TRACK, -match.confidence
            measure = (found.distance or 0.0) if by_distance else found.box.centre[0]
            return (measure if order in (Order.NEAREST, Order.LEFTMOST) else -measure,)

        return tuple(sorted(matches, key=rank))

    def _succeed(self) -> None:
        if matches := self._matches:
            best = matches[0]
            own_name = best.detection.prediction.category
            message = f"found {best.category}" + (f" ({own_name})" if own_name != best.category else "")
            if best.detection.distance is not None:
                message += f" at {best.detection.distance:.2f} m"
            if best.detection.no_pose:
                message += f", without a pose: {best.detection.no_pose.message}"
            self._finish(FetchOutcome(ErrorCode.FOUND, message, matches))

    def _last_seen(self) -> Sighting | None:
        for seen in self._pipeline.last_seen(self._target):
            region = self.request.region if seen.frame_id == self._target else None
            wanted = self._query.satisfied_by(seen.category, seen.colours)
            inside = not region or region.contains(seen.placement.centre)
            if wanted and inside and seen.track not in self.request.skip:
                return seen
        return None
