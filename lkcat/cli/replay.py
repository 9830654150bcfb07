"""lkcat replay"""

from __future__ import annotations

import contextlib
import functools
import itertools
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lkcat.cli.bag_options import Seconds, fetch_options, span_options, topic_options
from lkcat.cli.options import json_option, model_argument, print_json, set_option, threads_option
from lkcat.cli.outputs import check_replaceable
from lkcat.errors import InputError, LkcatError, SettingError

if TYPE_CHECKING:
    from lkcat.model.model import Model
    from lkcat.workflows.replay.job import Job, Summary

_PATH = click.Path(path_type=Path)
_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command("replay")
@model_argument
@click.argument("bags", metavar="BAG...", nargs=-1, required=True, type=_PATH)
@topic_options
@span_options
@fetch_options
@click.option("--objects", is_flag=True, help="Find every object in view, beside the centre crop.")
@click.option("--expect", type=_PATH, help="An expectations file, or a folder with BAG.yaml for each bag.")
@click.option("--junit", type=_FILE, help="Write JUnit XML.")
@click.option("--report", type=_FILE, help="Write an HTML report.")
@click.option(
    "-o", "--output", type=_PATH, help="Write the results as a new bag (a folder of them for many)."
)
@click.option(
    "--storage",
    type=click.Choice(["mcap", "sqlite3"], case_sensitive=False),
    help="Of that bag (default: sqlite3 where BAG is, else mcap). Stock Humble plays only sqlite3.",
)
@click.option("--frame-time", type=Seconds(0, 3600), default=0.0, help="Imitate a robot this slow per frame.")
@click.option("--cluster", metavar="ADDRESS", help="Run on this Dask scheduler.")
@set_option
@json_option
@threads_option
def command(
    model_name: str,
    bags: tuple[Path, ...],
    start: float,
    end: float,
    queries: tuple[str, ...],
    timeout: float,
    objects: bool,
    expect: Path | None,
    junit: Path | None,
    report: Path | None,
    output: Path | None,
    storage: str | None,
    frame_time: float,
    cluster: str | None,
    changes: dict[str, str],
    as_json: bool,
    **topics: Any,
) -> None:
    """Run bags through a model without ROS, and check what they should show."""
    import lkcat
    from lkcat.compute.memory import reuse_large_blocks
    from lkcat.scene.fetch import FetchRequest
    from lkcat.scene.world.grammar import NoWordError
    from lkcat.sources.topics import Topics
    from lkcat.teaching.store import current_path
    from lkcat.views.overlay import draw_result
    from lkcat.workflows.replay.job import Job, Summary

    for file, ending in ((junit, ".xml"), (report, ".html")):
        if file:
            check_replaceable(file, ending)
            file.parent.mkdir(parents=True, exist_ok=True)
    # An earlier run's reports must not outlast this one, however it ends.
    write_reports = functools.partial(_write_reports, junit, report, model_name)
    write_reports([Summary(bag, "the replay did not finish") for bag in bags])
    try:
        reuse_large_blocks()
        model = lkcat.load(model_path := current_path(model_name))
        goals = tuple(FetchRequest(query, timeout) for query in queries)
        common = Job(Path(), Topics(**topics), start=start, end=end, objects=objects, fetch=goals)
        draw = draw_result if report or output else None
        common = replace(common, frame_time=frame_time, storage=storage or "", draw=draw)
        jobs = [
            replace(job, settings=job.settings.override(changes))
            for job in _jobs(common, bags, expect, output)
        ]
        for job, query in itertools.product(jobs, queries):
            with contextlib.suppress(NoWordError):  # The goal says so, as its answer.
                job.understand(model, query)
        if len(jobs) > 1 or cluster:
            summaries = list(_replay_many(model_path, jobs, cluster, as_json))
        else:
            summaries = [_replay_one(model, jobs[0], as_json)]
    except (LkcatError, OSError) as error:
        write_reports([Summary(bag, str(error)) for bag in bags])
        raise
    write_reports(summaries)
    _conclude(summaries)


def _write_reports(
    junit: Path | None, report: Path | None, model_name: str, summaries: Sequence[Summary]
) -> None:
    if junit:
        from lkcat.views.junit import junit_xml

        junit.write_bytes(junit_xml(summaries))
    if report:
        from lkcat.views.replay_report import replay_report

        report.write_text(replay_report(model_name, summaries), "utf-8", "replace")


def _jobs(common: Job, bags: Sequence[Path], expect: Path | None, output: Path | None) -> Iterator[Job]:
    """One job for each bag."""
    from lkcat.sources.bag import bag_name

    names = [bag_name(bag) for bag in bags]
    ((usual, count),) = Counter(names).most_common(1)
    if count > 1 and (output or (expect and expect.is_dir())):
        raise InputError(f"{count} bags are called {usual!r}, and would share a file; rename them")
    for bag, name in zip(bags, names, strict=True):
        job = replace(common, bag=bag, output=output / name if output and len(bags) > 1 else output)
        file = expect
        if expect and expect.is_dir():
            files = [expect / f"{name}{ending}" for ending in (".yaml", ".yml")]
            file = next(filter(Path.exists, files), files[0])
        yield _expecting(job, file) if file else job


def _expecting(job: Job, file: Path) -> Job:
    """The job with a file's expectations, settings and topics. The command line's topics win."""
    from lkcat.sources.topics import Topics
    from lkcat.workflows.replay.expectations import read_expectations

    expected = read_expectations(file)
    try:
        settings = job.settings.override(expected.settings)
    except SettingError as error:
        raise SettingError(f"{expected.source}: {error}") from None
    topics = Topics(**{key: value or vars(expected.topics)[key] for key, value in vars(job.topics).items()})
    return replace(job, topics=topics, settings=settings, expect=expected)


def _replay_one(model: Model, job: Job, as_json: bool) -> Summary:
    from tqdm import tqdm

    from lkcat.sources.bag import Bag
    from lkcat.workflows.replay.run import Replay, frame_json

    with Bag(job.bag) as bag:
        run = Replay(model, job, bag)
        hidden = True if as_json and sys.stdout.isatty() else None
        total = bag.counts[run.topics.image]
        for result in tqdm(run.results(), total=total, unit="frame", leave=False, disable=hidden):
            if as_json:
                print_json(frame_json(result))
        summary = run.summary()
    _show(summary, as_json, {})
    return summary


def _replay_many(model: Path, jobs: Sequence[Job], cluster: str | None, as_json: bool) -> Iterator[Summary]:
    from tqdm import tqdm

    from lkcat.workflows.replay.batch import replay_many

    done = replay_many(model, jobs, cluster, frames=as_json)
    for summary, frames in tqdm(done, total=len(jobs), unit="bag", leave=False, disable=None):
        label = {"bag": str(summary.bag)} if len(jobs) > 1 else {}
        with tqdm.external_write_mode():
            for frame in frames:
                print_json(label | frame)
            if not summary.error:
                _show(summary, as_json, label)
            elif label:
                click.echo(f"lkcat: {summary.error}", err=True)
        yield summary


def _show(summary: Summary, as_json: bool, label: dict[str, str]) -> None:
    from lkcat.views.replay_text import replay_text

    if as_json:
        for answer in summary.answers:
            print_json(
                label | {"fetch": {"query": answer.request.query, "time": answer.seconds} | answer.outcome}
            )
    if summary.verdicts or not as_json:
        click.echo(replay_text(summary), err=as_json)


def _conclude(summaries: Sequence[Summary]) -> None:
    errors = [summary.error for summary in summaries if summary.error]
    verdicts = [verdict for summary in summaries for verdict in summary.verdicts]
    failed = sum(not verdict.passed for verdict in verdicts)
    if errors and len(summaries) == 1:
        raise InputError(errors[0])
    problems = [f"{len(errors)} of {len(summaries)} bags could not be replayed"] * bool(errors)
    problems += [f"{failed} of {len(verdicts)} expectations failed"] * bool(failed)
    crashes = [
        a.outcome["message"] for s in summaries for a in s.answers if a.outcome["error"] == "INTERNAL_ERROR"
    ]
    if problems := problems + crashes[:1]:
        raise LkcatError(", and ".join(problems))
