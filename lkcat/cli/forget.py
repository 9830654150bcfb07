"""`lkcat forget`."""

from __future__ import annotations

import click

from lkcat.cli.options import model_argument


@click.command("forget")
@model_argument
@click.argument("category")
def command(model_name: str, category: str) -> None:
    """Remove a category and its views from MODEL."""
    from lkcat.teaching.store import ModelStore

    store = ModelStore(model_name)
    store.change(f"forget {category}", lambda model: model.forget(category))
    click.echo(f"forgot {category}; saved in {store.path}")
