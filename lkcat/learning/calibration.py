"""From an SVM's scores to probabilities, and to the confidence below which the answer is "unknown"."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lkcat.features.feature_set import Floats

Index = NDArray[np.intp]

_UNKNOWN_SHARE = 0.25


@dataclass(frozen=True)
class Calibration:
    """A softmax over the categories and "none of them", whose score is `level`."""

    gain: float
    level: float
    threshold: float

    def probabilities(self, scores: Floats) -> NDArray[np.float64]:
        odds = np.exp(np.minimum((scores.astype(np.float64) - self.level) * self.gain, 200))
        return odds / (1 + odds.sum(axis=-1, keepdims=True))


def _fit(scores: Floats, truth: Index, weights: NDArray[np.float64], prior: Calibration) -> Calibration:
    """Newton's method on the likelihood, drawn towards `prior`. A truth of -1 is none of the categories."""
    inputs = np.zeros((len(scores), scores.shape[1] + 1, 2))
    inputs[:, :-1, 0], inputs[:, -1, 1] = scores, 1
    point = start = np.array([prior.gain, prior.gain * prior.level])
    stiffness = np.eye(2) * 8 / prior.gain**2
    for _ in range(30):
        logits = inputs @ point
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        expected = np.einsum("nc,nck->nk", chances, inputs)
        slope = weights @ (expected - inputs[np.arange(len(truth)), truth]) + stiffness @ (point - start)
        spread = ((inputs - expected[:, None]) * np.sqrt(weights[:, None] * chances)[..., None]).reshape(
            -1, 2
        )
        step = np.linalg.solve(spread.T @ spread + stiffness, slope)
        point = point - step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < 1e-3:
            break
    gain = max(float(point[0]), prior.gain / 8)
    return Calibration(gain, float(point[1]) / gain, prior.threshold)


def calibrate(
    known: Floats, labels: Index, strangers: Floats, background: Floats, prior: Calibration, rate: float
) -> Calibration:
    """Calibrate on held-out scores: of known objects, of left-out categories, and of background."""
    unknown = strangers if len(strangers) else background
    share = _UNKNOWN_SHARE / (1 - _UNKNOWN_SHARE) * max(len(known), 1) / max(len(unknown), 1)
    weights = np.concatenate([np.ones(len(known)), np.full(len(unknown), share)])
    fitted = _fit(np.concatenate([known, unknown]), np.append(labels, [-1] * len(unknown)), weights, prior)
    threshold = np.quantile(fitted.probabilities(unknown).max(axis=1), 1 - rate)
    threshold = max(threshold, np.quantile(fitted.probabilities(background).max(axis=1), 0.99))
    return Calibration(fitted.gain, fitted.level, float(np.clip(threshold, 0.4, 0.95)))
