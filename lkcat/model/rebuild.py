"""Training a model again from the crops that it keeps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lkcat.errors import ModelError
from lkcat.model.catalogue import Catalogue, spelled_as
from lkcat.model.cues import Cues
from lkcat.model.examples import MADE_UP, Progress, View, no_progress
from lkcat.model.file import load
from lkcat.model.model import Model
from lkcat.pictures.resize import resize


def _newest_base(model: Model) -> Model:
    """The shipped model as installed now, with the names that the user gave its categories."""
    base = load(model.base)
    names = model.names_since(base)
    for category in base.categories:
        if category not in names and spelled_as(category, names.values()):  # Its name has gone to another.
            base = base.forget(category)
    return replace(base, catalogue=base.catalogue.renamed(names))


def _at_size(view: View, side: int) -> View:
    crop, mask = view.decoded()
    if len(crop) == side:
        return view
    mask = None if mask is None else resize(mask * np.uint8(255), side, side) > 127
    return View.of(resize(crop, side, side), view.label, view.object, mask)


def rebuild(
    model: Model,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """The same views under other settings, or on top of the newest version of a shipped base."""
    views = [view for view in model.examples.views if view.label != MADE_UP]
    if model.base:
        if preset or settings:
            raise ModelError(f"a model taught from {model.base} keeps its settings: that one has no pictures")
        start, views = _newest_base(model), [view for view in views if view.jpeg]
    elif not views or not all(view.jpeg for view in views):
        raise ModelError("the model keeps no training crops: train it again from its pictures")
    elif preset:
        rule = model.settings.crop  # The crops were cut by it, so new pictures must be as well.
        start = Model.empty(
            preset, {"crop.share": rule.share, "crop.margin": rule.margin, **(settings or {})}
        )
    else:
        start = Model(model.preset, Cues(model.settings.override(settings or {})))
    if start.settings.jets.keeps_features:
        views = [_at_size(view, start.settings.crop.size) for view in views]
    given, shown = start.catalogue, {model.categories[view.label] for view in views if view.label >= 0}
    own = model.catalogue.without_empty({*given.names, *shown})
    catalogue = Catalogue(
        synonyms={**given.synonyms, **own.synonyms}, kinds=own.kinds, prompts={**given.prompts, **own.prompts}
    ).only([*given.names, *own.names])
    moved = {model.categories.index(name): catalogue.names.index(name) for name in own.names}
    views = [replace(view, label=moved.get(view.label, view.label)) for view in views]
    start = replace(start, catalogue=catalogue)
    return start.extended(views, progress) if views else start
