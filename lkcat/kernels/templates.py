"""Whether two crops show the same print: local matches that agree on one affine map.

Look-alikes share their outline, rim and shading, so a match counts only inside the object, and only as far as
its surroundings vary more than shading does. The crop is then laid over the taught view by that map, and no
place among the matches may differ. `benchmarks/particular.py` fits the chance to the weight of the matches.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats, sigmoid
from lkcat.features.filters import grey
from lkcat.pictures.framing import resized_mask
from lkcat.pictures.pixels import Image, Mask, as_bgr
from lkcat.pictures.resize import resize

SIDE = 128
GAIN, EVEN = 0.91, 0.54
"""The logits for each unit of the logarithm of the matches' weight, and the weight at which they are 0."""

_SIFT: dict[str, Any] = {"nfeatures": 250, "contrastThreshold": 0.015, "edgeThreshold": 15, "sigma": 1.4}
_DETAIL_SIGMAS = (1.2, 3.6)  # Pixels. The detail is the difference of these two blurs.
_RATIO = 0.85  # The most that a best match's distance may be of the second best's.
_RANSAC: dict[str, Any] = {"ransacReprojThreshold": 3.5, "maxIters": 300}
_SCALES = (0.25, 3)  # The least and the most that the affine map may scale by.
_MOST_STRETCH = 2.2  # Its largest scale over its smallest.
_FEWEST_MATCHES = 6
_LEAST_CORRELATION = 0.55
_MOST_MISFIT, _PLACE_SIGMA, _PLAIN_SHARE = 0.8, 5, 0.5  # Of the detail's energy; pixels; of its mean, added.
_CANDIDATES = 4  # Taught views that are laid over a crop.
_REACH = np.ones((11, 11), np.uint8)  # Around a point, around the matches' hull, and inside the outline.
_SHADING, _PRINT = 0.4, 0.9  # The range of a channel's logarithm at which a point starts and fully counts.
_HUE_GAIN = 2  # A change of hue counts so many times a change of lightness.
_WHITE, _BLACK = (
    230,
    20,
)  # The grey level that the object's lightest parts are set to, and what is then added.
_OUTSIDE = -1e3  # Lower than any channel.
_RADIUS = 0.45  # Of the disc that stands in for a mask, as a share of the side.
_MIDDLE = np.hypot(*np.indices((SIDE, SIDE)) - SIDE / 2) < _RADIUS * SIDE


def _detail(image: NDArray) -> Floats:
    fine, coarse = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma) for sigma in _DETAIL_SIGMAS)
    return np.asarray(fine - coarse, np.float32)


@dataclass(frozen=True, eq=False)
class Keypoints:
    """The SIFT points of a crop."""

    image: Image
    points: Floats
    descriptors: Floats

    @classmethod
    def of(cls, crop: Image, mask: Mask | None = None) -> Keypoints:
        small = resize(as_bgr(crop), SIDE, SIDE)
        stretched = cv2.normalize(grey(small), np.empty(0), 0, 255, cv2.NORM_MINMAX)
        inside = None if mask is None else mask.view(np.uint8)
        found, raw = cv2.SIFT.create(**_SIFT).detectAndCompute(stretched, inside)
        descriptors = np.asarray(raw if found else np.zeros((0, 128)), np.float32)
        descriptors = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + np.float32(1e-9)))
        return cls(small, np.array([point.pt for point in found], np.float32).reshape(-1, 2), descriptors)


@dataclass(frozen=True, eq=False)
class KeypointTemplate:
    """A taught view."""

    keypoints: Keypoints
    weights: Floats
    """For each point: 0 where it shows outline or shading, and 1 where it shows print."""
    detail: Floats
    inner: Mask

    @classmethod
    def of(cls, crop: Image, mask: Mask | None = None) -> KeypointTemplate:
        mask = resized_mask(mask, SIDE, SIDE) if mask is not None and mask.any() else _MIDDLE
        found, inner = Keypoints.of(crop, mask), cv2.erode(mask.view(np.uint8), _REACH) > 0
        smooth = cv2.GaussianBlur(found.image, (3, 3), 0).astype(np.float32)
        lightest = np.percentile(smooth[mask].max(axis=1), 98) if mask.any() else _WHITE
        logs = np.log(smooth * np.float32(_WHITE / max(lightest, _BLACK)) + _BLACK)
        channels = np.dstack([logs, _HUE_GAIN * (logs - logs.mean(axis=2, keepdims=True))])
        is_own = (cv2.erode(mask.view(np.uint8), _REACH[:7, :7]) > 0)[..., None]
        highest, lowest = (
            cv2.dilate(np.where(is_own, side, _OUTSIDE), _REACH) for side in (channels, -channels)
        )
        at = tuple(found.points.astype(int).T[::-1])
        weights = np.interp((highest + lowest)[at].max(axis=1), (_SHADING, _PRINT), (0, 1)) * inner[at]
        return cls(found, weights.astype(np.float32), _detail(found.image), inner)


def _pairs(seen: Keypoints, taught: Keypoints) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The mutual best matches that stand out from the second best: the taught points, and the seen ones."""
    distances = np.maximum(1 - taught.descriptors @ seen.descriptors.T, 0)
    nearest, two = distances.argmin(axis=1), np.partition(distances, 1, axis=1)
    mutual = distances.argmin(axis=0)[nearest] == np.arange(len(nearest))
    good = np.flatnonzero(mutual & (two[:, 0] < _RATIO**2 * two[:, 1]))
    good = good[np.unique(taught.points[good].round(), axis=0, return_index=True)[1]]
    return good, nearest[good]


def _agrees(laid_over: Floats, taught: KeypointTemplate, points: Floats) -> bool:
    hull = cv2.fillConvexPoly(np.zeros((SIDE, SIDE), np.uint8), cv2.convexHull(points.astype(np.int32)), (1,))
    if not (region := (cv2.dilate(hull, _REACH) > 0) & taught.inner).any():
        return False
    a, b = (detail * taught.inner[..., None] for detail in (laid_over, taught.detail))
    a *= np.linalg.norm(b) / (np.linalg.norm(a) + 1e-6)
    correlation = (a * b)[region].sum() / (np.linalg.norm(a[region]) * np.linalg.norm(b[region]) + 1e-6)
    misfit, energy = (
        cv2.GaussianBlur(x.sum(axis=2), (0, 0), _PLACE_SIGMA) for x in ((a - b) ** 2, a * a + b * b)
    )
    allowed = _MOST_MISFIT * (energy + _PLAIN_SHARE * energy[taught.inner].mean())
    return bool(correlation > _LEAST_CORRELATION and (misfit <= allowed)[region].all())


def _weight(
    seen: Keypoints, taught: KeypointTemplate, own: NDArray[np.intp], partners: NDArray[np.intp]
) -> float:
    points = taught.keypoints.points[own]
    affine, fits = cv2.estimateAffine2D(points, seen.points[partners], **_RANSAC)
    if affine is None or fits.sum() < _FEWEST_MATCHES or not np.isfinite(affine).all():
        return 0.0
    longest, shortest = np.linalg.svd(affine[:, :2], compute_uv=False)
    mirrored = np.linalg.det(affine[:, :2]) <= 0
    if mirrored or shortest < _SCALES[0] or longest > min(_SCALES[1], _MOST_STRETCH * shortest):
        return 0.0
    flags, agree = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, fits[:, 0] > 0
    laid_over = cv2.warpAffine(seen.image, affine, (SIDE, SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return float(taught.weights[own[agree]].sum()) * _agrees(_detail(laid_over), taught, points[agree])


def match_weight(seen: Keypoints, taught: Sequence[KeypointTemplate]) -> float:
    """How many points of print the crop shares with the best of the few taught views that it matches most."""
    usable = [view for view in taught if min(len(view.weights), len(seen.points)) >= _FEWEST_MATCHES]
    pairs = [(view, *_pairs(seen, view.keypoints)) for view in usable]
    pairs = sorted(
        (one for one in pairs if len(one[1]) >= _FEWEST_MATCHES), key=lambda x: -x[0].weights[x[1]].sum()
    )
    return max((_weight(seen, *pair) for pair in pairs[:_CANDIDATES]), default=0.0)


def same_print(weight: float) -> float:
    """The chance that it is the taught object, where a look-alike is as likely beforehand."""
    return float(sigmoid(GAIN * np.log(weight / EVEN))) if weight else 0.0
