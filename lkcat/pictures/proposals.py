"""Boxes that may hold an object, from the picture alone.

Outlines are the contours of thresholded channels. Edge strength outlines things on a plain background, and
brightness and chroma outline plain things in clutter. A box scores by centre-surround contrast, and by having
more edges inside than around it. Constants were chosen on `rooms` and the simulated desk.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.overlap import areas, edges
from lkcat.pictures.pixels import Image
from lkcat.pictures.resize import resize


class _Outlines(NamedTuple):
    gamma: float = 0.6  # brightens shadows
    edge_weights: tuple[float, ...] = (0.6, 1.2, 1.2)  # of the gradients of Y, Cr and Cb
    y: tuple[int, ...] = (30, 60, 95, 130, 165, 200)  # thresholds of each channel, in grey levels
    cr: tuple[int, ...] = (112, 120, 136, 146)
    cb: tuple[int, ...] = (110, 120, 136, 144)
    edge: tuple[int, ...] = (14, 24, 40, 70, 120)
    min_corners: int = 8  # of a contour
    min_side: int = 8  # pixels
    max_aspect: float = 4.5  # long side over short side
    pixels: int = 320 * 240  # to which a larger picture is reduced
    speck: int = 22  # pixels of the picture as it was given


class _Scoring(NamedTuple):
    max_edge: int = 60  # grey levels at which edge strength is clipped
    inset_parts: int = 5  # the centre is the box without its size over this on each side
    surround_parts: int = 4  # the surround is as wide as the box's short side over this
    min_surround: int = 3  # pixels
    colour_weights: tuple[int, ...] = (1, 2, 2)  # of the differences in Y, Cr and Cb
    weakest_sides: int = 2  # contrast is the mean over this many of the four sides
    contrast_offset: int = 5  # grey levels; contrast c scores (c + offset) / (c + scale)
    contrast_scale: int = 20
    half_size: int = 4  # pixels; the side of a box whose score is halved for being small
    min_score: float = 0.05
    max_overlap: float = 0.55  # IoU, for non-maximum suppression


_OUTLINE, _SCORE = _Outlines(), _Scoring()
_LEVELS = _OUTLINE.y, _OUTLINE.cr, _OUTLINE.cb, _OUTLINE.edge
_LIFT_SHADOWS = (255 * np.linspace(0, 1, 256) ** _OUTLINE.gamma).astype(np.uint8)


def propose(image: Image, count: int | None) -> list[tuple[Box, float]]:
    """Up to `count` different boxes in a small BGR picture with their scores from 0 to 1, the best first."""
    if min(image.shape[:2]) < 2 * _OUTLINE.min_side:
        return []
    colours = cv2.cvtColor(cv2.GaussianBlur(cv2.LUT(image, _LIFT_SHADOWS), (3, 3), 0), cv2.COLOR_BGR2YCrCb)
    dx, dy = (cv2.convertScaleAbs(cv2.Sobel(colours, cv2.CV_16S, *order)) for order in ((1, 0), (0, 1)))
    strength = cv2.transform(cv2.max(dx, dy), np.array([_OUTLINE.edge_weights]))
    boxes = _outlines(cv2.merge([colours, strength]))
    if not len(boxes):
        return []
    scores = _scores(boxes, cv2.integral(cv2.merge([colours, np.minimum(strength, _SCORE.max_edge)])))
    kept = cv2.dnn.NMSBoxes(boxes.tolist(), scores.tolist(), _SCORE.min_score, _SCORE.max_overlap)
    return [(Box(*boxes[index].tolist()), float(scores[index])) for index in np.ravel(kept)[:count]]


def outline_boxes(image: Image, count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The same for a BGR picture of any size, as rows of edges and their scores, and without specks."""
    zoom = min(np.sqrt(_OUTLINE.pixels / (image.shape[0] * image.shape[1])), 1)
    small = resize(image, *(max(round(zoom * length), 1) for length in image.shape[1::-1]))
    table = np.reshape([[*edges(box) / zoom, score] for box, score in propose(small, None)], (-1, 5))
    table = table[areas(table[:, :4]) > _OUTLINE.speck**2][:count]
    return table[:, :4], table[:, 4]


def _outlines(channels: NDArray) -> NDArray[np.int64]:
    found = [
        cv2.boundingRect(contour)
        for channel, levels in zip(cv2.split(channels), _LEVELS, strict=True)
        for level in levels
        for contour in cv2.findContours(
            (channel > level).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )[0]
        if len(contour) >= _OUTLINE.min_corners
    ]
    boxes = np.array(found, np.int64).reshape(-1, 4)
    short, long = boxes[:, 2:].min(axis=1), boxes[:, 2:].max(axis=1)
    is_whole = ((boxes[:, :2] > 0) & (boxes[:, :2] + boxes[:, 2:] < channels.shape[1::-1])).all(axis=1)
    return boxes[(short >= _OUTLINE.min_side) & (long <= _OUTLINE.max_aspect * short) & is_whole]


def _scores(boxes: NDArray[np.int64], sums: NDArray) -> NDArray[np.float64]:
    """`sums` is the integral image of three colour channels and the edge strength."""

    def mean(left: NDArray, top: NDArray, right: NDArray, bottom: NDArray) -> NDArray:
        left, right = np.clip([left, right], 0, sums.shape[1] - 1)
        top, bottom = np.clip([top, bottom], 0, sums.shape[0] - 1)
        total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return total / np.maximum((right - left) * (bottom - top), 1)[:, None]

    x, y, width, height = boxes.T
    right, bottom, dx, dy = x + width, y + height, width // _SCORE.inset_parts, height // _SCORE.inset_parts
    rim = np.maximum(np.minimum(width, height) // _SCORE.surround_parts, _SCORE.min_surround)
    whole, middle = mean(x, y, right, bottom), mean(x + dx, y + dy, right - dx, bottom - dy)
    sides = np.array(
        [
            mean(x - rim, y, x, bottom),
            mean(right, y, right + rim, bottom),
            mean(x, y - rim, right, y),
            mean(x, bottom, right, bottom + rim),
        ]
    )
    differences = np.linalg.norm((sides - middle)[..., :3] * _SCORE.colour_weights, axis=-1)
    contrast = np.sort(differences, axis=0)[: _SCORE.weakest_sides].mean(axis=0)
    edges_inside = whole[:, 3] / (whole[:, 3] + sides[..., 3].mean(axis=0) + 1)
    side = np.sqrt(width * height)
    distinct = (contrast + _SCORE.contrast_offset) / (contrast + _SCORE.contrast_scale)
    return distinct * edges_inside * side / (side + _SCORE.half_size)
