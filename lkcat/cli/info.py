"""`lkcat info`."""

from __future__ import annotations

from pathlib import Path

import click

from lkcat.cli.options import json_option, model_argument, open_model, print_json, taken_option
from lkcat.cli.outputs import check_sheet, show_cutouts


@click.command("info")
@model_argument
@taken_option
@json_option
def command(model_name: str, taken: Path | None, as_json: bool) -> None:
    """Show a model's categories, settings and validation."""
    from lkcat.model.summary import summary, summary_lines

    check_sheet(taken)
    model = open_model(model_name)
    if taken:
        show_cutouts(model, model_name, taken)
    if as_json:
        print_json(summary(model))
    else:
        settings = [f"  {name}={value}" for name, value in model.settings.in_effect().items()]
        click.echo("\n".join([*summary_lines(model), "settings:", *settings]))
