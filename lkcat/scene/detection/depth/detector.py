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


class DepthDetector:
    """It segments each depth image once, however many frames and stages that serves."""

    name = "depth"

    def __init__(self) -> None:
        self._scene: DepthScene | None = None
        self._max_distance = 0.0

    def scene(self, observation: Observation, settings: PipelineSettings) -> DepthScene | None:
        if (depth := observation.depth) is None:
            return None
        last = self._scene if self._max_distance == settings.max_distance else None
        if last is None or last.depth is not depth:
            is_known = last and last.depth.surface is depth.surface
            found = (
                last.segmentation
                if last and is_known
                else segment(depth.surface, depth.up, settings.max_distance)
            )
            self._scene, self._max_distance = (
                DepthScene(depth, found, observation.thumbnail),
                settings.max_distance,
            )
        return self._scene

    def detect(self, observation: Observation, settings: PipelineSettings) -> list[Candidate] | None:
        if (scene := self.scene(observation, settings)) is None:
            return None
        is_flat = scene.segmentation.planes < _PLANES_OF_A_ROOM and not any(
            c.optical for c in scene.candidates
        )
        outlines = (
            OutlineDetector().detect(observation, settings)
            if is_flat and settings.attention == "auto"
            else []
        )
        return scene.candidates + [replace(candidate, tentative=True) for candidate in outlines]
