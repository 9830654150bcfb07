"""Objects in a depth picture: what is left without the room's planes, in convex or hollow bodies.

Constants were chosen on the `tabletop` scenes, `desk-video` and the simulated desk.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Mask
from lkcat.scene.detection.depth.patches import ALIGNED, BEFORE, BEHIND, CONCAVE, CONVEX, ROOM, split
from lkcat.scene.detection.depth.planes import Plane, find_planes, on_planes
from lkcat.scene.detection.depth.supports import Support
from lkcat.scene.geometry.body import fit_body
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import axes
from lkcat.scene.geometry.surface import Surface


class _Merging(NamedTuple):
    """When two parts are one object. Contacts are counted in border pixels."""

    samples: int = 300  # most points that a part is measured on
    trim: int = 50  # one point in this many is an outlier at each end of its bounds
    min_convex: int = 3  # contacts
    convex_ratio: float = 1.2  # of convex contacts to all others
    long_edge: int = 10  # convex contacts, in all and for each concave one, that join faces of one height
    hollow_curvature: float = 3  # 1/m, from which a concave part is the inside of a vessel
    behind_excess: int = 2  # contacts more behind its inside than before it that a vessel may have
    vessel_gap_m: float = 0.06  # between the footprints of its outside and inside
    vessel_gap: float = 0.4  # the same, as a share of the narrower one's width
    rim_m: float = 0.015  # by which the inside may stick out, or their rims differ
    min_aligned: int = 5  # contacts between the two sides of a partly hidden object
    aligned_share: float = 0.3  # the same, per square root of the smaller one's pixels
    hidden_gap_m: float = 0.15  # between their footprints
    same_top_m: float = 0.02  # between their tops
    handle_m2: float = 0.0015  # largest area of a handle, cap or fragment
    handle_share: float = 0.3  # the same, as a share of its object's
    handle_gap_m: float = 0.015  # between their footprints
    cap_gap_m: float = 0.01  # between the object's top and the cap
    touch_weight: int = 4  # further votes of a touching contact, in choosing whose handle it is


class _Objects(NamedTuple):
    """When a part is an object, and what it stands on. Shares are of the contacts along its outline."""

    min_pixels: int = 30
    min_side: int = 4  # pixels of its box
    min_thickness: float = 2.5  # pixels, on average along the box's longer side
    min_length_m: float = 0.03  # of its longest side
    max_length_m: float = 0.75
    min_height_m: float = 0.012  # over a support; what is lower is part of that
    table_edge_m: float = 0.06  # how far under a support the top of its edge may be
    table_edge_share: float = 0.15  # that goes on from the room or lies behind it, for such an edge
    gap_share: float = 0.3  # behind the room, from which it is only seen through a gap
    furniture_m: float = 0.45  # what is higher, and goes on out of view or under a table, is furniture
    under_table_share: float = 0.1  # behind the room, from which it goes on under a table
    border: int = 3  # pixels from the picture's edge within which it goes on out of view
    held_share: float = 0.5  # in front of its surroundings, that an object without a support needs
    hidden_share: float = 0.15  # behind or against other parts, from which its foot may be hidden
    overhang_m: float = 0.06  # of its middle beyond the outline of its support
    contact_m: float = 0.015  # height within which it touches a plane, or a top over its bottom
    stack_gap_m: float = 0.06  # between its bottom and the top of the object under it
    stack_overlap_m: float = 0.01  # of their footprints
    clearance_m: float = 0.05  # between its bottom and the plane that it stands on
    hidden_clearance_m: float = 0.3  # the same where its foot may be hidden


_MERGE, _OBJECT = _Merging(), _Objects()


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
    planes: list[Plane]
    objects: list[Segment]

    @cached_property
    def supports(self) -> list[Support]:
        level = [plane for plane in self.planes if plane.level]
        return [Support(plane, self.surface, level) for plane in level]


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
        return slice(None, None, len(self.pixels) // _MERGE.samples + 1)

    @cached_property
    def bounds(self) -> NDArray[np.float64]:
        """Lowest and highest corner in the frame of `axes(up)`, without outliers."""
        local = np.sort(self.points[self.sample] @ axes(self.up), axis=0)
        outliers = len(local) // _MERGE.trim
        return local[[outliers, -1 - outliers]]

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
        return float(np.vdot(offsets, normals)) < -_MERGE.hollow_curvature * float(np.vdot(offsets, offsets))

    def gap(self, other: _Part) -> float:
        """Metres between the two footprints; negative where they overlap."""
        (a, b), (c, d) = self.bounds.tolist(), other.bounds.tolist()
        return max(a[0] - d[0], a[1] - d[1], c[0] - b[0], c[1] - b[1])


def _one_body(a: _Part, b: _Part, contact: list[int]) -> bool:
    """The border between `a` and `b` is mostly convex, or is the edge between two faces of a box."""
    others = contact[CONCAVE] + contact[BEFORE] + contact[BEHIND]
    if contact[CONVEX] >= _MERGE.min_convex and contact[CONVEX] > _MERGE.convex_ratio * others:
        return True
    # A face that is seen nearly edge on is as steep as a jump, and would outvote its box's convex edge.
    is_edge = contact[CONVEX] >= _MERGE.long_edge * max(contact[CONCAVE], 1)
    return is_edge and abs(a.top - b.top) < _MERGE.same_top_m


def _inside_of(a: _Part, b: _Part, contact: list[int]) -> bool:
    """`b` is the inner wall of the vessel `a`: hollow, behind it, and within it or with the same rim."""
    if contact[BEHIND] > contact[BEFORE] + _MERGE.behind_excess:
        return False
    if a.gap(b) > _MERGE.vessel_gap_m or not b.hollow:
        return False
    if (b.bounds[0] > a.bounds[0] - _MERGE.rim_m).all() and (b.bounds[1] < a.bounds[1] + _MERGE.rim_m).all():
        return True
    widths = [float(np.hypot(*(part.bounds[1] - part.bounds[0])[:2])) for part in (a, b)]
    return abs(a.top - b.top) < _MERGE.rim_m and a.gap(b) < _MERGE.vessel_gap * min(widths)


def _continues(a: _Part, b: _Part, contact: list[int]) -> bool:
    """`a` and `b` are one surface whose middle is hidden."""
    needed = max(_MERGE.min_aligned, _MERGE.aligned_share * min(len(a.pixels), len(b.pixels)) ** 0.5)
    return (
        contact[ALIGNED] >= needed
        and a.gap(b) < _MERGE.hidden_gap_m
        and abs(a.top - b.top) < _MERGE.same_top_m
    )


def _attached(a: _Part, b: _Part, contact: list[int]) -> bool:
    """`b` is a handle, a cap or a fragment of `a`."""
    if b.area > min(_MERGE.handle_m2, _MERGE.handle_share * a.area):
        return False
    return a.gap(b) < _MERGE.handle_gap_m and b.bottom < a.top + _MERGE.cap_gap_m and b.top > a.bottom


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
    touching = contacts[..., :BEFORE].sum(2)
    parts.join_where(contacts[..., :ALIGNED].sum(2) + _MERGE.touch_weight * touching, _attached)
    sized = {
        name: part
        for name, part in parts.parts.items()
        if len(part.pixels) >= _OBJECT.min_pixels
        and _OBJECT.min_length_m < (part.bounds[1] - part.bounds[0]).max() < _OBJECT.max_length_m
    }
    supports = [plane for plane in planes if plane.level]
    found = (_as_object(part, contacts[name], supports, list(sized.values())) for name, part in sized.items())
    return Segmentation(surface, up, room, planes, [one for one in found if one])


def _as_object(part: _Part, contacts: NDArray, supports: list[Plane], others: list[_Part]) -> Segment | None:
    """None where the part is a sliver, a table's bump or edge, furniture, or only seen through a gap."""
    camera = part.surface.camera
    rows, columns = np.divmod(part.pixels, camera.width)
    x, y = int(columns.min()), int(rows.min())
    box = Box(x, y, int(columns.max()) - x + 1, int(rows.max()) - y + 1)
    short, long = sorted((box.width, box.height))
    if short < _OBJECT.min_side or len(part.pixels) < _OBJECT.min_thickness * long:
        return None
    outline = contacts[:, :ALIGNED].sum(axis=0)
    length = int(outline.sum())
    middle = axes(part.up) @ part.bounds.mean(axis=0)
    levels = [float(part.up @ middle) - plane.height(middle) for plane in supports]
    behind_room = contacts[ROOM, BEHIND]
    meets_room = contacts[ROOM, CONVEX] + behind_room > _OBJECT.table_edge_share * length
    is_edge = meets_room and any(-_OBJECT.table_edge_m < part.top - z < _OBJECT.min_height_m for z in levels)
    if is_edge or behind_room > _OBJECT.gap_share * length:
        return None
    under = (plane.carries(middle, camera, _OBJECT.overhang_m) for plane in supports)
    base = max(compress(levels, under), default=None)
    if base is not None and float((part.points[part.sample] @ part.up).mean()) - base < _OBJECT.min_height_m:
        return None
    is_hidden = contacts[ROOM + 1 :, [CONCAVE, BEHIND]].sum() > _OBJECT.hidden_share * length
    base = _stands_on(part, base, others, is_hidden)
    is_cut = min(x, y, camera.width - x - box.width, camera.height - y - box.height) <= _OBJECT.border
    goes_on = is_cut or behind_room > _OBJECT.under_table_share * length
    if goes_on and part.top - part.bottom > _OBJECT.furniture_m:
        return None
    if base is None and (is_cut or outline[BEFORE] <= _OBJECT.held_share * length):
        return None
    mask = np.zeros((box.height, box.width), bool)
    mask[rows - y, columns - x] = True
    return Segment(box, mask, part.points, fit_body(part.points, part.normals, part.up, base))


def _stands_on(part: _Part, plane: float | None, others: list[_Part], is_hidden: bool) -> float | None:
    """The height of the plane or the object under a part, whose own foot may be hidden."""
    clearance = np.inf if plane is None else part.bottom - plane
    if clearance > _OBJECT.contact_m:
        tops = [
            other.top
            for other in others
            if other is not part
            and -_OBJECT.stack_gap_m < other.top - part.bottom < _OBJECT.contact_m
            and part.gap(other) < -_OBJECT.stack_overlap_m
        ]
        if tops:
            return max(tops)
    return plane if clearance < (_OBJECT.hidden_clearance_m if is_hidden else _OBJECT.clearance_m) else None
