import numpy as np
import pytest
from sklearn.svm import SVC

from lkcat.learning.regions import RegionSettings, fit_regions

LABELS = np.arange(150) % 3
WINDOWS = np.float32(np.eye(3)[LABELS] + np.random.default_rng(0).normal(0, 0.35, (150, 3)))


@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        ("linear", {"kernel": "linear"}),
        ("polynomial", {"kernel": "poly", "degree": 3, "gamma": 1, "coef0": 1}),
        ("rbf", {"kernel": "rbf", "gamma": 1 / 4}),
    ],
)
def test_each_machine_is_one_against_the_rest(kernel, options):
    svm = fit_regions(WINDOWS, LABELS, RegionSettings(kernel=kernel, degree=3, width=2, cost=1))
    expected = [
        SVC(C=1, **options).fit(WINDOWS, label == LABELS).decision_function(WINDOWS) for label in range(3)
    ]
    np.testing.assert_allclose(svm.outputs(WINDOWS), np.transpose(expected), atol=0.1, rtol=0.03)


def test_ranking_leaves_out_support_vectors_and_sorts_by_distance_from_the_hyperplane():
    svm = fit_regions(WINDOWS, LABELS, RegionSettings(kernel="linear"))
    normal = svm.weights[1] @ svm.vectors
    distances = (WINDOWS @ normal + svm.bias[1]) / np.linalg.norm(normal)
    np.testing.assert_allclose(svm.distances(WINDOWS)[:, 1], distances, atol=1e-3)
    ranking = svm.ranking(WINDOWS, LABELS, 1)
    assert set(ranking) == set(np.flatnonzero(LABELS == 1)) - set(svm.support[svm.weights[1] != 0])
    assert (np.diff(distances[ranking]) <= 1e-5).all()
    assert svm.outputs(WINDOWS[ranking])[:, 1].min() > 0.98
