"""One object of the map."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from lkcat.model.prediction import Basis
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Matrix, Vector, move, vector


class Access(NamedTuple):
    """What is known of the floor around an object."""

    floor: float
    """Its z."""
    table: tuple[Vector, ...] = ()
    """The corners of what was seen of its table."""
    shows_near_edge: bool = False
    """Else the table may go on towards the viewpoint."""
    stood: Vector | None = None
    """Where the robot's base was, which is free."""


@dataclass(frozen=True)
class Sighting:
    """What an object is, and where and when it was last seen."""

    track: int
    """The object's id."""
    category: str | None
    confidence: float
    colours: tuple[str, ...]
    stamp: int
    frame_id: str
    placement: Placement
    basis: Basis = "views"
    surface: str = ""
    """What it stands on: "table", "floor", or empty when that is not known."""
    viewpoint: Vector = (0.0, 0.0, 0.0)
    """Where the camera was when it had a good view."""
    right: Vector = (1.0, 0.0, 0.0)
    """The direction to the right in that view."""
    access: Access | None = None
    picture: bytes = field(default=b"", repr=False)
    """A small JPEG."""
    outline = None

    @property
    def body(self) -> Placement:
        return self.placement

    def moved(self, motion: Matrix, frame_id: str) -> Sighting:
        def there(point: Vector) -> Vector:
            return vector(move(motion, point))

        access = self.access and Access(
            there((*self.placement.centre[:2], self.access.floor))[2],
            tuple(map(there, self.access.table)),
            self.access.shows_near_edge,
            self.access.stood and there(self.access.stood),
        )
        place, right = self.placement.moved(motion), vector(motion[:3, :3] @ self.right)
        return replace(
            self,
            frame_id=frame_id,
            placement=place,
            viewpoint=there(self.viewpoint),
            right=right,
            access=access,
        )

    def as_json(self) -> dict[str, Any]:
        place = self.placement
        return {
            "id": self.track,
            "category": self.category,
            "confidence": self.confidence,
            "colours": list(self.colours),
            "stamp": self.stamp,
            "frame_id": self.frame_id,
            "position": list(place.position),
            "pose": {"position": list(place.centre), "orientation": list(place.orientation)},
            "size": list(place.size),
            "surface": self.surface or None,
        }
