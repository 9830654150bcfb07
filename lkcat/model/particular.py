"""Particular objects, such as "my mug": the SVM proposes one, and its keypoint templates decide."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lkcat.compute.threads import parallel_map
from lkcat.kernels.templates import KeypointTemplate, matches_any
from lkcat.model.examples import View
from lkcat.pictures.pixels import Image

_MOST_VIEWS = 100
_TRIED_VIEWS = 8  # That are matched with the other views, to see whether the object has texture.
_TEXTURED_SHARE = 1 / 3  # It has if this share of them match,
_TEXTURED_POINTS = 60  # or if a view has so many keypoints on average.
_WORTH_MATCHING = 0.05  # The probability of an object and its kind together.
_PROVEN = 0.999  # The probability that matching, or failing to, tells the truth.


@dataclass(frozen=True, eq=False)
class Particular:
    kind: str
    views: Sequence[View]

    @cached_property
    def templates(self) -> list[KeypointTemplate]:
        """Empty for an object with so little texture that its views do not even match one another."""
        views = [view for view in self.views if view.jpeg][-_MOST_VIEWS:]
        templates = list(parallel_map(lambda view: KeypointTemplate.of(*view.decoded()), views))
        tried = templates[:: max(len(templates) // _TRIED_VIEWS, 1)]
        found = sum(matches_any(one, [other for other in templates if other is not one]) for one in tried)
        detailed = sum(len(one.points) for one in templates) >= _TEXTURED_POINTS * len(templates)
        return templates if detailed or found >= _TEXTURED_SHARE * len(tried) else []


def verified(
    scores: dict[str, float], crop: Image, particulars: Mapping[str, Particular]
) -> dict[str, float]:
    """The probabilities after matching the templates. What a look-alike loses goes to its kind."""
    seen = None
    for name, particular in particulars.items():
        if not particular.templates:
            continue
        if scores[name] + scores.get(particular.kind, 0) >= _WORTH_MATCHING:
            seen = seen or KeypointTemplate.of(crop)
            if matches_any(seen, particular.templates):
                return {
                    other: (1 - _PROVEN) * score + _PROVEN * (other == name)
                    for other, score in scores.items()
                }
        lost, scores = _PROVEN * scores[name], dict(scores)
        scores[name] -= lost
        if particular.kind in scores:
            scores[particular.kind] += lost
    return scores
