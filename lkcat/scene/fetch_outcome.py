"""What a fetch goal reports while it runs, and when it ends."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

from lkcat.scene.detection.shape import Grasp
from lkcat.scene.result import Detection, Result
from lkcat.scene.world.approach import Approach
from lkcat.scene.world.sighting import Sighting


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
    INTERNAL_ERROR = 11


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
    approach: Approach | str = ""
    """Where to stand, or why that is not known."""

    @cached_property
    def grasp(self) -> Grasp | None:
        found = self.detection
        return found.shape.grasp(self.category, found.placement) if found.shape and found.placement else None

    @property
    def stamp(self) -> int:
        return self.result.frame.stamp

    @property
    def frame_id(self) -> str:
        """Of the image. The placement is in `result.pose_frame`."""
        return self.result.frame.frame_id

    @property
    def confidence(self) -> float:
        return self.detection.confidence

    def as_json(self) -> dict[str, Any]:
        has_pose = self.detection.placement is not None
        where = {"stamp": self.stamp, "frame_id": self.frame_id, "pose_frame": self.result.pose_frame}
        grasp = self.grasp
        arm = {
            "handle": grasp and grasp.handle and list(grasp.handle),
            "upside_down": grasp and grasp.upside_down,
        }
        said = {**self.detection.as_json(), "category": self.category, "has_pose": has_pose}
        return said | where | arm | _approach_json(self.approach)


@dataclass(frozen=True)
class FetchOutcome:
    code: ErrorCode
    message: str
    matches: tuple[Match, ...] = ()
    """Ranked; the first is the answer."""
    last_seen: Sighting | None = None
    last_seen_approach: Approach | str = ""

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
            "last_seen": seen and seen.as_json() | _approach_json(self.last_seen_approach),
        }


def _approach_json(way: Approach | str) -> dict[str, Any]:
    return (
        {"approach": None, "no_approach": way}
        if isinstance(way, str)
        else {"approach": way.as_json(), "no_approach": None}
    )
