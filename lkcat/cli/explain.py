"""`lkcat explain`."""

from __future__ import annotations

from pathlib import Path

import click

from lkcat.cli.options import model_argument, open_model, threads_option
from lkcat.errors import InputError


@click.command("explain")
@model_argument
@click.argument("picture", type=Path)
@click.option("-o", "--output", type=Path, required=True, metavar="FILE.png", help="The picture to write.")
@click.option("--category", help="Show what speaks for this category, in place of the best one.")
@threads_option
def command(model_name: str, picture: Path, output: Path, category: str | None) -> None:
    """Draw why MODEL answers as it does: points, matches to training views, and telling regions."""
    from lkcat.pictures.files import open_picture, write_picture
    from lkcat.views.explanation import explain_picture

    pixels = open_picture(picture)
    if output.exists() and output.samefile(picture):
        raise InputError(f"{output} is the picture to explain: write to another file")
    write_picture(output, explain_picture(open_model(model_name), pixels, category=category))
    click.echo(f"saved {click.format_filename(output)}")
