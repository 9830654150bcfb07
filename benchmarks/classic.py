"""Speed and accuracy of the thesis's method, each beside its target.

python benchmarks/classic.py speed DATA      # one thread, against OpenCV
python benchmarks/classic.py accuracy DATA   # the eth80 protocol, and the time to train on all views
"""

from __future__ import annotations

import resource
import time
from collections.abc import Callable
from pathlib import Path

import click
import cv2
import numpy as np
from reproduction.data import eth80_views, plain_extractor

from lkcat.compute.threads import cap_threads, parallel_map, thread_count
from lkcat.features.extract import FeatureSettings, extract
from lkcat.kernels.local import KernelSettings, gram, kernel_row, pack
from lkcat.learning.svm import SvmSettings, fit_svm

DATA = click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))


def side_by_side(ours: Callable[[], object], theirs: Callable[[], object], count: int) -> tuple[float, float]:
    """Microseconds an item: the best of seven rounds, in which the two take turns."""
    times = np.zeros((7, 2))
    for turn, side in np.ndindex(*times.shape):
        start = time.perf_counter()
        (ours, theirs)[side]()
        times[turn, side] = time.perf_counter() - start
    return tuple(times.min(axis=0) * 1e6 / count)


@click.group()
def main() -> None:
    cap_threads()


@main.command()
@DATA
def speed(data: Path) -> None:
    """Extraction and kernel against the same work in OpenCV."""
    plain = plain_extractor()
    crops = [view.crop() for view in eth80_views(data)[::8]]
    features = FeatureSettings()
    sets = [extract(crop, features) for crop in crops]
    bank, matcher = pack(sets, KernelSettings()), cv2.BFMatcher(cv2.NORM_L2, crossCheck=True)
    results = {
        "extraction, against full-size OpenCV filters": side_by_side(
            lambda: [extract(crop, features) for crop in crops[::4]],
            lambda: [plain(crop) for crop in crops[::4]],
            len(crops[::4]),
        ),
        "kernel value, against cv2.BFMatcher with cross-check": side_by_side(
            lambda: [kernel_row(a, bank) for a in sets[::80]],
            lambda: [len(matcher.match(a.descriptors, b.descriptors)) for a in sets[::80] for b in sets],
            len(sets[::80]) * len(sets),
        ),
    }
    for name, (ours, theirs) in results.items():
        print(f"{name}: {ours:.1f} us and {theirs:.1f} us, {theirs / ours:.1f}x (target 10x)")


@main.command()
@DATA
def accuracy(data: Path) -> None:
    """Train on all 3,280 masked views, then leave out one object of each category in turn."""
    start, views = time.perf_counter(), eth80_views(data)
    labels = np.unique([view.category for view in views], return_inverse=True)[1]
    sets = list(parallel_map(lambda view: extract(view.crop(), FeatureSettings()), views))
    matrix = gram(pack(sets, KernelSettings()))
    support = fit_svm(matrix, labels, SvmSettings()).support
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"training on {len(views)} views and {thread_count()} threads: {seconds:.1f} s (target 60 s on two)"
    )
    print(f"peak memory: {peak:.0f} MB (target 1,000 MB); {len(support)} support views")
    objects, right = np.array([view.number for view in views]), []
    for number in np.unique(objects):
        train, test = np.flatnonzero(objects != number), np.flatnonzero(objects == number)
        svm = fit_svm(matrix[np.ix_(train, train)], labels[train], SvmSettings())
        right.append(svm.scores(matrix[np.ix_(test, train[svm.support])]).argmax(axis=1) == labels[test])
    folds = np.mean(right, axis=1)
    print(f"eth80: {folds.mean():.1%} (target 88%); folds from {folds.min():.1%} to {folds.max():.1%}")


if __name__ == "__main__":
    main()
