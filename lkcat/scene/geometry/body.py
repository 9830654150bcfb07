"""The pose and size of an object's body, from the part of it that a camera sees."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import axes, vector

_SAMPLES = 500

Footprint = tuple[complex, complex, float, float]
"""Centre, direction, and the extent along and across it. Vectors in a plane are complex numbers."""


def fit_body(points: Floats, normals: Floats, up: NDArray[np.float64], base: float | None) -> Placement:
    """A round body, upright or lying, where the points fit one, else a box.

    `base` is the height of the support along `up`, from the camera; None when the object stands on nothing.
    """
    frame, step = axes(up), len(points) // _SAMPLES + 1
    local, facing = points[::step] @ frame, normals[::step] @ frame
    bottom, top = _range(local[:, 2])
    bottom = bottom if base is None else min(base, top - 0.005)
    place, across = local[:, 0] + 1j * local[:, 1], facing[:, 0] + 1j * facing[:, 1]
    sides = np.abs(across) > 0.6
    if circle := _circle(place[sides], across[sides]):
        centre, direction, length, width = circle[0], 1 + 0j, circle[1], circle[1]
    else:
        centre, direction, length, width = _lying(place, across, local[:, 2], facing[:, 2]) or _oblong(
            place, across[sides]
        )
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
    """Without the outermost hundredth at each end."""
    ordered, strays = np.sort(values), len(values) // 100
    return float(ordered[strays]), float(ordered[-1 - strays])


def _circle(place: NDArray, across: NDArray) -> tuple[complex, float] | None:
    """Centre and diameter of a turned shape seen along its axis, through which all its normals pass.

    That finds the hidden back half, holds for the inside too, and makes a handle an outlier.
    """
    if len(place) < 20:
        return None
    tangent = 1j * across / np.abs(across)
    lines, offsets = np.column_stack([tangent.real, tangent.imag]), (place * tangent.conj()).real
    weights = np.ones(len(place))
    for _ in range(4):
        weighted = lines.T * weights
        (a, b), (_, c) = (weighted @ lines).tolist()
        if a * c - b * b < 0.04 * (a + c) ** 2:
            return None
        u, v = (weighted @ offsets).tolist()
        centre = complex(c * u - b * v, a * v - b * u) / (a * c - b * b)
        misses = np.abs(lines @ (centre.real, centre.imag) - offsets)
        weights = 1 / (0.006**2 + misses * misses)
    radii = np.abs(place - centre)
    close = misses < 0.2 * radii
    if close.mean() < 0.55:
        return None
    return centre, 2 * float(np.sort(radii[close])[int(0.9 * close.sum())])


def _lying(place: NDArray, across: NDArray, height: NDArray, rise: NDArray) -> Footprint | None:
    """A turned shape on its side, whose upper normals lean only across its axis."""
    upper = rise > 0.5
    lean = complex((across[upper] ** 2).sum())
    if abs(lean) <= 0.08 * upper.sum():
        return None
    direction = 1j * (lean / abs(lean)) ** 0.5
    turned, leaning = place / direction, across / direction
    wall = np.abs(leaning.real) < 0.6
    circle = _circle((turned.imag + 1j * height)[wall], (leaning.imag + 1j * rise)[wall])
    if circle is None:
        return None
    start, end = _range(turned.real)
    return complex((start + end) / 2, circle[0].real) * direction, direction, end - start, circle[1]


def _oblong(place: NDArray, across: NDArray) -> Footprint:
    """The rectangle round the footprint: along the sides' normals where they agree, else the smallest."""
    vote = (across**4).sum()
    if abs(vote) > max(0.1 * len(place), 0.4 * (np.abs(across) ** 4).sum()):
        angle = float(np.angle(vote)) / 4
    else:
        angle = np.radians(cv2.minAreaRect(place.astype(np.complex64).view(np.float32).reshape(-1, 2))[2])
    direction = complex(np.exp(1j * angle))
    turned = place / direction
    (left, right), (near, far) = _range(turned.real), _range(turned.imag)
    centre = complex(left + right, near + far) / 2 * direction
    return centre, direction, right - left, far - near
