"""One cap on all threads, and the one way in which work is spread over them."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from lkcat.errors import SettingError

T = TypeVar("T")
R = TypeVar("R")

VARIABLE = "LKCAT_THREADS"
_BACKGROUND_NICENESS = 10
_POOL = "lkcat-pool"


def thread_count() -> int:
    """The threads that lkcat may keep busy: LKCAT_THREADS, or with 0 or nothing all cores that it may use."""
    text = os.environ.get(VARIABLE, "").strip() or "0"
    if not text.isdecimal():
        raise SettingError(f"{VARIABLE} must be a whole number of threads, not {text!r}")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(int(text) or cores, cores)


def cap_threads(count: int = 0) -> None:
    """For a process that is lkcat's own: set the cap, and switch off the pools of OpenCV and BLAS.

    Those pools spin between small jobs, and would multiply with `parallel_map`.
    """
    if count:
        os.environ[VARIABLE] = str(count)
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # For libraries that load later.

    import cv2
    from threadpoolctl import threadpool_limits

    cv2.setNumThreads(1)
    threadpool_limits(1)


def background_worker(name: str) -> ThreadPoolExecutor:
    """One thread that gets the processor when the others do not need it. Only Linux ranks single threads."""
    return ThreadPoolExecutor(1, name, lambda: sys.platform == "linux" and os.nice(_BACKGROUND_NICENESS))


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, on all allowed threads. It is lazy, and reads only a few items ahead.

    Inside another one it stays on its thread, so that the two do not multiply.
    """
    threads = thread_count()
    if threads == 1 or threading.current_thread().name.startswith(_POOL):
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads, _POOL) as pool:
        running: deque[Future[R]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 4 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
