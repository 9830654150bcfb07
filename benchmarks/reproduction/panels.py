"""The panels experiment of Guillamet and Vitrià (section 3), on speed-limit signs."""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np
from matplotlib.figure import Figure

from lkcat.compute.linear import Floats
from lkcat.features.extract import FeatureSettings, extract
from lkcat.features.windows import GRIDS
from lkcat.learning.regions import RegionSettings, fit_regions
from lkcat.learning.sampling import Index
from lkcat.pictures.resize import resize
from reproduction import published
from reproduction.data import folder_views, plane_views
from reproduction.lab import PARTITIONS, Lab
from reproduction.report import spread, table

_KERNELS = {
    "linear": RegionSettings(kernel="linear", cost=1),
    "polynomial 2": RegionSettings(kernel="polynomial", degree=2, cost=1),
    "polynomial 3": RegionSettings(kernel="polynomial", degree=3, cost=0.02),
    "rbf": RegionSettings(),
}
_TRAINED = {15: 29, 45: 10, 153: 3}
"""Views of each sign to train on. The paper has 29, 29 and 10, and so up to four times the windows."""


@cache
def sign_windows(lab: Lab, count: int) -> tuple[Floats, Index]:
    """Views x windows x 70, and the label of each view. The few views with a flat window are left out."""
    views, settings = folder_views(lab.data / "signs"), FeatureSettings("grid", "window", windows=count)
    sets = [extract(resize(view.picture(), 128, 128), settings).descriptors for view in views]
    whole = [index for index, descriptors in enumerate(sets) if len(descriptors) == count]
    labels = np.unique([view.category for view in views], return_inverse=True)[1]
    return np.array([sets[index] for index in whole]), labels[whole]


def sign_split(labels: Index, count: int, partition: int) -> tuple[Index, Index]:
    """As in the paper, the views of a sign are split at random: some to train on, and 29 to test."""
    rng = np.random.default_rng(partition)
    orders = [rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)]
    train = np.concatenate([order[:-29][: _TRAINED[count]] for order in orders])
    return train, np.concatenate([order[-29:] for order in orders])


def _run(lab: Lab, count: int, kernel: str, partition: int) -> dict[str, object]:
    windows, labels = sign_windows(lab, count)
    train, test = sign_split(labels, count, partition)
    known, known_labels = np.concatenate(windows[train]), np.repeat(labels[train], count)
    svm = fit_regions(known, known_labels, _KERNELS[kernel])
    outputs = svm.outputs(np.concatenate(windows[test])).reshape(len(test), count, -1)
    ranked = [svm.ranking(known, known_labels, label) for label in np.unique(labels)]
    leaders = np.concatenate([ranking[: len(train) * count // 80] for ranking in ranked])
    return {
        "errors": (100 * np.mean(outputs.argmax(axis=2) != labels[test, None], axis=0)).tolist(),
        "signs": 100 * np.mean(outputs.mean(axis=1).argmax(axis=1) != labels[test]),
        "support": np.count_nonzero(svm.weights, axis=1).mean(),
        "leaders": np.bincount(leaders % count, minlength=count).tolist(),
    }


def _control(lab: Lab, count: int) -> list[float]:
    """The error on panels that differ all over: the eight planes, each view mapped onto the first."""
    settings, windows = FeatureSettings("grid", "window", windows=count), []
    for folder in sorted((lab.data / "planes").iterdir()):
        pictures, homographies = plane_views(folder)
        height, width = pictures[0].shape[:2]
        for picture, homography in zip(pictures, homographies, strict=True):
            mapped = cv2.warpPerspective(picture, np.linalg.inv(homography), (width, height))
            middle = mapped[height // 4 : -height // 4, width // 4 : -width // 4]
            windows.append(extract(middle, settings).descriptors)
    labels, views = np.divmod(np.repeat(np.arange(len(windows)), [*map(len, windows)]), 6)
    everything, errors = np.concatenate(windows), []
    for partition in PARTITIONS:
        train = np.random.default_rng(partition).permutation(6)[views] < 3
        svm = fit_regions(everything[train], labels[train], _KERNELS["rbf"])
        errors.append(100 * np.mean(svm.outputs(everything[~train]).argmax(axis=1) != labels[~train]))
    return errors


def panels(lab: Lab) -> str:
    figure, rows = Figure(figsize=(8, 3), layout="constrained"), []
    maps = iter(figure.subplots(1, 3))
    for (count, kernel), figure_of_paper in published.PANELS.items():
        runs = [lab.step(f"panels {count} {kernel} {p}", _run, lab, count, kernel, p) for p in PARTITIONS]
        errors, signs, support, leaders = (np.array([run[key] for run in runs]) for key in runs[0])
        shape = GRIDS[count][0][::-1]
        middle = errors.reshape(-1, *shape)[:, shape[0] // 2, shape[1] // 2 - (count > 15)]
        window = f"{spread(errors.mean(axis=1))} ({figure_of_paper})"
        rows.append([count, kernel, f"{support.mean():.0f}", window, spread(middle), spread(signs), ""])
        if kernel == "rbf":
            rows[-1][-1] = spread(lab.step(f"panels {count} control", _control, lab, count))
            panel = next(maps)
            shares = 100 * leaders.sum(axis=0).reshape(shape) / leaders.sum()
            figure.colorbar(panel.imshow(shares, extent=(0, 1, 0, 1), cmap="inferno", vmin=0), shrink=0.7)
            panel.set(title=f"{count} windows", xticks=[], yticks=[])
    figure.suptitle("Where on the sign the most discriminant tenth of the windows lies (%)")
    figure.savefig(lab.images / "panels.png", dpi=90)
    header = [
        "Windows",
        "Kernel",
        "Support vectors",
        "Error, all windows",
        "Window on the first digit",
        "Whole sign",
        "Control",
    ]
    return table(header, rows)
