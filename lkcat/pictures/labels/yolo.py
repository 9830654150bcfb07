"""YOLO folders, as Ultralytics, Roboflow, CVAT, Label Studio and labelImg write them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

from lkcat.errors import MAX_LABEL_BYTES, InputError
from lkcat.pictures.labels.scenes import Label, Scene, label_name

_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_LINE, _HEAD_BYTES = re.compile(rb"\W*\d+(\s+[01]?\.\d+){4}"), 256
_SLACK = 0.1  # By which a box may stick out of the picture, in its sides.


def _bytes(path: Path) -> bytes:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_LABEL_BYTES >> 20} MB for labels")
    return path.read_bytes()


def _lines(path: Path) -> list[str]:
    try:
        return _bytes(path).decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as that") from None


def _names_in(path: Path) -> dict[str, str]:
    """Each class's name by its number; none of a file that lists no names."""
    if path.name.casefold() in _LISTS:
        return {str(at): line for at, line in enumerate(line for line in _lines(path) if line.strip())}
    if path.suffix.casefold() not in (".yaml", ".yml") or b"names" not in _bytes(path).lower().replace(
        b"\0", b""
    ):
        return {}
    try:
        content = yaml.load(_bytes(path), yaml.BaseLoader)  # All is text, so a class "no" stays a name.
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    keys = {key.casefold(): value for key, value in content.items()} if isinstance(content, dict) else {}
    names = keys.get("names", {})
    listed = enumerate(names) if isinstance(names, list) else names.items() if isinstance(names, dict) else ()
    return {str(number): name for number, name in listed if isinstance(name, str)}


def class_names(candidates: Sequence[Path]) -> dict[str, str]:
    """From those files among `candidates` that list names. They must agree."""
    found = [
        (path, {number: label_name(name, path) for number, name in names.items()})
        for path in candidates
        if (names := _names_in(path))
    ]
    if other := next((path for path, names in found if names != found[0][1]), None):
        raise InputError(f"{found[0][0]} and {other} list different classes: remove one")
    return found[0][1] if found else {}


def _place(path: Path) -> tuple[str, ...]:
    """What a picture and its label file share."""
    return tuple(
        part for part in map(str.casefold, path.with_suffix("").parts) if part not in ("images", "labels")
    )


def label_files(pictures: Sequence[Path], files: Sequence[Path]) -> dict[Path, Path]:
    """The label file of each picture that has one."""
    texts = {_place(path): path for path in files if path.suffix.casefold() == ".txt"}
    return {picture: texts[place] for picture in pictures if (place := _place(picture)) in texts}


def looks_like_labels(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_LINE.match(file.readline(_HEAD_BYTES)))


def _label(line: str, names: dict[str, str]) -> Label:
    """A class, and then a centre and a size with or without a confidence, or the corners of a polygon."""
    number, *values = map(float, re.split(r"[\s,;]+", line.strip(" \t,;")))
    if len(values) < 4 or (len(values) > 5 and len(values) % 2):
        raise ValueError("it needs a class and four numbers, or a polygon")
    if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise ValueError("its numbers must be shares of the picture, from 0 to 1, with decimal points")
    if f"{number:g}" not in names:
        raise ValueError(f"there is no class {number:g} among the {len(names)} names, which count from 0")
    points = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
    if len(points) == 2:
        points = points[0] + np.outer((-0.5, 0.5), points[1])
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return Label(names[f"{number:g}"], (left, top, right, bottom))


def read_yolo(
    pictures: Sequence[Path], files: dict[Path, Path], names: dict[str, str], root: Path
) -> list[Scene]:
    """A picture without a label file shows no object, if others in its folder have one."""
    scenes, folders = [], {picture.parent for picture in files}
    for picture in (picture for picture in pictures if picture.parent in folders):
        labels = []
        for number, line in enumerate(_lines(files[picture]) if picture in files else (), 1):
            try:
                labels += [_label(line, names)] if line.strip() else []
            except ValueError as error:
                raise InputError(f"{files[picture]}, line {number}: {error}") from None
        scenes.append(Scene(picture, labels, (1, 1), picture.relative_to(root)))
    return scenes
