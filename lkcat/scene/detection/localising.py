"""A mask, a pose and a size from depth, for a candidate that is only a box."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lkcat.pictures.box import Box
from lkcat.scene.detection.depth.scene import HOLE, MOVED, DepthScene
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.detection.learned.things import thing_called
from lkcat.scene.geometry.body import fit_body
from lkcat.scene.sensors.observation import Lack, NoPose, Observation

_SAME_OBJECT = 0.5  # IoU from which a segment is the object of a box.
_MIN_CELLS, _MIN_FILLED = 4, 0.1  # With depth, in the middle half of a box: their number, and their share.
_FRONT = 30  # The percentile of those depths that is the object's front.
_LEAST_SIZE = 0.025  # Metres. Depth in centimetres that is read as millimetres makes a bottle smaller.
_GIANT, _GIANTS = 2.5, 2  # Times its usual size, and how many such things show a wrong unit.
_THICKNESS = 0.6  # How far the object reaches from there, as a share of the box's longer side.
_OFF_THE_ROOM = 0.25  # Share of those points off tables and walls, from which only they are the object.
_ALL_HOLES = NoPose(
    Lack.DEPTH,
    "too few depth pixels on all that the picture shows; check the depth sensor's range and clipping",
)


def localise_all(
    candidates: Sequence[Candidate], observation: Observation, scene: DepthScene | None
) -> tuple[list[Candidate], NoPose | None]:
    """The candidates with their places, and why the frame has none, where depth hides all that it shows."""
    found = [_localise(candidate, observation, scene) for candidate in candidates]
    if fault := _all_too_large(found):
        return _without_poses(found, fault)
    if scene is None or scene.segmentation.objects:
        return found, observation.no_depth
    placed = sum(one.optical is not None for one in found)
    wrong = [one.no_pose for one in found if one.no_pose and one.no_pose.implausible]
    if len(wrong) > placed:
        return _without_poses(found, replace(wrong[0], size=0.0))
    return found, _ALL_HOLES if not placed and any(one.no_pose is HOLE for one in found) else None


def _without_poses(candidates: list[Candidate], fault: NoPose) -> tuple[list[Candidate], NoPose]:
    return [replace(one, optical=None, no_pose=fault) for one in candidates], fault


def _all_too_large(candidates: list[Candidate]) -> NoPose | None:
    """One thing may be a giant of its kind, but not all that are recognised."""
    ratios = {
        (name, one.optical.centre): max(one.optical.size) / thing.size
        for one in candidates
        for name in one.accepted
        if one.optical and (thing := thing_called(name))
    }
    if len({centre for _, centre in ratios}) < _GIANTS or (least := min(ratios.values())) < _GIANT:
        return None
    reason = f"depth makes all things {least:.1f} times their usual size or more; check depth_unit"
    return NoPose(Lack.DEPTH, reason, True)


def _localise(candidate: Candidate, observation: Observation, scene: DepthScene | None) -> Candidate:
    """The candidate with its place: that of a segment that fits its box, or else of what is in its middle."""
    if candidate.optical or candidate.no_pose:
        return candidate
    if scene is None:
        return replace(candidate, no_pose=observation.no_depth)
    box = candidate.box
    segment = max(scene.candidates, key=lambda other: other.box.iou(box), default=None)
    if segment and segment.optical and segment.box.iou(box) > _SAME_OBJECT:
        found = Candidate(
            box, segment.mask_in(box, (box.height, box.width)), segment.optical, points=segment.points
        )
    else:
        found = _in_the_middle(box, scene)
    mask = found.mask if candidate.mask is None else candidate.mask
    return replace(candidate, mask=mask, optical=found.optical, no_pose=found.no_pose, points=found.points)


def _in_the_middle(box: Box, scene: DepthScene) -> Candidate:
    surface, room = scene.depth.surface, scene.segmentation.room
    u, v = np.array([[box.x, box.x + box.width], [box.y, box.y + box.height]]) - 0.5
    distance = 1.0
    for _ in range(2):  # Where the box was in the depth image depends on the distance of its content.
        cells = scene.depth.cells(scene.depth.camera.lift(u, v, distance))
        (left, top), (right, bottom) = np.rint(cells + 0.5).clip(0, surface.depth.shape[::-1]).astype(int)
        area = np.s_[top:bottom, left:right]
        depth = surface.depth[area]
        rows, columns = depth.shape[0] // 4, depth.shape[1] // 4
        middle = depth[rows : depth.shape[0] - rows, columns : depth.shape[1] - columns]
        if np.count_nonzero(middle) < max(_MIN_CELLS, _MIN_FILLED * middle.size):
            return Candidate(box, no_pose=HOLE)
        distance = float(np.percentile(middle[middle > 0], _FRONT, method="lower"))
    if (size := max(depth.shape) * distance / surface.camera.fx) < _LEAST_SIZE:
        return _implausible(box, f"at {distance:.3g} m an object would be {100 * size:.1f} cm large")
    if distance > (reach := scene.max_distance):
        reason = f"depth puts an object at {distance:.3g} m, beyond max_distance ({reach:g} m)"
        return _implausible(box, reason, size)
    thickness = _THICKNESS * size
    own = (depth > 0) & (np.abs(depth - distance) < thickness)
    if (own & ~room[area]).sum() > _OFF_THE_ROOM * own.sum():
        own &= ~room[area]
    points = surface.points[area][own]
    if scene.has_changed(points):
        return Candidate(box, no_pose=MOVED)
    place = fit_body(points, surface.normals[area][own], scene.segmentation.up, None)
    return Candidate(box, own, place.moved(scene.depth.motion), points=points)


def _implausible(box: Box, reason: str, size: float = 0.0) -> Candidate:
    message = f"{reason}; check the encoding and depth_unit"
    return Candidate(box, no_pose=NoPose(Lack.DEPTH, message, True, size))
