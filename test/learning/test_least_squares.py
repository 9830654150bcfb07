import numpy as np
import pytest

from lkcat.learning.calibration import Prior, calibrate
from lkcat.learning.least_squares import LeastSquaresFit
from lkcat.learning.objects import group_views

LABELS = np.repeat([-1, 0, 1, 2], 15)
POINTS = np.random.default_rng(0).normal(LABELS[:, None], 1, (60, 6))
GRAM = np.exp(-((POINTS[:, None] - POINTS) ** 2).sum(-1) / 8).astype("f")
TARGETS = (LABELS[:, None] == np.arange(3)).astype("f")


def test_with_every_view_as_a_landmark_it_is_the_exact_machine():
    head = LeastSquaresFit(GRAM.copy(), np.arange(60), LABELS, 3, 0.2).head
    np.testing.assert_allclose(
        head.scores(GRAM), GRAM @ np.linalg.solve(GRAM + 0.2 * np.eye(60), TARGETS), atol=5e-3
    )


@pytest.mark.parametrize("size", [3, 20])
def test_held_out_scores_equal_training_again(size):
    landmarks, groups = np.arange(0, 60, 4), np.arange(60) % (60 // size)
    kernel = GRAM[:, landmarks]
    found = LeastSquaresFit(kernel.copy(), landmarks, LABELS, 3, 0.2).held_out(groups)
    for group in set(groups):
        kept = kernel[groups != group]
        weights = np.linalg.solve(kept.T @ kept + 0.2 * kernel[landmarks], kept.T @ TARGETS[groups != group])
        np.testing.assert_allclose(found[groups == group], kernel[groups == group] @ weights, atol=5e-3)


def test_an_indefinite_kernel_still_trains():
    gram = GRAM - 0.4 * np.eye(60, dtype="f")
    assert np.linalg.eigvalsh(gram)[0] < 0
    scores = LeastSquaresFit(gram.copy(), np.arange(60), LABELS, 3, 0.2).head.scores(gram)
    assert np.mean(scores[15:].argmax(1) == LABELS[15:]) > 0.8


def test_calibration_finds_the_true_probabilities_and_follows_the_rate():
    rng = np.random.default_rng(0)
    scores = rng.uniform(-0.2, 0.65, (8000, 4)).astype("f")
    truth = np.argmax(np.column_stack([np.full(8000, 0.45), scores]) * 12 + rng.gumbel(size=(8000, 5)), 1) - 1
    known = truth >= 0
    loose, strict = (
        calibrate(scores[known], truth[known], scores[~known], scores[:9] * 0, Prior(10, 0.4, 0, 1), rate)
        for rate in (0.2, 0.01)
    )
    level = 0.45 + np.log(known.sum() / (~known).sum() / 3) / 12  # Unknowns count as a quarter of all.
    assert (loose.gain, loose.level) == (pytest.approx(12, abs=0.7), pytest.approx(level, abs=0.01))
    accepted = [np.mean(one.probabilities(scores[~known]).max(1) > one.threshold) for one in (loose, strict)]
    assert accepted[1] <= 0.01 < 0.1 < accepted[0] < 0.3


@pytest.mark.parametrize("shuffled", [False, True])
def test_views_of_one_object_stay_together(shuffled):
    rng = np.random.default_rng(0)
    objects = rng.permutation(np.arange(36) // 6) if shuffled else np.arange(36) // 6
    views = rng.normal(size=(6, 64))[objects] + 0.4 * rng.normal(size=(36, 64))
    groups = group_views(np.corrcoef(views), coincidence=0.4)
    assert all(len(set(groups[objects == one])) == 1 for one in range(6))
    assert len(set(groups)) >= 3


def test_unrelated_photos_stay_apart():
    assert len(set(group_views(np.corrcoef(np.random.default_rng(0).normal(size=(40, 64))), 0.5))) == 40
