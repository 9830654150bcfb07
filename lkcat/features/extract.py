"""From a crop to its local features, by any detector and descriptor of the two papers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.errors import InputError, SettingError
from lkcat.features import detectors, sift, windows
from lkcat.features.feature_set import FeatureSet
from lkcat.features.filters import grey, intensity
from lkcat.features.jets import jets
from lkcat.pictures.pixels import Image
from lkcat.pictures.resize import resize
from lkcat.settings import Settings, setting

MAX_POINTS = 512

_SMALLEST_CROP = 32
_DESCRIPTOR_LENGTHS = {"jet": 9, "sift": 128, "window": 70}
_DETECTORS = (
    "multiscale_harris",
    "harris",
    "multiscale_laplace",
    "laplace",
    "harris_laplace",
    "sift",
    "grid",
)


@dataclass(frozen=True)
class FeatureSettings(Settings):
    detector: str = setting("multiscale_harris", "Where features are taken.", choices=_DETECTORS)
    descriptor: str = setting(
        "jet",
        "What describes a point: a 9-D jet, SIFT, or the 70-D derivatives of a normalised window.",
        choices=tuple(_DESCRIPTOR_LENGTHS),
    )
    points: int = setting(78, "Most points of a crop, for every detector but grid.", 1, MAX_POINTS)
    scale: float = setting(2.0, "Sigma of the detectors harris and laplace, in pixels.", 0.5, 16)
    windows: int = setting(45, "Windows of the detector grid: 15, 45 or 153.", 15, 153)
    tone: float = setting(1.0, "Power that grey values are raised to; 0.5 brings out dark objects.", 0.1, 4)
    halved_harris: bool = setting(
        False, "From sigma 2, take the Harris measure at half resolution: quicker, but weak points move."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.windows not in windows.GRIDS:
            raise SettingError(f"windows must be 15, 45 or 153, not {self.windows}")

    @property
    def most_points(self) -> int:
        return self.windows if self.detector == "grid" else self.points

    @property
    def descriptor_length(self) -> int:
        return _DESCRIPTOR_LENGTHS[self.descriptor]


def _detect(image: Floats, settings: FeatureSettings) -> Floats:
    if settings.detector == "grid":
        return windows.grid_points(image, settings.windows)
    quotas = detectors.quotas(settings.points)
    harris = partial(detectors.harris, halve=settings.halved_harris)
    if settings.detector == "harris_laplace":
        return detectors.harris_laplace_points(image, harris, quotas)
    measure = harris if settings.detector.endswith("harris") else detectors.laplace
    if settings.detector.startswith("multiscale"):
        return detectors.multiscale_points(image, measure, detectors.SCALES, quotas)
    return detectors.multiscale_points(image, measure, [settings.scale], [settings.points])


def extract(crop: Image, settings: FeatureSettings) -> FeatureSet:
    """The features of a BGR or grey uint8 crop, at the crop's own size. A blank crop has none."""
    if min(crop.shape[:2]) < _SMALLEST_CROP:
        raise InputError(f"a crop needs {_SMALLEST_CROP} pixels a side, not {crop.shape[1]}x{crop.shape[0]}")
    pixels = grey(crop)
    if settings.tone != 1:
        pixels = np.round(255 * np.linspace(0, 1, 256) ** settings.tone).astype(np.uint8)[pixels]
    if settings.detector == "grid":
        pixels = resize(pixels, *windows.GRIDS[settings.windows][1])
    image = intensity(pixels)
    keypoints = sift.sift_keypoints(pixels, settings.points) if settings.detector == "sift" else None
    points = _detect(image, settings) if keypoints is None else sift.as_points(keypoints)
    if settings.descriptor == "sift":
        descriptors = sift.sift_descriptors(pixels, keypoints or sift.upright_keypoints(points))
    elif settings.descriptor == "window":
        descriptors = windows.window_descriptors(image, points)
    else:
        descriptors = jets(image, points)
    height, width = image.shape
    positions = (points[:, :2] + np.float32(0.5)) / np.array([width, height], np.float32)
    return FeatureSet(positions, points[:, 2] * np.float32(crop.shape[1] / width), descriptors)
