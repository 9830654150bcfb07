"""A model file is untrusted: nothing in it reaches a compiled loop before it has passed these checks."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.simd import LANES
from lkcat.errors import MAX_CATEGORIES, MAX_VIEWS
from lkcat.features import colour, pooled
from lkcat.kernels import moments
from lkcat.kernels.words import ANCHORS
from lkcat.learning.regions import RegionSvm
from lkcat.learning.svm import Svm
from lkcat.learning.vocabulary import DIMENSIONS
from lkcat.model.examples import MADE_UP, TURNED
from lkcat.model.model import Model
from lkcat.model.trainer import Fitted
from lkcat.pictures.folders import category_name

_DESCRIPTOR_LENGTHS = {"jet": 9, "sift": 128, "window": 70}


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"wrong {what}")


def _numbers(
    array: NDArray[Any], shape: tuple[int, ...], what: str, dtype: Any = np.float32, most: float = 1e6
) -> None:
    _require(array.dtype == dtype and array.shape == shape, f"shape of {what}")
    _require(np.abs(array.astype(np.float32, copy=False)).max(initial=0) <= most, f"values in {what}")


def _indices(array: NDArray[Any], length: int, limit: int, what: str) -> None:
    _require(
        array.dtype == np.int64 and array.shape == (length,) and ((array >= 0) & (array < limit)).all(), what
    )


def _check_names(model: Model) -> None:
    names, views = model.categories, model.examples.views
    _require(len(set(names)) == len(names) <= MAX_CATEGORIES and len(views) <= MAX_VIEWS, "categories")
    _require(all(category_name(name) == name for name in (*names, *model.synonyms)), "names")
    _require({*model.synonyms.values(), *model.kinds} <= set(names), "synonyms")
    _require(all(isinstance(kind, str) for kind in model.kinds.values()), "kinds")
    _require(
        all(re.fullmatch("[0-9a-f]{16}", view.id) and isinstance(view.object, str) for view in views), "views"
    )
    _require(all(type(view.label) is int and view.label >= MADE_UP for view in views), "labels")
    _require({view.label for view in views if view.label >= 0} == set(range(len(names))), "labels")


def _check_examples(model: Model) -> None:
    examples, vocabulary, features = model.examples, model.cues.vocabulary, model.settings.features
    count = len(examples.owners)
    _indices(examples.owners, count, len(examples.views), "owners")
    _indices(examples.kinds, count, TURNED + 1, "kinds of rows")
    _require(examples.owners[examples.originals].tolist() == list(range(len(examples.views))), "originals")
    if not examples.views:
        return
    _require(examples.rows.keys() == model.cues.each.keys(), "cues")
    _require((vocabulary is not None) == (model.settings.cues.jets == "pooled"), "vocabulary")
    shapes: dict[str, tuple[int, ...]] = {"colour": (colour.LENGTH,)}
    if vocabulary:
        matches = len(vocabulary.words) * LANES * len(ANCHORS) + moments.LENGTH
        _numbers(vocabulary.basis, (pooled.LENGTH, DIMENSIONS), "the basis")
        _numbers(vocabulary.offset, (DIMENSIONS,), "the offset")
        _numbers(vocabulary.words, (len(vocabulary.words), DIMENSIONS, LANES), "the words")
        _numbers(vocabulary.mean, (matches,), "the mean")
        _numbers(vocabulary.spread, (matches,), "the spread")
        _numbers(vocabulary.gains, (len(vocabulary.directions),), "the gains")
        _require(
            len(vocabulary.gains) and len(vocabulary.words) and vocabulary.spread.min() > 1e-6, "vocabulary"
        )
        _numbers(vocabulary.directions, (len(vocabulary.directions), matches), "the directions", np.int8)
        _numbers(vocabulary.steps, (len(vocabulary.directions),), "the steps", most=0.01)
        shapes["jets"] = (len(vocabulary.directions),)
    else:
        points = features.windows if features.detector == "grid" else features.points
        shapes["jets"] = (points, 3 + _DESCRIPTOR_LENGTHS[features.descriptor])
    for name, rows in examples.rows.items():
        _require(
            rows.ndim != 2 or np.square(rows, dtype=np.float32).sum(axis=1).max() < 1.01, f"lengths in {name}"
        )
        _numbers(
            rows, (count, *shapes.get(name, rows.shape[-1:])), f"the cue {name}", model.cues.each[name].dtype
        )


def _check_fit(fitted: Fitted, categories: int, rows: int, descriptor: str) -> None:
    head, calibration, validation = fitted.head, fitted.calibration, fitted.validation
    _indices(head.support, len(head.support), rows, "support views")
    classes = categories + isinstance(head, Svm | RegionSvm)
    _numbers(head.weights, (classes, len(head.support)), "the weights")
    if isinstance(head, Svm):
        _indices(head.labels, len(head.support), classes, "support labels")
        _numbers(head.bias, (classes,) * (1 if head.scheme == "one_against_all" else 2), "the bias")
    if isinstance(head, RegionSvm):
        _numbers(head.vectors, (len(head.support), _DESCRIPTOR_LENGTHS[descriptor]), "the support windows")
        _numbers(head.bias, (classes,), "the bias")
    _numbers(fitted.colour, head.support.shape, "the colour shares")
    _require(bool(fitted.coloured) == fitted.colour.any(), "colour")
    _require({*fitted.coloured, *fitted.unmirrored} <= set(range(categories)), "choices")
    _require(0 < calibration.gain < 1e6 and math.isfinite(calibration.level), "calibration")
    _require(sum(0 <= bar <= 1 for bar in calibration.thresholds) == categories, "thresholds")
    counts = np.array([validation.views, validation.right, validation.accepted, validation.objects])
    _require(counts.shape == (4, categories) and counts.dtype == np.int64, "validation")
    pairs = [label for true, answer, _ in validation.confusions for label in (true, answer)]
    _indices(np.array(pairs or [0]), max(len(pairs), 1), categories, "confusions")


def check(model: Model) -> None:
    """Raise `ValueError` unless all parts of a model fit one another."""
    _check_names(model)
    _check_examples(model)
    _require(bool(model.fitted) == bool(model.categories), "SVM")
    if model.fitted:
        _check_fit(
            model.fitted,
            len(model.categories),
            len(model.examples.owners),
            model.settings.features.descriptor,
        )
