"""Another node's boxes as candidates."""

from __future__ import annotations

from lkcat.scene.detection.detector import Candidate
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.settings import PipelineSettings


class ExternalBoxes:
    name = "boxes"

    def detect(self, observation: Observation, settings: PipelineSettings) -> list[Candidate] | None:
        if observation.boxes is None:
            return None
        return [Candidate(box) for box in map(observation.clipped, observation.boxes) if box.area]
