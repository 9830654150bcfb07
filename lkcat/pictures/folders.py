"""Folders of pictures, laid out as CATEGORY/**/picture."""

from __future__ import annotations

import os
import re
import unicodedata
from pathlib import Path

from lkcat.errors import MAX_NAME_LENGTH, MAX_NESTING, InputError

_ENDINGS = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".avif"}
_ENDINGS |= {".ppm", ".pgm", ".pnm", ".heic", ".heif", ".hif"}


def category_name(text: str) -> str:
    """A name as it is stored: composed Unicode with single spaces."""
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not name:
        raise InputError("a category needs a name")
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a category name has at most {MAX_NAME_LENGTH} characters, not {len(name)}")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InputError(f"the category name {name!r} has characters that are not text")
    return name


def is_reserved(name: str) -> bool:
    """These words are answers that mean no category."""
    return name_key(name) in ("background", "unknown")


def new_category_name(text: str) -> str:
    if is_reserved(name := category_name(text)):
        raise InputError(f"{name!r} means no category: choose another name, or teach the views as background")
    return name


def name_key(name: str) -> str:
    """What two spellings of one name share, such as `Coffee_Cup` and `coffee cup`."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


def is_picture_name(name: str) -> bool:
    return Path(name).suffix.lower() in _ENDINGS


def _hidden(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "@eaDir")


def _natural_order(path: Path) -> list[list[int | str]]:
    """Numbers count by value, so that the views of one object stay neighbours."""
    split = (re.split(r"(\d+)", part.casefold()) for part in path.parts)
    return [[int(word) if index % 2 else word for index, word in enumerate(words)] for words in split]


def _folder(path: str | os.PathLike[str]) -> Path:
    if not Path(path).is_dir():
        raise InputError(f"{Path(path).absolute()} is not a folder")
    return Path(path)


def files_in(folder: str | os.PathLike[str]) -> list[Path]:
    """All files at any depth, in natural order, without hidden ones."""
    found: list[Path] = []
    visited = set()
    for parent, folders, files in os.walk(_folder(folder), followlinks=True):
        if len(Path(parent).relative_to(folder).parts) > MAX_NESTING:
            raise InputError(f"{folder} has folders nested over the limit of {MAX_NESTING} levels")
        visited.add(Path(parent).resolve())
        folders[:] = [f for f in folders if not _hidden(f) and Path(parent, f).resolve() not in visited]
        found += [Path(parent, f) for f in files if not _hidden(f)]
    return sorted(sorted(found), key=_natural_order)


def pictures_in(folder: str | os.PathLike[str]) -> list[Path]:
    return [path for path in files_in(folder) if is_picture_name(path.name)]


def labelled_pictures(folder: str | os.PathLike[str]) -> dict[str, list[Path]]:
    """The picture files of each category. Folders that differ only in spelling are one category."""
    names: dict[str, str] = {}
    pictures: dict[str, list[Path]] = {}
    for child in sorted(sorted(_folder(folder).iterdir()), key=_natural_order):
        if child.is_dir() and not _hidden(child.name) and (found := pictures_in(child)):
            name = names.setdefault(name_key(child.name), category_name(child.name))
            pictures.setdefault(name, []).extend(found)
    if not pictures:
        raise InputError(f"{folder} has no pictures in category folders, such as {folder}/cup/1.jpg")
    return pictures
