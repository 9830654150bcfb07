"""What every detector takes and gives."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np

from lkcat.compute.linear import Floats
from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Mask
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.sensors.observation import NoPose, Observation
from lkcat.scene.settings import PipelineSettings

ACCEPTED, CONCEIVABLE = 0.5, 0.02
"""The chance from which a name counts, and under which the detector has ruled it out."""
WORTH_A_TRACK = 0.25
"""The chance of some name from which a proposed box is a candidate."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """What may be an object in one frame. Localising gives each either `optical` or `no_pose`."""

    box: Box
    mask: Mask | None = None
    """The object's pixels over the extent of `box`, at any resolution."""
    optical: Placement | None = None
    """In the camera's optical frame."""
    no_pose: NoPose | None = None
    tentative: bool = False
    """It counts as an object only if it gets a name."""
    objectness: float = 0.0
    """Over 0 for a proposal, of which one object may have several; the best one has the most."""
    prediction: Prediction | None = None
    """Its name and scores, from a detector that knows names. The model classifies all other candidates."""
    chances: Mapping[str, float] = field(default_factory=dict)
    """The probability of some names, each on its own, to be weighed with the model's answer."""
    recognised: Mapping[str, float] = field(default_factory=dict)
    """The part in `chances` of the model's own finder, which rests on views and not on a name."""
    points: Floats | None = field(default=None, repr=False)
    """Those of the depth image that gave it its place, in that image's frame."""

    @property
    def accepted(self) -> set[str]:
        return {name for name, chance in self.chances.items() if chance >= ACCEPTED}

    @property
    def likeliest(self) -> float:
        return max(self.chances.values(), default=0.0)

    def mask_in(self, box: Box, shape: tuple[int, ...]) -> Mask:
        """Where its mask lies in a picture of `box` that has this shape; nowhere if it has none."""
        if self.mask is None:
            return np.zeros(shape[:2], bool)
        zoom = np.array([shape[1] / box.width, shape[0] / box.height])
        scale = zoom * self.box[2:] / self.mask.shape[::-1]
        matrix = np.column_stack(
            [np.diag(scale), zoom * np.subtract(self.box[:2], box[:2]) + (scale - 1) / 2]
        )
        return cv2.warpAffine(self.mask.astype(np.uint8), matrix, shape[1::-1], flags=cv2.INTER_NEAREST) > 0


class Detector(Protocol):
    @property
    def name(self) -> str:
        """What a result calls this kind of attention."""

    def detect(self, observation: Observation, settings: PipelineSettings) -> list[Candidate] | None:
        """The candidates, or None when the observation lacks what this detector works on."""
