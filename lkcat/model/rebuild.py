"""Training a model again from the crops that it keeps."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lkcat.errors import ModelError
from lkcat.model.cues import Cues
from lkcat.model.examples import MADE_UP, Progress, no_progress
from lkcat.model.file import load
from lkcat.model.model import Model


def _newest_base(model: Model) -> Model:
    """The shipped model as installed now, with the names that the user gave its categories."""
    base = load(model.base)
    names = {view.id: model.categories[view.label] for view in model.examples.views if view.label >= 0}
    for category in base.categories:
        name = next((names[view.id] for view in base.views(category) if view.id in names), category)
        if name not in base.categories:
            base = base.rename(category, name)
    return base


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
        start = Model.empty(preset, settings)
    else:
        start = Model(model.preset, Cues(model.settings.override(settings or {}), None))
    taught = [model.categories[label] for label in sorted({view.label for view in views if view.label >= 0})]
    categories = tuple(dict.fromkeys([*start.categories, *taught]))
    labels = {
        label: categories.index(name) for label, name in enumerate(model.categories) if name in categories
    }
    start = replace(
        start, categories=categories, synonyms={**start.synonyms, **model.synonyms}, kinds=model.kinds
    )
    views = [replace(view, label=labels.get(view.label, view.label)) for view in views]
    return start.extended(views, progress) if views else start
