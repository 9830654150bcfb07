from pathlib import Path

import pytest

from lkcat.workflows.evaluate import Answer, Evaluation, Share


def answer(truth, best, confidence):
    return Answer(Path("1.png"), truth, truth != "pen", best, confidence, confidence >= 0.5)


EVALUATION = Evaluation(
    [
        answer("pen", "cup", 0.95),
        answer("pen", "cup", 0.1),
        answer("cup", "cup", 1.0),
        answer("cup", "cup", 0.3),
        answer("cup", "can", 0.92),
        answer("can", "can", 0.5),
        answer("can", None, 0.0),
    ],
    threshold=0.5,
)


def test_accuracy_is_taken_before_rejection_and_without_unknowns():
    figures = EVALUATION.figures
    assert figures.accuracy == (3, 5)
    assert figures.right_and_accepted == (2, 5)
    assert figures.wrong_and_accepted == (1, 5)
    assert figures.false_accepts == (1, 2)
    assert list(EVALUATION.categories) == ["cup", "can", "pen"]
    assert EVALUATION.confusion == {"cup": {"cup": 2, "can": 1}, "can": {"can": 1, None: 1}}


def test_rejection_agrees_at_the_threshold_and_never_accepts_a_blank():
    lowest, own = EVALUATION.rejection([0, 0.5])
    assert own == EVALUATION.figures
    assert (lowest.right_and_accepted, lowest.wrong_and_accepted) == ((3, 5), (1, 5))
    assert lowest.false_accepts == (2, 2)


def test_reliability_counts_a_named_unknown_as_wrong():
    assert EVALUATION.reliability(with_unknown=False)[-1] == (pytest.approx(0.96), (1, 2))
    assert EVALUATION.reliability(with_unknown=True)[-1].right == (1, 3)


def test_the_most_confident_mistakes_come_first():
    assert [mistake.confidence for mistake in EVALUATION.mistakes()] == [0.95, 0.92, 0.0]


@pytest.mark.parametrize(("part", "whole"), [(0, 10), (81, 263), (27, 27)])
def test_intervals_are_wilsons(part, whole):
    from scipy.stats import binomtest

    expected = binomtest(part, whole).proportion_ci(method="wilson")
    assert Share(part, whole).interval == pytest.approx(tuple(expected), abs=1e-4)
