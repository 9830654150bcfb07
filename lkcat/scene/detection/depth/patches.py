"""Smooth patches of a surface, and how they meet.

Two points are on one convex body when each lies behind the other's tangent plane. The surface is cut
wherever that fails or it bends sharply; whole borders then vote on which patches belong together, so that a
gap in a crease does not join two objects.

The loops index the grid as one row, in which a step of `width` is a step down. Its rim is a hole.
Constants were chosen on the `tabletop` scenes, `desk-video` and the simulated desk.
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
"""Kinds of contact of one patch with another. ALIGNED: coplanar, on two sides of something nearer."""
ROOM = 1
"""The label of all that has depth and is not to be split; 0 is a hole."""
_MAX_PATCHES = 250  # labels must fit a byte
_MAX_SEEDS = 200  # smooth regions; the other labels are for rough ones
_MIN_SEED, _MIN_ROUGH = 6, 12  # pixels of a smooth and of a rough region that starts a patch
_CREASE = 0.2  # sine of the angle by which a point may rise over a tangent plane, without noise
_NOISE_BASELINE = 8  # pixels over which depth noise is taken to tilt a tangent plane
_EDGE = 0.75  # cosine of the bend, over four pixels, that ends a patch
_MAX_HOLE = 8  # pixels across a hole within which patches are neighbours
_MAX_SLOPE_RUN = 2  # pixels of that hole over which depth may go on sloping
_OCCLUDER_PARTS = 4  # what hides the middle of a surface spans at most the picture's width over this
_ALIGNED_BEND = 0.95  # cosine between the normals of coplanar patches
_ALIGNED_RISE = 0.12  # sine of the angle by which either may leave the other's tangent plane


def split(surface: Surface, wanted: Mask) -> tuple[Labels, NDArray[np.int32]]:
    """Label the patches of the wanted pixels from 2 up, and count contacts [patch, other patch, kind]."""
    width = wanted.shape[1]
    points, normals = surface.points.reshape(-1, 3), surface.normals.reshape(-1, 3)
    pixels = np.flatnonzero(wanted)
    limits = *surface.jump, surface.noise * surface.camera.fx / _NOISE_BASELINE
    smooth = np.zeros(wanted.shape, np.uint8)
    _mark_smooth(points, normals, pixels, width, limits, smooth.ravel())
    count, components = cv2.connectedComponents(smooth, connectivity=4)
    seeds = np.asarray(components, np.int32).ravel()[pixels]
    areas = np.bincount(seeds, minlength=count)
    areas[0] = 0
    kept = np.argsort(-areas, kind="stable")[: min(int((areas >= _MIN_SEED).sum()), _MAX_SEEDS)]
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
    """Grow the regions over the pixels labelled -1, never across a jump; the rest starts new patches."""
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
            if tail - first >= _MIN_ROUGH and count < _MAX_PATCHES:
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
    """The pixel up to two steps further into the same patch, whose normal the border does not disturb."""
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
    """Count how each border pixel meets its neighbour, also across a narrow hole or behind an occluder."""
    slope, slack, roughness = limits
    for i in pixels:
        own, z = labels[i], points[i, 2]
        for step in (1, -1, width, -width):
            if own <= ROOM or labels[i + step] == own:
                continue
            j, gap = i + step, 1
            while labels[j] == 0 and gap < _MAX_HOLE and 0 <= j + step < len(labels):
                j, gap = j + step, gap + 1
            other, a = labels[j], _inward(labels, i, -step)
            if other == 0 or other == own:
                continue
            allowed = _CREASE + roughness * z
            if _joined(points, i, j, slope * min(gap, _MAX_SLOPE_RUN), slack):
                over_a, over_b, _ = _relation(points, normals, a, _inward(labels, j, step))
                contacts[own, other, CONVEX if max(over_a, over_b) < allowed else CONCAVE] += 1
            else:
                contacts[own, other, BEFORE if z < points[j, 2] else BEHIND] += 1
            if points[j, 2] > z:
                continue
            for _ in range(width // _OCCLUDER_PARTS):
                if not 3 * width <= j < len(labels) - 3 * width or labels[j] == ROOM or labels[j] == own:
                    break
                if labels[j] > ROOM and labels[j] != other:
                    over_a, over_b, bend = _relation(points, normals, a, _inward(labels, j, step))
                    if bend > _ALIGNED_BEND and max(abs(over_a), abs(over_b)) < _ALIGNED_RISE:
                        contacts[own, labels[j], ALIGNED] += 1
                        break
                    if points[j, 2] > z:
                        break
                j += step
