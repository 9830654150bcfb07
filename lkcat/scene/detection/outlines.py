"""Candidates from the picture alone."""

from __future__ import annotations

import numpy as np

from lkcat.pictures.proposals import propose
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.sensors.flow import moved_box
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.settings import PipelineSettings

_DISTINCT = 0.48
"""The objectness from which a proposal is an object even if it gets no name."""


class OutlineDetector:
    name = "picture"

    def detect(self, observation: Observation, settings: PipelineSettings) -> list[Candidate]:
        zoom = np.eye(2, 3) / observation.thumbnail.scale
        return [
            Candidate(
                observation.clipped(moved_box(box, zoom)), tentative=score < _DISTINCT, objectness=score
            )
            for box, score in propose(observation.thumbnail.image, settings.proposals)
        ]
