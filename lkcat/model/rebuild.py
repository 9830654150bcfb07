"""Training a model again from the crops that it keeps, alone or on top of another."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lkcat.errors import ModelError
from lkcat.model.catalogue import Catalogue, spelled_as
from lkcat.model.cues import Cues
from lkcat.model.file import load
from lkcat.model.model import Model
from lkcat.model.view import MADE_UP, Progress, View, no_progress
from lkcat.pictures.framing import resized_mask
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
    mask = None if mask is None else resized_mask(mask, side, side)
    resized = View.of(resize(crop, side, side), view.label, view.object, mask)
    return replace(resized, cutout=view.cutout, cutout_mask=view.cutout_mask)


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


def rebase(model: Model, old: Model, new: Model) -> Model:
    """`new`, with all that was taught, removed and renamed on the way from `old` to `model`."""
    mine, theirs = model.names_since(old), new.names_since(old)
    wishes = {theirs[name]: own for name, own in mine.items() if name in theirs and own != name}
    staying = [name for name in new.categories if name not in wishes]
    renames = {name: own for name, own in wishes.items() if not spelled_as(own, staying)}
    catalogue = new.catalogue.renamed(renames)
    names = {own: renames.get(theirs[name], theirs[name]) for name, own in mine.items() if name in theirs}
    for own in model.categories:
        kind, prompt = model.kinds.get(own), model.catalogue.prompts.get(own)
        catalogue = catalogue.add(
            names.get(own, own), particular=kind is not None, kind=kind or "", prompt=prompt
        )

    def places(of: Model, rename: Mapping[str, str]) -> dict[str, str | int | None]:
        views = (view for view in of.examples.views if view.label != MADE_UP)
        return {
            view.id: rename.get(of.categories[view.label]) if view.label >= 0 else view.label
            for view in views
        }

    before, now = places(old, mine), places(model, {name: name for name in model.categories})
    changed = [
        view for view in model.examples.views if view.id in now and before.get(view.id, "") != now[view.id]
    ]
    if bare := sum(not view.jpeg for view in changed):
        logging.getLogger(__name__).warning(
            "%d taught views have no picture, and cannot be learned again", bare
        )
    views = []
    for view in (view for view in changed if view.jpeg):
        if view.label >= 0:
            own = model.categories[view.label]
            view = replace(view, label=catalogue.label(names.get(own, own)))
        views.append(_at_size(view, new.settings.crop.size) if new.settings.jets.keeps_features else view)
    forgotten = {new.categories.index(theirs[name]) for name in theirs.keys() - mine.keys()}
    removed = before.keys() - now.keys()
    examples = new.examples.revised(
        lambda view: None if view.label in forgotten or view.id in removed else view
    )
    start = replace(new, catalogue=catalogue, examples=examples)
    return start.extended(views) if views else start.refitted(new.cues)
