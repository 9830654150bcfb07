"""How well a model finds the objects of labelled scenes."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.model.model import Model
from lkcat.model.prediction import Prediction
from lkcat.model.view import Progress, no_progress
from lkcat.pictures.box import Box
from lkcat.pictures.files import open_picture
from lkcat.pictures.folders import is_reserved, name_key
from lkcat.pictures.labels.scenes import Scene
from lkcat.scene.pipeline import Pipeline, PipelineSettings, find_objects
from lkcat.scene.world.grammar import NotUnderstoodError, UnknownCategoryError
from lkcat.workflows.evaluate import Share

RIGHT_IOU, LEAST_SIDE = 0.5, 32
"""Boxes with less area than a square of this side count neither way, and nor do crowds."""

_log = logging.getLogger(__name__)


class Truth(NamedTuple):
    name: str
    box: Box
    is_crowd: bool = False

    @property
    def counts(self) -> bool:
        return not self.is_crowd and self.box.area >= LEAST_SIDE**2


class Matching(NamedTuple):
    right: list[Prediction]
    false: list[Prediction]
    missed: list[Truth]


class SceneAnswer(NamedTuple):
    path: Path
    truths: Sequence[Truth]
    found: Sequence[Prediction]

    def matching(self, name: str, confidence: Callable[[Prediction], float]) -> Matching:
        """Each box that has some confidence takes the free object that it overlaps most, the surest first."""
        own = [truth for truth in self.truths if truth.name == name]
        right, false, free = [], [], [truth for truth in own if truth.counts]
        for one in sorted(filter(confidence, self.found), key=confidence, reverse=True):
            best = max(free, key=lambda truth: one.box.iou(truth.box), default=None)
            if best and one.box.iou(best.box) >= RIGHT_IOU:
                free.remove(best)
                right.append(one)
            elif Truth(name, one.box).counts and not any(_excuses(truth, one.box) for truth in own):
                false.append(one)
        return Matching(right, false, free)

    def named(self, names: Sequence[str]) -> Matching:
        """Of the boxes that were given one of these names."""
        each = [self.matching(name, lambda one: one.confidence * (one.category == name)) for name in names]  # noqa: B023
        return Matching._make([item for matching in each for item in matching[part]] for part in range(3))


def _excuses(truth: Truth, box: Box) -> bool:
    return not truth.counts and box.iou(truth.box) >= RIGHT_IOU


class CategoryFigures(NamedTuple):
    average_precision: float
    """Over all candidates, accepted or not."""
    named: Share
    """Of the objects."""
    right: Share
    """Of the named boxes."""

    def as_json(self) -> dict[str, Any]:
        false = self.right.whole - self.right.part
        return {
            "ap50": self.average_precision,
            "objects": self.named.whole,
            "right": self.named.part,
            "false": false,
        }


def category_figures(answers: Sequence[SceneAnswer], name: str) -> CategoryFigures:
    ranked = [answer.matching(name, lambda one: one.scores.get(name, 0.0)) for answer in answers]
    rows = sorted(
        (-one.scores[name], hit) for m in ranked for hit in (0, 1) for one in (m.false, m.right)[hit]
    )
    hits, objects = np.array([hit for _, hit in rows], int), sum(len(m.right) + len(m.missed) for m in ranked)
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    area = float(np.maximum.accumulate(precisions[::-1])[::-1] @ hits) / max(objects, 1)
    named = [answer.named([name]) for answer in answers]
    right, false = sum(len(m.right) for m in named), sum(len(m.false) for m in named)
    return CategoryFigures(area, Share(right, objects), Share(right, right + false))


def overall(figures: Sequence[CategoryFigures]) -> CategoryFigures:
    """The mean precision is over the categories that have objects."""
    precisions = [one.average_precision for one in figures if one.named.whole]
    named, right = (Share(*map(sum, zip(*(one[part] for one in figures), strict=True))) for part in (1, 2))
    return CategoryFigures(sum(precisions) / max(len(precisions), 1), named, right)


@dataclass(frozen=True)
class SceneEvaluation:
    answers: Sequence[SceneAnswer]
    names: Sequence[str]
    unknown: Sequence[str]
    """The labels' names that the model cannot look for."""
    skipped: Sequence[str]
    """Why each picture that was left out could not be read."""

    @cached_property
    def categories(self) -> Mapping[str, CategoryFigures]:
        return {name: category_figures(self.answers, name) for name in self.names}

    @cached_property
    def figures(self) -> CategoryFigures:
        return overall([*self.categories.values()])

    def mistakes(self) -> list[tuple[SceneAnswer, Matching]]:
        """The scenes with a false or a missed box, those with most false ones first."""
        judged = ((answer, answer.named(self.names)) for answer in self.answers)
        wrong = (pair for pair in judged if pair[1].false or pair[1].missed)
        return sorted(wrong, key=lambda pair: (-len(pair[1].false), -len(pair[1].missed)))

    def as_json(self) -> dict[str, Any]:
        total = self.figures.as_json()
        return {
            "map50": total.pop("ap50"),
            **total,
            "pictures": len(self.answers),
            "skipped": len(self.skipped),
            "categories": {name: figures.as_json() for name, figures in self.categories.items()},
            "unknown": list(self.unknown),
            "wrong_scenes": [str(answer.path) for answer, _ in self.mistakes()],
        }


def evaluate_scenes(
    model: Model, scenes: Sequence[Scene], settings: PipelineSettings, progress: Progress = no_progress
) -> SceneEvaluation:
    """Look for the labels' names in each scene, as `lkcat find --for` does."""
    labels = [label.name for scene in scenes for label in scene.labels if not is_reserved(label.name)]
    spellings, pipeline = {name_key(name): name for name in sorted(set(labels))}, Pipeline(model, settings)

    def is_known(name: str) -> bool:
        try:
            query = pipeline.understand(name)
        except (NotUnderstoodError, UnknownCategoryError):
            return False
        return bool(query.categories) and not any(wanted.is_any for wanted in query.alternatives)

    if not (names := [name for name in spellings.values() if is_known(name)]):
        raise InputError(
            f"the model knows none of the labels' names: {', '.join(spellings.values()) or 'none'}"
        )

    def answer(scene: Scene) -> SceneAnswer | str:
        try:
            boxes = scene.boxes(pixels := open_picture(scene.path))
            found = find_objects(model, pixels, settings=settings, names=names, weak=True).detections
        except InputError as error:
            reason = str(error) if str(scene.path) in str(error) else f"{scene.path}: {error}"
            _log.warning("skipped: %s", reason)
            return reason
        pairs = zip(scene.labels, boxes, strict=True)
        truths = [Truth(spellings.get(name_key(one.name), ""), box, one.is_crowd) for one, box in pairs]
        return SceneAnswer(scene.path, truths, [one.prediction for one in found])

    pipeline.prepare_for(model)
    outcomes = list(progress(parallel_map(answer, scenes), "searching", len(scenes)))
    if not (answers := [one for one in outcomes if isinstance(one, SceneAnswer)]):
        raise InputError("none of the labelled pictures can be read")
    unknown = [name for name in spellings.values() if name not in names]
    evaluation = SceneEvaluation(answers, names, unknown, [one for one in outcomes if isinstance(one, str)])
    if not evaluation.figures.named.whole:
        raise InputError(
            f"no labelled box of a name that the model knows covers {LEAST_SIDE}x{LEAST_SIDE} pixels"
        )
    return evaluation
