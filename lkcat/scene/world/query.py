"""A request for objects, and the one way in which objects in view or in memory are held against it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import NamedTuple, Protocol, TypeVar

from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Vector
from lkcat.scene.result import CROP_TRACK, Detection


class Described(Protocol):
    """What a query can ask of an object. `distance` and `column` are known only while it is in view."""

    @property
    def track(self) -> int: ...
    @property
    def category(self) -> str | None: ...
    @property
    def confidence(self) -> float: ...
    @property
    def colours(self) -> tuple[str, ...]: ...
    @property
    def placement(self) -> Placement | None: ...
    @property
    def distance(self) -> float | None: ...
    @property
    def column(self) -> float | None: ...


D = TypeVar("D", bound=Described)


class Order(Enum):
    """Which of several matches comes first."""

    BEST = "best"
    NEAREST = "nearest"
    FARTHEST = "farthest"
    LEFTMOST = "leftmost"
    RIGHTMOST = "rightmost"

    @property
    def by_distance(self) -> bool:
        return self in (Order.NEAREST, Order.FARTHEST)


class Wanted(NamedTuple):
    """One alternative of a request: any of `categories`, in `colour` unless that is empty."""

    name: str
    categories: frozenset[str]
    colour: str = ""

    def __str__(self) -> str:
        return f"{self.colour} {self.name}".strip()


class Region(NamedTuple):
    """A box along the axes of the objects' frame, between two opposite corners."""

    low: Vector
    high: Vector

    def contains(self, point: Vector) -> bool:
        return all(min(a, b) <= p <= max(a, b) for a, b, p in zip(self.low, self.high, point, strict=True))


@dataclass(frozen=True)
class Query:
    alternatives: tuple[Wanted, ...]
    order: Order = Order.BEST
    region: Region | None = None
    skip: frozenset[int] = frozenset()
    """Ids of objects that must not be returned."""

    @property
    def categories(self) -> frozenset[str]:
        return frozenset().union(*(wanted.categories for wanted in self.alternatives))

    def satisfied_by(self, category: str | None, colours: tuple[str, ...]) -> Wanted | None:
        fitting = (w for w in self.alternatives if category in w.categories and w.colour in ("", *colours))
        return next(fitting, None)

    def objection(self, found: Described) -> str:
        """Why an object does not answer the query; empty if it does."""
        seen = f"saw {found.category}"
        if not self.satisfied_by(found.category, found.colours):
            colour = f"it is {found.colours[0]}" if found.colours else "the camera gives no colour"
            return f"no {self}: {seen}" + f", but {colour}" * (found.category in self.categories)
        if found.track in self.skip:
            return f"{seen} only as track {found.track}, which is to be skipped"
        if self.region and found.placement and not self.region.contains(found.placement.centre):
            return f"{seen}, but outside the region"
        return ""

    def __str__(self) -> str:
        return " or ".join(map(str, self.alternatives))


def select(query: Query, objects: Iterable[D]) -> list[D]:
    """The objects that answer a query, in its order. Those that cannot be put in that order come last."""

    def rank(found: D) -> tuple[float, ...]:
        if query.order is Order.BEST:
            mainly = query.satisfied_by(found.category, found.colours[:1])
            return mainly is None, found.placement is None, found.track == CROP_TRACK, -found.confidence
        measure = found.distance if query.order.by_distance else found.column
        if measure is None:
            return (math.inf,)
        return (measure if query.order in (Order.NEAREST, Order.LEFTMOST) else -measure,)

    categories = query.categories
    return sorted(
        (one for one in objects if one.category in categories and not query.objection(one)), key=rank
    )


def as_asked(found: Detection, queries: Mapping[str, Query]) -> Detection:
    """An object with its scores for some requests alone, each under its own text."""
    said = found.prediction
    scores = {
        text: max(
            (p for name, p in said.scores.items() if query.satisfied_by(name, found.colours)), default=0.0
        )
        for text, query in queries.items()
    }
    answered = [text for text, query in queries.items() if select(query, [found])]
    best = max(answered or scores, key=scores.__getitem__)
    category = best if answered else None
    return replace(
        found, prediction=replace(said, category=category, best=best, confidence=scores[best], scores=scores)
    )
