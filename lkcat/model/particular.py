"""Particular objects, such as "my mug": an SVM says that it is of their kind, and their print decides."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lkcat.compute.threads import parallel_map
from lkcat.kernels.templates import SIDE, Keypoints, KeypointTemplate, match_weight, same_print
from lkcat.model.view import View
from lkcat.pictures.overlap import edges
from lkcat.pictures.patches import Patches
from lkcat.pictures.pixels import Image

SURE = 0.9
"""The chance from which a particular object is named."""

_MOST_VIEWS = 100
_MARGIN = 0.1
_MATCHED_SHARE = 0.6  # The most of a view's points that a new view of the same side matches.
_PRINTED_SHARE = 0.2  # Of the views. In fewer, even a plain cup has shadows that look like print.
_WORTH_MATCHING = 0.05  # The probability of an object and its kind together.


def _template(view: View) -> KeypointTemplate:
    if not view.cutout:
        return KeypointTemplate.of(*view.decoded())
    cutout = view.decoded_cutout()
    image, mask = (
        Patches(part).around(edges(cutout.box), SIDE, _MARGIN, square=True)
        for part in (cutout.image, cutout.mask.astype("uint8") * 255)
    )
    return KeypointTemplate.of(image, mask[..., 0] > 127)


@dataclass(frozen=True, eq=False)
class Particular:
    kind: str
    views: Sequence[View]

    @cached_property
    def _all_templates(self) -> list[KeypointTemplate]:
        """A cutout is preferred to a crop, whose desk would match too."""
        views = [view for view in self.views if view.cutout] or [view for view in self.views if view.jpeg]
        return list(parallel_map(_template, views[-_MOST_VIEWS:]))

    @cached_property
    def templates(self) -> list[KeypointTemplate]:
        """Of the views that have enough print to tell it from a look-alike."""
        printed = [
            one for one in self._all_templates if same_print(_MATCHED_SHARE * one.weights.sum()) >= SURE
        ]
        return printed if len(printed) >= _PRINTED_SHARE * self.examined_views else []

    @property
    def examined_views(self) -> int:
        return len(self._all_templates)


def verified(
    scores: Mapping[str, float], crop: Image, particulars: Mapping[str, Particular]
) -> dict[str, float]:
    """The probabilities after matching the print. What a particular object loses goes to its kind."""
    scores, worth = dict(scores), []
    for name, particular in particulars.items():
        lost, scores[name] = scores.get(name, 0.0), 0.0
        if particular.kind:
            scores[particular.kind] = lost = min(scores.get(particular.kind, 0.0) + lost, 1.0)
        worth += [name] * (lost >= _WORTH_MATCHING)
    if not worth:
        return scores
    seen = Keypoints.of(crop)
    chance, name = max((same_print(match_weight(seen, particulars[one].templates)), one) for one in worth)
    if chance < SURE:  # It is of that kind either way, which a doubt must not hide.
        return scores | {name: min(chance, 1 - min(sum(scores.values()), 1))}
    return {other: (1 - chance) * score for other, score in scores.items()} | {name: chance}
