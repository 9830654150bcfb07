"""Where a cup's handle points and which way up it stands, from the depth on and around it.

Points are in the frame of its body: z up from the centre. Constants were chosen on the simulated desk and
the cups of `tabletop`.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.scene.geometry.rigid import Vector

REACH = 0.06
"""Metres beyond its wall within which points are needed."""


class _Handle(NamedTuple):
    clear: float = 0.011  # metres beyond the wall from which a point is not the wall's noise
    longest: float = 0.05  # and up to which it may be a handle
    shortest: float = 0.017  # that some of a handle's points must reach
    gap: float = 0.004  # metres without a point that end it
    half_width: float = 0.014  # metres
    least_area: float = 0.4e-4  # square metres of it that must be seen
    heights: tuple[float, float] = (0.12, 1.0)  # as shares of the body's
    own: float = 0.7  # share of the points in its sector that a handle has; a neighbour is wider or goes on
    sector: float = math.radians(35)
    rival: float = 0.5  # share of its points from which a second one leaves it open


class _Top(NamedTuple):
    middle: float = 0.6  # of the radius, through which the top is looked at
    lowest_view: float = math.sin(math.radians(12))
    closed: float = 0.008  # metres under the rim within which a surface closes it
    hollow: float = 0.012  # and from which the cup is open
    most: float = 0.7  # share of the rays that must agree
    least_rays: int = 12
    wider: float = 1.12  # ratio of the upper to the lower radius of a cup that has a lid


_HANDLE, _TOP = _Handle(), _Top()
_DIRECTIONS = np.exp(1j * np.radians(np.arange(0, 360, 5)))


def _stands(size: Vector) -> bool:
    """Only an upright cylinder is fitted with one length and width."""
    return math.isclose(size[0], size[1])


def handle_direction(points: NDArray, size: Vector, point_area: float) -> complex | None:
    """A unit vector in the body's x and y, or None when it lies or no handle is seen."""
    if not _stands(size):
        return None
    radius, height = size[1] / 2, points[:, 2] / size[2] + 0.5
    place = (points[:, 0] + 1j * points[:, 1])[(height > _HANDLE.heights[0]) & (height < _HANDLE.heights[1])]
    place = place[(np.abs(place) > radius + _HANDLE.clear) & (np.abs(place) < radius + REACH)]
    turned, beyond = place / _DIRECTIONS[:, None], np.abs(place) - radius
    in_sector = np.abs(np.angle(turned)) < _HANDLE.sector
    in_sector &= beyond < _ends(in_sector, beyond)[:, None]
    on_it = in_sector & (np.abs(turned.imag) < _HANDLE.half_width) & (beyond < _HANDLE.longest)
    counts, around = on_it.sum(axis=1), in_sector.sum(axis=1)
    reaching = (on_it & (beyond > _HANDLE.shortest)).sum(axis=1)
    counts *= (counts >= _HANDLE.own * around) & (reaching * point_area > _HANDLE.least_area / 2)
    best = int(counts.argmax())
    rivals = counts[np.abs(np.angle(_DIRECTIONS / _DIRECTIONS[best])) > 2 * _HANDLE.sector]
    if counts[best] * point_area < _HANDLE.least_area or rivals.max() > _HANDLE.rival * counts[best]:
        return None
    mean = complex(place[on_it[best]].mean())
    return mean / abs(mean)


def _ends(in_sector: NDArray[np.bool_], beyond: NDArray) -> NDArray:
    """For each sector, the first gap beyond its nearest points. What follows is another object."""
    rings = np.arange(0, REACH + 2 * _HANDLE.gap, _HANDLE.gap)
    is_taken = in_sector @ ((beyond[:, None] >= rings) & (beyond[:, None] < rings + _HANDLE.gap))
    return rings[(~is_taken & (is_taken.cumsum(axis=1) > 0)).argmax(axis=1)]


def is_upside_down(points: NDArray, size: Vector, eye: NDArray) -> bool | None:
    """By whether the camera at `eye` sees into it. None when it lies, or its top is not seen."""
    radius, top = size[1] / 2, size[2] / 2
    if not _stands(size) or eye[2] - top < _TOP.lowest_view * np.linalg.norm(eye):
        return None
    rays = points - eye
    through = eye[:2] + rays[:, :2] * ((top - eye[2]) / np.minimum(rays[:, 2:], -1e-6))
    is_seen = (np.hypot(*through.T) < _TOP.middle * radius) & (
        np.hypot(*points[:, :2].T) < radius + _TOP.closed
    )
    under = top - points[is_seen, 2]
    if len(under) < _TOP.least_rays:
        return None
    if (under > _TOP.closed).mean() > _TOP.most and np.median(under) > _TOP.hollow:
        return False
    if (np.abs(under) < _TOP.closed).mean() < _TOP.most:
        return None
    radii, height = np.hypot(*points[:, :2].T), points[:, 2] / size[2]
    is_wall = (radii < radius + _TOP.closed) & (points[:, :2] @ eye[:2] > 0)
    lower, upper = (radii[is_wall & (np.abs(height - level) < 0.1)] for level in (-0.3, 0.3))
    if not (len(lower) and len(upper)):
        return None
    return bool(np.median(upper) < _TOP.wider * np.median(lower))
