"""The preset `fast` at its default settings, on the thesis's scale and occlusion protocols."""

from __future__ import annotations

import numpy as np

import lkcat
from lkcat.compute.threads import parallel_map
from lkcat.features.extract import FeatureSettings, extract
from lkcat.model.model import Model
from lkcat.pictures.pixels import Image
from lkcat.pictures.variations import scaled
from reproduction import published
from reproduction.cogvis import LOOK_ALIKES, OCCLUSIONS, SETS, ZOOMS
from reproduction.data import View, cogvis
from reproduction.lab import PARTITIONS, Lab, Pool
from reproduction.report import beside, table


def _split(lab: Lab, names: tuple[str, ...], partition: int, first_tested: int) -> tuple[Model, list[View]]:
    """A model of five objects of each category, and the views of the test objects."""
    pool = Pool(cogvis(lab.data, names))
    ranked = list(zip(pool.views, pool.ranks(partition), strict=True))
    shown = {
        name: [view.path for view, rank in ranked if view.category == name and rank < 5] for name in names
    }
    by_path = {view.path: view for view in pool.views}
    crops = {name: [by_path[path].crop() for path in paths] for name, paths in shown.items()}
    model = lkcat.train(crops, settings={"train.scenes": 0})  # The finder has no part in naming a crop.
    return model, [view for view, rank in ranked if rank >= first_tested]


def _rate(model: Model, views: list[View], crops: list[Image]) -> float:
    answers = parallel_map(model.classify, crops)
    return 100 * float(np.mean([one.best == view.category for one, view in zip(answers, views, strict=True)]))


def _covered(crop: Image, share: float) -> Image:
    """Black up to where that share of the thesis's features lie, which the thesis takes away."""
    columns = np.sort(extract(crop, FeatureSettings()).positions[:, 0]) * len(crop)
    edge = columns[round(share * len(columns))] if share and len(columns) > 2 else 0
    return crop * (np.arange(len(crop)) + 0.5 > edge).astype(np.uint8)


def _scale(lab: Lab, partition: int) -> list[float]:
    model, views = _split(lab, LOOK_ALIKES, partition, 7)
    thirds = [(zoom, views[at % 3 :: 3]) for at, zoom in enumerate(ZOOMS)]
    return [
        _rate(model, own, [view.crop(scaled(view.picture(), 2**zoom)) for view in own])
        for zoom, own in thirds
    ]


def _occlusion(lab: Lab, names: tuple[str, ...], partition: int) -> list[float]:
    model, views = _split(lab, names, partition, 8)
    crops = [view.crop() for view in views]
    return [_rate(model, views, [_covered(crop, share) for crop in crops]) for share in OCCLUSIONS]


def fast(lab: Lab) -> str:
    rates = np.array([lab.step(f"fast scale {p}", _scale, lab, p) for p in PARTITIONS])
    best = max(figure for figures in published.SCALE.values() for figure in figures.values())
    rows = []
    for number, names in enumerate(SETS):
        own = np.array(
            [lab.step(f"fast occlusion {number} {p}", _occlusion, lab, names, p) for p in PARTITIONS]
        )
        rows.append([", ".join(names), *map(beside, own.T, published.OCCLUSION["distance"][number])])
    by_size = table(
        ["Scale", "`fast` (the best of Table 5.2)"], [["All nine sizes", beside(rates.mean(axis=1), best)]]
    )
    return f"{by_size}\n\n" + table(
        ["Occlusion (Table B.5)", *(f"{share:.0%}" for share in OCCLUSIONS)], rows
    )
