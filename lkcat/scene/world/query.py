"""A request for objects, and what it can ask of one."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple, Protocol

from lkcat.pictures.box import Box
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Matrix, Vector, move, vector

ANYTHING = "object"
"""The name of the alternative that every named object satisfies."""


class Described(Protocol):
    """An object in view or in the map."""

    @property
    def track(self) -> int: ...
    @property
    def category(self) -> str | None: ...
    @property
    def confidence(self) -> float: ...
    @property
    def colours(self) -> tuple[str, ...]: ...
    @property
    def placement(self) -> Placement | None:
        """In the frame of the answer."""

    @property
    def body(self) -> Placement | None:
        """In a frame that all objects share with their `viewpoint` and `right`."""

    @property
    def viewpoint(self) -> Vector:
        """Where it was seen from."""

    @property
    def right(self) -> Vector:
        """The direction to the right, in the upright picture that showed it."""

    @property
    def outline(self) -> Box | None:
        """In that picture, while it is in view."""

    @property
    def surface(self) -> str:
        """What it stands on: "table", "floor", or empty when that is not known."""


class Order(Enum):
    """Which of several matches comes first."""

    BEST = "best"
    NEAREST = "nearest"
    FARTHEST = "farthest"
    LEFTMOST = "leftmost"
    RIGHTMOST = "rightmost"
    BIGGEST = "biggest"
    SMALLEST = "smallest"

    @property
    def by_distance(self) -> bool:
        return self in (Order.NEAREST, Order.FARTHEST)

    @property
    def by_size(self) -> bool:
        return self in (Order.BIGGEST, Order.SMALLEST)


class Relation(Enum):
    """Of an object to a landmark."""

    NEXT_TO = "next to"
    NEAR = "near"
    ON = "on"
    UNDER = "under"
    IN_FRONT_OF = "in front of"
    BEHIND = "behind"
    LEFT_OF = "left of"
    RIGHT_OF = "right of"
    NEAREST_TO = "nearest to"
    FARTHEST_FROM = "farthest from"
    BIGGER_THAN = "bigger than"
    SMALLER_THAN = "smaller than"

    @property
    def is_superlative(self) -> bool:
        return self in (Relation.NEAREST_TO, Relation.FARTHEST_FROM)


class Wanted(NamedTuple):
    """One alternative of a request: any of `categories`, in `colour` unless that is empty."""

    name: str
    categories: frozenset[str]
    colour: str = ""
    is_any: bool = False
    """Other categories will do too; these are the ones to look for."""

    def __str__(self) -> str:
        return f"{self.colour} {self.name}".strip()


class Region(NamedTuple):
    """A box along the axes of a frame, between two opposite corners."""

    low: Vector
    high: Vector
    motion: Matrix | None = None
    """To that frame from the objects', where they differ."""

    def contains(self, point: Vector) -> bool:
        point = point if self.motion is None else vector(move(self.motion, point))
        return all(min(a, b) <= p <= max(a, b) for a, b, p in zip(self.low, self.high, point, strict=True))


@dataclass(frozen=True)
class Query:
    alternatives: tuple[Wanted, ...]
    order: Order = Order.BEST
    region: Region | None = None
    skip: frozenset[int] = frozenset()
    """Ids of objects that must not be returned."""
    count: int = 0
    """How many there must be, from two up; else 0."""
    every: bool = False
    """All that there are, and not only the best."""
    another: bool = False
    """None of those that earlier goals returned."""
    relation: Relation | None = None
    landmark: Query | None = None
    """Set exactly when `relation` is."""
    surface: str = ""
    contents: str = ""
    """Of a container. They cannot be seen, but a category that is named after them comes first."""
    min_confidence: float = 0.0
    origin: Vector | None = field(default=None, compare=False)
    """From where distances count; None for each object's viewpoint."""

    @cached_property
    def categories(self) -> frozenset[str]:
        return frozenset().union(*(wanted.categories for wanted in self.alternatives))

    @property
    def names(self) -> frozenset[str]:
        """With those of its landmarks."""
        return self.categories | self.landmark.names if self.landmark else self.categories

    @property
    def needs_surface(self) -> bool:
        return bool(self.surface or (self.landmark and self.landmark.needs_surface))

    @property
    def is_about_the_scene(self) -> bool:
        """Whether other objects bear on the answer, so that all of them must have been seen."""
        return bool(self.count or self.every or self.relation or self.order.by_size)

    @property
    def is_superlative(self) -> bool:
        """Only the winner answers it. "The nearest" and the like rank all matches."""
        return self.order.by_size or bool(self.relation and self.relation.is_superlative)

    @property
    def unchecked(self) -> str:
        """What an answer must add of its own and its landmarks' contents."""
        own = f"; whether it holds {self.contents} cannot be seen" * bool(self.contents)
        return own + (
            self.landmark.unchecked.replace(" it ", f" the {self.landmark} ", 1) if self.landmark else ""
        )

    def covers(self, category: str | None) -> bool:
        return category in self.categories or (bool(category) and any(w.is_any for w in self.alternatives))

    def satisfied_by(self, category: str | None, colours: tuple[str, ...]) -> Wanted | None:
        for wanted in self.alternatives:
            is_kind = category in wanted.categories or (wanted.is_any and category)
            if is_kind and (not wanted.colour or wanted.colour in colours):
                return wanted
        return None

    def name_for(self, found: Described) -> str:
        """As it was asked for: "cup", also for an object that is called "my mug"."""
        wanted = self.satisfied_by(found.category, found.colours)
        return wanted.name if wanted and not wanted.is_any else found.category or ""

    def objection(self, found: Described) -> str:
        """Why an object, taken alone, does not answer the query; empty if it does."""
        if not self.satisfied_by(found.category, found.colours):
            colour = f"it is {found.colours[0]}" if found.colours else "the camera gives no colour"
            return f"no {self}: saw {found.category}" + f", but {colour}" * self.covers(found.category)
        if found.track in self.skip:
            why = "an earlier goal returned" if self.another else "is to be skipped"
            return f"saw {found.category} only as track {found.track}, which {why}"
        if found.confidence < self.min_confidence:
            return f"saw {found.category}, but only at {found.confidence:.0%}"
        if self.region and found.placement and not self.region.contains(found.placement.centre):
            return f"saw {found.category}, but outside the region"
        if self.surface and found.surface != self.surface:
            unknown = (
                "cannot tell the floor from a table under it; that takes depth and the robot's transforms"
            )
            return f"saw {found.category}, but {f'not on the {self.surface}' if found.surface else unknown}"
        return ""

    def __str__(self) -> str:
        return " or ".join(map(str, self.alternatives))
