"""Which labels a folder holds, and which part of them is meant."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path

from lkcat.errors import InputError
from lkcat.pictures.folders import files_in, is_picture_name
from lkcat.pictures.labels import coco, yolo
from lkcat.pictures.labels.scenes import Scene

TRAINING, TESTING = ("train",), ("test", "val")
"""The splits that are used, if there are any: the first that has boxes."""

_SPLIT = re.compile(r"(?<![a-z])(train|test|val)(?:id|idation|ing)?(?![a-z])")
_NAMES_ABOVE = 2  # Folders above a split in which its names are looked for.


def _split(path: Path) -> str:
    found = _SPLIT.search(str(path if path.suffix.casefold() == ".json" else path.parent).casefold())
    return found[1] if found else ""


def _coco_scenes(path: Path, root: Path, files: Sequence[Path], splits: Sequence[str]) -> list[Scene] | None:
    listed = [one for one in files if one.suffix.casefold() == ".json" and coco.looks_like_coco(one)]
    if path.is_file():
        listed = [path] * (path.suffix.casefold() == ".json")
    pictures = [one for one in files if is_picture_name(one.name)]
    listed = [one for one in listed if _split(one.relative_to(root)) in splits] or listed
    return [scene for one in listed for scene in coco.read_coco(one, pictures, root)] if listed else None


def _yolo_scenes(path: Path, root: Path, files: Sequence[Path]) -> list[Scene] | None:
    pictures = [one for one in files if is_picture_name(one.name)]
    if not (texts := yolo.label_files(pictures, files)):
        return None
    names = yolo.class_names([path] if path.is_file() else files)
    for above in list(root.parents)[:_NAMES_ABOVE] if _SPLIT.search(root.name.casefold()) else ():
        names = names or yolo.class_names(sorted(filter(Path.is_file, above.iterdir())))
    if not names and any(map(yolo.looks_like_labels, texts.values())):
        raise InputError(
            f"{root} has YOLO labels, but no data.yaml or classes.txt with the names of their classes"
        )
    return yolo.read_yolo(pictures, texts, names, root) if names else None


def read_scenes(source: str | os.PathLike[str], splits: Sequence[str]) -> list[Scene] | None:
    """The scenes of an export's folder, COCO file or data.yaml. None for a folder without labels."""
    path = Path(os.path.abspath(source))  # noqa: PTH100  Links must stay, since pictures are found by their place.
    root = path.parent if path.is_file() else path
    root = root.parent if root.name.casefold() == "annotations" else root
    try:
        files = files_in(root)
        scenes = _coco_scenes(path, root, files, splits)
        scenes = _yolo_scenes(path, root, files) if scenes is None else scenes
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    if scenes is None:
        if path.is_file():
            raise InputError(f"{path} is no folder, COCO JSON file, or data.yaml beside pictures and labels")
        return None
    for split in splits:
        chosen = [scene for scene in scenes if _split(scene.source) == split]
        if any(scene.labels for scene in chosen):
            logging.getLogger(__name__).info("using the %d scenes of the split %r", len(chosen), split)
            return chosen
    return scenes
