"""`lkcat evaluate`."""

from __future__ import annotations

from pathlib import Path

import click

from lkcat.cli.options import json_option, model_argument, open_model, print_json, set_option, threads_option
from lkcat.cli.outputs import check_replaceable
from lkcat.errors import InputError


@click.command("evaluate")
@model_argument
@click.argument("folder", type=Path)
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.html",
    help="Also write one self-contained HTML page.",
)
@set_option
@json_option
@threads_option
def command(
    model_name: str, folder: Path, report: Path | None, changes: dict[str, str], as_json: bool
) -> None:
    """Measure a model on FOLDER/CATEGORY/**/picture, or on an export with COCO or YOLO labels.

    Subfolders that are not named after one of its categories test whether it says "unknown". With labels,
    it finds the objects in each scene, under the scene's settings that --set gives.
    """
    from lkcat.model.train import progress_bar
    from lkcat.pictures.labels.export import TESTING, read_scenes
    from lkcat.scene.settings import PipelineSettings
    from lkcat.views.evaluation import evaluation_report, evaluation_text
    from lkcat.views.scene_evaluation import scene_evaluation_report, scene_evaluation_text
    from lkcat.workflows.evaluate import evaluate
    from lkcat.workflows.evaluate_scenes import evaluate_scenes

    model, settings = open_model(model_name), PipelineSettings().override(changes)
    if report:
        check_replaceable(report, ".html")
        report.parent.mkdir(parents=True, exist_ok=True)
    if (scenes := read_scenes(folder, TESTING)) is not None:
        found = evaluate_scenes(model, scenes, settings, progress_bar)
        figures, text = found.as_json(), scene_evaluation_text(found)
        page = report and scene_evaluation_report(found, model_name, folder)
    elif changes:
        raise InputError(f"--set is for labelled scenes, and {folder} has no COCO or YOLO labels")
    else:
        named = evaluate(model, folder, progress_bar)
        figures, text = named.as_json(), evaluation_text(named)
        page = report and evaluation_report(named, model, model_name, folder)
    if as_json:
        print_json(figures)
    else:
        click.echo(text)
    if report and page:
        report.write_text(page, encoding="utf-8")
