"""What the papers describe without a figure: each variant, and keeping only discriminant features."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.features.feature_set import FeatureSet
from lkcat.kernels.local import KernelSettings, gram, pack
from lkcat.learning.regions import RegionSettings, as_windows, fit_views
from reproduction.cogvis import LOOK_ALIKES, SETS
from reproduction.data import cogvis, folder_views
from reproduction.lab import PARTITIONS, Lab, Pool, Sample, recognition, split_rates
from reproduction.real_world import half
from reproduction.report import spread, table

_VARIANTS: list[dict[str, dict[str, Any]]] = [
    {},
    {"features": {"points": 156}},
    {"features": {"tone": 0.5}},
    *(
        {"features": {"detector": name}}
        for name in ("harris", "laplace", "multiscale_laplace", "harris_laplace", "sift", "grid")
    ),
    *({"features": {"descriptor": name}} for name in ("sift", "window")),
    *({"kernel": {"matching": name}} for name in ("optimal", "best_match")),
    *({"kernel": {"constraint": name}} for name in ("none", "histogram", "profile")),
    *({"svm": {"scheme": name}} for name in ("one_against_all", "dag")),
]
_KEPT = 0.5


def variants(lab: Lab) -> str:
    views, rows = cogvis(lab.data, LOOK_ALIKES, around=True)[::2], []

    def run(variant: dict[str, dict[str, Any]]) -> list[Any]:
        pool = Pool(views, **variant.get("features", {}))
        sample, splits = (
            pool.take(pool.zooms == 0),
            [(pool.ranks(p) < 5, pool.ranks(p) >= 5) for p in PARTITIONS],
        )
        rates = split_rates(sample, splits, variant.get("kernel", {}), **variant.get("svm", {}))
        return [rates, np.mean([len(features) for features in sample.sets])]

    def share_of_optimum() -> list[float]:
        pool = Pool(views[::4])
        sets = pool.take(pool.zooms == 0).sets
        greedy, optimal = (
            gram(pack(sets, KernelSettings(matching=name))) for name in ("one_to_one", "optimal")
        )
        shares = (greedy / optimal)[np.triu_indices(len(sets), 1)]
        return [float(shares.mean()), float(shares.min())]

    for variant in _VARIANTS:
        names = [f"{group}.{key}={value}" for group, own in variant.items() for key, value in own.items()]
        rates, points = lab.step(f"variant {''.join(names)}", run, variant)
        rows.append([f"`{names[0]}`" if names else "defaults", f"{points:.0f}", spread(rates)])
    mean, least = lab.step("share of optimum", share_of_optimum)
    note = f"Greedy matches reach {mean:.1%} of the optimal sum on average, and {least:.1%} at least."
    return f"{table(['Setting', 'Points a view', 'Recognition rate'], rows)}\n\n{note}"


def _kept(sample: Sample, merits: Sequence[Floats]) -> Sample:
    def best(features: FeatureSet, merit: Floats) -> FeatureSet:
        return features.select(np.argsort(-merit)[: math.ceil(_KEPT * len(features))])

    return Sample([*map(best, sample.sets, merits)], sample.categories)


def _prunings(train: Sample, test: Sample) -> dict[str, float]:
    labels, rng = np.unique(train.categories, return_inverse=True)[1], np.random.default_rng(0)
    svm = fit_views(train.sets, labels, RegionSettings(most=2000, width=0.8, cost=1))
    known, unknown = (
        np.split(
            svm.distances(np.concatenate([*map(as_windows, s.sets)])), np.cumsum([*map(len, s.sets)])[:-1]
        )
        for s in (train, test)
    )
    choices = {
        "All features": (train, test),
        "Discriminant half of the training features": (
            _kept(train, [distances[:, label] for distances, label in zip(known, labels, strict=True)]),
            test,
        ),
        "Discriminant half of all features": (
            _kept(train, [distances.max(axis=1) for distances in known]),
            _kept(test, [distances.max(axis=1) for distances in unknown]),
        ),
        "Random half of the training features": (
            _kept(train, [rng.random(len(s)) for s in train.sets]),
            test,
        ),
    }
    return {name: recognition(ours, [theirs], {})[0] for name, (ours, theirs) in choices.items()}


def _problem(lab: Lab, name: str, fewer: bool) -> list[tuple[Sample, Sample]]:
    """The training and test samples of each partition; with `fewer`, from a detector that gives less."""
    if name == "Signs":
        signs = Pool(
            folder_views(lab.data / "signs"),
            detector="grid",
            descriptor="window",
            windows=15 if fewer else 45,
        )
        return [(signs.take(half(signs, p)), signs.take(~half(signs, p))) for p in PARTITIONS]
    toys = Pool(cogvis(lab.data, SETS[2], around=True), points=32 if fewer else 78)
    photos = Pool(folder_views(lab.data / "coco-crops"), points=78 if fewer else 156)
    tests = (
        toys.take(toys.ranks(p) >= 5) if name == "ETH-80" else photos.take(photos.zooms == 0)
        for p in PARTITIONS
    )
    return [(toys.take(toys.ranks(p) < 5), test) for p, test in zip(PARTITIONS, tests, strict=True)]


def discriminant(lab: Lab) -> str:
    def run(name: str) -> list[dict[str, float]]:
        return [
            _prunings(*full) | {"Fewer from the detector": recognition(train, [test], {})[0]}
            for full, (train, test) in zip(_problem(lab, name, False), _problem(lab, name, True), strict=True)
        ]

    results = {name: lab.step(f"discriminant {name}", run, name) for name in ("ETH-80", "Clutter", "Signs")}
    rows = [
        [kept, *(spread([run[kept] for run in runs]) for runs in results.values())]
        for kept in results["Signs"][0]
    ]
    return table(["Kept", *results], rows)
