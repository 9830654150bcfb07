"""Whether two crops show the same surface pattern: matched points that agree on one affine map.

Look-alikes share their outline and corners, so agreeing points alone are not enough. The taught view
is therefore laid over the crop by that map, and the two must correlate around the points.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from lkcat.compute.linear import Floats
from lkcat.features.filters import grey
from lkcat.pictures.pixels import Image, Mask, as_bgr
from lkcat.pictures.resize import resize

SIDE = 128

_SIFT: dict[str, Any] = {"nfeatures": 200, "contrastThreshold": 0.015, "edgeThreshold": 15, "sigma": 1.4}
_DETAIL_SIGMAS = (1.0, 3.0)  # Pixels. The detail is the difference of these two blurs.
_RATIO = 0.85  # The most that a best match's distance may be of the second best's.
_RANSAC: dict[str, Any] = {"ransacReprojThreshold": 2.5, "maxIters": 200}
_SCALES = (0.3, 3)  # The least and the most that the affine map may scale by.
_MOST_STRETCH = 2.2  # Its largest scale over its smallest.
_FEWEST_MATCHES = 7
_LEAST_CORRELATION = 0.7
_CANDIDATES = 4  # Taught views that are laid over a crop.
_REACH = 9  # Pixels: the width of the rim that is compared along with the matched points' hull.
_RADIUS = 0.45  # Of the disc that stands in for a mask, as a share of the side.
_MIDDLE = (np.hypot(*np.indices((SIDE, SIDE)) - SIDE / 2) < _RADIUS * SIDE).astype(np.uint8)


@dataclass(frozen=True, eq=False)
class KeypointTemplate:
    """The SIFT points of a crop, and its colours less their local mean."""

    points: Floats
    descriptors: Floats
    detail: Floats

    @classmethod
    def of(cls, crop: Image, mask: Mask | None = None) -> KeypointTemplate:
        small = resize(as_bgr(crop), SIDE, SIDE)
        inside = _MIDDLE if mask is None else resize(mask * np.uint8(255), SIDE, SIDE) // 255
        sift = cv2.SIFT.create(**_SIFT)
        found, raw = sift.detectAndCompute(
            cv2.normalize(grey(small), np.empty(0), 0, 255, cv2.NORM_MINMAX), inside
        )
        descriptors = np.asarray(raw if found else np.zeros((0, 128)), np.float32)
        descriptors = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + np.float32(1e-9)))
        fine, coarse = (cv2.GaussianBlur(small.astype(np.float32), (0, 0), sigma) for sigma in _DETAIL_SIGMAS)
        return cls(
            np.array([point.pt for point in found], np.float32),
            descriptors,
            np.asarray(fine - coarse, np.float32),
        )


def _pairs(seen: KeypointTemplate, taught: KeypointTemplate) -> tuple[Floats, Floats]:
    """The places of mutual best matches that stand out from the second best."""
    distances = np.maximum(1 - taught.descriptors @ seen.descriptors.T, 0)
    nearest, two = distances.argmin(axis=1), np.partition(distances, 1, axis=1)
    mutual = distances.argmin(axis=0)[nearest] == np.arange(len(nearest))
    good = np.flatnonzero(mutual & (two[:, 0] < _RATIO**2 * two[:, 1]))
    good = good[np.unique(taught.points[good].round(), axis=0, return_index=True)[1]]
    return taught.points[good], seen.points[nearest[good]]


def _correlation(seen: KeypointTemplate, taught: KeypointTemplate, source: Floats, target: Floats) -> float:
    affine, agree = cv2.estimateAffine2D(source, target, **_RANSAC)
    if affine is None or agree.sum() < _FEWEST_MATCHES or not np.isfinite(affine).all():
        return 0.0
    longest, shortest = np.linalg.svd(affine[:, :2], compute_uv=False)
    mirrored = np.linalg.det(affine[:, :2]) <= 0
    if mirrored or shortest < _SCALES[0] or longest > min(_SCALES[1], _MOST_STRETCH * shortest):
        return 0.0
    region, hull = np.zeros((SIDE, SIDE), np.uint8), cv2.convexHull(target[agree[:, 0] > 0].astype(np.int32))
    cv2.fillConvexPoly(region, hull, (1,))
    cv2.polylines(region, [hull], True, (1,), _REACH)
    a, b = seen.detail[region > 0], cv2.warpAffine(taught.detail, affine, (SIDE, SIDE))[region > 0]
    return float((a * b).sum() / (np.sqrt((a * a).sum() * (b * b).sum()) + 1e-6))


def matches_any(seen: KeypointTemplate, taught: Sequence[KeypointTemplate]) -> bool:
    """Whether one of the few taught views with most matches agrees with the crop."""
    usable = [view for view in taught if min(len(view.points), len(seen.points)) >= _FEWEST_MATCHES]
    pairs = sorted(((view, *_pairs(seen, view)) for view in usable), key=lambda pair: -len(pair[1]))
    return any(
        _correlation(seen, *pair) > _LEAST_CORRELATION
        for pair in pairs[:_CANDIDATES]
        if len(pair[1]) >= _FEWEST_MATCHES
    )
