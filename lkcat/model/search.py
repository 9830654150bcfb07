"""Model selection: try settings on objects that were held out, and train again with the best."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError, SettingError
from lkcat.learning.sampling import Index, even_sample
from lkcat.learning.solver import Samples, Solver
from lkcat.model.cues import Cues, Rows
from lkcat.model.model import Model
from lkcat.model.object_groups import object_groups
from lkcat.model.presets import ModelSettings
from lkcat.model.train import Pictures, read_views
from lkcat.model.view import Progress, View, no_progress
from lkcat.pictures.distortions import distorted
from lkcat.pictures.files import decode_picture
from lkcat.pictures.folders import name_key
from lkcat.pictures.pixels import as_bgr
from lkcat.settings import full_name

DISTORTIONS = ("plain", "scaled", "occluded", "cluttered")
MAX_TRIALS = 2_000

_FOLDS = 3
_VIEWS = 800
_VIEWS_A_CATEGORY = 6  # At least.
_ROWS = 2_000
_FACTORS = {
    "kernel.gamma": (0.4, 2),
    "kernel.sigma": (0.6, 1.6),
    "kernel.profile_sigma": (0.4, 2.5),
    "kernel.histogram_weight": (0.4, 2.5),
    "kernel.matches": (0.6,),
    "svm.c": (0.1, 0.01),
    "cues.falloff": (0.4, 2, 4),
    "train.ridge": (0.25, 4),
    "regions.width": (0.6, 1.6),
    "regions.cost": (0.1,),
}
"""What is tried by default, as multiples of the model's own value."""
_OF_THE_SOLVER = ("svm.", "regions.", "train.ridge")
_SEARCHABLE = ("kernel.", "cues.falloff", *_OF_THE_SOLVER)


@dataclass(frozen=True)
class Trial:
    changes: dict[str, Any]
    right: int
    views: int

    def __str__(self) -> str:
        changes = " ".join(f"{name}={value}" for name, value in self.changes.items())
        return f"{self.right / self.views:.1%} ({self.right} of {self.views} views) {changes}"


@dataclass(frozen=True, eq=False)
class _Problem:
    """All that a job needs, as plain arrays. A probe is scored by the machine that lacks its fold."""

    rows: Rows
    labels: Index
    folds: Index
    probes: Rows
    probe_labels: Index
    probe_folds: Index
    categories: int
    colour: float

    def right(self, candidates: Sequence[ModelSettings]) -> list[int]:
        """The probes that each candidate gets right. The candidates share their kernel."""
        cues = Cues(candidates[0])
        known = cache(lambda: cues.pack(self.rows, slice(None)))
        gram = cache(lambda: cues.gram(known(), known(), self.colour))
        probed = cache(lambda: cues.gram(cues.pack(self.probes, slice(None)), known(), self.colour))

        def samples(kernel: Callable[[], Floats], rows: Rows, own: Index, train: Index) -> Samples:
            return Samples(
                lambda columns: kernel()[np.ix_(own, train if columns is None else train[columns])],
                cues.samples(rows, own, self.colour).features,
            )

        def count(solver: Solver, fold: int) -> int:
            train, test = np.flatnonzero(self.folds != fold), np.flatnonzero(self.probe_folds == fold)
            trained, everyone = samples(gram, self.rows, train, train), np.arange(len(train))
            head = solver.fit(trained, self.labels[train], self.categories, everyone).head
            scores = head.scores(head.similarities(samples(probed, self.probes, test, train)))
            return int(np.sum(scores[:, : self.categories].argmax(axis=1) == self.probe_labels[test]))

        with threadpool_limits(1):
            return [
                sum(count(one.solver, fold) for fold in np.unique(self.probe_folds)) for one in candidates
            ]


def _matters(settings: ModelSettings, name: str) -> bool:
    kernel = settings.kernel
    conditions = {
        "kernel.sigma": kernel.constraint == "distance",
        "kernel.profile_sigma": kernel.constraint == "profile",
        "kernel.histogram_weight": kernel.constraint == "histogram",
        "kernel.matches": kernel.matching != "best_match",
        "regions.width": settings.regions.kernel == "rbf",
    }
    read = settings.solver.uses_kernel or name.startswith(_OF_THE_SOLVER)
    return read and name in settings.in_effect() and conditions.get(name, True)


def search_grid(
    settings: ModelSettings, given: Mapping[str, Sequence[Any]] | None = None, fixed: Collection[str] = ()
) -> dict[str, list[Any]]:
    """The values to try: those `given`, or without any a few around each setting that is not `fixed`."""
    specs, grid = {name: (value, spec) for name, value, spec in settings.walk()}, {}
    for key, values in (given or {}).items():
        name = full_name(key, list(specs))
        if not name.startswith(_SEARCHABLE) or name not in settings.in_effect() or not len(values):
            usable = ", ".join(name for name in settings.in_effect() if name.startswith(_SEARCHABLE))
            raise SettingError(f"{name} cannot be searched in this model; give values for {usable}")
        grid[name] = list(dict.fromkeys(specs[name][1].convert(name, str(value).strip()) for value in values))
    kept = {full_name(key, list(specs)) for key in fixed}
    for name, factors in {} if given else _FACTORS.items():
        if name not in kept and _matters(settings, name):
            value, spec = specs[name]
            near = (min(max(float(f"{value * factor:.3g}"), spec.low), spec.high) for factor in factors)
            grid[name] = list(dict.fromkeys([value, *map(type(value), near)]))
    if (count := math.prod(map(len, grid.values()))) > MAX_TRIALS:
        raise SettingError(f"a search has at most {MAX_TRIALS:,} combinations, not {count:,}")
    return grid


def _probes(cues: Cues, views: Sequence[View], distortion: str) -> tuple[Rows, Index]:
    """The vectors of the distorted views that still have features, and the view of each."""

    def describe(view: View) -> list[Rows | None]:
        crop = as_bgr(decode_picture(view.jpeg).image())
        pictures = distorted(crop, distortion, np.random.default_rng(int(view.id, 16)))
        return [cues.describe(picture) for picture in pictures]

    found = [(index, v) for index, own in enumerate(parallel_map(describe, views)) for v in own if v]
    if not found:
        raise InputError("there is nothing to validate on: a category needs pictures of two objects or more")
    rows = {name: np.array([vectors[name] for _, vectors in found]) for name in cues.each}
    return rows, np.array([index for index, _ in found])


def _outside_views(model: Model, pictures: Pictures) -> list[View]:
    """The views of validation pictures, labelled with their classes."""
    names, views = read_views(model, pictures)
    views = [view for view in views if view.label >= 0]
    labels = {name_key(name): label for label, name in enumerate(model.taught)}
    if untrained := [name for name in names if name_key(name) not in labels]:
        raise InputError(
            f"the validation pictures have categories that are not trained: {', '.join(untrained)}"
        )
    seen = {view.id for view in model.examples.views}
    views = [
        replace(view, label=labels[name_key(names[view.label])]) for view in views if view.id not in seen
    ]
    if not views:
        raise InputError("validation needs readable pictures that are not among the training pictures")
    return [views[index] for index in even_sample(np.array([view.label for view in views]), _VIEWS)]


def _problem(model: Model, distortion: str, pictures: Pictures | None) -> _Problem:
    examples, fitted, categories = model.examples, model.fitted, len(model.taught)
    if not fitted or categories < 2:
        raise InputError("a search needs at least two categories")
    labels = examples.classes[examples.originals]
    count = min(_VIEWS, _ROWS * len(labels) // len(examples.owners))
    chosen = even_sample(labels, max(count, _VIEWS_A_CATEGORY * categories))
    folds = np.full(len(labels), -1)
    if pictures is None:
        groups = object_groups(examples, model.cues)
        for label in range(categories):
            own = chosen[labels[chosen] == label]
            objects = np.unique(groups[own], return_inverse=True)[1]
            if objects.any():  # The only object of a category is always trained on.
                folds[own] = (objects + label) % _FOLDS
        held = np.flatnonzero(folds >= 0)
        views = [replace(examples.views[view], label=labels[view]) for view in held]
        view_folds = folds[held]
        if not all(view.jpeg for view in views):
            raise InputError("a search needs the training crops: leave train.keep_crops on")
    else:
        views = _outside_views(model, pictures)
        view_folds = np.zeros(len(views), np.intp)
    probes, owners = _probes(model.cues, views, distortion)
    rows = examples.trained_rows(fitted.unmirrored)
    rows = rows[np.isin(examples.owners[rows], chosen)]
    return _Problem(
        {name: values[rows] for name, values in examples.rows.items()},
        examples.classes[rows],
        folds[examples.owners[rows]],
        probes,
        np.array([view.label for view in views])[owners],
        view_folds[owners],
        categories,
        float(fitted.colour.min(initial=1)),
    )


def search(
    model: Model,
    grid: Mapping[str, Sequence[Any]] | None = None,
    distortion: str = "plain",
    validation: Pictures | None = None,
    progress: Progress = no_progress,
) -> tuple[Model, list[Trial]]:
    """The model trained again with the best of a grid of settings, and all trials, the best first.

    Whole objects are held out in turn, unless `validation` gives other pictures to score. Either
    may be distorted. Of equally good trials the first in the grid wins. Each kernel is one joblib
    job, which tries all solver settings on its Gram matrix.
    """
    if distortion not in DISTORTIONS:
        raise SettingError(f"views to validate on are one of {', '.join(DISTORTIONS)}, not {distortion!r}")
    values = {} if grid is not None and not grid else search_grid(model.settings, grid)
    problem, jobs = _problem(model, distortion, validation), dict[tuple, list[dict[str, Any]]]()
    for combination in itertools.product(*values.values()):
        changes = dict(zip(values, combination, strict=True))
        kernel = tuple(value for name, value in changes.items() if not name.startswith(_OF_THE_SOLVER))
        jobs.setdefault(kernel, []).append(changes)
    results = joblib.Parallel(return_as="generator")(
        joblib.delayed(problem.right)([model.settings.override(changes) for changes in job])
        for job in jobs.values()
    )
    trials = [
        Trial(changes, right, len(problem.probe_labels))
        for counts, job in zip(progress(results, "searching", len(jobs)), jobs.values(), strict=True)
        for changes, right in zip(job, counts, strict=True)
    ]
    trials.sort(key=lambda trial: -trial.right)
    cues = replace(model.cues, settings=model.settings.override(trials[0].changes))
    return model if cues.settings == model.settings else model.refitted(cues), trials
