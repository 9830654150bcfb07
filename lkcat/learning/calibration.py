"""From an SVM's scores to probabilities, and to the confidence below which the answer is "unknown"."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.learning.sampling import Index

_UNKNOWN_SHARE = 0.25  # Of all pictures, in the fit.
_USUAL_RATE = 0.05  # Of false accepts, which the priors are chosen for.
_PRIOR_WEIGHT = 8  # The prior counts as a deviation of its gain over the root of this.
_LEAST_GAIN = 1 / 8  # Of the prior's.
_MOST_STEPS, _LAST_STEP = 30, 1e-3  # Of Newton's method.
_BULK = 0.3  # The quantile of left-out categories' evidence from which the tail falls.
_TRUST = 0.1  # Share by which a heavier measured tail raises the threshold.
_BACKGROUND_STRICTER, _CEILING_STRICTER = 5, 2  # By which the rate is divided for those two quantiles.
_OWN_QUANTILE = 0.55  # Of a single category's own evidence, which is its threshold,
_ABOVE_BACKGROUND = 1.85  # kept at least this far above the background's, in logits.


@dataclass(frozen=True)
class Prior:
    """What a solver's scores usually mean, before any evidence."""

    gain: float
    level: float
    least: float
    """A score that things of other categories reach, however unlike the taught ones are."""
    sure: float
    """A score that only a look-alike of the category reaches."""
    headroom: float = 5.0
    """The most logits by which a single category's threshold need lie above the background's scores."""
    caution: float = 0.0
    """The score by which never-taught things exceed what the left-out categories suggest."""


@dataclass(frozen=True)
class Calibration:
    """A softmax over the categories and "none of them", whose score is `level`."""

    gain: float
    level: float
    thresholds: tuple[float, ...]
    """For each category, the least confidence at which it is named."""

    @property
    def threshold(self) -> float:
        """The strictest of them."""
        return max(self.thresholds)

    def least_score(self, category: int) -> float:
        """The score that a category needs when it has no rival."""
        threshold = min(max(self.thresholds[category], 1e-9), 1 - 1e-9)
        return self.level + float(np.log(threshold / (1 - threshold))) / self.gain

    def probabilities(self, scores: Floats) -> NDArray[np.float64]:
        odds = np.exp(np.minimum((scores.astype(np.float64) - self.level) * self.gain, 200))
        return odds / (1 + odds.sum(axis=-1, keepdims=True))


def _fit(scores: Floats, truth: Index, weights: NDArray[np.float64], prior: Prior) -> Calibration:
    """Newton's method on the likelihood, drawn towards `prior`. A truth of -1 is none of the categories.

    It is written out, because importing `scipy.optimize` would add a tenth of a second to teaching.
    """
    inputs = np.zeros((len(scores), scores.shape[1] + 1, 2))
    inputs[:, :-1, 0], inputs[:, -1, 1] = scores, 1
    point = start = np.array([prior.gain, prior.gain * prior.level])
    stiffness = np.eye(2) * _PRIOR_WEIGHT / prior.gain**2
    for _ in range(_MOST_STEPS):
        logits = inputs @ point
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        expected = np.einsum("nc,nck->nk", chances, inputs)
        slope = weights @ (expected - inputs[np.arange(len(truth)), truth]) + stiffness @ (point - start)
        deviations = (inputs - expected[:, None]) * np.sqrt(weights[:, None] * chances)[..., None]
        spread = deviations.reshape(-1, 2)
        step = np.linalg.solve(spread.T @ spread + stiffness, slope)
        point = point - step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < _LAST_STEP:
            break
    gain = max(float(point[0]), prior.gain * _LEAST_GAIN)
    return Calibration(gain, float(point[1]) / gain, ())


def _stricter(rate: float, prior: Prior) -> float:
    """How much more evidence a rate needs than the usual one."""
    return float(np.log(_USUAL_RATE / rate) / prior.gain)


def _threshold(known: Floats, left_out: Floats, background: Floats, prior: Prior, rate: float) -> float:
    """The evidence that a share `rate` of never-taught things exceeds.

    The left-out categories tell well where the bulk of such things lies, but not its tail, which in so
    few categories hangs on whether two of them happen to look alike. So the tail is mostly taken to fall
    exponentially, at the pace of the prior's gain. A single category has none to leave out, and there
    the tail ends about where the category's own less typical views are.
    """
    tail = float(np.log((1 - _BULK) / rate)) / prior.gain
    bare = float(np.quantile(background, 1 - rate / _BACKGROUND_STRICTER))
    least, most = (bare + logits / prior.gain for logits in (_ABOVE_BACKGROUND, prior.headroom))
    floor = max(bare if len(left_out) else least, prior.least + _stricter(rate, prior))
    if not len(left_out):
        own = float(np.quantile(known, _OWN_QUANTILE)) if len(known) else prior.level
        return max(floor, min(own, most) + _stricter(rate, prior))
    expected = float(np.quantile(left_out, _BULK)) + tail + prior.caution
    return max(floor, expected + _TRUST * max(float(np.quantile(left_out, 1 - rate)) - expected, 0))


def calibrate(
    known: Floats, labels: Index, left_out: Floats, background: Floats, prior: Prior, rate: float
) -> Calibration:
    """Calibrate on held-out scores: of known objects, of left-out categories, and of background."""
    unknown = left_out if len(left_out) else background
    share = _UNKNOWN_SHARE / (1 - _UNKNOWN_SHARE) * max(len(known), 1) / max(len(unknown), 1)
    weights = np.concatenate([np.ones(len(known)), np.full(len(unknown), share)])
    fitted = _fit(np.concatenate([known, unknown]), np.append(labels, [-1] * len(unknown)), weights, prior)

    def evidence(scores: Floats) -> Floats:
        """The score that a category without rivals needs for the same confidence."""
        confidence = np.clip(fitted.probabilities(scores).max(axis=1), 1e-9, 1 - 1e-9)
        return (fitted.level + np.log(confidence / (1 - confidence)) / fitted.gain).astype(np.float32)

    needed = _threshold(evidence(known), evidence(left_out), evidence(background), prior, rate)
    each = np.full(background.shape[1], needed)
    if len(left_out):  # Look-alikes among the categories must not raise the bar for one that has none.
        reached = np.maximum(
            *(np.quantile(scores, 1 - rate / _CEILING_STRICTER, axis=0) for scores in (left_out, background))
        )
        each = np.minimum(each, np.maximum(reached, prior.sure + _stricter(rate, prior)))
    thresholds = fitted.probabilities(each.astype(np.float32)[:, None])[:, 0] * (rate < 1)
    return Calibration(fitted.gain, fitted.level, tuple(thresholds.tolist()))
