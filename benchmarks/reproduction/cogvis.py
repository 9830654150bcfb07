"""The thesis's experiments on masked ETH-80 views: objects, scale and occlusion (sections 5.2.1 to 5.2.3)."""

from __future__ import annotations

from typing import Any

import numpy as np

from reproduction import published
from reproduction.data import cogvis
from reproduction.lab import GRIDS, PARTITIONS, Chosen, Lab, Pool, recognition, select, split_rates
from reproduction.report import beside, plot, table

LOOK_ALIKES = ("apple", "tomato", "dog", "horse")
SETS = (
    ("car", "cup", "cow"),
    ("car", "cup", "cow", "horse"),
    ("car", "cup", "cow", "horse", "dog"),
    ("cow", "horse", "dog"),
)
ZOOMS = tuple(step / 8 for step in range(4, -5, -1))
OCCLUSIONS = (0, 0.25, 0.5, 0.75)

_RATE = "recognition rate (%)"
_TITLES = {"none": "no constraint", "distance": "feature distance"}
_FEATURES: dict[str, dict[str, Any]] = {
    "scale selection": {"detector": "harris_laplace"},
    "SIFT": {"detector": "sift", "descriptor": "sift"},
}


def objects(lab: Lab) -> str:
    pool, counts = Pool(cogvis(lab.data, LOOK_ALIKES, around=True)), range(1, 10)

    def run() -> list[float]:
        splits = [(pool.ranks(p) < count, pool.ranks(p) >= count) for p in PARTITIONS for count in counts]
        return split_rates(pool.take(pool.zooms == 0), splits, {})

    rates = np.reshape(lab.step("objects", run), (len(PARTITIONS), -1))
    curves = {"lkcat": (rates, np.array(published.OBJECTS)[:, 0])}
    plot(lab.images / "objects.png", counts, ("training objects of each category", _RATE), {"": curves})
    rows = [(count, beside(rates[:, count - 1], published.OBJECTS[count - 1])) for count in counts]
    return table(["Training objects", "lkcat (Table B.1)"], rows)


def _scale_split(pool: Pool, method: str, partition: int) -> tuple[Chosen, Chosen]:
    ranks, own, three = pool.ranks(partition), pool.zooms == 0, pool.zooms % 0.5 == 0
    train, validate = three if method == "train scales" else own, three if method.endswith("scales") else own
    return train & (ranks < 5), validate & (ranks >= 5) & (ranks < 7)


def _scale_kernels(pool: Pool, methods: list[str], constraint: str) -> dict[str, Any]:
    splits = {f"{m} {p}": _scale_split(pool, m, p) for m in methods for p in PARTITIONS}
    used = np.any(list(splits.values()), axis=(0, 1)) & (pool.places % 3 == 0)
    return select(pool.take(used), {k: (a[used], b[used]) for k, (a, b) in splits.items()}, GRIDS[constraint])


def _scale_rates(pool: Pool, method: str, partition: int, kernel: dict[str, Any]) -> list[float]:
    """Each scale is tested on another third of the views, so every test view is seen at three scales."""
    unseen = pool.ranks(partition) >= 7
    tests = [pool.take(unseen & (pool.zooms == z) & (pool.places % 3 == i % 3)) for i, z in enumerate(ZOOMS)]
    return recognition(pool.take(_scale_split(pool, method, partition)[0]), tests, kernel)


def scale(lab: Lab) -> str:
    views, rates = cogvis(lab.data, LOOK_ALIKES), {}
    for methods in (["multi-scale", "vali scales", "train scales"], ["scale selection"], ["SIFT"]):
        pool = Pool(views, ZOOMS, **_FEATURES.get(methods[0], {}))
        for constraint in published.SCALE[methods[0]]:
            kernels = lab.step(
                f"scale kernels {methods[0]} {constraint}", _scale_kernels, pool, methods, constraint
            )
            for m in methods:
                rates[m, constraint] = np.array(
                    [
                        lab.step(f"scale {m} {constraint} {p}", _scale_rates, pool, m, p, kernels[f"{m} {p}"])
                        for p in PARTITIONS
                    ]
                )
    panels = {
        _TITLES[constraint]: {
            m: (rates[m, constraint], 100 - np.array(errors)) for m, errors in curves.items()
        }
        for constraint, curves in published.SCALE_ERRORS.items()
    }
    plot(lab.images / "scale.png", ZOOMS, ("size of the test views, as a power of 2", _RATE), panels)
    rows = [
        [m, *(beside(rates[m, c].mean(axis=1), figures[c]) if c in figures else "" for c in _TITLES)]
        for m, figures in published.SCALE.items()
    ]
    return table(["Method", "No constraint (Table 5.2)", "Feature distance (Table 5.2)"], rows)


def occlusion(lab: Lab, name: str = "occlusion", **features: Any) -> str:
    pool, rows, panels = Pool(cogvis(lab.data, SETS[2]), **features), [], {}

    def part(names: tuple[str, ...], partition: int, first: int, last: int) -> Chosen:
        return np.isin(pool.categories, names) & np.isin(pool.ranks(partition), range(first, last))

    def kernels(constraint: str) -> dict[str, Any]:
        used = pool.places % 3 == 0
        splits = {
            f"{number} {p}": (part(names, p, 0, 5)[used], part(names, p, 5, 8)[used])
            for number, names in enumerate(SETS)
            for p in PARTITIONS
        }
        grid = [kernel | {"matches": matches} for kernel in GRIDS[constraint] for matches in (30, 60)]
        return select(pool.take(used), splits, grid)

    def run(names: tuple[str, ...], partition: int, kernel: dict[str, Any]) -> list[float]:
        test = pool.take(part(names, partition, 8, 10))
        return recognition(
            pool.take(part(names, partition, 0, 5)), [test.occluded(s) for s in OCCLUSIONS], kernel
        )

    for constraint, title in _TITLES.items():
        chosen, panels[title] = lab.step(f"{name} kernels {constraint}", kernels, constraint), {}
        for number, names in enumerate(SETS):
            figures = published.OCCLUSION[constraint][number]
            rates = np.array(
                [
                    lab.step(f"{name} {constraint} {number} {p}", run, names, p, chosen[f"{number} {p}"])
                    for p in PARTITIONS
                ]
            )
            panels[title][", ".join(names)] = rates, np.array(figures)[:, 0]
            rows.append([title, ", ".join(names), *map(beside, rates.T, figures)])
    plot(lab.images / f"{name}.png", [100 * share for share in OCCLUSIONS], ("occlusion (%)", _RATE), panels)
    return table(["Constraint", "Categories", *(f"{share:.0%}" for share in OCCLUSIONS)], rows)
