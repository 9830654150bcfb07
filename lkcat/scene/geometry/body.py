"""The pose and size of an object's body, from the part of it that a camera sees.

Constants were chosen on the `tabletop` scenes, `desk-video` and the simulated desk.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import axes, vector


class _Fit(NamedTuple):
    samples: int = 500  # most points used
    trim: int = 100  # one point in this many is an outlier at each end of a range
    min_height_m: float = 0.005  # of a body above its support
    side: float = 0.6  # sine of the angle to the axis over which a normal is on a side, not on an end
    upper: float = 0.5  # cosine of the angle to up within which a normal is on the upper side
    min_lean: float = 0.08  # mean squared tilt of the upper normals, in one direction, of a lying cylinder
    box_support: float = 0.1  # share of the points whose normals must vote for a box's direction
    box_agreement: float = 0.4  # share of the side normals' votes that must agree on it


class _CircleFit(NamedTuple):
    min_points: int = 20
    iterations: int = 4
    min_spread: float = 0.04  # det / trace^2 of the normal equations; 0 for parallel normals, at most 0.25
    scale_m: float = 0.006  # distance of a normal from the centre at which its weight halves
    inlier: float = 0.2  # that distance for an inlier, as a share of the radius
    min_inliers: float = 0.55  # share of the points
    quantile: float = 0.9  # of the inliers' radii, taken as the radius


_FIT, _CIRCLE = _Fit(), _CircleFit()

Footprint = tuple[complex, complex, float, float]
"""Centre, direction, and the extent along and across it. Vectors in a plane are complex numbers."""


def fit_body(points: Floats, normals: Floats, up: NDArray[np.float64], base: float | None) -> Placement:
    """Fit an upright or lying cylinder to the points, or else a box.

    `base` is the height of the support along `up`, from the camera; None when the object stands on nothing.
    """
    frame, step = axes(up), len(points) // _FIT.samples + 1
    local, facing = points[::step] @ frame, normals[::step] @ frame
    bottom, top = _range(local[:, 2])
    bottom = bottom if base is None else min(base, top - _FIT.min_height_m)
    place, across = local[:, 0] + 1j * local[:, 1], facing[:, 0] + 1j * facing[:, 1]
    sides = np.abs(across) > _FIT.side
    if circle := _circle(place[sides], across[sides]):
        centre, direction, length, width = circle[0], 1 + 0j, circle[1], circle[1]
    else:
        lying = _lying(place, across, local[:, 2], facing[:, 2])
        centre, direction, length, width = lying or _rectangle(place, across[sides])
    if width > length:
        direction, length, width = 1j * direction, width, length
    direction = direction if direction.real >= 0 else -direction
    pose = np.eye(4)
    pose[:3, :3] = frame @ [
        [direction.real, -direction.imag, 0],
        [direction.imag, direction.real, 0],
        [0, 0, 1],
    ]
    pose[:3, 3] = frame @ (centre.real, centre.imag, (bottom + top) / 2)
    position = vector(cv2.mean(points[None])[:3])
    return Placement(position, pose, (length, width, top - bottom), supported=base is not None)


def _range(values: NDArray) -> tuple[float, float]:
    """The lowest and the highest value, without outliers."""
    ordered, outliers = np.sort(values), len(values) // _FIT.trim
    return float(ordered[outliers]), float(ordered[-1 - outliers])


def _circle(place: NDArray, across: NDArray) -> tuple[complex, float] | None:
    """Centre and diameter of a solid of revolution, from its points and normals seen along its axis.

    The centre is where the normals meet, by iteratively reweighted least squares. That needs no view of
    the back half, works for the inside too, and makes a handle an outlier.
    """
    if len(place) < _CIRCLE.min_points:
        return None
    tangent = 1j * across / np.abs(across)
    lines, offsets = np.column_stack([tangent.real, tangent.imag]), (place * tangent.conj()).real
    weights = np.ones(len(place))
    for _ in range(_CIRCLE.iterations):
        weighted = lines.T * weights
        (a, b), (_, c) = (weighted @ lines).tolist()
        if a * c - b * b < _CIRCLE.min_spread * (a + c) ** 2:
            return None
        u, v = (weighted @ offsets).tolist()
        centre = complex(c * u - b * v, a * v - b * u) / (a * c - b * b)
        misses = np.abs(lines @ (centre.real, centre.imag) - offsets)
        weights = 1 / (_CIRCLE.scale_m**2 + misses * misses)
    radii = np.abs(place - centre)
    close = misses < _CIRCLE.inlier * radii
    if close.mean() < _CIRCLE.min_inliers:
        return None
    return centre, 2 * float(np.sort(radii[close])[int(_CIRCLE.quantile * close.sum())])


def _lying(place: NDArray, across: NDArray, height: NDArray, rise: NDArray) -> Footprint | None:
    """The footprint of a cylinder on its side, whose upper normals tilt only across its axis, or None."""
    upper = rise > _FIT.upper
    lean = complex((across[upper] ** 2).sum())
    if abs(lean) <= _FIT.min_lean * upper.sum():
        return None
    direction = 1j * (lean / abs(lean)) ** 0.5
    turned, leaning = place / direction, across / direction
    wall = np.abs(leaning.real) < _FIT.side
    circle = _circle((turned.imag + 1j * height)[wall], (leaning.imag + 1j * rise)[wall])
    if circle is None:
        return None
    start, end = _range(turned.real)
    return complex((start + end) / 2, circle[0].real) * direction, direction, end - start, circle[1]


def _rectangle(place: NDArray, across: NDArray) -> Footprint:
    """The rectangle round the footprint: along the sides' normals where they agree, else the smallest."""
    vote = (across**4).sum()  # The fourth power gives all four sides of a box one direction.
    if abs(vote) > max(_FIT.box_support * len(place), _FIT.box_agreement * (np.abs(across) ** 4).sum()):
        angle = float(np.angle(vote)) / 4
    else:
        angle = np.radians(cv2.minAreaRect(place.astype(np.complex64).view(np.float32).reshape(-1, 2))[2])
    direction = complex(np.exp(1j * angle))
    turned = place / direction
    (left, right), (near, far) = _range(turned.real), _range(turned.imag)
    centre = complex(left + right, near + far) / 2 * direction
    return centre, direction, right - left, far - near
