"""The objects that the networks' passes over one picture agree on, and the evidence for any word at each."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats, sigmoid
from lkcat.networks.common_objects import CLASSES
from lkcat.pictures.overlap import areas, overlaps
from lkcat.scene.detection.learned.passes import Pass
from lkcat.scene.detection.learned.things import thing_called, thing_vectors, things
from lkcat.scene.detection.learned.words import Word

_MOST_BOXES, _MOST_OBJECTS = 400, 100
_ONE_OBJECT, _SPEAKS_FOR = 0.6, 0.5
"""IoU from which two boxes are one object, and from which a box's logits count for an object."""
_FULL_SAY, _MISFIT = 0.75, 4.0
"""Below the first IoU, a box's logits fall by the second for each unit that it lacks."""
_NO_EVIDENCE = -9.0


class Evidence(NamedTuple):
    """Logits for one word, with a value for each object."""

    own: Floats
    rivals: Floats
    """The soft maximum over all everyday things of another kind."""
    common: Floats | None
    """DETR's, if the word is one of its classes."""
    share: Floats
    """Of the picture's area that the object takes up."""


def text_logits(vectors: Floats, words: Floats) -> Floats:
    """[boxes, words]"""
    return vectors[:, :-1] @ words.T + vectors[:, -1:]


class _Pooling:
    """From values for one network's boxes to values for the objects: the best among those that fit."""

    def __init__(self, objects: Floats, boxes: Floats) -> None:
        fit = overlaps(objects, boxes)[0]
        self._count = len(objects)
        owners, self._members = np.nonzero(fit > _SPEAKS_FOR)
        self._penalties = _MISFIT * np.minimum(fit[owners, self._members] - _FULL_SAY, 0)[:, None]
        self._owners, self._starts = np.unique(owners, return_index=True)

    def __call__(self, logits: Floats) -> Floats:
        pooled = np.full((self._count, logits.shape[1]), _NO_EVIDENCE, np.float32)
        if len(self._members):
            pooled[self._owners] = np.maximum.reduceat(logits[self._members] + self._penalties, self._starts)
        return pooled


class Search:
    def __init__(self, passes: Sequence[Pass]) -> None:
        self.passes = tuple(passes)
        logits = [text_logits(one.vectors, thing_vectors()) for one in passes]
        boxes = np.vstack([*(one.boxes for one in passes), *(one.common_boxes for one in passes)])
        best = [each.max(axis=1) for each in (*logits, *(one.common_logits for one in passes))]
        self.boxes = _merged(boxes, sigmoid(np.concatenate(best)))
        self._poolings = [_Pooling(self.boxes, one.boxes) for one in passes]
        self._odds = self._mean_odds(logits)
        common = [_Pooling(self.boxes, one.common_boxes)(one.common_logits) for one in passes]
        self._common: Floats = np.mean(common, axis=0)
        self.objectness: Floats = sigmoid(np.log(self._odds.max(axis=1)))
        """How much each object looks like any everyday thing."""

    def evidence(self, word: Word) -> Evidence:
        if word.thing:
            odds = self._odds[:, word.thing.number]
        else:
            odds = self._mean_odds([text_logits(one.vectors, word.vector[None]) for one in self.passes])[:, 0]
        column = _columns().get(word.thing.number) if word.thing else None
        common = None if column is None else self._common[:, column]
        return Evidence(np.log(odds), np.log(self._odds @ _rivals(word)), common, areas(self.boxes))

    def _mean_odds(self, logits: Sequence[Floats]) -> Floats:
        return np.mean(
            [np.exp(pool(each)) for pool, each in zip(self._poolings, logits, strict=True)], axis=0
        )


def _merged(boxes: Floats, weights: Floats) -> Floats:
    """Non-maximum suppression, after which each box is the weighted mean of those that it stands for."""
    order = np.argsort(-weights)[:_MOST_BOXES]
    boxes, weights = boxes[order], weights[order]
    same = (overlaps(boxes, boxes)[0] >= _ONE_OBJECT) | np.eye(len(boxes), dtype=bool)
    kept, taken = [], np.zeros(len(boxes), bool)
    for index in range(len(boxes)):
        if not taken[index]:
            kept.append(index)
            taken |= same[index]
    votes = same[kept[:_MOST_OBJECTS]] * weights
    return votes @ boxes / votes.sum(axis=1, keepdims=True)


@functools.cache
def _columns() -> dict[int, int]:
    return {thing.number: column for column, name in enumerate(CLASSES) if (thing := thing_called(name))}


@functools.lru_cache(2048)
def _rivals(word: Word) -> NDArray[np.float32]:
    """1 for each thing that is not the word, a kind of it, or its own kind, as their last words tell."""
    names = {*word.thing.names} if word.thing else {word.text}
    heads = {name.split()[-1] for name in names}
    related = (
        heads & {*other.names} or names & {name.split()[-1] for name in other.prompts} or other is word.thing
        for other in things()
    )
    return np.array([not is_related for is_related in related], np.float32)
