"""`lkcat evaluate`."""

from __future__ import annotations

from pathlib import Path

import click

from lkcat.cli.options import json_option, model_argument, open_model, print_json, threads_option
from lkcat.cli.outputs import check_replaceable


@click.command("evaluate")
@model_argument
@click.argument("folder", type=Path)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write one self-contained HTML page.",
)
@json_option
@threads_option
def command(model_name: str, folder: Path, report: Path | None, as_json: bool) -> None:
    """Measure a model on FOLDER/CATEGORY/**/picture.

    Subfolders that are not named after one of its categories test whether it says "unknown".
    """
    from lkcat.model.train import progress_bar
    from lkcat.views.evaluation import evaluation_report, evaluation_text
    from lkcat.workflows.evaluate import evaluate

    model = open_model(model_name)
    if report:
        check_replaceable(report, ".html")
        report.parent.mkdir(parents=True, exist_ok=True)
    evaluation = evaluate(model, folder, progress_bar)
    if as_json:
        print_json(evaluation.as_json())
    else:
        click.echo(evaluation_text(evaluation))
    if report:
        report.write_text(evaluation_report(evaluation, model, model_name, folder), encoding="utf-8")
