"""Boxes that may hold an object, from the picture alone.

Outlines come from colour edges at several strengths, which close round things on a calm ground, and from
levels of brightness and hue, which cut plain things out of clutter. A box scores by how its middle differs
from all four sides, and by calm surroundings.
"""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image

_LEVELS = (30, 60, 95, 130, 165, 200), (112, 120, 136, 146), (110, 120, 136, 144), (14, 24, 40, 70, 120)
"""Of Y, Cr, Cb and edge strength."""
_LIFT_SHADOWS = (255 * np.linspace(0, 1, 256) ** 0.6).astype(np.uint8)
_MIN_SIDE = 8
_MAX_ASPECT = 4.5


def propose(image: Image, count: int) -> list[tuple[Box, float]]:
    """Up to `count` different boxes in a small BGR picture with their scores from 0 to 1, the best first."""
    if min(image.shape[:2]) < 2 * _MIN_SIDE:
        return []
    colours = cv2.cvtColor(cv2.GaussianBlur(cv2.LUT(image, _LIFT_SHADOWS), (3, 3), 0), cv2.COLOR_BGR2YCrCb)
    dx, dy = (cv2.convertScaleAbs(cv2.Sobel(colours, cv2.CV_16S, *order)) for order in ((1, 0), (0, 1)))
    edges = cv2.transform(cv2.max(dx, dy), np.array([[0.6, 1.2, 1.2]]))
    boxes = _outlines(cv2.merge([colours, edges]))
    scores = _scores(boxes, cv2.integral(cv2.merge([colours, np.minimum(edges, 60)])))
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), 0.05, 0.55) if len(boxes) else ()
    return [(Box(*boxes[index].tolist()), float(scores[index])) for index in np.ravel(kept)[:count]]


def _outlines(channels: NDArray) -> NDArray[np.int64]:
    found = [
        cv2.boundingRect(contour)
        for channel, levels in zip(cv2.split(channels), _LEVELS, strict=True)
        for level in levels
        for contour in cv2.findContours(
            (channel > level).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )[0]
        if len(contour) >= 8
    ]
    boxes = np.array(found, np.int64).reshape(-1, 4)
    short, long = boxes[:, 2:].min(axis=1), boxes[:, 2:].max(axis=1)
    is_whole = ((boxes[:, :2] > 0) & (boxes[:, :2] + boxes[:, 2:] < channels.shape[1::-1])).all(axis=1)
    return boxes[(short >= _MIN_SIDE) & (long <= _MAX_ASPECT * short) & is_whole]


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
