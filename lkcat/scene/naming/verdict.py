"""One answer for an object, from the model's views and the detector's names."""

from __future__ import annotations

import math
from collections.abc import Collection

from lkcat.model.model import Model
from lkcat.model.particular import SURE
from lkcat.model.prediction import Basis, Prediction
from lkcat.scene.detection.detector import ACCEPTED, CONCEIVABLE, Candidate
from lkcat.scene.detection.learned.things import thing_called

_USUAL, _TOO_SMALL, _TOO_LARGE = 1.5, 4.0, 2.0
"""Factors between an object's size and the usual one of a thing. It is often seen only in part."""
_SIZE_BONUS, _SIZE_PENALTY = 0.4, 4.0
"""Logits for a size within the first, and against each doubling beyond the others."""
_OPINION = 1.5
"""Logits that the model adds to a name of which it is sure."""
_SECOND_OPINION = 4.0
"""The same for the finder's chance of a segment of depth, which also loses by a rival's lead."""
_CERTAIN, _LEAST_SIZE = 1 - 1e-6, 1e-3


def _by_size(name: str, candidate: Candidate) -> float:
    """The logits for a name that the measured size adds."""
    far = candidate.no_pose.size if candidate.no_pose else 0.0
    size = max(*candidate.optical.size, _LEAST_SIZE) if candidate.optical else far
    if not (size and (thing := thing_called(name))):
        return 0.0
    ratio = size / thing.size
    doublings = max(math.log2(ratio / _TOO_LARGE), -math.log2(ratio * _TOO_SMALL), 0.0)
    return _SIZE_BONUS * (1 / _USUAL < ratio < _USUAL) - _SIZE_PENALTY * doublings


def _weighed(chance: float, logits: float) -> float:
    chance = min(max(chance, 1 - _CERTAIN), _CERTAIN)
    odds = chance / (1 - chance) * math.exp(logits)
    return odds / (1 + odds)


def _stands(known: str, scores: dict[str, float], candidate: Candidate, model: Model) -> bool:
    """Whether the name that the model gives to a box's crop holds against the detector and the finder.

    A crop's threshold suits a few objects, and not the many boxes that are merely proposed.
    """
    if known in model.own_categories:
        return not (candidate.objectness and known in model.findable)
    is_ruled_out = candidate.chances.get(known, 1.0) < CONCEIVABLE
    is_rivalled = any(scores[other] >= ACCEPTED > scores[known] for other in candidate.chances)
    return not (candidate.objectness or is_rivalled or is_ruled_out)


def verdict(
    candidate: Candidate, seen: Prediction | None, model: Model, asked: Collection[str], least: float
) -> Prediction | None:
    """`seen` is the model's answer to the crop. What the user taught comes first, and the finder needs the
    confidence `least` for it. Of the names that the detector accepts, one that is asked for comes first.
    """
    if not candidate.chances:
        return seen
    scores, by_views, found = dict(seen.scores if seen else {}), seen.scores if seen else {}, {}
    for name, chance in candidate.chances.items():
        opinion = by_views.get(name, 0.0)
        if chance > candidate.recognised.get(name, -1):
            scores[name] = _weighed(chance, _OPINION * opinion + _by_size(name, candidate))
        else:
            opinion -= max(by_views.values(), default=0.0) - opinion
            is_weighed = not (candidate.objectness or name in model.kinds)
            scores[name] = found[name] = _weighed(chance, _SECOND_OPINION * opinion * is_weighed)
    if seen and (known := seen.category) and _stands(known, scores, candidate, model):
        scores[known] = max(scores[known], seen.confidence)
        if not any(
            found.get(name, 0) >= max(least, SURE) for name, kind in model.kinds.items() if kind == known
        ):
            return Prediction(known, known, scores[known], scores, candidate.box)
    needed = {name: max(least, SURE) if name in model.kinds else least for name in found}
    accepted = [name for name in candidate.chances if scores[name] >= needed.get(name, ACCEPTED)]

    def rank(name: str) -> tuple[bool, bool, float]:
        return candidate.recognised.get(name, 0) >= least, name in asked, scores[name]

    best = max(accepted, key=rank) if accepted else max(candidate.chances, key=scores.__getitem__)
    is_by_views = best in found or rank(best)[0] or (seen and seen.category == best)
    basis: Basis = "views" if is_by_views else "name"
    return Prediction(best if accepted else None, best, scores[best], scores, candidate.box, basis)
