"""Objects in a depth picture: what is left without the room's planes, in convex or hollow bodies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Mask
from lkcat.scene.detection.depth.patches import ALIGNED, BEFORE, BEHIND, CONCAVE, CONVEX, ROOM, split
from lkcat.scene.detection.depth.planes import Plane, find_planes, on_planes
from lkcat.scene.geometry.body import fit_body
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import axes
from lkcat.scene.geometry.surface import Surface

MIN_PIXELS = 30
MIN_LENGTH, MAX_LENGTH = 0.03, 0.75
"""Metres, of an object's longest side."""
_FURNITURE = 0.45
"""What is higher, and goes on out of view or under a table, is not an object."""


@dataclass(frozen=True, eq=False)
class Segment:
    """One object, in the surface's grid."""

    box: Box
    mask: Mask
    points: Floats
    placement: Placement


@dataclass(frozen=True, eq=False)
class Segmentation:
    surface: Surface
    up: NDArray[np.float64]
    room: Mask
    """The pixels on a table, shelf, floor or wall."""
    planes: int
    objects: list[Segment]


class _Parts:
    """Patches that are being joined. Heights are along `up`, from the camera."""

    def __init__(self, surface: Surface, wanted: Mask, up: NDArray[np.float64]) -> None:
        labels, self.contacts = split(surface, wanted)
        pixels = np.flatnonzero(labels > ROOM)
        names = labels.ravel()[pixels].astype(np.uint8)
        ends = np.cumsum(np.bincount(names, minlength=len(self.contacts))).tolist()
        pixels = pixels[np.argsort(names, kind="stable")]
        self.parts = {n: _Part(surface, pixels[ends[n - 1] : ends[n]], up) for n in range(2, len(ends))}
        self.owner = list(range(len(ends)))

    def root(self, name: int) -> int:
        while self.owner[name] != name:
            name = self.owner[name]
        return name

    def pairs(self, strength: NDArray) -> list[tuple[int, int]]:
        """The pairs of parts with some strength, the strongest first."""
        a, b = np.nonzero(strength[2:, 2:] > 0)
        order = np.argsort(-strength[a + 2, b + 2], kind="stable")
        return list(zip((a[order] + 2).tolist(), (b[order] + 2).tolist(), strict=True))

    def join(self, a: int, b: int) -> None:
        kept, gone = self.parts[a], self.parts.pop(b)
        self.parts[a] = _Part(kept.surface, np.concatenate([kept.pixels, gone.pixels]), kept.up)
        self.owner[b] = a
        self.contacts[a] += self.contacts[b]
        self.contacts[:, a] += self.contacts[:, b]
        self.contacts[b] = self.contacts[:, b] = self.contacts[a, a] = 0

    def join_where(self, strength: NDArray, rule: Callable[[_Part, _Part, list[int]], bool]) -> None:
        for pair in self.pairs(strength):
            a, b = map(self.root, pair)
            if a != b and rule(self.parts[a], self.parts[b], self.contacts[a, b].tolist()):
                self.join(a, b)


@dataclass(frozen=True, eq=False)
class _Part:
    surface: Surface
    pixels: NDArray[np.intp]
    up: NDArray[np.float64]

    @cached_property
    def points(self) -> Floats:
        return self.surface.points.reshape(-1, 3).take(self.pixels, axis=0)

    @cached_property
    def normals(self) -> Floats:
        return self.surface.normals.reshape(-1, 3).take(self.pixels, axis=0)

    @cached_property
    def sample(self) -> slice:
        return slice(None, None, len(self.pixels) // 300 + 1)

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        """Lowest and highest corner in the frame of `axes(up)`, without strays."""
        local = np.sort(self.points[self.sample] @ axes(self.up), axis=0)
        return local[[len(local) // 50, -1 - len(local) // 50]]

    @cached_property
    def bottom(self) -> float:
        return float(self.bounds[0, 2])

    @cached_property
    def top(self) -> float:
        return float(self.bounds[1, 2])

    @cached_property
    def area(self) -> float:
        """Square metres across the line of sight."""
        return len(self.pixels) * (float(self.points[len(self.points) // 2, 2]) / self.surface.camera.fx) ** 2

    @cached_property
    def hollow(self) -> bool:
        """Its normals converge, as inside a cup or a bowl."""
        points, normals = self.points[self.sample], self.normals[self.sample]
        offsets = points - points.mean(axis=0)
        return float(np.vdot(offsets, normals)) < -3 * float(np.vdot(offsets, offsets))

    def gap(self, other: _Part) -> float:
        """Between the two footprints."""
        (a, b), (c, d) = self.bounds.tolist(), other.bounds.tolist()
        return max(a[0] - d[0], a[1] - d[1], c[0] - b[0], c[1] - b[1])


def _one_body(a: _Part, b: _Part, contact: list[int]) -> bool:
    return contact[CONVEX] >= 3 and contact[CONVEX] > 1.2 * (
        contact[CONCAVE] + contact[BEFORE] + contact[BEHIND]
    )


def _inside_of(a: _Part, b: _Part, contact: list[int]) -> bool:
    """`b` is the inner wall of the vessel `a`: hollow, behind it, and within it or with the same rim."""
    if contact[BEHIND] > contact[BEFORE] + 2 or a.gap(b) > 0.06 or not b.hollow:
        return False
    if (b.bounds[0] > a.bounds[0] - 0.015).all() and (b.bounds[1] < a.bounds[1] + 0.015).all():
        return True
    widths = [float(np.hypot(*(part.bounds[1] - part.bounds[0])[:2])) for part in (a, b)]
    return abs(a.top - b.top) < 0.015 and a.gap(b) < 0.4 * min(widths)


def _continues(a: _Part, b: _Part, contact: list[int]) -> bool:
    return (
        contact[ALIGNED] >= max(5, 0.3 * min(len(a.pixels), len(b.pixels)) ** 0.5)
        and a.gap(b) < 0.15
        and abs(a.top - b.top) < 0.02
    )


def _attached(a: _Part, b: _Part, contact: list[int]) -> bool:
    """`b` is a handle, a cap or a splinter of `a`."""
    if b.area > min(0.0015, 0.3 * a.area):
        return False
    return a.gap(b) < 0.015 and b.bottom < a.top + 0.01 and b.top > a.bottom


def segment(
    surface: Surface, up: NDArray[np.float64] | None = None, max_distance: float = 3.0
) -> Segmentation:
    """Find the objects up to `max_distance` metres away. `up` is in the optical frame, where it is known."""
    planes, up = find_planes(surface, up)
    room = on_planes(surface, planes) > 0
    parts = _Parts(surface, ~room & (surface.depth > 0) & (surface.depth < max_distance), up)
    contacts = parts.contacts
    parts.join_where(np.triu(contacts[..., CONVEX] ** 2 / (contacts[..., :ALIGNED].sum(2) + 1)), _one_body)
    parts.join_where(contacts[..., :BEHIND].sum(2), _inside_of)
    parts.join_where(contacts[..., ALIGNED], _continues)
    parts.join_where(contacts[..., :ALIGNED].sum(2) + 4 * contacts[..., :BEFORE].sum(2), _attached)
    sized = {
        name: part
        for name, part in parts.parts.items()
        if len(part.pixels) >= MIN_PIXELS
        and MIN_LENGTH < (part.bounds[1] - part.bounds[0]).max() < MAX_LENGTH
    }
    supports = [plane for plane in planes if plane.level]
    found = (_as_object(part, contacts[name], supports, list(sized.values())) for name, part in sized.items())
    return Segmentation(surface, up, room, len(planes), [one for one in found if one])


def _as_object(part: _Part, contacts: NDArray, supports: list[Plane], others: list[_Part]) -> Segment | None:
    """None for a sliver, a swelling or the side of a table, and what is only seen through a gap."""
    camera = part.surface.camera
    rows, columns = np.divmod(part.pixels, camera.width)
    x, y = int(columns.min()), int(rows.min())
    box = Box(x, y, int(columns.max()) - x + 1, int(rows.max()) - y + 1)
    if min(box.width, box.height) < 4 or len(part.pixels) < 2.5 * max(box.width, box.height):
        return None
    outline = contacts[:, :ALIGNED].sum(axis=0)
    length = int(outline.sum())
    middle = axes(part.up) @ part.bounds.mean(axis=0)
    levels = [float(part.up @ middle) - plane.height(middle) for plane in supports]
    meets_room = contacts[ROOM, CONVEX] + contacts[ROOM, BEHIND] > 0.15 * length
    if contacts[ROOM, BEHIND] > 0.3 * length or (
        meets_room and any(-0.06 < part.top - z < 0.012 for z in levels)
    ):
        return None
    base = max(
        (z for z, plane in zip(levels, supports, strict=True) if plane.carries(middle, camera, 0.06)),
        default=None,
    )
    if base is not None and float((part.points[part.sample] @ part.up).mean()) - base < 0.012:
        return None
    is_hidden = contacts[ROOM + 1 :, [CONCAVE, BEHIND]].sum() > 0.15 * length
    base = _stands_on(part, base, others, is_hidden)
    is_cut = min(x, y, camera.width - x - box.width, camera.height - y - box.height) <= 3
    if part.top - part.bottom > _FURNITURE and (is_cut or contacts[ROOM, BEHIND] > 0.1 * length):
        return None
    if base is None and (is_cut or outline[BEFORE] <= 0.5 * length):
        return None
    mask = np.zeros((box.height, box.width), bool)
    mask[rows - y, columns - x] = True
    return Segment(box, mask, part.points, fit_body(part.points, part.normals, part.up, base))


def _stands_on(part: _Part, plane: float | None, others: list[_Part], is_hidden: bool) -> float | None:
    """The height of the plane or the object under a part, whose own foot may be hidden."""
    clearance = np.inf if plane is None else part.bottom - plane
    if clearance > 0.015:
        tops = [
            other.top
            for other in others
            if other is not part and -0.06 < other.top - part.bottom < 0.015 and part.gap(other) < -0.01
        ]
        if tops:
            return max(tops)
    return plane if clearance < (0.3 if is_hidden else 0.05) else None
