"""Checks before the work starts, so that a slip of the hand does not replace a user's file."""

from __future__ import annotations

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

from lkcat.errors import InputError

if TYPE_CHECKING:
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
