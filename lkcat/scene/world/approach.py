"""Where the robot can stand to reach an object: on free floor, facing it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.errors import LkcatError
from lkcat.scene.detection.depth.supports import FLOOR
from lkcat.scene.geometry.rigid import Matrix, Quaternion, Vector, move
from lkcat.scene.sensors.frame import Costmap
from lkcat.scene.world.sighting import Sighting
from lkcat.settings import Settings, setting

Points = NDArray[np.complex128]
"""On the floor, as x + iy."""

SURROUNDINGS = 2.5
"""Metres around an object within which obstacles count, beyond `reach`."""
_STEP, _BEARINGS = 0.025, np.exp(1j * np.radians(np.arange(0, 360, 3)))
_OCCUPIED, _INSCRIBED = 100, 99
_SEEN_FREE = math.radians(12)
"""To each side of the line of sight, where the floor counts as free without a costmap."""
_OPEN_END = 2.0
"""Metres to each side for which a table may go on out of view."""
_SKEW = 1.3
"""Times the clearance, for such a table whose edge is up to 40 degrees off square."""
_MARGIN = 0.03
"""Metres for the error of a table's outline."""
_TURN_COST, _CELL_COST = 0.15, 0.002
"""In metres from the best distance: a radian from the line of sight, and a unit of a cell's cost."""


class NoApproachError(LkcatError):
    """No place within reach is known to be free."""


@dataclass(frozen=True)
class ApproachSettings(Settings):
    distance: float = setting(0.6, "Metres from the base to the object that suit the arm best.", 0.05, 5)
    reach: float = setting(1.0, "Most metres from the base to the object, along the floor.", 0.05, 5)
    robot_radius: float = setting(0.25, "Metres around the base that must be free.", 0, 2)


class Approach(NamedTuple):
    frame_id: str
    position: Vector
    yaw: float
    by_costmap: bool
    """Else it rests only on the tables and objects that the camera saw."""

    @property
    def orientation(self) -> Quaternion:
        return 0.0, 0.0, math.sin(self.yaw / 2), math.cos(self.yaw / 2)

    def as_json(self) -> dict[str, Any]:
        return {**self._asdict(), "position": list(self.position), "orientation": list(self.orientation)}


def approach(
    target: Sighting,
    others: Sequence[Sighting],
    grid: tuple[Costmap, Matrix] | None,
    settings: ApproachSettings,
) -> Approach:
    """`others` are the objects around it, and `grid` a costmap with the motion from the map to its frame."""
    if (access := target.access) is None:
        raise NoApproachError("the transforms do not say where the floor is")
    centre, eye = complex(*target.placement.centre[:2]), complex(*target.viewpoint[:2])
    distances = np.arange(settings.reach - _STEP / 2, 0, -_STEP)
    places = centre + np.outer(distances, _BEARINGS).ravel()
    stood = (
        [complex(*access.stood[:2])]
        if access.stood and abs(complex(*access.stood[:2]) - centre) <= settings.reach
        else []
    )
    places = np.append(places, stood)
    turn = np.abs(np.angle((places - centre) * np.conj(eye - centre)))
    costs = np.abs(np.abs(places - centre) - settings.distance) + _TURN_COST * turn
    knows_the_table, is_free = False, np.ones(len(places), bool)
    if grid:
        cells, knows_the_table = _grid_costs(places, centre, eye, access.floor, *grid, settings)
        is_free, costs = cells < _INSCRIBED, costs + _CELL_COST * cells
    is_seen = np.ones(len(places), bool)
    # A laser passes under a table, so a costmap is trusted with it only if it shows something there.
    if not (knows_the_table or (grid and target.surface == FLOOR)):
        is_seen = (turn < _SEEN_FREE) & (
            np.abs(places - centre) <= abs(eye - centre) + 2 * settings.robot_radius
        )
        if not access.shows_near_edge:
            aside = _OPEN_END * 1j * (eye - centre) / max(abs(eye - centre), 1e-6)
            is_seen &= (
                _clearance(places, np.array([centre - aside, centre + aside, eye + aside, eye - aside]))
                > _SKEW * settings.robot_radius
            )
    for outline in _obstacles(target, others):
        is_seen[is_seen] = _clearance(places[is_seen], outline) > settings.robot_radius + _MARGIN
    is_seen[len(places) - len(stood) :] = True
    if not (is_free := is_free & is_seen).any():
        remedy = "" if knows_the_table else "; look again with the table's edge in view"
        raise NoApproachError(
            f"no floor within approach.reach ({settings.reach:g} m) is known to be free{remedy}"
        )
    best = complex(places[is_free][costs[is_free].argmin()])
    yaw = math.atan2((centre - best).imag, (centre - best).real)
    return Approach(target.frame_id, (best.real, best.imag, access.floor), yaw, bool(grid))


def _obstacles(target: Sighting, others: Sequence[Sighting]) -> list[Points]:
    """The outlines of the tables, each once, and of the things that stand on none."""
    outlines = {}
    for one in (target, *others):
        if one.access and one.access.table:
            outlines[one.access.table] = np.array([complex(x, y) for x, y, _ in one.access.table])
        elif one.category:
            half = np.array([(1, 1, 0), (1, -1, 0), (-1, -1, 0), (-1, 1, 0)]) * one.placement.size / 2
            outlines[(one.placement.centre,)] = move(one.placement.pose, half) @ (1, 1j, 0)
    return list(outlines.values())


def _clearance(places: Points, corners: Points) -> NDArray[np.float64]:
    """The distance to a convex outline, and 0 within it."""
    edges, offsets = np.roll(corners, -1) - corners, places[:, None] - corners
    along = offsets * np.conj(edges)
    nearest = np.clip(along.real / np.maximum(np.abs(edges) ** 2, 1e-12), 0, 1) * edges
    is_inside = (along.imag >= 0).all(axis=1) | (along.imag <= 0).all(axis=1)
    return np.where(is_inside, 0.0, np.abs(offsets - nearest).min(axis=1))


def _grid_costs(
    places: Points,
    centre: complex,
    eye: complex,
    floor: float,
    costmap: Costmap,
    motion: Matrix,
    settings: ApproachSettings,
) -> tuple[NDArray, bool]:
    """The cost at each place, and whether the object's own cell is occupied.

    A place counts as occupied unless the robot fits there, and can drive there from where it saw the object.
    """
    points = np.append(places, [eye, centre])
    local = move(
        np.linalg.inv(costmap.origin) @ motion,
        np.column_stack([points.real, points.imag, np.full(len(points), floor)]),
    )
    cells = np.floor(local[:, :2] / costmap.resolution).astype(int)
    half = math.ceil((settings.reach + SURROUNDINGS) / costmap.resolution)
    left, top = cells[-1] - half
    window = np.full((2 * half + 1,) * 2, -1, np.int16)
    part = costmap.costs[max(top, 0) : max(top + len(window), 0), max(left, 0) : max(left + len(window), 0)]
    window[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    is_open = ((window >= 0) & (window < _OCCUPIED)).view(np.uint8)
    room = cv2.distanceTransform(is_open, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * costmap.resolution
    fits = (room > settings.robot_radius + math.sqrt(2) * costmap.resolution) & (window < _INSCRIBED)
    x, y = np.clip(cells - (left, top), 0, len(window) - 1).T
    if fits.any():
        labels, (v, u) = cv2.connectedComponents(fits.view(np.uint8))[1], np.nonzero(fits)
        start = np.hypot(u - x[-2], v - y[-2]).argmin()
        fits = labels == labels[v[start], u[start]]
    return np.where(fits, window, _OCCUPIED)[y[:-2], x[:-2]], not is_open[half, half]
