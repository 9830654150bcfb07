"""The networks' boxes as candidates, joined with those of depth."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.model.model import Model
from lkcat.pictures.box import Box
from lkcat.scene.detection.detector import ACCEPTED, Candidate
from lkcat.scene.detection.learned import calibration
from lkcat.scene.detection.learned.passes import load_networks
from lkcat.scene.detection.learned.search import Search
from lkcat.scene.detection.learned.searches import Searches
from lkcat.scene.detection.learned.words import Word, is_english, words_for
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.settings import PipelineSettings

WORTH_A_TRACK, _WEAK = 0.25, 0.003
"""The chance of some name from which a box is a candidate; the same where weak ones are asked for."""
_DISTINCT = 0.5
"""The objectness from which a box is an object even if it gets no name."""
_SAME_OBJECT, _SAME_EXTENT = 0.5, 0.75
"""IoU from which a segment of depth is a box's object, and from which it shows all of it."""


class LearnedDetector:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._worker = ThreadPoolExecutor(1, "lkcat-detector")
        self._searches = Searches(self._worker, live)
        self._words: tuple[object, dict[str, Word]] = None, {}
        self._chances: tuple[object, Floats] = None, np.empty(0, np.float32)
        self._encoding: dict[Word, Future[Floats]] = {}

    @staticmethod
    def warm_up() -> None:
        load_networks()
        is_english("cup")

    def complete(
        self,
        observation: Observation,
        segments: Sequence[Candidate] | None,
        model: Model,
        settings: PipelineSettings,
        asked: Collection[str],
        idle: bool = False,
        weak: bool = False,
    ) -> list[Candidate] | None:
        """The `segments` of depth with the chances of names, and the objects that they miss.

        Without depth, further boxes are proposed for the categories that the user taught.
        """
        served = self._searches.serve(observation, idle)
        words = self._ready_words(model, settings, asked)
        if served is None:
            return None if segments is None else list(segments)
        found, carrier = served
        if (key := (found, words)) != self._chances[0]:
            columns = [calibration.chances(word, found.evidence(word)) for word in words.values()]
            self._chances = key, np.reshape(columns, (-1, len(found.boxes))).T
        chances = self._chances[1]
        best = chances.max(axis=1, initial=0)
        chosen = [i for i in np.argsort(-best) if best[i] >= (_WEAK if weak else WORTH_A_TRACK)]
        if segments is None:
            chosen += _proposals(found, settings.proposals, bool(model.own_categories))
        candidates = []
        for index in dict.fromkeys(chosen):
            origin = found.box(index, *carrier.origin.frame_size)
            if origin.area and (box := carrier.carry(origin)) and box.area:
                objectness = float(found.objectness[index])
                tentative = segments is not None or objectness < _DISTINCT
                named = dict(zip(words, chances[index].tolist(), strict=True))
                candidates.append(Candidate(box, tentative=tentative, objectness=objectness, chances=named))
        return _joined(segments or [], candidates)

    def _ready_words(
        self, model: Model, settings: PipelineSettings, asked: Collection[str]
    ) -> dict[str, Word]:
        """Live, a text counts once the worker has encoded it."""
        if (key := (model, settings.names, asked)) != self._words[0]:
            self._words = key, words_for(model, settings.listed_names, asked)
            texts = (word for word in self._words[1].values() if self._live and not word.thing)
            self._encoding = {word: self._worker.submit(getattr, word, "vector") for word in texts}
        waiting = {word for word, vector in self._encoding.items() if not vector.done()}
        return {name: word for name, word in self._words[1].items() if word not in waiting}


def _proposals(found: Search, count: int, also_faint: bool) -> list[int]:
    best = np.argsort(-found.objectness)[:count]
    return [index for index in best if also_faint or found.objectness[index] >= _DISTINCT]


def _joined(segments: Sequence[Candidate], boxes: list[Candidate]) -> list[Candidate]:
    """Each segment takes the place of the likeliest box that shows it. `boxes` has the likeliest first."""
    joined, rest = [], list(boxes)
    for segment in segments:
        if partner := next((one for one in rest if one.box.iou(segment.box) > _SAME_OBJECT), None):
            rest.remove(partner)
            is_named = max(partner.chances.values(), default=0) >= ACCEPTED
            box = partner.box if is_named and partner.box.iou(segment.box) < _SAME_EXTENT else segment.box
            segment = replace(_reframed(segment, box), chances=partner.chances)
        joined.append(segment)
    return joined + rest


def _reframed(segment: Candidate, box: Box) -> Candidate:
    if box == segment.box:
        return segment
    return replace(segment, box=box, mask=segment.mask_in(box, (box.height, box.width)))
