"""Training a model from folders or lists of pictures."""

from __future__ import annotations

import itertools
import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lkcat.compute.threads import parallel_map
from lkcat.errors import MAX_CATEGORIES, MAX_VIEWS, InputError
from lkcat.model.catalogue import Catalogue
from lkcat.model.finder import lessons
from lkcat.model.model import Model
from lkcat.model.view import BACKGROUND, Progress, View, no_progress
from lkcat.pictures.cutout import Shown
from lkcat.pictures.files import open_picture
from lkcat.pictures.folders import category_name, is_reserved, labelled_pictures, name_key, pictures_in
from lkcat.pictures.labels.export import TRAINING, read_scenes
from lkcat.pictures.labels.scenes import Labelled, labelled_objects
from lkcat.pictures.pixels import Image, Pixels, as_pixels

Folder = str | os.PathLike[str]
Picture = Image | Pixels | Path | Labelled
Pictures = Folder | Mapping[str, Iterable[Picture]]

_log = logging.getLogger(__name__)


def progress_bar(items: Iterable, doing: str, count: int) -> Iterable:
    from tqdm import tqdm

    return tqdm(items, doing, count, leave=False, unit="", disable=None)


def _listed(source: Folder) -> Mapping[str, Iterable[Picture]]:
    scenes = read_scenes(source, TRAINING)
    return labelled_pictures(source) if scenes is None else labelled_objects(scenes)


def _shown(picture: Picture) -> Shown:
    if isinstance(picture, Labelled):
        return picture.shown()
    return Shown(open_picture(picture) if isinstance(picture, Path) else as_pixels(picture))


def read_views(
    model: Model,
    pictures: Pictures,
    background: Folder | Iterable[Picture] = (),
    progress: Progress = no_progress,
) -> tuple[tuple[str, ...], list[View]]:
    """The categories and the cropped views. Files in one subfolder of a category show one object."""
    listed = pictures if isinstance(pictures, Mapping) else _listed(pictures)
    of_nothing = [picture for name, own in listed.items() if is_reserved(name) for picture in own]
    if of_nothing:
        _log.info(
            "the pictures under %s are learned as no category", " and ".join(filter(is_reserved, listed))
        )
        if not (listed := {name: own for name, own in listed.items() if not is_reserved(name)}):
            raise InputError("there are only pictures of no category: add a category beside them")
    categories = tuple(category_name(name) for name in listed)
    if len({name_key(name) for name in categories}) < len(categories):
        raise InputError("two categories have the same name but for its spelling")
    if isinstance(background, str | os.PathLike) and not (background := pictures_in(folder := background)):
        raise InputError(f"{folder} has no pictures")
    jobs = [(label, picture) for label, own in enumerate(listed.values()) for picture in own]
    jobs += [(BACKGROUND, picture) for picture in (*background, *of_nothing)]
    if len(jobs) > MAX_VIEWS or len(categories) > MAX_CATEGORIES:
        raise InputError(f"a model has at most {MAX_CATEGORIES:,} categories and {MAX_VIEWS:,} views")

    def read(job: tuple[int, Picture]) -> View | None:
        label, picture = job
        if not isinstance(picture, Path | Labelled):
            return View.of(model.crop(picture), label)
        path = picture if isinstance(picture, Path) else picture.path
        nested = path is picture and label >= 0 and name_key(path.parent.name) != name_key(categories[label])
        try:
            shown = _shown(picture)
            pixels = shown.reduced()[0] if shown.others and not shown.box else shown.pixels
            return View.of(model.crop(pixels, shown.box), label, path.parent.name if nested else "")
        except InputError as error:
            _log.warning("skipped: %s", error if str(path) in str(error) else f"{path}: {error}")
            return None

    views = list(progress(parallel_map(read, jobs), "reading", len(jobs)))
    last = {view.id: job for view, job in zip(views, jobs, strict=True) if view}
    for view, (label, picture) in zip(views, jobs, strict=True):
        if view and isinstance(picture, Path) and (kept := last[view.id][0]) != label:
            other = categories[kept] if kept >= 0 else "the background"
            _log.warning("%s is also in %s, and counts only there", picture, other)
    readable = [(view, picture) for view, (_, picture) in zip(views, jobs, strict=True) if view]
    groups = [list(group) for _, group in itertools.groupby(readable, lambda pair: pair[0].label)]

    def with_cutouts(group: list[tuple[View, Picture]]) -> list[View]:
        label, settings = group[0][0].label, model.settings
        made = lessons.cutouts(len(group), lambda at: _shown(group[at][1]), label, settings, len(groups))
        return [view.with_cutout(cutout) for (view, _), cutout in zip(group, made, strict=True)]

    framed = progress(parallel_map(with_cutouts, groups), "finding the objects", len(groups))
    return categories, [view for group in framed for view in group]


def train(
    pictures: Pictures,
    preset: str = "fast",
    settings: Mapping[str, Any] | None = None,
    background: Folder | Iterable[Picture] | None = None,
    progress: bool = False,
) -> Model:
    """Learn the categories of a folder (CATEGORY/**/picture), of COCO or YOLO labels, or of a mapping from
    names to BGR pictures.

    `settings` changes those of the preset, and `background` gives pictures of none of the categories.
    """
    bar = progress_bar if progress else no_progress
    model = Model.empty(preset, settings)
    categories, views = read_views(model, pictures, () if background is None else background, bar)
    if not views:
        raise InputError("there is no picture that can be read")
    model = replace(model, catalogue=Catalogue(categories)).extended(views, bar)
    if lost := [name for name in categories if name not in model.categories]:
        raise InputError(
            f"{', '.join(lost)}: no picture is readable, has features and is in this category alone"
        )
    return model
