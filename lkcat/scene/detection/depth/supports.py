"""The tables and floors that objects stand on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.scene.detection.depth.planes import Plane
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.surface import Surface

TABLE, FLOOR = "table", "floor"
RAISED = 0.3
"""Metres over the floor from which a support is a table."""
_ON_THE_FLOOR = 0.15
"""Metres within which it is the floor. The base's frame lies a little over that."""
_CORNER = 3.0
"""Cells by which an outline may be simplified."""
_RIM = 8
"""Cells from the picture's edge within which a plane goes on out of view, and around it that show its end."""
_DROP, _ENDING, _IN_RANGE = 0.1, 0.3, 2.5
"""Metres that depth falls beyond a table's edge; its share of the rim; metres within which holes count."""
_OVERHANG = 0.1


def surface_at(height: float) -> str:
    """What a support is, by its height over the floor."""
    return TABLE if height > RAISED else FLOOR if abs(height) < _ON_THE_FLOOR else ""


@dataclass(frozen=True, eq=False)
class Support:
    plane: Plane
    surface: Surface
    others: list[Plane]

    @cached_property
    def corners(self) -> NDArray[np.float64]:
        """Of the convex hull of what is seen of it, [n, 3] in the depth image's frame."""
        u, v = cv2.approxPolyDP(self.plane.outline, _CORNER, True).reshape(-1, 2).T
        rays = self.surface.camera.lift(u, v, 1.0)
        return rays * (-self.plane.offset / np.minimum(rays @ self.plane.normal, -1e-2))[:, None]

    @property
    def shows_near_edge(self) -> bool:
        return bool(self.plane.outline[..., 1].max() < self.surface.camera.height - _RIM)

    @cached_property
    def kind(self) -> str:
        """Without transforms: a table has a lower plane or an edge, and the floor has a table over it."""
        drops = [other.offset - self.plane.offset for other in self.others]
        if max(drops) > RAISED:
            return TABLE
        return FLOOR if min(drops) < -RAISED else TABLE if self._has_an_edge() else ""

    def _has_an_edge(self) -> bool:
        rim = np.zeros(self.surface.depth.shape, np.uint8)
        cv2.polylines(rim, [self.plane.outline], True, 1, 4 * _RIM)
        cv2.polylines(rim, [self.plane.outline], True, 0, 2 * _RIM)
        cv2.fillConvexPoly(rim, self.plane.outline, 0)
        points = self.surface.points[_RIM:-_RIM, _RIM:-_RIM][rim[_RIM:-_RIM, _RIM:-_RIM] > 0]
        is_lower = points @ self.plane.normal + self.plane.offset < -_DROP
        is_hole = (points[:, 2] == 0) & (self.corners[:, 2].max() < _IN_RANGE)
        return bool(np.count_nonzero(is_lower | is_hole) > _ENDING * len(points))


def support_of(place: Placement, supports: list[Support]) -> Support | None:
    """The highest one under an object, which may stand on another object."""
    centre = np.array(place.centre)
    under = (one for one in supports if one.plane.carries(centre, one.surface.camera, _OVERHANG))
    return min(under, key=lambda one: one.plane.height(centre), default=None)
