"""Boxes that may hold an object, from the picture alone.

Colour edges at several strengths give closed outlines: of whole things on a calm ground, and of plain
things in clutter. A box scores by how its middle differs from all four sides, and by calm surroundings.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image

_EDGE_STRENGTHS = (14, 24, 40, 70, 120)
_MIN_SIDE = 8
_MAX_ASPECT = 4.5


def propose(image: Image, count: int) -> list[tuple[Box, float]]:
    """Up to `count` different boxes in a small BGR picture with their scores from 0 to 1, the best first."""
    if min(image.shape[:2]) < 2 * _MIN_SIDE:
        return []
    colours = cv2.cvtColor(cv2.GaussianBlur(image, (3, 3), 0), cv2.COLOR_BGR2YCrCb)
    dx, dy = (cv2.convertScaleAbs(cv2.Sobel(colours, cv2.CV_16S, *order)) for order in ((1, 0), (0, 1)))
    edges = cv2.transform(cv2.max(dx, dy), np.array([[0.6, 1.2, 1.2]]))
    boxes = _outlines(edges)
    scores = _scores(boxes, cv2.integral(cv2.merge([colours, np.minimum(edges, 60)])))
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0.05, 0.55) if len(boxes) else ()
    return [(Box(*boxes[index].tolist()), float(scores[index])) for index in np.ravel(kept)[:count]]


def _outlines(edges: NDArray) -> NDArray[np.int64]:
    found = [
        cv2.boundingRect(contour)
        for strength in _EDGE_STRENGTHS
        for contour in cv2.findContours(
            (edges > strength).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )[0]
        if len(contour) >= 8
    ]
    boxes = np.array(found, np.int64).reshape(-1, 4)
    short, long = boxes[:, 2:].min(axis=1), boxes[:, 2:].max(axis=1)
    borders = (boxes[:, :2] == 0).sum(axis=1) + (boxes[:, :2] + boxes[:, 2:] == edges.shape[::-1]).sum(axis=1)
    return boxes[(short >= _MIN_SIDE) & (long <= _MAX_ASPECT * short) & (borders == 0)]


def _scores(boxes: NDArray[np.int64], sums: NDArray) -> NDArray[np.float64]:
    """`sums` is the integral image of three colour channels and the edge strength."""

    def mean(left: NDArray, top: NDArray, right: NDArray, bottom: NDArray) -> NDArray:
        left, right = np.clip([left, right], 0, sums.shape[1] - 1)
        top, bottom = np.clip([top, bottom], 0, sums.shape[0] - 1)
        total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return total / np.maximum((right - left) * (bottom - top), 1)[:, None]

    x, y, width, height = boxes.T
    right, bottom, rim = x + width, y + height, np.maximum(np.minimum(width, height) // 4, 3)
    whole, middle = (
        mean(x, y, right, bottom),
        mean(x + width // 5, y + height // 5, right - width // 5, bottom - height // 5),
    )
    sides = np.array(
        [
            mean(x - rim, y, x, bottom),
            mean(right, y, right + rim, bottom),
            mean(x, y - rim, right, y),
            mean(x, bottom, right, bottom + rim),
        ]
    )
    contrast = np.sort(np.linalg.norm((sides - middle)[..., :3] * (1, 2, 2), axis=-1), axis=0)[:2].mean(
        axis=0
    )
    calm = whole[:, 3] / (whole[:, 3] + sides[..., 3].mean(axis=0) + 1)
    side = np.sqrt(width * height)
    return (contrast + 5) / (contrast + 20) * calm * side / (side + 4)
