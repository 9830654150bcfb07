"""Candidates from depth."""

from __future__ import annotations

from dataclasses import replace

from lkcat.scene.detection.depth.scene import DepthScene
from lkcat.scene.detection.depth.segmentation import segment
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.detection.outlines import OutlineDetector
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.settings import PipelineSettings

_PLANES_OF_A_ROOM = 2
"""Depth with fewer planes and no object may lack the relief to show any, as from afar."""
_MOSTLY, _CLOSE_UP = 0.5, 0.2
"""So may depth of which a smaller share lies between so many metres and `max_distance`."""


class DepthDetector:
    """It segments each depth image once, however many frames and stages that serves."""

    name = "depth"

    def __init__(self) -> None:
        self._scene: DepthScene | None = None

    def scene(self, observation: Observation, settings: PipelineSettings) -> DepthScene | None:
        if (depth := observation.depth) is None:
            return None
        last = self._scene
        if last is None or last.depth is not depth:
            is_known = last and last.depth.surface is depth.surface
            found = (
                last.segmentation
                if last and is_known
                else segment(depth.surface, depth.up, settings.max_distance)
            )
            self._scene = DepthScene(depth, found, observation.thumbnail, settings.max_distance)
        return self._scene

    def detect(self, observation: Observation, settings: PipelineSettings) -> list[Candidate] | None:
        if (scene := self.scene(observation, settings)) is None:
            return None
        is_blind = settings.attention == "auto" and _is_blind(scene)
        outlines = OutlineDetector().detect(observation, settings) if is_blind else []
        return scene.candidates + [replace(candidate, tentative=True) for candidate in outlines]


def _is_blind(scene: DepthScene) -> bool:
    if any(candidate.optical for candidate in scene.candidates):
        return False
    depth = scene.depth.surface.depth
    is_seen = (depth > _CLOSE_UP) & (depth < scene.max_distance)
    return len(scene.segmentation.planes) < _PLANES_OF_A_ROOM or bool(is_seen.mean() < _MOSTLY)
