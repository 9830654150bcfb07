"""Where in a picture the taught categories are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import sigmoid
from lkcat.learning.scanning import best_windows
from lkcat.model.finder import clutter, description
from lkcat.model.finder.description import Rows
from lkcat.model.finder.lessons import Lesson
from lkcat.model.finder.machines import Machines
from lkcat.pictures import surfaces
from lkcat.pictures.overlap import areas, local_best, overlaps, voted
from lkcat.pictures.patches import Patches
from lkcat.pictures.pixels import Image


class _Search(NamedTuple):
    """Scores are those of least squares, from about 0 to 1. All was chosen on `lab-drinks` and `lmo`."""

    windows: int = 15  # for each discriminant,
    most_windows: int = 160  # and for all
    small: float = 0.25  # what a box of `small_side` pixels loses, as one of so many; it falls with the area
    small_side: int = 32
    solid: float = 0.12  # what a box gains that is a segment of depth
    part_overlap: float = 0.45  # a part of one has this IoU with it,
    part_area: float = 0.85  # and at most this share of its area
    part_loss: float = 0.3
    refined: int = 10  # boxes whose edges are moved,
    step: float = 0.2  # by this share of a side
    ranked: int = 40  # boxes of a category
    objects: int = 12  # the most that it is found
    most_objects: int = 60
    one_object: float = 0.3  # IoU of two boxes of one category,
    one_box: float = 0.7  # and of any two
    nested: float = 0.7  # the share of a box within a better one of its category, from which it is a part
    softness: float = 0.05
    checked: int = 6  # boxes that get the learned cue: so many from the finder and from a network,
    checked_a_category: int = 3  # with these for each category,
    most_checked: int = 28  # up to this
    learned: float = 0.7  # its share in the score
    objectness: float = 0.05  # what a unit of its logarithm adds when a network's boxes are chosen
    sureness: float = 0.25  # the power of the objectness in the agreement
    agreement: float = 0.35  # what a box gains from no agreement with a network's to full


class _Rivals(NamedTuple):
    behind: float = 1.0  # the share of its distance from the best that a box loses,
    most_behind: float = 0.12  # of at most this distance
    crowd: tuple[int, int] = (2, 5)  # the ranks whose mean score tells how alike other things in view are,
    crowded: float = 0.5  # the share of it that every box loses,
    most_crowd: float = 0.3  # of at most this score


class _Chance(NamedTuple):
    """At the default `scene.min_confidence`, nine in ten of the named boxes in those sets are right."""

    gain: float = 12.0  # logits for a unit of score
    even: float = 0.455  # the score at which the chance is a half,
    even_learned: float = 0.375  # and the same with the learned cue
    usual_rate: float = 0.05  # of `train.false_accepts`


_SEARCH, _RIVALS, _CHANCE = _Search(), _Rivals(), _Chance()
_NO_BOXES = np.zeros((0, 4))


class Proposals(NamedTuple):
    """Boxes that may hold an object, by what proposed them."""

    outlines: NDArray = _NO_BOXES
    segments: NDArray = _NO_BOXES
    learned: NDArray = _NO_BOXES
    objectness: NDArray = _NO_BOXES[:, 0]
    """Of the networks' boxes."""


class Found(NamedTuple):
    boxes: NDArray
    """Left, top, right and bottom."""
    scores: NDArray
    """[boxes, categories]. A category has minus infinity where a better box stands for that place."""


@dataclass(frozen=True, eq=False)
class Finder:
    """Its SVMs are solved when they are first needed, from the lessons and the shipped clutter."""

    lessons: Sequence[Lesson]
    view_labels: Mapping[str, int]

    @cached_property
    def labels(self) -> list[int]:
        """Of the categories that it finds, rising."""
        return sorted({self.view_labels[one.views[0]] for one in self.lessons if one.right.any()})

    def _machines(self, rows: Sequence[Rows], background: Rows) -> Machines:
        places = np.searchsorted(self.labels, [self.view_labels[one.views[0]] for one in self.lessons])
        parts = zip(self.lessons, places, rows, strict=True)
        classes = np.concatenate([np.where(one.right[: len(own)], place, -1) for one, place, own in parts])
        return Machines.fit(np.vstack(rows), classes, background, len(self.labels))

    @cached_property
    def by_jets(self) -> Machines:
        return self._machines([lesson.rows for lesson in self.lessons], clutter.clutter().rows)

    @cached_property
    def by_learned(self) -> Machines | None:
        if not any(len(lesson.learned) for lesson in self.lessons):
            return None
        own = [np.hstack([one.rows[: len(one.learned)], one.learned]) for one in self.lessons]
        rows, learned = clutter.clutter()
        return self._machines(own, np.hstack([rows[: len(learned)], learned]))

    def warm_up(self) -> None:
        """Solve the SVMs, and compile and load all that `find` needs."""
        self.find(surfaces.clutter(4 * _SEARCH.small_side, np.random.default_rng(0)), Proposals())

    def chances(self, scores: NDArray, false_accepts: float) -> NDArray:
        """The probability of each category on its own. A lower rate of false accepts lowers all."""
        even = _CHANCE.even_learned if self.by_learned else _CHANCE.even
        return sigmoid(_CHANCE.gain * (scores - even) + np.log(false_accepts / _CHANCE.usual_rate))

    def find(self, image: Image, proposals: Proposals) -> Found:
        """Among the proposals and its own windows."""
        patches, (outlines, segments, learned_boxes, objectness) = Patches(image), proposals
        discriminants = [lesson.discriminant for lesson in self.lessons if lesson.discriminant]
        windows, merits = best_windows(patches, discriminants, clutter.mean_window(), _SEARCH.windows)
        boxes = np.vstack(
            [learned_boxes, segments, outlines, windows[np.argsort(-merits)[: _SEARCH.most_windows]]]
        )
        scores = self._scores(patches, boxes, segments)
        near = _neighbours(_best(boxes, scores).boxes[: _SEARCH.refined])
        boxes, scores = np.vstack([boxes, near]), np.vstack([scores, self._scores(patches, near, segments)])
        if not (learned := self.by_learned):
            return _among_rivals(_best(boxes, scores))
        count = min(_SEARCH.checked + _SEARCH.checked_a_category * len(self.labels), _SEARCH.most_checked)
        merits = scores[: len(learned_boxes)].max(axis=1) + _SEARCH.objectness * np.log(objectness)
        boxes = np.vstack([learned_boxes[np.argsort(-merits)[:count]], _best(boxes, scores).boxes[:count]])
        checked = [(patches, box) for box in boxes]
        rows = description.describe(checked, clutter.vocabulary())
        scores = (1 - _SEARCH.learned) * self.by_jets.scores(rows) + _prior(boxes, segments)
        scores += _SEARCH.learned * learned.scores(np.hstack([rows, description.embed(checked)]))
        if len(learned_boxes):
            agreement = (overlaps(boxes, learned_boxes)[0] ** 2 * objectness**_SEARCH.sureness).max(
                axis=1, keepdims=True
            )
            scores += _SEARCH.agreement * (agreement - 0.5)
        return _among_rivals(_best(boxes, scores))

    def _scores(self, patches: Patches, boxes: NDArray, segments: NDArray) -> NDArray:
        rows = description.describe([(patches, box) for box in boxes], clutter.vocabulary())
        return self.by_jets.scores(rows) + _prior(boxes, segments)


def _neighbours(boxes: NDArray) -> NDArray:
    """Each box with one edge moved in or out."""
    sizes = np.tile(boxes[:, 2:] - boxes[:, :2], 2)[:, None]
    return (boxes[:, None] + _SEARCH.step * sizes * np.vstack([np.eye(4), -np.eye(4)])).reshape(-1, 4)


def _prior(boxes: NDArray, segments: NDArray) -> NDArray:
    """What a box's scores gain where depth shows an object, and otherwise lose for its smallness.

    A box of most of such an object loses, since a bottle without its neck looks like a can.
    """
    fits = overlaps(boxes, segments)[0]
    solid = fits.max(axis=1, initial=0) ** 2
    is_part = (fits > _SEARCH.part_overlap) & (areas(boxes)[:, None] < _SEARCH.part_area * areas(segments))
    smallness = _SEARCH.small_side**2 / np.maximum(areas(boxes), 1)
    losses = _SEARCH.small * smallness * (1 - solid) + _SEARCH.part_loss * is_part.any(axis=1)
    return (_SEARCH.solid * solid - losses)[:, None]


def _among_rivals(found: Found) -> Found:
    """A box counts less beside a better one of its category, and in a picture full of things like it.

    Both are bounded, so that several objects of one category are still found.
    """
    ranked = -np.sort(-np.vstack([found.scores, np.zeros((_RIVALS.crowd[1], found.scores.shape[1]))]), axis=0)
    behind = np.minimum(ranked[0] - found.scores, _RIVALS.most_behind)
    crowd = np.minimum(ranked[slice(*_RIVALS.crowd)].mean(axis=0), _RIVALS.most_crowd)
    return Found(found.boxes, found.scores - _RIVALS.behind * behind - _RIVALS.crowded * crowd)


def _best(boxes: NDArray, scores: NDArray) -> Found:
    """Each category's best boxes, of which those in one place are then joined. The best come first."""
    places, categories, merits = [], [], []
    for category, own in enumerate(scores.T):
        ranked = np.argsort(-own)[: _SEARCH.ranked]
        kept, means = voted(boxes[ranked], own[ranked], _SEARCH.one_object, _SEARCH.objects, _SEARCH.softness)
        is_whole = ~np.triu(overlaps(means, means)[1] > _SEARCH.nested, 1).any(axis=0)
        kept = kept[is_whole]
        places.append(means[is_whole])
        categories += [category] * len(kept)
        merits += own[ranked[kept]].tolist()
    picks = np.vstack(places)
    kept, fits = local_best(picks, np.array(merits), _SEARCH.one_box, _SEARCH.most_objects)
    table, is_near = np.full((len(kept), scores.shape[1]), -np.inf), fits >= _SEARCH.one_box
    for pick in np.flatnonzero(is_near.any(axis=0)):
        table[is_near[:, pick].argmax(), categories[pick]] = merits[pick]
    return Found(picks[kept], table)
