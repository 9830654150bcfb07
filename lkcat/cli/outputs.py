"""Checks before the work starts, so that a slip of the hand does not replace a user's file."""

from __future__ import annotations

import logging
import re
import shlex
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lkcat.errors import InputError

if TYPE_CHECKING:
    from lkcat.model.model import Model
    from lkcat.model.replacement import Replacement

_BEGINNINGS = {
    ".lkcat": rb"PK\x03\x04.{26}manifest\.json",
    ".html": rb"\s*<(!doctype )?html",
    ".xml": rb"<\?xml",
}


def check_replaceable(path: Path, ending: str) -> None:
    """Refuse a file that has neither this ending nor such contents."""
    if not path.is_file() or path.suffix.lower() == ending:
        return
    with path.open("rb") as file:
        beginning = file.read(64)
    if beginning and not re.match(_BEGINNINGS[ending], beginning, re.DOTALL | re.IGNORECASE):
        raise InputError(f"this would overwrite {path}: give a name that ends in {ending}")


def check_sheet(path: Path | None) -> None:
    """A teaching picture must not be taken for the place of the sheet."""
    if path and (path.suffix.lower() not in (".png", ".jpg", ".jpeg") or not path.parent.is_dir()):
        raise InputError(f"cannot write {path}: name a .png or .jpg file in a folder that exists")
    if path and path.exists():
        raise InputError(f"this would overwrite {path}: give a new name")


def show_cutouts(
    model: Model, model_name: str | Path, path: Path | None, names: Collection[str] = ()
) -> None:
    """Write what was taken for the object in each picture, or say how to see it."""
    from lkcat.pictures.files import write_picture
    from lkcat.views.cutouts import cutout_sheet

    if path:
        write_picture(path, cutout_sheet(model, names))
    elif any(view.cutout and view.label >= 0 for view in model.examples.views):
        command = shlex.join(["lkcat", "info", str(model_name), "--taken", "taken.jpg"])
        click.echo(f"to see what was taken for the object in each picture: {command}")


def model_output(path: Path) -> Replacement:
    from lkcat.model.file import locate
    from lkcat.model.replacement import Replacement
    from lkcat.paths import expanded

    target = expanded(path).absolute()
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"cannot write {path}: name a file in a folder that exists")
    check_replaceable(target, ".lkcat")
    if locate(path) != target:
        logging.getLogger(__name__).warning("%s names the shipped model: open yours as ./%s", path, path)
    return Replacement(target)
