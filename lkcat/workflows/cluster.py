"""Where joblib's jobs run: on this machine's cores, or on an existing Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

import joblib

from lkcat.compute.threads import thread_count
from lkcat.errors import SetupError

CONNECT_SECONDS = 10


class _Dask(joblib.ParallelBackendBase):
    """Each task carries its own arguments, so the scheduler can run it again when its worker dies.

    joblib's own Dask backend scatters large arguments to one worker, and waits for ever once they are lost.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any, address: str) -> None:
        super().__init__(nesting_level=0)
        self._client, self._address = client, address

    def effective_n_jobs(self, n_jobs: int) -> int:
        return max(sum(self._client.nthreads().values()), 2)  # With 1, joblib would run the jobs here.

    def submit(self, func: Callable[[], Any], callback: Callable[[Any], None] | None = None) -> Any:
        future = self._client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            raise SetupError("a job ended every worker that tried it; give the workers more memory") from None
        except CancelledError:
            raise SetupError(f"the Dask cluster at {self._address} went away during the run") from None


@contextmanager
def workers(address: str | None = None) -> Iterator[None]:
    """Inside, `joblib.Parallel()` uses the Dask scheduler at `address`, or without one the allowed cores."""
    if not address:
        with joblib.parallel_config(n_jobs=thread_count()):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise SetupError("--cluster needs Dask: pip install '.[cluster]' in lkcat's source folder") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError):
        raise SetupError(f"no Dask scheduler answers at {address}; write it like tcp://HOST:8786") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise SetupError(f"the cluster has no workers; start some with `dask worker {address}`") from None
        with joblib.parallel_config(_Dask(client, address), n_jobs=-1):
            yield
