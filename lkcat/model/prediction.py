"""A model's answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from lkcat.pictures.box import Box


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

    def as_json(self) -> dict[str, Any]:
        return {**vars(self), "box": list(self.box)}
