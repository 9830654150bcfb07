"""`lkcat undo`."""

from __future__ import annotations

import click

from lkcat.cli.options import model_argument


@click.command("undo")
@model_argument
def command(model_name: str) -> None:
    """Take back the last change to MODEL, whoever made it. A damaged file gets its last whole copy."""
    from lkcat.teaching.store import move

    click.echo(
        "undid: {}; the model is now {}, and `lkcat redo` takes this back".format(*move(model_name, "undo"))
    )
