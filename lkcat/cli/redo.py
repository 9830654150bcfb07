"""`lkcat redo`."""

from __future__ import annotations

import click

from lkcat.cli.options import model_argument


@click.command("redo")
@model_argument
def command(model_name: str) -> None:
    """Make the change to MODEL again that was last undone."""
    from lkcat.teaching.store import move

    click.echo("redid: {}; the model is now {}".format(*move(model_name, "redo")))
