"""The boxes of the networks and of the model's finder as candidates, joined with those of depth."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.compute.threads import background_worker
from lkcat.model.model import Model
from lkcat.scene.detection.detector import ACCEPTED, CONCEIVABLE, WORTH_A_TRACK, Candidate
from lkcat.scene.detection.learned import calibration
from lkcat.scene.detection.learned.findings import Findings
from lkcat.scene.detection.learned.passes import load_networks
from lkcat.scene.detection.learned.searches import KEPT_SEARCHES, Searches, Served, Task
from lkcat.scene.detection.learned.words import Word, is_english, words_for
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.settings import PipelineSettings

_WEAK = 0.003
"""The chance of some name from which a box is a candidate, where weak ones are asked for."""
_DISTINCT = 0.5
"""The objectness from which a box is an object even if it gets no name."""
_SAME_OBJECT, _SAME_EXTENT = 0.5, 0.75
"""IoU from which a segment of depth is a box's object, and from which it shows all of it."""
_LARGE_PART, _WITHIN, _SURE = 0.25, 0.8, 0.8
"""A segment's share of a box, its own share that lies in the box, and the chance of a name."""


class LearnedDetector:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._worker = background_worker("lkcat-detector")
        self._searches = Searches(self._worker, live)
        self._words: tuple[object, dict[str, Word]] = None, {}
        self._encoding: dict[Word, Future[Floats]] = {}
        self._chances = functools.lru_cache(KEPT_SEARCHES)(_chances)

    @staticmethod
    def warm_up() -> None:
        load_networks()
        calibration.warm_up()
        is_english("lkcat")  # Not in the dictionary, so the tokens load too.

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

        Without depth, the boxes that may hold an object of any kind are among them.
        """
        by_name = settings.uses_detector(model)
        places = None if segments is None else [one.box for one in segments if not one.objectness]
        if not (served := self._searches.serve(observation, Task(model, by_name, places, idle))):
            return None if segments is None else list(segments)
        words = tuple(self._ready_words(model, settings, asked).items()) if by_name else ()
        newest, least = served[0], _WEAK if weak else WORTH_A_TRACK
        proposed = [] if segments is not None else _proposals(newest.findings, settings.proposals, model)
        boxes = [*self._boxes(newest, model, words, min(least, CONCEIVABLE) if segments else least, proposed)]
        for age, older in enumerate(served[1:], 1):
            boxes += [
                one
                for one in self._boxes(older, model, words, ACCEPTED)
                if not any(newer.carrier.showed(one.box) for newer in served[:age])
            ]
        if segments is None:
            return [replace(one, tentative=one.objectness < _DISTINCT) for one in boxes]
        groups = {one for one in boxes if _is_group(one, segments)}
        judged = [*dict(words), *model.findable & newest.findings.model.findable]
        joined = [_joined(segment, boxes, groups, newest, judged) for segment in segments]
        return joined + [one for one in boxes if one.likeliest >= least and one not in groups]

    def _boxes(
        self,
        served: Served,
        model: Model,
        words: tuple[tuple[str, Word], ...],
        least: float,
        proposed: Sequence[int] = (),
    ) -> Iterator[Candidate]:
        """Those that are still there and have some name with the chance `least`, the likeliest first."""
        found, carrier = served
        names, chances, recognised = self._chances(found, model, words)
        best = chances.max(axis=1, initial=0)
        for index in dict.fromkeys([*np.argsort(-best)[: np.count_nonzero(best >= least)], *proposed]):
            origin = found.box(index, *carrier.origin.frame_size)
            if origin.area and (box := carrier.carry(origin)) and box.area:
                named = dict(zip(names, chances[index].tolist(), strict=True))
                pairs = zip(names, recognised[index].tolist(), strict=True)
                own = {name: chance for name, chance in pairs if name in model.findable}
                objectness = float(found.objectness[index])
                yield Candidate(box, tentative=True, objectness=objectness, chances=named, recognised=own)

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


class _Chances(NamedTuple):
    """[objects, names]. The finder's chance of a name is 0 where it does not know the name."""

    names: list[str]
    either: NDArray
    recognised: NDArray


def _chances(found: Findings, model: Model, words: tuple[tuple[str, Word], ...]) -> _Chances:
    """Under the names of `model`, which may have changed since the search."""
    names = list(dict.fromkeys([*dict(words), *sorted(model.findable)]))
    by_name, recognised = np.zeros((2, len(found.boxes), len(names)))
    if search := found.search:
        for column, (_, word) in enumerate(words):
            by_name[: len(search.boxes), column] = calibration.chances(word, search.evidence(word))
    now = (
        {}
        if found.model is model
        else dict.fromkeys(found.model.categories, "") | model.names_since(found.model)
    )
    columns = {
        old: names.index(new) for old in found.model.findable if (new := now.get(old, old)) in model.findable
    }
    for row, chances in enumerate(found.recognised):
        for name in chances.keys() & columns.keys():
            recognised[row, columns[name]] = chances[name]
    return _Chances(names, np.maximum(by_name, recognised), recognised)


def _proposals(found: Findings, count: int, model: Model) -> list[int]:
    """The distinct objects, and more where categories that the finder lacks may be among them."""
    best, takes_any = np.argsort(-found.objectness)[:count], model.own_categories - model.findable
    return [index for index in best if takes_any or found.objectness[index] >= _DISTINCT]


def _is_group(boxed: Candidate, segments: Sequence[Candidate]) -> bool:
    """Whether depth shows two large objects in a box, such as a stack. Only a sure name overrules that."""
    box = boxed.box
    large = (one.box for one in segments if one.box.area >= _LARGE_PART * box.area)
    return (
        WORTH_A_TRACK <= boxed.likeliest < _SURE
        and sum(box.intersection(part).area >= _WITHIN * part.area for part in large) > 1
    )


def _joined(
    segment: Candidate,
    boxes: list[Candidate],
    groups: Collection[Candidate],
    newest: Served,
    names: Collection[str],
) -> Candidate:
    """A segment in the place of the likeliest box that shows it, which is taken out of `boxes`."""
    partner = next((one for one in boxes if one.box.iou(segment.box) > _SAME_OBJECT), None)
    if partner is None:
        is_judged = newest.carrier.is_unchanged(segment.box)
        return replace(segment, chances=dict.fromkeys(names, 0.0)) if is_judged else segment
    boxes.remove(partner)
    box = partner.box
    if partner not in groups and partner.likeliest >= WORTH_A_TRACK and box.iou(segment.box) < _SAME_EXTENT:
        segment = replace(segment, box=box, mask=segment.mask_in(box, (box.height, box.width)))
    return replace(segment, chances=partner.chances, recognised=partner.recognised)
