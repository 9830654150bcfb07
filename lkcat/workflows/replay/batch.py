"""Many bags at once: one job each, on this machine's cores or on a Dask cluster."""

from __future__ import annotations

import functools
import gzip
import io
import json
import logging
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib

import lkcat
from lkcat.compute.memory import reuse_large_blocks
from lkcat.compute.threads import cap_threads
from lkcat.errors import LkcatError
from lkcat.scene.result import Result
from lkcat.workflows.cluster import workers
from lkcat.workflows.replay.job import Job, Summary
from lkcat.workflows.replay.run import frame_json, replay

if TYPE_CHECKING:
    from lkcat.model.model import Model

log = logging.getLogger(__name__)


def replay_many(
    model: Path, jobs: Sequence[Job], cluster: str | None = None, frames: bool = False
) -> Iterator[tuple[Summary, Iterator[dict[str, Any]]]]:
    """Each job's summary and, with `frames`, its frames' JSON, in the order of the jobs.

    The model travels with each job, and the bags must have the same paths on every worker.
    A bag that cannot be read has an `error` in its summary, and does not stop the others.
    """
    work = joblib.delayed(functools.partial(_work, model.read_bytes(), Path.cwd(), frames))
    with workers(cluster):
        for summary, lines, warnings in joblib.Parallel(return_as="generator", batch_size=1)(map(work, jobs)):
            for warning in warnings:
                log.warning("%s", warning if str(summary.bag) in warning else f"{summary.bag}: {warning}")
            yield summary, map(json.loads, gzip.GzipFile(fileobj=io.BytesIO(lines)))


@functools.lru_cache(1)
def _load(data: bytes) -> Model:
    with tempfile.NamedTemporaryFile(suffix=".lkcat") as file:
        file.write(data)
        file.flush()
        return lkcat.load(file.name)


@contextmanager
def _kept_warnings() -> Iterator[io.StringIO]:
    """This thread's warnings, which would otherwise stay in the log of some worker."""
    kept, logger, thread = io.StringIO(), logging.getLogger("lkcat"), threading.get_ident()
    handler = logging.StreamHandler(kept)
    handler.addFilter(lambda record: record.thread == thread and record.levelno >= logging.WARNING)
    logger.addHandler(handler)
    logger.propagate = False
    try:
        yield kept
    finally:
        logger.removeHandler(handler)
        logger.propagate = True


def _work(model: bytes, folder: Path, frames: bool, job: Job) -> tuple[Summary, bytes, list[str]]:
    cap_threads(1)  # The jobs already fill the cores.
    reuse_large_blocks()
    packed = io.BytesIO()
    with gzip.open(packed, "wt", compresslevel=1) as lines, _kept_warnings() as warnings:

        def keep(result: Result) -> None:
            print(json.dumps(frame_json(result)), file=lines)

        try:
            here = replace(job, bag=folder / job.bag, output=job.output and folder / job.output)
            summary = replace(replay(_load(model), here, keep if frames else None), bag=job.bag)
        except (LkcatError, OSError) as error:
            summary = Summary(job.bag, str(error))
    return summary, packed.getvalue(), warnings.getvalue().splitlines()
