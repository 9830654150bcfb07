"""What one frame shows of its objects, in the map's terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lkcat.pictures.box import Box
from lkcat.pictures.crop import CropRule
from lkcat.pictures.files import encode_jpeg
from lkcat.scene.detection.depth.scene import DepthScene
from lkcat.scene.detection.depth.supports import FLOOR, surface_at
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Matrix, move, vector
from lkcat.scene.sensors.observation import Observation, World
from lkcat.scene.tracking.track import Track
from lkcat.scene.world.sighting import Access, Sighting

_PICTURE, _JPEG_QUALITY = CropRule(size=64), 75
_EDGE = 0.015
"""The share of the picture within which an object goes on out of view."""
_CUT_OFF, _HANGING = 0.03, 0.3
"""The quality of such a view, and of one without a support, against that of a whole one."""
_NEAR_ENOUGH = 0.6
"""Metres from which a view gets no better."""
_SAME_LEVEL = 0.05
"""Metres between a remembered object's foot and the support that is seen there."""


def surface_under(place: Placement, observation: Observation, scene: DepthScene, by_planes: bool) -> str:
    """By its height over the robot's floor. Without transforms, and only `by_planes`, by what depth shows."""
    world, pose = observation.world, observation.pose
    if world and world.floor is not None and pose is not None:
        bottom = (world.correction[2] @ pose @ place.pose[:, 3]) - place.size[2] / 2
        is_carried = place.supported or scene.support_of(place)
        return surface_at(float(bottom) - world.floor) if is_carried else ""
    return support.kind if by_planes and (support := scene.support_of(place)) else ""


@dataclass(frozen=True, eq=False)
class Look:
    observation: Observation
    scene: DepthScene
    world: World
    pose: Matrix
    """Of the upright camera in the map."""

    @cached_property
    def to_camera(self) -> Matrix:
        return np.linalg.inv(self.pose)

    def sighting(self, track: Track, optical: Placement, least: float) -> Sighting:
        """A name counts from the confidence that it needs without a goal."""
        said = track.verdict
        is_named = said and said.category and (said.basis != "views" or said.confidence >= least)
        name, confidence = (said.category, said.confidence) if said and is_named else (None, 0.0)
        where = self.observation.frame.stamp, self.world.frame, optical.moved(self.pose)
        return Sighting(
            0, name, confidence, track.appearance.colours, *where, said.basis if said else "views"
        )

    def shows_all_of(self, track: Track) -> bool:
        width, height = self.observation.thumbnail.frame_size
        edge = round(_EDGE * max(width, height))
        return track.box.intersection(Box(edge, edge, width - 2 * edge, height - 2 * edge)) == track.box

    def quality(self, track: Track, optical: Placement) -> float:
        nearness = min(_NEAR_ENOUGH / float(np.linalg.norm(optical.position)), 1.0) ** 2
        return (
            nearness
            * (1.0 if self.shows_all_of(track) else _CUT_OFF)
            * (1.0 if optical.supported else _HANGING)
        )

    def detailed(self, track: Track, optical: Placement, seen: Sighting) -> Sighting:
        """With its picture, what it stands on and where it was seen from. An unknown object needs none."""
        if not seen.category:
            return seen
        pixels, access = self.observation.frame.pixels, None
        picture = encode_jpeg(_PICTURE.cut(pixels, _PICTURE.box(0, 0, track.box)), _JPEG_QUALITY)
        surface = surface_under(optical, self.observation, self.scene, by_planes=True)
        if self.world.floor is not None:
            access = Access(self.world.floor, stood=self.world.base, shows_near_edge=surface == FLOOR)
            if surface != FLOOR and (support := self.scene.support_of(optical)):
                corners = move(self.pose @ self.scene.depth.motion, support.corners)
                access = access._replace(
                    table=tuple(map(vector, corners)), shows_near_edge=support.shows_near_edge
                )
        viewpoint, right = vector(self.pose[:3, 3]), vector(self.pose[:3, 0])
        return replace(
            seen, surface=surface, viewpoint=viewpoint, right=right, access=access, picture=picture
        )

    def shows_support_of(self, optical: Placement) -> bool:
        """Whether depth shows a surface where a remembered object's foot was."""
        depth, foot = self.scene.depth, move(optical.pose, (0, 0, -optical.size[2] / 2))
        x, y = np.rint(depth.cells(foot)).astype(int).clip(1).tolist()
        points = depth.surface.points[y - 1 : y + 2, x - 1 : x + 2].reshape(-1, 3)
        heights = (move(depth.motion, points[points[:, 2] > 0]) - foot) @ optical.pose[:3, 2]
        return bool((np.abs(heights) < _SAME_LEVEL).any())
