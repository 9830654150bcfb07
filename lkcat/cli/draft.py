"""lkcat draft"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lkcat.cli.bag_options import bag_argument, fetch_options, topic_options
from lkcat.cli.options import model_argument, open_model, set_option, threads_option
from lkcat.errors import InputError


@click.command("draft")
@model_argument
@bag_argument
@click.option("-o", "--output", type=click.Path(path_type=Path), help="A new file (default: print it).")
@topic_options
@fetch_options
@set_option
@threads_option
def command(
    model_name: str,
    bag: Path,
    output: Path | None,
    queries: tuple[str, ...],
    timeout: float,
    changes: dict[str, str],
    **topics: Any,
) -> None:
    """Draft a bag's expectations file from what a model sees in it."""
    from tqdm import tqdm

    from lkcat.engine import PerceptionSettings
    from lkcat.scene.fetch import FetchRequest
    from lkcat.sources.topics import Topics
    from lkcat.workflows.replay.draft import draft
    from lkcat.workflows.replay.job import Job
    from lkcat.workflows.replay.run import replay

    if output and output.exists():
        raise InputError(f"{output} already exists, and may hold corrections; choose a new name")
    model = open_model(model_name)
    goals = tuple(FetchRequest(query, timeout) for query in queries)
    job = Job(bag, Topics(**topics), PerceptionSettings().override(changes), objects=True, fetch=goals)
    for query in queries:
        job.understand(model, query)
    with tqdm(unit="frame", leave=False, disable=None) as progress:
        summary = replay(model, job, lambda result: progress.update())
    text = draft(job, summary, model.categories)
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, "utf-8")
    click.echo(f"drafted {output} from {summary.counts}\n" if output else text, nl=False)
