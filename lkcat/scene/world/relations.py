"""How objects lie to landmarks: in space where all have a body, and else in the picture.

Left, right, front and behind are as the camera saw the landmark. Each measure is small for a pair that
fits well, and NaN for one that does not fit.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from lkcat.scene.world.query import Described, Relation

Numbers = NDArray[np.float64]

CLEARLY_BIGGER = 1.1
"""The ratio of two lengths from which people agree on the bigger one."""


class _Limits(NamedTuple):
    """In metres. The picture has no scale, so there each object counts as `usual_size`."""

    next_to: float = 0.2  # between two outlines
    near: float = 0.5
    same_place: float = 1.5  # between two centres, up to which one can be left of the other
    same_level: float = 0.35  # between their supports
    contact: float = 0.04  # between one's top and the other's bottom
    raised: float = 0.008  # of one bottom over the other, when it stands on the other
    front_face: float = 0.25  # the share of a box in the picture that lies under its top, at least
    usual_size: float = 0.12


_LIMITS = _Limits()
_NEIGHBOURS = 8
"""Landmarks that each object is held against."""


class _Pairs(NamedTuple):
    """An object less a landmark: along right, away and up, and the gap between their extents."""

    offset: Numbers
    reach: Numbers
    """Half of both extents along each of those."""
    gap: Numbers
    is_on: NDArray[np.bool_]
    is_under: NDArray[np.bool_]
    is_level: NDArray[np.bool_]


def sizes(objects: Sequence[Described]) -> Numbers:
    """A length for each: by its volume, or else by its area in the picture."""
    bodies = [one.body.size for one in objects if one.body]
    if len(bodies) == len(objects):
        return np.cbrt(np.prod(np.reshape(bodies, (-1, 3)), axis=1))
    return np.sqrt([one.outline.area if one.outline else np.nan for one in objects])


def measures(relation: Relation, objects: Sequence[Described], landmarks: Sequence[Described]) -> Numbers:
    """For each object, against the landmark that it fits best. None is its own landmark."""
    everything, count = [*objects, *landmarks], len(objects)
    if relation in (Relation.BIGGER_THAN, Relation.SMALLER_THAN):
        lengths = sizes(everything) ** (1 if relation is Relation.SMALLER_THAN else -1)
        return np.where(CLEARLY_BIGGER * lengths[:count] < lengths[count:].max(), lengths[:count], np.nan)
    has_bodies = all(one.body for one in everything)
    bodies = _Bodies.of(everything) if has_bodies else _Bodies.in_picture(everything)
    neighbours = min(_NEIGHBOURS, len(landmarks))
    nearest = cKDTree(bodies.centres[count:]).query(bodies.centres[:count], neighbours)[1]
    a, b = np.repeat(np.arange(count), neighbours), count + np.ravel(nearest)
    ids = np.array([one.track for one in everything])
    fits = np.where(ids[a] == ids[b], np.nan, _measure(relation, _pairs(bodies, a, b, has_bodies)))
    best = np.fmin.reduce(fits.reshape(count, neighbours), axis=1)
    return -best if relation is Relation.FARTHEST_FROM else best


class _Bodies(NamedTuple):
    centres: Numbers
    half_axes: Numbers
    """Each body's three axes as columns, with half of its extent along them as their length."""
    views: Numbers
    """Right, away and up as rows."""

    @classmethod
    def of(cls, objects: Sequence[Described]) -> _Bodies:
        bodies = [one.body for one in objects if one.body]
        poses, extents = (
            np.array([body.pose for body in bodies], float),
            np.array([body.size for body in bodies]),
        )
        up = poses[:, :3, 2]
        away = np.cross(up, [one.right for one in objects])
        away /= np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1e-9)
        views = np.stack([np.cross(away, up), away, up], axis=1)
        return cls(poses[:, :3, 3], poses[:, :3, :3] * extents[:, None] / 2, views)

    @classmethod
    def in_picture(cls, objects: Sequence[Described]) -> _Bodies:
        """As cards that stand on their lower edges: what is higher in the picture is further away."""
        x, y, width, height = np.array([one.outline or (0, 0, 1, 1) for one in objects], float).T
        scale, flat = _LIMITS.usual_size / np.median(np.sqrt(width * height)), np.zeros(len(x))
        centres = scale * np.column_stack([x + width / 2, -y - height, flat])
        halves = scale / 2 * np.column_stack([width, np.minimum(width, height) / 2, height])
        return cls(centres, halves[:, None] * np.eye(3), np.tile(np.eye(3), (len(x), 1, 1)))


def _pairs(bodies: _Bodies, a: NDArray, b: NDArray, in_space: bool) -> _Pairs:
    view = bodies.views[b]
    offset = np.einsum("nij,nj->ni", view, bodies.centres[a] - bodies.centres[b])
    own, other = view @ bodies.half_axes[a], view @ bodies.half_axes[b]
    own_reach, other_reach = np.linalg.norm(own, axis=2), np.linalg.norm(other, axis=2)
    apart = np.hypot(offset[:, 0], offset[:, 1])
    along = offset[:, :2] / np.maximum(apart, 1e-9)[:, None]
    own_radius, other_radius = (
        np.linalg.norm(np.einsum("ni,nij->nj", along, h[:, :2]), axis=1) for h in (own, other)
    )
    own_height, other_height = 2 * own_reach[:, 2], 2 * other_reach[:, 2]
    if in_space:
        rise = offset[:, 2] - (own_height - other_height) / 2
        is_on = (apart < other_radius) & (rise > _LIMITS.raised) & (rise < other_height + _LIMITS.contact)
        is_under = (apart < own_radius) & (-rise > _LIMITS.raised)
    else:  # One stands on the other if its foot is in the upper part of the other's box.
        rise, aside, foot = np.zeros(len(a)), np.abs(offset[:, 0]), offset[:, 1]
        is_on = (
            (aside < other_reach[:, 0]) & (foot > _LIMITS.front_face * other_height) & (foot < other_height)
        )
        is_under = (
            (aside < own_reach[:, 0]) & (-foot > _LIMITS.front_face * own_height) & (-foot < own_height)
        )
    is_level = (np.abs(rise) < _LIMITS.same_level) & ~((is_on | is_under) & in_space)
    return _Pairs(
        offset, own_reach + other_reach, apart - own_radius - other_radius, is_on, is_under, is_level
    )


_SIDES = {
    Relation.RIGHT_OF: (0, 1),
    Relation.LEFT_OF: (0, -1),
    Relation.BEHIND: (1, 1),
    Relation.IN_FRONT_OF: (1, -1),
}
"""An axis and a direction."""


def _measure(relation: Relation, pairs: _Pairs) -> Numbers:
    distance = np.linalg.norm(pairs.offset, axis=1)
    if relation.is_superlative:
        return distance
    if relation in (Relation.ON, Relation.UNDER):
        return np.where(pairs.is_on if relation is Relation.ON else pairs.is_under, distance, np.nan)
    if relation in (Relation.NEXT_TO, Relation.NEAR):
        limit = _LIMITS.next_to if relation is Relation.NEXT_TO else _LIMITS.near
        return np.where(pairs.is_level & (pairs.gap < limit), pairs.gap, np.nan)
    axis, sign = _SIDES[relation]
    ahead, aside = sign * pairs.offset[:, axis], np.abs(pairs.offset[:, 1 - axis])
    # Within 45 degrees, or, for left and right, clear of the landmark. A thing far to one side is not behind.
    is_there = (ahead > aside) | (
        (ahead > pairs.reach[:, axis]) & ((axis == 0) | (aside < pairs.reach[:, 0]))
    )
    is_there &= pairs.is_level & (distance < _LIMITS.same_place)
    return np.where(is_there, distance + aside, np.nan)
