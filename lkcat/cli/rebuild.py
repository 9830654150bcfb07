"""`lkcat rebuild`."""

from __future__ import annotations

from pathlib import Path

import click

from lkcat.cli.options import model_argument, open_model, set_option, threads_option
from lkcat.cli.outputs import model_output


@click.command("rebuild")
@model_argument
@click.option("-o", "--output", type=Path, required=True, metavar="MODEL", help="The model file to write.")
@click.option("--preset", help="Change to this preset.")
@set_option
@threads_option
def command(model_name: str, output: Path, preset: str | None, changes: dict[str, str]) -> None:
    """Train again from the crops in a model, or put its taught views on a newer shipped base."""
    from lkcat.model.rebuild import rebuild
    from lkcat.model.summary import summary_lines
    from lkcat.model.train import progress_bar

    replacement = model_output(output)
    model = rebuild(open_model(model_name), preset, changes, progress_bar)
    replacement.save(model.write, "rebuild")
    click.echo("\n".join([f"saved {output}", *summary_lines(model)]))
