"""One object in one camera's image."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.tracking.appearance import Appearance
from lkcat.scene.tracking.evidence import Evidence


class Anchor(NamedTuple):
    """Where a track last had depth, and the camera's pose then. It makes up for the camera's own motion."""

    optical: Placement
    camera_pose: Matrix


@dataclass(frozen=True, eq=False)
class Track:
    id: int
    candidate: Candidate
    """As it was last seen."""
    appearance: Appearance
    box: Box
    """Where it is expected, also while it is not seen."""
    anchor: Anchor | None = None
    evidence: Evidence = Evidence()  # noqa: RUF009  It is immutable.
    reported: bool = False
    """It counted as an object when it was last seen."""
    missed: int = 0
    """Observations since then."""
    verdict: Prediction | None = None
    """What it is, by its evidence and the detector's names. Naming sets it for the present frame."""

    @property
    def category(self) -> str | None:
        return self.verdict.category if self.verdict else None
