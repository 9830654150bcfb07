"""Smooth patches of a surface, and how they meet.

Two points are on one convex body when each lies behind the other's tangent plane. The surface is cut
wherever that fails or it bends sharply; whole borders then vote on which patches belong together, so that a
gap in a crease does not join two objects.

The loops index the grid as one row, in which a step of `width` is a step down. Its rim is a hole.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import inline, jit
from lkcat.compute.linear import Floats
from lkcat.pictures.pixels import Mask
from lkcat.scene.geometry.surface import Surface

Labels = NDArray[np.int32]
Limits = tuple[float, float, float]
"""The two terms of `Surface.jump`, and what noise adds to `_CREASE` for each metre of depth."""

CONVEX, CONCAVE, BEFORE, BEHIND, ALIGNED = range(5)
"""Kinds of contact of one patch with another. ALIGNED: it goes on as the other beyond something nearer."""
ROOM = 1
"""The label of all that has depth and is not to be split; 0 is a hole."""
MAX_PATCHES = 250
_MIN_SEED = 6
_CREASE = 0.2
"""Sine of the angle by which a point may rise over a tangent plane, without noise."""
_EDGE = 0.75
"""Cosine of the bend, over four pixels, that ends a patch."""


def split(surface: Surface, wanted: Mask) -> tuple[Labels, NDArray[np.int32]]:
    """Label the patches of the wanted pixels from 2 up, and count contacts [patch, other patch, kind]."""
    width = wanted.shape[1]
    points, normals = surface.points.reshape(-1, 3), surface.normals.reshape(-1, 3)
    pixels = np.flatnonzero(wanted)
    limits = *surface.jump, surface.noise * surface.camera.fx / 8
    smooth = np.zeros(wanted.shape, np.uint8)
    _mark_smooth(points, normals, pixels, width, limits, smooth.ravel())
    count, components = cv2.connectedComponents(smooth, connectivity=4)
    seeds = np.asarray(components, np.int32).ravel()[pixels]
    areas = np.bincount(seeds, minlength=count)
    areas[0] = 0
    kept = np.argsort(-areas, kind="stable")[: min(int((areas >= _MIN_SEED).sum()), MAX_PATCHES - 50)]
    names = np.full(count, -1, np.int32)
    names[kept] = np.arange(2, len(kept) + 2)
    labels = (points[:, 2] > 0).astype(np.int32)
    labels[pixels] = names[seeds]
    count = _grow(points, pixels, width, *surface.jump, len(kept) + 2, labels, np.empty_like(pixels))
    contacts = np.zeros((count, count, 5), np.int32)
    _count_contacts(points, normals, pixels, width, limits, labels, contacts)
    return labels.reshape(wanted.shape), contacts


@inline
def _joined(points: Floats, i: int, j: int, slope: float, slack: float) -> bool:
    z = points[i, 2]
    return abs(z - points[j, 2]) < z * (slope + slack * z)


@jit
def _relation(points: Floats, normals: Floats, i: int, j: int) -> tuple[float, float, float]:
    """Sines of the angles at which each point stands over the other's tangent plane; cosine of the bend."""
    over_i = over_j = bend = length = 0.0
    for k in range(3):
        step = points[j, k] - points[i, k]
        over_i, over_j = over_i + step * normals[i, k], over_j - step * normals[j, k]
        bend, length = bend + normals[i, k] * normals[j, k], length + step * step
    scale = 1 / np.sqrt(length + 1e-12)
    return over_i * scale, over_j * scale, bend


@jit
def _mark_smooth(
    points: Floats, normals: Floats, pixels: NDArray, width: int, limits: Limits, smooth: NDArray
) -> None:
    slope, slack, roughness = limits
    for i in pixels:
        fine = True
        for step in (1, width):
            fine = (
                fine
                and _joined(points, i, i - step, slope, slack)
                and _joined(points, i, i + step, slope, slack)
            )
            a = i - 2 * step if _joined(points, i - step, i - 2 * step, slope, slack) else i - step
            b = i + 2 * step if _joined(points, i + step, i + 2 * step, slope, slack) else i + step
            if fine:
                over_a, over_b, bend = _relation(points, normals, a, b)
                fine = max(over_a, over_b) < _CREASE + roughness * points[i, 2] and bend > _EDGE
        smooth[i] = fine


@jit
def _grow(
    points: Floats,
    pixels: NDArray,
    width: int,
    slope: float,
    slack: float,
    count: int,
    labels: Labels,
    queue: NDArray,
) -> int:
    """Spread the seeds over the pixels labelled -1, never across a jump; what is left seeds new patches."""
    head = tail = 0
    for i in pixels:
        if labels[i] > 0:
            queue[tail], tail = i, tail + 1
    for start in pixels:
        first = head
        if head == tail and labels[start] < 0:
            labels[start], queue[tail], tail = count, start, tail + 1
        while head < tail:
            i, head = queue[head], head + 1
            for j in (i - 1, i + 1, i - width, i + width):
                if labels[j] < 0 and _joined(points, i, j, slope, slack):
                    labels[j], queue[tail], tail = labels[i], j, tail + 1
        if first < tail and labels[queue[first]] == count:
            if tail - first >= 2 * _MIN_SEED and count < MAX_PATCHES:
                count += 1
            else:
                for k in range(first, tail):
                    labels[queue[k]] = 0
    for i in pixels:
        if labels[i] < 0:
            labels[i] = 0
    return count


@inline
def _inward(labels: Labels, i: int, step: int) -> int:
    """Two pixels further into the same patch, where the normal is not that of the border."""
    if labels[i + step] != labels[i]:
        return i
    return i + 2 * step if labels[i + 2 * step] == labels[i] else i + step


@jit
def _count_contacts(
    points: Floats,
    normals: Floats,
    pixels: NDArray,
    width: int,
    limits: Limits,
    labels: Labels,
    contacts: NDArray,
) -> None:
    """From each border pixel, look for the neighbour across a narrow hole, and on behind what is nearer."""
    slope, slack, roughness = limits
    for i in pixels:
        own, z = labels[i], points[i, 2]
        for step in (1, -1, width, -width):
            if own <= ROOM or labels[i + step] == own:
                continue
            j, gap = i + step, 1
            while labels[j] == 0 and gap < 8 and 0 <= j + step < len(labels):
                j, gap = j + step, gap + 1
            other, a = labels[j], _inward(labels, i, -step)
            if other == 0 or other == own:
                continue
            allowed = _CREASE + roughness * z
            if _joined(points, i, j, slope * min(gap, 2), slack):
                over_a, over_b, _ = _relation(points, normals, a, _inward(labels, j, step))
                contacts[own, other, CONVEX if max(over_a, over_b) < allowed else CONCAVE] += 1
            else:
                contacts[own, other, BEFORE if z < points[j, 2] else BEHIND] += 1
            if points[j, 2] > z:
                continue
            for _ in range(width // 4):
                if not 3 * width <= j < len(labels) - 3 * width or labels[j] == ROOM or labels[j] == own:
                    break
                if labels[j] > ROOM and labels[j] != other:
                    over_a, over_b, bend = _relation(points, normals, a, _inward(labels, j, step))
                    if bend > 0.95 and max(abs(over_a), abs(over_b)) < 0.12:
                        contacts[own, labels[j], ALIGNED] += 1
                        break
                    if points[j, 2] > z:
                        break
                j += step
