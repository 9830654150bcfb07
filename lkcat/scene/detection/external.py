"""Another node's boxes as candidates."""

from __future__ import annotations

from itertools import chain, repeat

from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.sensors.frame import Label
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.settings import PipelineSettings


class ExternalBoxes:
    name = "boxes"

    def detect(self, observation: Observation, settings: PipelineSettings) -> list[Candidate] | None:
        if observation.boxes is None:
            return None
        labels = observation.boxes.labels if settings.box_labels else ()
        pairs = zip(
            map(observation.clipped, observation.boxes.boxes), chain(labels, repeat(None)), strict=False
        )
        return [Candidate(box, prediction=label and _said(label, box)) for box, label in pairs if box.area]


def _said(label: Label, box: Box) -> Prediction:
    return Prediction(label.name, label.name, label.confidence, {label.name: label.confidence}, box, "label")
