"""The views of the public data sets."""

from __future__ import annotations

import runpy
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.crop import CropRule
from lkcat.pictures.files import read_picture
from lkcat.pictures.folders import labelled_pictures
from lkcat.pictures.pixels import ArrayPixels, Image


@dataclass(frozen=True)
class View:
    category: str
    number: int
    """Which object of its category this shows, from 0."""
    path: Path
    mask: Path | None = None

    def picture(self) -> Image:
        """In grey, and black outside the mask."""
        picture = cv2.imread(str(self.path), cv2.IMREAD_GRAYSCALE)
        return picture * (cv2.imread(str(self.mask), cv2.IMREAD_GRAYSCALE) > 0) if self.mask else picture

    def crop(self, picture: Image | None = None) -> Image:
        """The centred square at 128 px, of this view or of a changed picture of it."""
        pixels, rule = ArrayPixels(self.picture() if picture is None else picture), CropRule()
        return rule.cut(pixels, rule.box(pixels.width, pixels.height))


def folder_views(folder: Path) -> list[View]:
    """CATEGORY/OBJECT/picture, or CATEGORY/picture, where all count as one object."""
    views = []
    for category, paths in labelled_pictures(folder).items():
        objects = sorted({path.parent for path in paths})
        views += [View(category, objects.index(path.parent), path) for path in paths]
    return views


def eth80_views(data: Path) -> list[View]:
    pictures, masks = data / "eth80", data / "eth80-masks"
    return [
        View(
            view.category, view.number, view.path, masks / view.path.relative_to(pictures).with_suffix(".png")
        )
        for view in folder_views(pictures)
    ]


def cogvis(data: Path, categories: Collection[str], around: bool = False) -> list[View]:
    """The masked views of some categories: all 41 of each object, or the 16 around it."""
    views = [view for view in eth80_views(data) if view.category in categories]
    return [view for view in views if not around or view.path.name.startswith("090")]


def plane_views(folder: Path) -> tuple[list[Image], list[NDArray[np.float64]]]:
    """The six pictures of a plane, and the homography from the first to each."""
    homographies = [np.eye(3), *(np.loadtxt(folder / f"H1to{number}p") for number in range(2, 7))]
    return [read_picture(folder / f"img{number}.jpg") for number in range(1, 7)], homographies


@cache
def plain_extractor() -> Callable[[Image], list]:
    """The tests' reference for the thesis's features, made of full-size OpenCV filters."""
    return runpy.run_path(str(Path(__file__).parents[2] / "test/support/reference_features.py"))["extract"]
