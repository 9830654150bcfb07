import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lkcat.compute.linear import unit
from lkcat.kernels import moments, words

sets = given(st.integers(0, 999), st.integers(1, 60))


def features(seed, count):
    rng = np.random.default_rng(seed)
    return unit(rng.standard_normal((count, 32), "f")), rng.random((count, 2), "f"), rng


@sets
def test_best_matches_are_the_logarithm_of_the_local_kernel(seed, count):
    points, positions, rng = features(seed, count)
    centres = unit(rng.standard_normal((48, 32), "f"))
    distances = ((positions - words.ANCHORS[:, None]) ** 2).sum(-1)
    kernel = np.exp(-3 * (1 - points @ centres.T)) * np.exp(-distances / (2 * 0.3**2))[..., None]
    found = words.best_matches(points, positions, centres.reshape(3, 16, 32).transpose(0, 2, 1).copy())
    np.testing.assert_allclose(np.exp(3 * (found - 1)), kernel.max(axis=1), rtol=1e-3)


@sets
def test_moments_equal_the_plain_version(seed, count):
    points, positions, _ = features(seed, count)
    lead, expected = np.column_stack([points[:, :15], np.full(count, moments.CONSTANT)]), []
    for place in ((x, y) for y in moments.PLACES for x in moments.PLACES):
        weights = np.exp(-((positions - place) ** 2).sum(1) / (2 * moments.SIGMA**2))
        matrix = (lead.T * weights) @ lead
        values, vectors = np.linalg.eigh(matrix / (np.trace(matrix) + 1e-20))
        inverse = np.ones(16)
        for _ in range(moments.ROUNDS):
            step = 1.5 - 0.5 * inverse * values
            values, inverse = values * step, inverse * step
        expected.append(4 * ((vectors * values) @ vectors.T)[np.triu_indices(16)])
    np.testing.assert_allclose(moments.moments(points, positions), np.concatenate(expected), atol=2e-3)
