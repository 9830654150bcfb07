import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from lkcat.errors import InputError
from lkcat.learning.svm import Svm, SvmSettings, convex_shift, fit_svm

SCHEMES = ["one_against_one", "one_against_all", "dag"]


def clouds(seed, classes, spread=1.0):
    """The Gram matrix, the kernel rows of as many other points, and the labels of both."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.arange(20 * classes) % classes)
    train, test = np.eye(classes)[labels] * 2 + rng.normal(0, spread, (2, len(labels), classes))
    return np.float32(rbf_kernel(train)), np.float32(rbf_kernel(test, train)), labels


@given(st.integers(0, 99), st.integers(3, 5))
def test_margins_are_those_of_scikit_learn(seed, classes):
    gram, rows, labels = clouds(seed, classes)
    oracle = SVC(C=1, kernel="precomputed", decision_function_shape="ovo")
    pairs = fit_svm(gram, labels, SvmSettings(c=1))
    found = pairs.margins(rows[:, pairs.support])[(slice(None), *np.triu_indices(classes, 1))]
    np.testing.assert_allclose(found, oracle.fit(gram, labels).decision_function(rows), atol=0.02)
    rest = fit_svm(gram, labels, SvmSettings(c=1, scheme="one_against_all"))
    expected = OneVsRestClassifier(oracle).fit(gram, labels).decision_function(rows)
    np.testing.assert_allclose(rest.scores(rows[:, rest.support]), expected, atol=0.02)


@given(st.integers(0, 999), st.integers(2, 7))
def test_votes_and_graph_decide_where_the_pairs_disagree(seed, classes):
    duels = np.random.default_rng(seed).standard_normal((classes, classes), np.float32)
    duels -= duels.T.copy()

    def decision(scheme):
        svm = Svm(np.arange(1), np.zeros((classes, 1), np.float32), scheme, np.arange(1), duels)
        return svm.scores(np.zeros((1, 1), np.float32)).argmax()

    votes = (duels > 0).sum(axis=1)
    assert votes[decision("one_against_one")] == votes.max()
    left = list(range(classes))
    while len(left) > 1:
        left.pop(-1 if duels[left[0], left[-1]] > 0 else 0)
    assert decision("dag") == left[0]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_training_is_sound_on_an_indefinite_gram_matrix(scheme):
    gram, rows, labels = clouds(0, 3, spread=0.4)
    noise = np.triu(np.random.default_rng(0).normal(0, 0.3, gram.shape), 1)
    gram = np.float32(gram + noise + noise.T)
    least = np.linalg.eigvalsh(gram)[0]
    assert least < -3
    assert convex_shift(gram) == pytest.approx(-least, rel=0.01)
    svm = fit_svm(gram, labels, SvmSettings(scheme=scheme))
    assert svm.weights.max() < 10  # Negative curvature would drive them to C = 100.
    assert np.mean(svm.scores(rows[:, svm.support]).argmax(axis=1) == labels) > 0.9


@pytest.mark.parametrize("scheme", SCHEMES)
def test_contrast_is_the_margin_between_two_classes_without_its_bias(scheme):
    gram, rows, labels = clouds(1, 3)
    svm = fit_svm(gram, labels, SvmSettings(scheme=scheme))
    rows = rows[:, svm.support]
    margins = svm.margins(rows) - svm.bias
    expected = margins[:, 2] - margins[:, 0] if scheme == "one_against_all" else margins[:, 2, 0]
    np.testing.assert_allclose(rows @ svm.contrast(2, 0), expected, atol=1e-3)


def test_one_class_is_refused():
    with pytest.raises(InputError, match="two categories"):
        fit_svm(np.eye(3, dtype=np.float32), [0, 0, 0], SvmSettings())
