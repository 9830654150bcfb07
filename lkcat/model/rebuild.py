"""Training a model again from the crops that it keeps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lkcat.errors import ModelError
from lkcat.model.cues import Cues
from lkcat.model.examples import MADE_UP, Progress, View, no_progress
from lkcat.model.file import load
from lkcat.model.model import Model, spelled_as
from lkcat.pictures.resize import resize


def _newest_base(model: Model) -> Model:
    """The shipped model as installed now, with the names that the user gave its categories."""
    base = load(model.base)
    called = {view.id: model.categories[view.label] for view in model.examples.views if view.label >= 0}
    origins: dict[str, str] = {}
    for category in base.categories:
        name = next((called[view.id] for view in base.views(category) if view.id in called), None)
        if name and (name not in origins or name == category):  # A newer base may have split a category.
            origins[name] = category
    names = {category: name for name, category in origins.items()}
    for category in [category for category in base.categories if category not in names]:
        if spelled_as(category, origins):  # Its name has gone to another.
            base = base.forget(category)
        else:
            names[category] = spelled_as(category, model.categories) or category
    return base.renamed(names)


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
        start = Model(model.preset, Cues(model.settings.override(settings or {}), None))
    if start.settings.cues.jets == "papers":  # These features are taken at a crop's own size.
        views = [_at_size(view, start.settings.crop.size) for view in views]
    taught = [model.categories[label] for label in sorted({view.label for view in views if view.label >= 0})]
    categories = tuple(dict.fromkeys([*start.categories, *taught]))
    labels = {
        label: categories.index(name) for label, name in enumerate(model.categories) if name in categories
    }
    words = [*start.synonyms.items(), *model.synonyms.items()]
    synonyms = {word: name for word, name in words if name in categories}
    start = replace(start, categories=categories, synonyms=synonyms, kinds=model.kinds)
    views = [replace(view, label=labels.get(view.label, view.label)) for view in views]
    return start.extended(views, progress) if views else start
