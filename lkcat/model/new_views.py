"""From the pictures that a caller teaches to a model's views."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lkcat.errors import InputError
from lkcat.model.finder import lessons
from lkcat.model.presets import ModelSettings
from lkcat.model.view import MADE_UP, View
from lkcat.pictures.cutout import Cutout, Shown
from lkcat.pictures.pixels import ArrayPixels, Image, Mask, Pixels, as_pixels


def new_views(
    pictures: Iterable[Image | Pixels],
    masks: Sequence[Mask | None] | None,
    cutouts: Sequence[Cutout | None] | None,
    label: int,
    crop: Callable[[Pixels], Image],
    settings: ModelSettings,
) -> list[View]:
    """They count as views of one object."""
    if isinstance(pictures, np.ndarray) and pictures.ndim < 4 and pictures.shape[-1] <= 3:
        raise InputError("teaching takes a list of pictures, not a single one")
    given = [as_pixels(picture) for picture in pictures]
    if not given or (masks is not None and len(masks) != len(given)):
        raise InputError("teaching needs at least one picture, and as many masks as pictures or none")
    views, masks = [], [None] * len(given) if masks is None else masks
    for pixels, mask in zip(given, masks, strict=True):
        if mask is not None and mask.shape != (pixels.height, pixels.width):
            raise InputError(
                f"a mask of shape {mask.shape} does not fit a {pixels.width}x{pixels.height} picture"
            )
        shown = None if mask is None else crop(ArrayPixels((mask > 0) * np.uint8(255))) > 127
        views.append(View.of(crop(pixels), label, mask=shown))
    if cutouts is None:
        cutouts = lessons.cutouts(len(given), lambda at: Shown(given[at], masks[at]), label, settings)
    views = [view.with_cutout(cutout) for view, cutout in zip(views, cutouts, strict=True)]
    return [replace(view, object=views[0].id) for view in views]


def with_missing_cutouts(views: Sequence[View], settings: ModelSettings) -> dict[str, View]:
    """The views by id. Where a label has no cutout, as from an older file, some are taken from its crops."""
    completed, groups = {view.id: view for view in views}, defaultdict[int, list[View]](list)
    for view in views:
        if view.jpeg and view.label != MADE_UP:
            groups[view.label].append(view)

    def shown(own: Sequence[View], at: int) -> Shown:
        crop, mask = own[at].decoded()
        return Shown(ArrayPixels(crop), mask)

    for label, own in groups.items():
        if not any(view.cutout for view in own):
            made = lessons.cutouts(len(own), partial(shown, own), label, settings, len(groups))
            completed |= {view.id: view.with_cutout(cutout) for view, cutout in zip(own, made, strict=True)}
    return completed
