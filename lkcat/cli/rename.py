"""`lkcat rename`."""

from __future__ import annotations

import click

from lkcat.cli.options import model_argument


@click.command("rename")
@model_argument
@click.argument("old")
@click.argument("new")
def command(model_name: str, old: str, new: str) -> None:
    """Give a category of MODEL another name."""
    from lkcat.teaching.store import ModelStore

    store = ModelStore(model_name)
    store.change(f"rename {old} to {new}", lambda model: model.rename(old, new))
    click.echo(f"renamed {old} to {new}; saved in {store.path}")
