"""An explanation as one picture: the crop, its points and its heat map, and below them the matches."""

from __future__ import annotations

import re
import unicodedata

import cv2
import numpy as np

from lkcat.features.feature_set import FeatureSet
from lkcat.model.explain import Explanation, Regions, Support, explain
from lkcat.model.model import Model
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Pixels

_TILE = 320
_GAP = 10
_LINES = 14
_PAPER, _INK, _POINT = (250, 250, 250), (40, 40, 40), (60, 220, 255)
_FOR, _AGAINST = np.array([30, 60, 255]), np.array([255, 130, 30])


def _tile(crop: Image | None) -> Image:
    if crop is None:
        return np.full((_TILE, _TILE, 3), 90, np.uint8)
    colour = crop if crop.ndim == 3 else cv2.cvtColor(crop, cv2.COLOR_GRAY2BGR)
    return np.asarray(cv2.resize(colour, (_TILE, _TILE), interpolation=cv2.INTER_CUBIC), np.uint8)


def captioned(image: Image, text: str, size: float = 0.48) -> Image:
    """The picture under a line of text, which shrinks to fit, with a margin on its left and below."""
    text = re.sub("[\\u0300-\\u036f]", "", unicodedata.normalize("NFKD", text))  # OpenCV 4 has no accents.
    font = cv2.FONT_HERSHEY_SIMPLEX
    size *= min(image.shape[1] / cv2.getTextSize(text, font, size, 1)[0][0], 1)
    framed = cv2.copyMakeBorder(image, 26, _GAP, _GAP, 0, cv2.BORDER_CONSTANT, value=_PAPER)
    return np.asarray(cv2.putText(framed, text, (_GAP, 18), font, size, _INK, 1, cv2.LINE_AA), np.uint8)


def _pixels(features: FeatureSet) -> list[list[int]]:
    return np.round(features.positions * _TILE).astype(int).tolist()


def draw_points(crop: Image, features: FeatureSet) -> Image:
    """Each point as a circle whose radius is its scale."""
    tile = _tile(crop)
    for centre, sigma in zip(_pixels(features), features.scales.tolist(), strict=True):
        cv2.circle(tile, centre, round(sigma * _TILE / len(crop)), _POINT, 1, cv2.LINE_AA)
    return tile


def _heat_map(crop: Image, regions: Regions) -> Image:
    steps = (np.arange(_TILE) + 0.5) / _TILE
    across, down = (np.exp(-2 * ((steps - at[:, None]) / regions.radius) ** 2) for at in regions.positions.T)
    heat = (down.T * regions.values) @ across / np.maximum(down.T @ across, 1)
    heat = (heat / max(np.abs(heat).max(), 1e-9))[..., None]
    grey, strength = _tile(crop).mean(axis=2, keepdims=True), 0.7 * np.abs(heat)
    return (grey * (1 - strength) + strength * np.where(heat > 0, _FOR, _AGAINST)).astype(np.uint8)


def _matches(explanation: Explanation, support: Support) -> Image:
    """The crop above the support view, joined by the best matches."""
    pair = np.vstack([_tile(explanation.crop), _tile(support.crop)])
    ours, theirs = _pixels(explanation.features), _pixels(support.features)
    hues = np.array([[(hue, 200, 255) for hue in range(0, 180, 180 // _LINES)][:_LINES]], np.uint8)
    colours = cv2.cvtColor(hues, cv2.COLOR_HSV2BGR)[0].tolist()
    for first, second, colour in zip(support.matches.first, support.matches.second, colours, strict=False):
        ends = ours[first], (theirs[second][0], theirs[second][1] + _TILE)
        cv2.line(pair, *ends, colour, 1, cv2.LINE_AA)
        for end in ends:
            cv2.circle(pair, end, 3, colour, cv2.FILLED, cv2.LINE_AA)
    if not len(support.features):
        pair = np.full((1, _TILE, 3), _PAPER, np.uint8)
    kept = "" if support.crop is not None else " (crop not kept)"
    return captioned(pair, f"{support.category or 'background'}: {support.share:.0%} of the support{kept}")


def _extended(image: Image, height: int, width: int) -> Image:
    room = (0, height - image.shape[0]), (0, width - image.shape[1]), (0, 0)
    return np.pad(image, room, constant_values=_PAPER[0])


def draw_explanation(explanation: Explanation) -> Image:
    crop, prediction, name = explanation.crop, explanation.prediction, explanation.category
    answer = prediction.category or f"unknown, closest {prediction.best}"
    heat = (
        "red: the score depends on it"
        if explanation.regions.by_covering
        else f"red: tells {name} from the rest"
    )
    top = np.hstack(
        [
            captioned(_tile(crop), f"{answer} ({prediction.confidence:.0%})"),
            captioned(draw_points(crop, explanation.features), "points, drawn at their scale"),
            captioned(_heat_map(crop, explanation.regions), heat),
        ]
    )
    title = f"Training views that speak for {name} against {explanation.rival or 'the background'}"
    rows = [top, captioned(top[:1, _GAP:] * 0 + 200, title, 0.55)]
    if explanation.supports:
        columns = [_matches(explanation, support) for support in explanation.supports]
        height = max(map(len, columns))
        rows.append(np.hstack([_extended(column, height, column.shape[1]) for column in columns]))
    return np.vstack([_extended(row, len(row), top.shape[1] + _GAP) for row in rows])


def explain_picture(
    model: Model, picture: Image | Pixels, box: Box | None = None, category: str | None = None
) -> Image:
    """The BGR picture that `lkcat explain` writes."""
    return draw_explanation(explain(model, picture, box, category))
