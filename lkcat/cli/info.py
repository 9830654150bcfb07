"""`lkcat info`."""

from __future__ import annotations

import click

from lkcat.cli.options import json_option, model_argument, open_model, print_json


@click.command("info")
@model_argument
@json_option
def command(model_name: str, as_json: bool) -> None:
    """Show a model's categories, settings and validation."""
    from lkcat.model.summary import summary, summary_lines

    model = open_model(model_name)
    if as_json:
        print_json(summary(model))
    else:
        settings = [f"  {name}={value}" for name, value in model.settings.in_effect().items()]
        click.echo("\n".join([*summary_lines(model), "settings:", *settings]))
