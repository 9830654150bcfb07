"""Control experiments, for the figures that lie under the published ones."""

from __future__ import annotations

import cv2
import numpy as np

from lkcat.features.extract import FeatureSettings, extract
from lkcat.features.feature_set import FeatureSet
from lkcat.pictures.folders import pictures_in
from reproduction.cogvis import LOOK_ALIKES, SETS
from reproduction.data import View, cogvis, folder_views, plain_extractor
from reproduction.lab import GRIDS, PARTITIONS, Lab, Pool, Sample, recognition, split_rates
from reproduction.real_world import OFFICE, half
from reproduction.report import spread, table


def _objects(lab: Lab) -> list[list[str]]:
    pool, rows = Pool(cogvis(lab.data, LOOK_ALIKES, around=True)), []
    sample = pool.take(pool.zooms == 0)
    for count in (7, 9):
        splits = [(pool.ranks(p) < count, pool.ranks(p) >= count) for p in range(50)]
        means = np.reshape(split_rates(sample, splits, {}), (-1, 5)).mean(axis=1)
        best = max((split_rates(sample, splits[:5], kernel) for kernel in GRIDS["distance"]), key=np.mean)
        rows += [
            [f"{count} objects: ten draws of five partitions", f"{means.min():.1f} to {means.max():.1f}"],
            [f"{count} objects: the kernel of the grid that is best on the test views", spread(best)],
        ]
    return rows


def _occlusion(lab: Lab) -> list[list[str]]:
    """Five categories without occlusion, on a third of the views."""
    pool = Pool(cogvis(lab.data, SETS[2])[::3])
    splits = [(pool.ranks(p) < 5, pool.ranks(p) >= 8) for p in range(30)]
    rates = np.reshape(split_rates(pool.take(pool.zooms == 0), splits, {}), (-1, 5))

    def by_opencv(view: View) -> FeatureSet:
        points, jets = (np.concatenate(part) for part in zip(*plain_extractor()(view.crop()), strict=True))
        return FeatureSet(np.float32((points + 0.5) / 128), np.ones(len(points), np.float32), jets)

    others = {
        "features by full-size OpenCV filters": [*map(by_opencv, pool.views)],
        "views at 256 px": [extract(view.picture(), FeatureSettings()) for view in pool.views],
    }
    rows = [["our five partitions", spread(rates[0])], ["25 other partitions", spread(rates[1:])]]
    for name, sets in others.items():
        rows.append([name, spread(split_rates(Sample(sets, pool.categories), splits[:5], {}))])
    return [[f"Five categories, a third of the views: {name}", rate] for name, rate in rows]


def _clutter(lab: Lab) -> list[list[str]]:
    views = cogvis(lab.data, SETS[2], around=True)
    toys, photos = Pool(views, (0, 0.5)), Pool(folder_views(lab.data / "coco-crops"), points=156)
    scenes, own = pictures_in(lab.data / "caltech-other"), toys.zooms == 0

    def on_a_photo(index: int) -> np.ndarray:
        view = views[index]
        scene = cv2.resize(View("", 0, scenes[index % len(scenes)]).picture(), view.picture().shape[::-1])
        return view.crop(
            np.where(cv2.imread(str(view.mask), cv2.IMREAD_GRAYSCALE) > 0, view.picture(), scene)
        )

    pasted = [extract(on_a_photo(index), FeatureSettings(points=156)) for index in range(len(views))]
    rates = []
    for p in PARTITIONS:
        known, everything = toys.ranks(p) < 5, photos.take(photos.zooms == 0)
        unseen = np.flatnonzero(own & ~known)
        on_photos = Sample([pasted[index] for index in unseen], toys.categories[unseen])
        rates.append(
            recognition(toys.take(own & known), [on_photos], {})
            + recognition(toys.take(~own & known), [everything], {})
            + recognition(photos.take(half(photos, p)), [photos.take(~half(photos, p))], {})
        )
    names = (
        "tested on other ETH-80 objects pasted on photos",
        "trained on views enlarged to the size of the COCO objects",
        "trained on half of the COCO crops, tested on the rest",
    )
    return [
        [f"Clutter, five categories: {n}", spread(r)] for n, r in zip(names, np.transpose(rates), strict=True)
    ]


def _office(lab: Lab) -> list[list[str]]:
    catalogue, webcam = (
        Pool([view for view in folder_views(lab.data / name) if view.category in OFFICE])
        for name in ("office-amazon", "office-webcam")
    )
    splits = [(half(catalogue, p), ~half(catalogue, p)) for p in PARTITIONS]
    fifths = np.zeros(len(webcam.views), int)  # The views of an object follow one another.
    for name in OFFICE:
        fifths[webcam.categories == name] = np.linspace(
            0, 5, np.sum(webcam.categories == name), endpoint=False
        )
    in_room = split_rates(webcam.take(fifths >= 0), [(fifths != p, fifths == p) for p in PARTITIONS], {})
    in_catalogue = split_rates(catalogue.take(catalogue.zooms == 0), splits, {})
    return [
        ["Office: trained and tested on halves of the catalogue", spread(in_catalogue)],
        ["Office: trained on webcam photos, tested on each fifth of them in file order", spread(in_room)],
    ]


def causes(lab: Lab) -> str:
    rows = [
        row
        for part in (_objects, _occlusion, _clutter, _office)
        for row in lab.step(f"causes{part.__name__}", part, lab)
    ]
    return table(["Control", "Recognition rate"], rows)
