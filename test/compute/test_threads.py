import threading

from lkcat.compute.threads import parallel_map


def test_one_map_inside_another_starts_no_further_threads():
    def inner(_):
        return {threading.get_ident(), *parallel_map(lambda _: threading.get_ident(), range(8))}

    assert all(len(threads) == 1 for threads in parallel_map(inner, range(4)))
