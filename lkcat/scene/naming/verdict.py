"""One answer for an object, from the model's views and the detector's names."""

from __future__ import annotations

import math
from collections.abc import Collection

from lkcat.model.model import Model
from lkcat.model.prediction import Basis, Prediction
from lkcat.scene.detection.detector import ACCEPTED, Candidate
from lkcat.scene.detection.learned.things import thing_called

_TOO_SMALL, _TOO_LARGE = 4.0, 2.5
"""Factors by which a thing may differ from its usual size. It is often seen only in part."""
_SIZE_PENALTY = 4.0
"""Logits for each doubling beyond those."""
_OPINION = 1.5
"""Logits that the model adds to a name of which it is sure."""
_CERTAIN = 1 - 1e-6


def _misfit(name: str, candidate: Candidate) -> float:
    """Doublings by which the measured size is implausible for the name."""
    if not (candidate.optical and (thing := thing_called(name))):
        return 0.0
    ratio = max(*candidate.optical.size, 1e-3) / thing.size
    return max(math.log2(ratio / _TOO_LARGE), -math.log2(ratio * _TOO_SMALL), 0.0)


def verdict(
    candidate: Candidate, seen: Prediction | None, model: Model, asked: Collection[str]
) -> Prediction | None:
    """`seen` is the model's answer. It stands for what the user taught, and for a segment of depth.

    Of the names that the detector accepts, one that is asked for comes first.
    """
    if not candidate.chances:
        return seen
    scores, by_views = dict(seen.scores if seen else {}), seen.scores if seen else {}
    for name, chance in candidate.chances.items():
        chance = min(max(chance, 1 - _CERTAIN), _CERTAIN)
        change = _OPINION * by_views.get(name, 0.0) - _SIZE_PENALTY * _misfit(name, candidate)
        odds = chance / (1 - chance) * math.exp(change)
        scores[name] = odds / (1 + odds)
    if seen and (known := seen.category):
        is_rivalled = any(scores[other] >= ACCEPTED > scores[known] for other in candidate.chances)
        if known in model.own_categories or not (candidate.objectness or is_rivalled):
            scores[known] = max(scores[known], seen.confidence)
            return Prediction(known, known, scores[known], scores, candidate.box)
    best = max(candidate.chances, key=lambda name: (name in asked and scores[name] >= ACCEPTED, scores[name]))
    basis: Basis = "views" if seen and seen.category == best else "name"
    accepted = best if scores[best] >= ACCEPTED else None
    return Prediction(accepted, best, scores[best], scores, candidate.box, basis)
