"""`lkcat train`."""

from __future__ import annotations

from pathlib import Path

import click

from lkcat.cli.options import set_option, threads_option
from lkcat.errors import InputError


@click.command("train")
@click.argument("folder")
@click.option("-o", "--output", type=Path, required=True, metavar="MODEL", help="The model file to write.")
@click.option("--preset", default="fast", show_default=True, help="fast, accurate or classic.")
@set_option
@click.option("--background", metavar="FOLDER", help="Pictures of none of the categories.")
@threads_option
def command(folder: str, output: Path, preset: str, changes: dict[str, str], background: str | None) -> None:
    """Learn the categories of FOLDER/CATEGORY/**/picture."""
    from lkcat.model.summary import summary_lines
    from lkcat.model.training import train

    if output.is_dir() or not output.absolute().parent.is_dir():
        raise InputError(f"cannot write {output}: name a file in a folder that exists")
    model = train(folder, preset, changes, background, progress=True)
    model.save(output)
    click.echo("\n".join([f"saved {output}", *summary_lines(model)]))
