"""The thesis's tests on photos: clutter (section 5.2.4) and the office (section 5.3)."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from reproduction import published
from reproduction.cogvis import OCCLUSIONS, SETS
from reproduction.data import cogvis, folder_views
from reproduction.lab import GRIDS, PARTITIONS, Chosen, Lab, Pool, recognition, select
from reproduction.report import beside, plot, spread, table

OFFICE = ("bottle", "cup", "puncher", "stapler")


def half(pool: Pool, partition: int) -> Chosen:
    """A seeded half of the views of each category."""
    chosen = np.zeros(len(pool.views), bool)
    for name in np.unique(pool.categories):
        own = np.random.default_rng([partition, *name.encode()]).permutation(
            np.flatnonzero(pool.categories == name)
        )
        chosen[own[::2]] = True
    return chosen


def clutter(lab: Lab) -> str:
    toys = Pool(cogvis(lab.data, SETS[2], around=True), (0, -0.5, 0.5))
    photos = Pool(folder_views(lab.data / "coco-crops"), points=156)

    def parts(method: str, number: int, partition: int) -> tuple[Chosen, Chosen, Chosen, Chosen]:
        """The toys to train and to validate on, and the photos to validate and to test on."""
        ranks, on_photos = toys.ranks(partition), method == "validation on clutter"
        known = np.isin(toys.categories, SETS[number]) & ((toys.zooms == 0) | (method == "train scales"))
        shown, spent = np.isin(photos.categories, SETS[number]), half(photos, partition) & on_photos
        return (
            known & (ranks < 5),
            known & (ranks >= 5) & (ranks < 8) & (not on_photos),
            shown & spent,
            shown & ~spent,
        )

    def kernels(method: str, constraint: str, count: int) -> dict[str, Any]:
        used = toys.places % 3 == 0 if method == "train scales" else toys.zooms == 0
        splits = {}
        for number, partition in itertools.product(range(count), PARTITIONS):
            train, validate, spent, _ = parts(method, number, partition)
            splits[f"{number} {partition}"] = np.r_[train[used], spent & False], np.r_[validate[used], spent]
        return select(toys.take(used) + photos.take(photos.zooms == 0), splits, GRIDS[constraint])

    def run(method: str, number: int, chosen: dict[str, Any]) -> list[float]:
        rates = []
        for partition in PARTITIONS:
            train, _, _, test = parts(method, number, partition)
            rates += recognition(toys.take(train), [photos.take(test)], chosen[f"{number} {partition}"])
        return rates

    rows = []
    for method, constraints in published.CLUTTER.items():
        for constraint, figures in constraints.items():
            name = f"clutter {method} {constraint}"
            chosen = lab.step(f"{name} kernels", kernels, method, constraint, len(figures))
            cells = [
                beside(lab.step(f"{name} {n}", run, method, n, chosen), f) for n, f in enumerate(figures)
            ]
            rows.append([method, constraint, *cells, *[""] * (len(SETS) - len(cells))])
    return table(["Method", "Constraint", *map(", ".join, SETS)], rows)


def office(lab: Lab) -> str:
    catalogue, webcam = (
        Pool([view for view in folder_views(lab.data / name) if view.category in OFFICE], points=points)
        for name, points in (("office-amazon", 78), ("office-webcam", 156))
    )

    def run(constraint: str, share: float) -> list[float]:
        everything, halves = catalogue.take(catalogue.zooms == 0), [half(catalogue, p) for p in PARTITIONS]
        splits = {str(p): (np.r_[own, own & False], np.r_[own & False, ~own]) for p, own in enumerate(halves)}
        chosen = select(everything + everything.occluded(share), splits, GRIDS[constraint])
        test = [webcam.take(webcam.zooms == 0)]
        return [recognition(catalogue.take(own), test, chosen[str(p)])[0] for p, own in enumerate(halves)]

    rates = {
        constraint: np.transpose(
            [lab.step(f"office {constraint} {s:.2f}", run, constraint, s) for s in OCCLUSIONS]
        )
        for constraint in ("none", "distance")
    }
    axes = "occlusion of the validation views (%)", "recognition rate (%)"
    curves = {f"constraint {constraint}": (values, None) for constraint, values in rates.items()}
    plot(lab.images / "office.png", [100 * share for share in OCCLUSIONS], axes, {"": curves})
    rows = [[constraint, *map(spread, values.T)] for constraint, values in rates.items()]
    return table(["Constraint", *(f"Validation {share:.0%} occluded" for share in OCCLUSIONS)], rows)
