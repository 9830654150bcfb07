"""The matching experiment on the constraints (section 5.1), on planes with known homographies."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from lkcat.features.extract import FeatureSettings, extract
from lkcat.kernels.local import KernelSettings, matches, pack
from lkcat.pictures.resize import resize
from reproduction.data import plane_views
from reproduction.lab import GAMMAS, Lab
from reproduction.report import plot, table

_WIDTH = 256
_TOLERANCE = 2.0
_STEPS = range(1, 6)
_TURNING = ("bark", "boat")
_WIDTHS: dict[str, list[dict[str, Any]]] = {
    "none": [{}],
    "distance": [{"sigma": sigma} for sigma in (3, 8, 25, 60)],
    "histogram": [{"histogram_weight": weight} for weight in (0.1, 0.3, 1, 3)],
    "profile": [{"profile_sigma": sigma} for sigma in (2, 5, 12, 30)],
}


def _correct_matches(folder: Path, kernels: list[dict[str, Any]]) -> list[list[float]]:
    """For each kernel and distance in the sequence, how many of the 50 best matches are right."""
    sets, points, from_first = [], [], []
    for picture, homography in zip(*plane_views(folder), strict=True):
        factor = _WIDTH / picture.shape[1]
        size = _WIDTH, round(picture.shape[0] * factor)
        sets.append(extract(resize(picture, *size), FeatureSettings(points=156)))
        points.append(sets[-1].positions * size)
        from_first.append(np.diag([factor, factor, 1]) @ homography)
    counts = np.zeros((len(kernels), len(_STEPS)))
    for row, kernel in enumerate(kernels):
        bank = pack(sets, KernelSettings(matches=50, **kernel))
        for a, b in itertools.combinations(range(6), 2):
            expected = cv2.perspectiveTransform(
                points[a][None], from_first[b] @ np.linalg.inv(from_first[a])
            )[0]
            found = matches(bank[a : a + 1], bank[b : b + 1])
            errors = np.linalg.norm(expected[found.first] - points[b][found.second], axis=1)
            counts[row, b - a - 1] += np.sum(errors < _TOLERANCE) / (6 - (b - a))
    return counts.tolist()


def matching(lab: Lab) -> str:
    folders, rows, curves = sorted((lab.data / "planes").iterdir()), [], {}
    upright = [folder.name not in _TURNING for folder in folders]
    for constraint, widths in _WIDTHS.items():
        kernels = [
            {"constraint": constraint, "gamma": gamma, **width} for gamma in GAMMAS for width in widths
        ]
        counts = np.array(
            [lab.step(f"matching {constraint} {f.name}", _correct_matches, f, kernels) for f in folders]
        )
        best = counts[:, counts[..., 0].mean(axis=0).argmax()]
        curves[constraint] = best[upright], None
        means = [*best[upright].mean(axis=0), best[np.logical_not(upright)].mean()]
        rows.append([constraint, *(f"{mean:.1f}" for mean in means)])
    plot(
        lab.images / "matching.png",
        _STEPS,
        ("distance in the sequence", "correct matches of 50"),
        {"": curves},
    )
    return table(["Constraint", *(f"{step} apart" for step in _STEPS), "Turning sequences"], rows)
