"""COCO JSON, as CVAT, Label Studio, Roboflow and FiftyOne write it."""

from __future__ import annotations

import json
import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from lkcat.errors import MAX_LABEL_BYTES, InputError
from lkcat.pictures.labels.scenes import Label, Scene, label_name

_HEAD_BYTES = 4096
_KEYS = re.compile(rb'"(images|annotations|categories|licenses)"')
_USUAL_NAMES = re.compile("annotations|coco|instances|labels|result", re.IGNORECASE)
_OTHER_NAMES = re.compile(r"captions|person_keypoints|notes\.", re.IGNORECASE)  # These lie beside the boxes.


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: FiniteFloat | None = Field(None, ge=0)
    height: FiniteFloat | None = Field(None, ge=0)


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int | str
    bbox: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    iscrowd: bool | None = False


class _Category(BaseModel):
    id: int | str
    name: str | int


class _Labels(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def looks_like_coco(path: Path) -> bool:
    """By its first keys, or if it is empty by its name, so that a damaged one is named too."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"")
    is_coco = _KEYS.search(head) if head.strip() else _USUAL_NAMES.search(path.name)
    return bool(is_coco) and not _OTHER_NAMES.match(path.name)


def _parsed(path: Path) -> _Labels:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_LABEL_BYTES >> 20} MB for labels")
    try:
        return _Labels.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{path} is not COCO JSON: {'.'.join(map(str, first['loc']))}: {first['msg']}"
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def _picture(name: str, source: Path, pictures: dict[str, list[Path]]) -> Path | None:
    """Tools write paths of their own machine, so a file is found by its name, and its folders break a tie."""
    *folders, last = name.replace("\\", "/").casefold().split("/")
    hints = {*folders, source.stem.casefold().rpartition("_")[2]}

    def fit(path: Path) -> tuple[int, bool]:
        return len(hints & {*map(str.casefold, path.parent.parts)}), source.parent in path.parents

    found = sorted(pictures.get(last, ()), key=fit, reverse=True)
    if len(found) > 1 and fit(found[0]) == fit(found[1]):
        raise InputError(f"{source} names {name!r}, which may be {found[0]} or {found[1]}")
    return found[0] if found else None


def read_coco(path: Path, pictures: Sequence[Path], root: Path) -> list[Scene]:
    labels, by_name = _parsed(path), defaultdict[str, list[Path]](list)
    for picture in pictures:
        by_name[picture.name.casefold()].append(picture)
    names = {str(category.id): label_name(str(category.name), path) for category in labels.categories}
    boxes: dict[str, list[Label]] = {str(image.id): [] for image in labels.images}
    for at, one in enumerate(labels.annotations):
        if str(one.category_id) not in names or str(one.image_id) not in boxes:
            raise InputError(f"{path}: annotations.{at} names an image or a category that is not listed")
        x, y, width, height = one.bbox
        edges = min(x, x + width), min(y, y + height), max(x, x + width), max(y, y + height)
        boxes[str(one.image_id)].append(Label(names[str(one.category_id)], edges, bool(one.iscrowd)))
    scenes, missing = [], []
    for image in labels.images:
        size = (image.width, image.height) if image.width and image.height else None
        if found := _picture(image.file_name, path, by_name):
            scenes.append(Scene(found, boxes[str(image.id)], size, path.relative_to(root)))
        else:
            missing.append(image.file_name)
    if missing:
        complaint = f"{len(missing)} of the pictures in {path} are not under {root}, such as {missing[0]!r}"
        if not scenes:
            raise InputError(complaint)
        logging.getLogger(__name__).warning("%s", complaint)
    return scenes
