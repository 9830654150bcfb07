"""What the experiments share: resumable steps, pools of feature sets, partitions and model selection."""

from __future__ import annotations

import itertools
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.threads import parallel_map
from lkcat.features.extract import FeatureSettings, extract
from lkcat.features.feature_set import FeatureSet
from lkcat.kernels.local import KernelSettings, gram, pack
from lkcat.learning.svm import SvmSettings, fit_svm
from lkcat.pictures.variations import scaled
from reproduction.data import View

Chosen = NDArray[np.bool_]

PARTITIONS = range(5)
GAMMAS = (2, 5, 12)
GRIDS: dict[str, list[dict[str, Any]]] = {
    "none": [{"constraint": "none", "gamma": gamma} for gamma in (*GAMMAS, 30)],
    "distance": [
        {"gamma": gamma, "sigma": sigma} for gamma, sigma in itertools.product(GAMMAS, (12, 25, 60))
    ],
    "profile": [
        {"constraint": "profile", "gamma": gamma, "profile_sigma": sigma}
        for gamma, sigma in itertools.product(GAMMAS[1:], (8, 20))
    ],
}


@dataclass(eq=False)
class Lab:
    data: Path
    cache: Path
    images: Path
    seconds: float = 0.0
    """The processor time of all steps so far, whenever they were computed."""

    def step(self, name: str, compute: Callable[..., Any], *arguments: Any) -> Any:
        """The result of a step as JSON values, computed unless the cache has it."""
        path = self.cache / f"{name.replace(' ', '-')}.json"
        if not path.exists():
            start, partial = time.process_time(), path.with_suffix(".partial")
            result = compute(*arguments)
            partial.write_text(json.dumps([result, time.process_time() - start]))
            partial.replace(path)
        result, seconds = json.loads(path.read_text())
        self.seconds += seconds
        return result


class Pool:
    """Views at some scales, whose features are extracted when they are first used."""

    def __init__(self, views: Sequence[View], zooms: Sequence[float] = (0,), **features: Any) -> None:
        self.views, self.settings = list(views) * len(zooms), FeatureSettings(**features)
        self.zooms = np.repeat(zooms, len(views))
        """Each entry is enlarged by 2 to this power."""
        self.categories = np.array([view.category for view in self.views])
        self.objects = np.array([view.number for view in self.views])
        self.places = np.tile(np.arange(len(views)), len(zooms))
        self._sets: dict[int, FeatureSet] = {}

    def _extract(self, index: int) -> FeatureSet:
        view, zoom = self.views[index], self.zooms[index]
        crop = view.crop(scaled(view.picture(), 2**zoom) if zoom else None)
        return extract(crop, self.settings)

    def take(self, chosen: Chosen) -> Sample:
        index = np.flatnonzero(chosen).tolist()
        missing = [entry for entry in index if entry not in self._sets]
        self._sets.update(zip(missing, parallel_map(self._extract, missing), strict=True))
        return Sample([self._sets[entry] for entry in index], self.categories[index])

    def ranks(self, partition: int) -> NDArray[np.intp]:
        """For each entry, the place of its object in a seeded order of the ten of its category."""
        ranks = np.zeros(len(self.views), np.intp)
        for name in set(self.categories):
            own = self.categories == name
            ranks[own] = np.random.default_rng([partition, *name.encode()]).permutation(10)[self.objects[own]]
        return ranks


@dataclass(frozen=True)
class Sample:
    sets: list[FeatureSet]
    categories: NDArray[np.str_]

    def __add__(self, other: Sample) -> Sample:
        return Sample(self.sets + other.sets, np.concatenate([self.categories, other.categories]))

    def occluded(self, share: float) -> Sample:
        """Without the leftmost features of each set (section 5.2.3)."""
        orders = (np.argsort(features.positions[:, 0], kind="stable") for features in self.sets)
        sets = [s.select(order[round(share * len(s)) :]) for s, order in zip(self.sets, orders, strict=True)]
        return Sample(sets, self.categories)


def recognition(train: Sample, tests: Sequence[Sample], kernel: dict[str, Any], **svm: Any) -> list[float]:
    """The percentage of each test sample that an SVM on `train` gets right."""
    names, labels = np.unique(train.categories, return_inverse=True)
    bank = pack(train.sets, KernelSettings(**kernel))
    machine = fit_svm(gram(bank), labels, SvmSettings(**svm))
    rows = (gram(pack(test.sets, bank.settings), bank[machine.support]) for test in tests)
    answers = (names[machine.scores(row).argmax(axis=1)] for row in rows)
    return [100 * float(np.mean(a == test.categories)) for a, test in zip(answers, tests, strict=True)]


def split_rates(
    sample: Sample, splits: Sequence[tuple[Chosen, Chosen]], kernel: dict[str, Any], **svm: Any
) -> list[float]:
    """The same for several splits of one sample into training and scored views, from one Gram matrix."""
    matrix, rates = gram(pack(sample.sets, KernelSettings(**kernel))), []
    for train, test in splits:
        names, labels = np.unique(sample.categories[train], return_inverse=True)
        machine = fit_svm(matrix[np.ix_(train, train)], labels, SvmSettings(**svm))
        answers = machine.scores(matrix[np.ix_(test, np.flatnonzero(train)[machine.support])]).argmax(axis=1)
        rates.append(100 * float(np.mean(names[answers] == sample.categories[test])))
    return rates


def select(
    sample: Sample, splits: dict[str, tuple[Chosen, Chosen]], grid: list[dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """For each named split, the kernel of the grid that is best on its validation views."""
    rates = np.array([split_rates(sample, list(splits.values()), kernel) for kernel in grid])
    return {name: grid[best] for name, best in zip(splits, rates.argmax(axis=0), strict=True)}
