"""`lkcat undo`."""

from __future__ import annotations

import click

from lkcat.cli.options import model_argument


@click.command("undo")
@model_argument
def command(model_name: str) -> None:
    """Take back the last teach, forget or rename of MODEL, whoever made it."""
    from lkcat.teaching.store import ModelStore

    store = ModelStore(model_name)
    click.echo(f"undid: {store.undo()}; the model is now {store.path}")
