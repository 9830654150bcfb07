import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import reference_kernel as reference

from lkcat.errors import InputError
from lkcat.kernels.local import KernelSettings, gram, kernel_row, matches, pack

CONSTRAINTS = ["none", "distance", "histogram", "profile"]

generators = st.integers(0, 10**6).map(np.random.default_rng)
sizes = st.sampled_from([0, 1, 3, 15, 16, 17, 33])


def kernel_settings(**fixed):
    strategies = {
        "matches": st.integers(1, 40),
        "metric": st.sampled_from(["auto", "correlation", "gaussian"]),
        "gamma": st.floats(0.5, 20),
        "constraint": st.sampled_from(CONSTRAINTS),
        "sigma": st.floats(8, 100),
        "histogram_weight": st.floats(0.2, 5),
        "neighbours": st.integers(1, 40),
        "bins": st.integers(2, 15),
    }
    return st.builds(KernelSettings, **strategies | {name: st.just(value) for name, value in fixed.items()})


def value(a, b, settings):
    return kernel_row(a, pack([b], settings))[0]


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@pytest.mark.parametrize("matching", ["one_to_one", "best_match"])
@given(rng=generators, rows=sizes, columns=sizes, length=st.sampled_from([9, 70]), draws=st.data())
def test_kernel_follows_the_formulas(matching, constraint, rng, rows, columns, length, draws):
    settings = draws.draw(kernel_settings(matching=matching, constraint=constraint))
    a, b = reference.random_set(rng, rows, length), reference.random_set(rng, columns, length)
    expected = pytest.approx(reference.kernel(a, b, settings), rel=2e-3, abs=1e-6)
    assert value(a, b, settings) == expected
    assert matches(pack([a], settings), pack([b], settings)).shares.sum() == expected


@pytest.mark.parametrize(("rows", "columns", "wanted"), [(78, 156, 60), (300, 70, 512), (512, 20, 5)])
def test_large_sets(rows, columns, wanted):
    rng, settings = np.random.default_rng(0), KernelSettings(matches=wanted)
    a, b = reference.random_set(rng, rows), reference.random_set(rng, columns)
    assert value(a, b, settings) == pytest.approx(reference.kernel(a, b, settings), rel=2e-3)


@given(generators, st.integers(0, 5), st.integers(0, 5), kernel_settings(matching="optimal"))
def test_optimal_assignment_is_the_best_of_all_permutations(rng, rows, columns, settings):
    settings = dataclasses.replace(settings, matches=settings.matches % 5 + 1)
    a, b = reference.random_set(rng, rows), reference.random_set(rng, columns)
    assert value(a, b, settings) == pytest.approx(reference.kernel(a, b, settings), rel=2e-3, abs=1e-6)


@given(generators, kernel_settings())
def test_greedy_matches_are_unique_and_between_half_the_optimum_and_the_optimum(rng, settings):
    a, b = reference.random_set(rng, 50), reference.random_set(rng, 70)
    found = matches(pack([a], settings), pack([b], settings))
    assert len(set(found.first)) == len(set(found.second)) == len(found.shares) <= settings.matches
    optimum = value(a, b, dataclasses.replace(settings, matching="optimal"))
    assert optimum / 2 - 1e-6 <= found.shares.sum() <= optimum * 1.001 + 1e-6


@pytest.mark.parametrize("matching", ["one_to_one", "best_match", "optimal"])
def test_gram_is_symmetric_with_a_unit_diagonal_and_equals_its_rows(matching):
    rng = np.random.default_rng(1)
    sets = [reference.random_set(rng, size) for size in range(37)]
    bank = pack(sets, KernelSettings(matching=matching, matches=20))
    matrix = gram(bank)
    np.testing.assert_allclose(matrix, gram(bank, bank), atol=1e-6)
    np.testing.assert_allclose(matrix.diagonal(), [0] + [1] * 36, atol=1e-3)
    np.testing.assert_allclose(matrix[5], kernel_row(sets[5], bank), atol=1e-5)
    assert gram(pack([], bank.settings), bank).shape == (0, 37)


def test_equal_features_are_each_matched_once():
    same = reference.random_set(np.random.default_rng(2), 1).select(np.zeros(70, np.intp))
    assert value(same, same, KernelSettings()) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("constraint", "invariant"), [("distance", 0), ("histogram", 1), ("profile", 1)])
def test_only_the_distance_constraint_minds_where_the_object_is(constraint, invariant):
    a = reference.random_set(np.random.default_rng(3), 40)
    moved = dataclasses.replace(a, positions=a.positions + np.float32(0.25))
    assert (value(a, moved, KernelSettings(constraint=constraint)) > 0.99) == invariant


def test_sets_that_cannot_be_compared_are_refused():
    rng, settings = np.random.default_rng(4), KernelSettings()
    jets, windows = reference.random_set(rng, 5), reference.random_set(rng, 5, 70)
    with pytest.raises(InputError, match="cannot be compared"):
        pack([jets, windows], settings)
    with pytest.raises(InputError, match="cannot be compared"):
        value(jets, windows, settings)
    with pytest.raises(InputError, match="at most 512"):
        pack([reference.random_set(rng, 513)], settings)
    with pytest.raises(InputError, match="not finite"):
        pack([dataclasses.replace(jets, descriptors=jets.descriptors * np.nan)], settings)
