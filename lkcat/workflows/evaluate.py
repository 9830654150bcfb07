"""How well a model does on a folder of labelled pictures."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError
from lkcat.model.model import Model
from lkcat.model.view import Progress, no_progress
from lkcat.pictures.files import open_picture
from lkcat.pictures.folders import labelled_pictures, name_key

_log = logging.getLogger(__name__)


class Share(NamedTuple):
    """So many of so many."""

    part: int
    whole: int

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which is too narrow when several pictures show the same object."""
        z = 1.96
        spread = z * math.sqrt(self.part * (self.whole - self.part) / max(self.whole, 1) + z * z / 4)
        low, high = ((self.part + z * z / 2 + sign * spread) / (self.whole + z * z) for sign in (-1, 1))
        return max(low, 0.0), min(high, 1.0)

    def __str__(self) -> str:
        return f"{self.value:.1%}" if self.whole else "-"


@dataclass(frozen=True)
class Answer:
    """What the model said of one picture."""

    path: Path
    truth: str
    known: bool
    """Whether `truth` is one of the model's categories."""
    best: str | None
    confidence: float
    accepted: bool

    @property
    def right(self) -> bool:
        return self.known and self.best == self.truth


@dataclass(frozen=True)
class Figures:
    accuracy: Share
    """Pictures of known categories whose best category is right, before any rejection."""
    right_and_accepted: Share
    wrong_and_accepted: Share
    false_accepts: Share
    """Pictures of categories that the model does not know, and that were given a name."""

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> Figures:
        known = [answer for answer in answers if answer.known]
        return cls(
            Share(sum(a.right for a in known), len(known)),
            Share(sum(a.right and a.accepted for a in known), len(known)),
            Share(sum(not a.right and a.accepted for a in known), len(known)),
            Share(sum(not a.known and a.accepted for a in answers), len(answers) - len(known)),
        )

    def as_json(self) -> dict[str, Any]:
        shares = {name: share.value for name, share in vars(self).items()}
        return {**shares, "known": self.accuracy.whole, "unknown": self.false_accepts.whole}


class Bin(NamedTuple):
    """Answers of about the same confidence."""

    confidence: float
    right: Share


@dataclass(frozen=True)
class Evaluation:
    answers: Sequence[Answer]
    threshold: float
    skipped: int = 0
    """Files that could not be read."""

    @cached_property
    def figures(self) -> Figures:
        return Figures.of(self.answers)

    @cached_property
    def categories(self) -> dict[str, Figures]:
        """The figures of each true category, the known ones first."""
        groups: dict[str, list[Answer]] = {}
        for answer in sorted(self.answers, key=lambda answer: not answer.known):
            groups.setdefault(answer.truth, []).append(answer)
        return {name: Figures.of(group) for name, group in groups.items()}

    @cached_property
    def confusion(self) -> dict[str, dict[str | None, int]]:
        """For each known category, how often each category was the best. None is a blank picture's."""
        counts: dict[str, dict[str | None, int]] = {}
        for answer in self.answers:
            if answer.known:
                row = counts.setdefault(answer.truth, {})
                row[answer.best] = row.get(answer.best, 0) + 1
        return counts

    def reliability(self, with_unknown: bool, bins: int = 10) -> list[Bin]:
        """How often answers are right, by confidence, in even bins. Empty bins are left out."""
        groups: dict[int, list[Answer]] = {}
        for answer in self.answers:
            if answer.best is not None and (answer.known or with_unknown):
                groups.setdefault(min(int(answer.confidence * bins), bins - 1), []).append(answer)
        return [
            Bin(sum(a.confidence for a in own) / len(own), Share(sum(a.right for a in own), len(own)))
            for _, own in sorted(groups.items())
        ]

    def rejection(self, thresholds: Sequence[float]) -> list[Figures]:
        """The figures that other thresholds would give."""
        confidence = np.array([-1 if a.best is None else a.confidence for a in self.answers])
        right, known = np.array([(a.right, a.known) for a in self.answers]).T

        def at(accepted: np.ndarray) -> Figures:
            pairs = (right, known), (known & ~right, known), (~known, ~known)
            shares = (Share(int((accepted & part).sum()), int(whole.sum())) for part, whole in pairs)
            return Figures(self.figures.accuracy, *shares)

        return [at(confidence >= threshold) for threshold in thresholds]

    def mistakes(self) -> list[Answer]:
        """Wrong answers and accepted unknowns, the most confident first."""
        wrong = (a for a in self.answers if not a.right and (a.known or a.accepted))
        return sorted(wrong, key=lambda answer: -answer.confidence)

    def as_json(self) -> dict[str, Any]:
        return {
            **self.figures.as_json(),
            "pictures": len(self.answers),
            "skipped": self.skipped,
            "threshold": self.threshold,
            "categories": {name: figures.as_json() for name, figures in self.categories.items()},
            "confusion": {
                truth: {best or "": count for best, count in row.items()}
                for truth, row in self.confusion.items()
            },
        }


def evaluate(model: Model, folder: str | os.PathLike[str], progress: Progress = no_progress) -> Evaluation:
    """Classify every picture of a folder (CATEGORY/**/picture).

    A subfolder is matched by a category's name or synonym; any other holds unknowns. A particular
    object is a right answer for its kind.
    """
    names = {name_key(word): name for word, name in model.synonyms.items()}
    names |= {name_key(kind): kind for kind in model.kinds.values() if kind}
    names |= {name_key(name): name for name in model.categories}
    jobs = [(name, path) for name, paths in labelled_pictures(folder).items() for path in paths]

    def answer(job: tuple[str, Path]) -> Answer | None:
        name, path = job
        try:
            said = model.classify(open_picture(path))
        except InputError as error:
            _log.warning("skipped: %s", error if str(path) in str(error) else f"{path}: {error}")
            return None
        truth = names.get(name_key(name), name)
        best = truth if model.kinds.get(said.best or "") == truth else said.best
        return Answer(path, truth, name_key(name) in names, best, said.confidence, said.category is not None)

    model.warm_up()
    answers = list(filter(None, progress(parallel_map(answer, jobs), "classifying", len(jobs))))
    if not answers:
        raise InputError(f"{folder} has no picture that can be read")
    if not any(a.known for a in answers):
        _log.warning(
            "no subfolder of %s is named after a category of the model: there is no accuracy", folder
        )
    threshold = float(model.fitted.calibration.threshold) if model.fitted else 1.0
    return Evaluation(answers, threshold, len(jobs) - len(answers))
