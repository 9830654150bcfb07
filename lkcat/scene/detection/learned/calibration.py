"""From the networks' evidence to the chance that an object is what a word names.

The weights were chosen on the development scenes. `benchmarks/detector_model.py` gives the threshold.
"""

from __future__ import annotations

import functools

import numpy as np

from lkcat.compute.linear import Floats, sigmoid
from lkcat.scene.detection.learned.search import Evidence, text_logits
from lkcat.scene.detection.learned.things import VECTORS, thing_vectors
from lkcat.scene.detection.learned.words import Word

REFERENCE = VECTORS.with_name("reference.npy")
"""The vectors of some objects in ordinary rooms."""

_RIVALS, _COMMON, _COMMON_BIAS = 0.25, 0.5, 1.5
"""The weights of the rivals' logit and of DETR's, and what is added where DETR has a say."""
THRESHOLD, _STEEPNESS = -2.71, 1.5
"""Of `merit`, for a word that only OWL-ViT knows."""
_LEVEL, _LEVEL_QUANTILE = 0.3, 0.95
"""The weight of how high a word scores on the reference objects, as this quantile tells."""
_SMALL, _CLOSE_UP, _LEAST_SHARE = 0.3, 0.3, 1e-3
"""Each small box is another chance to err: the weight of its log share, below that of a close-up."""
_VAGUE, _CONCRETE = 3.0, 0.7
"""A text pays the first for each unit by which its cosine with every everyday thing is under the second."""


@functools.cache
def _reference() -> tuple[Floats, float]:
    """With the mean level of the everyday things."""
    vectors = np.load(REFERENCE).astype(np.float32)
    return vectors, float(np.quantile(text_logits(vectors, thing_vectors()), _LEVEL_QUANTILE, axis=0).mean())


@functools.lru_cache(2048)
def _handicap(word: Word) -> float:
    """What moves one word's threshold against that of the others."""
    vectors, usual = _reference()
    level = np.quantile(text_logits(vectors, word.vector[None]), _LEVEL_QUANTILE) - usual
    return float(_LEVEL * level + _VAGUE * max(_CONCRETE - (thing_vectors() @ word.vector).max(), 0))


def warm_up() -> None:
    _reference()


def merit(word: Word, evidence: Evidence) -> Floats:
    """OWL-ViT's evidence, on one scale for all words and sizes."""
    smallness = np.log((evidence.share / _CLOSE_UP).clip(_LEAST_SHARE, 1))
    return evidence.own - _RIVALS * evidence.rivals + _SMALL * smallness - _handicap(word)


def chances(word: Word, evidence: Evidence) -> Floats:
    if evidence.common is None:
        return sigmoid(_STEEPNESS * (merit(word, evidence) - THRESHOLD))
    return sigmoid(evidence.own - _RIVALS * evidence.rivals + _COMMON * evidence.common + _COMMON_BIAS)
