"""One answer for an object, from the model's views and the detector's names."""

from __future__ import annotations

import math
from collections.abc import Collection

from lkcat.model.model import Model
from lkcat.model.prediction import Basis, Prediction
from lkcat.scene.detection.detector import ACCEPTED, CONCEIVABLE, Candidate
from lkcat.scene.detection.learned.things import thing_called

_USUAL, _TOO_SMALL, _TOO_LARGE = 1.5, 4.0, 2.0
"""Factors between an object's size and the usual one of a thing. It is often seen only in part."""
_SIZE_BONUS, _SIZE_PENALTY = 0.4, 4.0
"""Logits for a size within the first, and against each doubling beyond the others."""
_OPINION = 1.5
"""Logits that the model adds to a name of which it is sure."""
_CERTAIN, _LEAST_SIZE = 1 - 1e-6, 1e-3


def _by_size(name: str, candidate: Candidate) -> float:
    """The logits for a name that the measured size adds."""
    if not (candidate.optical and (thing := thing_called(name))):
        return 0.0
    ratio = max(*candidate.optical.size, _LEAST_SIZE) / thing.size
    doublings = max(math.log2(ratio / _TOO_LARGE), -math.log2(ratio * _TOO_SMALL), 0.0)
    return _SIZE_BONUS * (1 / _USUAL < ratio < _USUAL) - _SIZE_PENALTY * doublings


def verdict(
    candidate: Candidate, seen: Prediction | None, model: Model, asked: Collection[str]
) -> Prediction | None:
    """`seen` is the model's answer. It stands for what the user taught, and for a segment of depth unless
    the detector objects. Of the names that the detector accepts, one that is asked for comes first.
    """
    if not candidate.chances:
        return seen
    scores, by_views = dict(seen.scores if seen else {}), seen.scores if seen else {}
    for name, chance in candidate.chances.items():
        chance = min(max(chance, 1 - _CERTAIN), _CERTAIN)
        change = _OPINION * by_views.get(name, 0.0) + _by_size(name, candidate)
        odds = chance / (1 - chance) * math.exp(change)
        scores[name] = odds / (1 + odds)
    if seen and (known := seen.category):
        is_rivalled = any(scores[other] >= ACCEPTED > scores[known] for other in candidate.chances)
        is_ruled_out = candidate.chances.get(known, 1.0) < CONCEIVABLE
        if known in model.own_categories or not (candidate.objectness or is_rivalled or is_ruled_out):
            scores[known] = max(scores[known], seen.confidence)
            return Prediction(known, known, scores[known], scores, candidate.box)
    best = max(candidate.chances, key=lambda name: (name in asked and scores[name] >= ACCEPTED, scores[name]))
    basis: Basis = "views" if seen and seen.category == best else "name"
    accepted = best if scores[best] >= ACCEPTED else None
    return Prediction(accepted, best, scores[best], scores, candidate.box, basis)
