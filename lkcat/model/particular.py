"""Particular objects, such as "my mug": the SVM proposes one, and its print decides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lkcat.compute.threads import parallel_map
from lkcat.kernels.prints import Print, same_print
from lkcat.model.examples import View
from lkcat.pictures.pixels import Image

_MOST_VIEWS = 100
_WORTH_A_LOOK = 0.05
_PROVEN = 0.999


@dataclass(frozen=True, eq=False)
class Particular:
    kind: str
    views: Sequence[View]

    @cached_property
    def prints(self) -> list[Print]:
        """Empty for a plain object, whose views do not even find one another by their print."""
        views = [view for view in self.views if view.jpeg][-_MOST_VIEWS:]
        prints = list(parallel_map(lambda view: Print.of(*view.decoded()), views))
        tried = prints[:: max(len(prints) // 8, 1)]
        found = sum(same_print(one, [other for other in prints if other is not one]) for one in tried)
        detailed = sum(len(one.points) for one in prints) >= 60 * len(prints)
        return prints if detailed or found >= len(tried) / 3 else []


def verified(
    scores: dict[str, float], crop: Image, particulars: Mapping[str, Particular]
) -> dict[str, float]:
    """The probabilities after a look at the print. What a look-alike loses goes to its kind."""
    seen = None
    for name, particular in particulars.items():
        if not particular.prints:
            continue
        if scores[name] + scores.get(particular.kind, 0) >= _WORTH_A_LOOK:
            seen = seen or Print.of(crop)
            if same_print(seen, particular.prints):
                return {
                    other: (1 - _PROVEN) * score + _PROVEN * (other == name)
                    for other, score in scores.items()
                }
        lost, scores = 0.999 * scores[name], dict(scores)
        scores[name] -= lost
        if particular.kind in scores:
            scores[particular.kind] += lost
    return scores
