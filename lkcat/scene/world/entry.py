"""What all sightings of one object add up to."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Matrix, Vector, vector
from lkcat.scene.stamps import SECOND
from lkcat.scene.tracking.appearance import is_another_tint
from lkcat.scene.world.sighting import Sighting

_LOOK = SECOND // 2
"""Frames within this time count as one look, since they share their errors."""
_FADING = 0.85
"""What is left of the earlier looks' weight after each new one."""
_UNKNOWN_VOTE, _LEAST_SHARE = 0.25, 0.3
"""The weight of a look that gives no name, and the share of all weight that a name needs."""
_LEAST_VOTES = 0.9
"""The confidence that a new name must gather: one sure look, or two others."""
_SAME_PLACE = 0.04
"""Metres between two centres up to which an object has not moved, however small it is."""
_WHOLE_VIEW = 0.5
"""Of the best view's quality, from which another is believed when it says that the object has moved."""
_BETTER_VIEW = 1.3
"""Times the quality of the view that is kept, from which another replaces it."""
_SAME_SIZE, _SIZE_NOISE = 1.3, 0.015
"""The ratio, and the metres beside it, by which the sizes of one object differ."""


def reach(a: Placement, b: Placement) -> float:
    """Metres between two centres within which they are one object."""
    return max(min(max(a.size), max(b.size)) / 2, _SAME_PLACE)


@dataclass(eq=False)
class Entry:
    sighting: Sighting
    tint: Vector
    """Its mean colour."""
    first_seen: int
    quality: float = 0.0
    """Of the view that gave its size, picture and viewpoint."""
    weight: float = 0.0
    """Of the views in its place."""
    votes: dict[str | None, float] = field(default_factory=dict)
    correction: Matrix | None = None
    """From the fixed frame to the map at its last sighting; None for an earlier run's."""
    seen_through: int = 0

    def is_like(self, other: Entry) -> bool:
        """Whether it could be the same object in another place."""
        a, b = self.sighting, other.sighting
        sizes = np.sort([sorted(a.placement.size), sorted(b.placement.size)], axis=0)
        return (
            a.category == b.category
            and (not a.colours or not b.colours or a.colours[0] in b.colours or b.colours[0] in a.colours)
            and not is_another_tint(self.tint, other.tint)
            and bool((sizes[1] < _SAME_SIZE * sizes[0] + _SIZE_NOISE).all())
        )

    def take(
        self, seen: Sighting, tint: Vector, quality: float, detailed: Callable[[Sighting], Sighting]
    ) -> None:
        """Weigh a new sighting in. `detailed` adds what is worth keeping only of a good view."""
        old, self.seen_through = self.sighting, 0
        share = min(abs(seen.stamp - old.stamp) / _LOOK, 1.0) if self.weight else 1.0
        fading, share = _FADING**share, max(share, 0.01)
        named = self._vote(seen, share, fading)
        quality *= min(max(seen.placement.size) / max(old.placement.size), 1) ** 2  # A part may be hidden.
        self.quality, self.weight = fading * self.quality, fading * self.weight
        has_moved = math.dist(seen.placement.centre, old.placement.centre) > _SAME_PLACE
        if has_moved and quality >= _WHOLE_VIEW * self.quality:
            self.quality = self.weight = 0.0
        self.weight += share * quality
        is_better = quality > _BETTER_VIEW * self.quality or bool(named.category and not old.picture)
        kept = replace(seen, category=named.category) if is_better else old
        if is_better:
            kept, self.quality, self.tint = detailed(kept), quality, tint
        place = _blended(old.placement, seen.placement, share * quality / self.weight, kept.placement)
        self.sighting = replace(
            kept,
            track=old.track,
            stamp=seen.stamp,
            placement=place,
            category=named.category,
            confidence=named.confidence,
            basis=named.basis,
        )

    def _vote(self, seen: Sighting, share: float, fading: float) -> Sighting:
        """Its name by all looks, and that name's confidence."""
        old, name = self.sighting, seen.category
        self.votes = {one: fading * weight for one, weight in self.votes.items()}
        gain = (share if name in self.votes else 1.0) * (seen.confidence if name else _UNKNOWN_VOTE)
        self.votes[name] = self.votes.get(name, 0.0) + gain
        best = max(self.votes, key=lambda one: self.votes[one] if one else -1)
        least = max(
            _LEAST_SHARE * sum(self.votes.values()),
            0 if best == old.category and self.weight else _LEAST_VOTES,
        )
        if not best or self.votes[best] < least:
            return replace(seen, category=None, confidence=0.0)
        if best != name:
            return replace(
                old, category=best, confidence=old.confidence or min(self.votes[best], _LEAST_VOTES)
            )
        before = old.confidence if old.category == name else seen.confidence
        return replace(seen, confidence=before + gain / self.votes[name] * (seen.confidence - before))


def _blended(old: Placement, new: Placement, share: float, shape: Placement) -> Placement:
    """Between two places, with the size and the direction of `shape`."""
    pose = shape.pose.copy()
    pose[:3, 3] = old.pose[:3, 3] + share * (new.pose[:3, 3] - old.pose[:3, 3])
    position = vector(pose[:3, 3] + np.subtract(shape.position, shape.centre))
    return Placement(position, pose, shape.size, shape.supported)
