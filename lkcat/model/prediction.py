"""A model's answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from lkcat.pictures.box import Box

Basis = Literal["views", "name", "label"]


@dataclass(frozen=True)
class Prediction:
    category: str | None
    """None when the picture shows none of the categories."""
    best: str | None
    """The most likely category, accepted or not. None only for a crop without features."""
    confidence: float
    """The probability that `best` is right."""
    scores: dict[str, float]
    """The probability of each category. What they lack to one is that of "unknown"."""
    box: Box
    """The part of the picture that was looked at."""
    basis: Basis = "views"
    """What it rests on: the model's views, the detector's knowledge of a name, or another node's label."""

    def as_json(self) -> dict[str, Any]:
        return {**{key: value for key, value in vars(self).items() if key != "basis"}, "box": list(self.box)}
