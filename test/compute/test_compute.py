import threading

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lkcat.compute.jit import jit
from lkcat.compute.linear import apply, multiply
from lkcat.compute.threads import parallel_map, thread_count
from lkcat.errors import SettingError


@given(st.integers(1, 20), st.integers(1, 40), st.integers(1, 3))
def test_products_equal_numpys(rows, depth, vectors):
    rng = np.random.default_rng(rows)
    a, b = rng.standard_normal((rows, depth), "f"), rng.standard_normal((depth, 16 * vectors), "f")
    np.testing.assert_allclose(multiply(a, b), a @ b, atol=1e-4)
    np.testing.assert_allclose(apply(a, b[:, 0].copy()), a @ b[:, 0], atol=1e-4)


def test_shapes_that_do_not_fit_are_refused_before_the_loop():
    with pytest.raises(ValueError, match="do not fit"):
        multiply(np.zeros((2, 3), "f"), np.zeros((4, 16), "f"))


def test_parallel_map_keeps_the_order_and_reads_little_ahead():
    source = iter(range(10_000))
    results = parallel_map(lambda number: number * 2, source)
    assert [next(results) for _ in range(5)] == [0, 2, 4, 6, 8]
    assert next(source) <= 6 + 4 * thread_count()


def test_one_variable_caps_the_threads(monkeypatch):
    monkeypatch.setenv("LKCAT_THREADS", "1")
    assert set(parallel_map(lambda _: threading.get_ident(), range(20))) == {threading.get_ident()}
    monkeypatch.setenv("LKCAT_THREADS", "many")
    with pytest.raises(SettingError, match="LKCAT_THREADS"):
        thread_count()


def test_a_loop_runs_where_no_cache_can_be_written():
    homeless = eval("lambda number: number + 1")  # Without a source file numba finds no place for a cache.
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(homeless)
    assert jit(homeless)(1) == 2
