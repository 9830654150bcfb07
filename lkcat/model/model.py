"""A trained model. It never changes: teaching returns a new one."""

from __future__ import annotations

import difflib
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.errors import MAX_CATEGORIES, MAX_VIEWS, InputError, ModelError
from lkcat.features.extract import extract
from lkcat.learning.regions import RegionSvm
from lkcat.model.cues import Cues
from lkcat.model.examples import (
    BACKGROUND,
    MADE_UP,
    NO_EXAMPLES,
    Examples,
    Progress,
    View,
    describe_views,
    learn_cues,
    no_progress,
    variations_for,
)
from lkcat.model.particular import Particular, verified
from lkcat.model.prediction import Prediction
from lkcat.model.presets import ModelSettings, preset_settings
from lkcat.model.trainer import Fitted, fit
from lkcat.pictures.box import Box, as_box
from lkcat.pictures.folders import category_name, name_key
from lkcat.pictures.pixels import ArrayPixels, Image, Mask, Pixels, as_pixels
from lkcat.pictures.surfaces import clutter, nothing_in_particular

_MADE_UP_VIEWS = 144
_SETTLED_VOCABULARY = 300


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    preset: str
    cues: Cues
    categories: tuple[str, ...] = ()
    examples: Examples = NO_EXAMPLES
    fitted: Fitted | None = None
    synonyms: Mapping[str, str] = field(default_factory=dict)
    """Other words for categories, such as mug for cup."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """For each particular object, the category that it belongs to, or an empty text."""
    base: str = ""
    """The shipped model that this one is, or was taught from."""
    vocabulary_views: int = 0
    """How many views the vocabulary was learned from."""

    @classmethod
    def empty(cls, preset: str = "fast", settings: Mapping[str, Any] | None = None) -> Model:
        """A model that knows nothing yet, to be taught."""
        return cls(preset, Cues(preset_settings(preset, settings), None))

    def __repr__(self) -> str:
        return f"<lkcat.Model {self.preset}: {', '.join(self.categories)}>"

    @property
    def settings(self) -> ModelSettings:
        return self.cues.settings

    def crop(self, picture: Image | Pixels, box: Box | None = None) -> Image:
        """The square that `classify` looks at. A picture of the crop's own size is a crop already."""
        pixels = as_pixels(picture)
        return self.settings.crop.cut(pixels, self._square(pixels, box))

    def _square(self, pixels: Pixels, box: Box | None) -> Box:
        rule = self.settings.crop
        if box is None and pixels.width == pixels.height == rule.size:
            return Box(0, 0, rule.size, rule.size)
        return rule.box(pixels.width, pixels.height, None if box is None else as_box(box))

    def classify(self, picture: Image | Pixels, box: Box | None = None) -> Prediction:
        """Name what is in the centre of a BGR or grey picture, or the object that `box` encloses."""
        pixels = as_pixels(picture)
        scores = self.margins(crop := self.crop(pixels, box))
        chances = np.zeros(len(self.categories))
        if self.fitted and scores is not None:
            chances = self.fitted.calibration.probabilities(scores)
        box = self._square(pixels, None) if box is None else as_box(box)
        named = dict(zip(self.categories, chances.tolist(), strict=True))
        return self.decide(verified(named, crop, self._particulars), box)

    def kernel_row(self, crop: Image) -> Floats | None:
        """The kernel between a crop and each support view, or None when the crop has no features."""
        if not self.fitted or (vectors := self.cues.describe(crop, bool(self.fitted.coloured))) is None:
            return None
        return self.cues.row(vectors, self._support, self.fitted.colour if self.fitted.coloured else 0)

    def margins(self, crop: Image) -> Floats | None:
        """The SVM's score for each category, before calibration."""
        if not self.fitted:
            return None
        head, count = self.fitted.head, len(self.categories)
        if isinstance(head, RegionSvm):
            features = extract(crop, self.settings.features)
            return head.vote(features)[:count] if len(features) else None
        row = self.kernel_row(crop)
        return None if row is None else head.scores(row[None])[0, :count]

    def decide(self, scores: dict[str, float], box: Box) -> Prediction:
        """Accept the best of some probabilities, or call them unknown."""
        best = max(scores, key=scores.__getitem__, default=None)
        if not self.fitted or best not in self.categories or not scores[best]:
            return Prediction(None, None, 0.0, scores, box)
        accepted = scores[best] >= self.fitted.calibration.thresholds[self.categories.index(best)]
        return Prediction(best if accepted else None, best, scores[best], scores, box)

    @cached_property
    def _support(self) -> dict[str, Any]:
        return self.cues.compact(self.examples.rows, self.fitted.head.support) if self.fitted else {}

    @cached_property
    def _particulars(self) -> dict[str, Particular]:
        return {name: Particular(kind, self.views(name)) for name, kind in self.kinds.items()}

    def warm_up(self) -> None:
        """Compile and load all that `classify` needs, so that the first frame is as quick as the rest."""
        self.classify(clutter(3 * self.settings.crop.size, np.random.default_rng(0)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which is whole or untouched whatever happens."""
        from lkcat.model.file import save

        save(self, path)

    def label(self, name: str) -> int:
        """The index of a category, in whatever spelling."""
        if known := spelled_as(name, self.categories):
            return self.categories.index(known)
        close = difflib.get_close_matches(name, self.categories) or self.categories
        raise ModelError(f"the model has no category {name!r}; it has {', '.join(close) or 'none'}")

    def views(self, category: str) -> list[View]:
        label = self.label(category)
        return [view for view in self.examples.views if view.label == label]

    def teach(
        self,
        category: str,
        pictures: Iterable[Image | Pixels],
        *,
        masks: Sequence[Mask | None] | None = None,
        particular: bool = False,
        kind: str = "",
    ) -> Model:
        """Add a category or extend one, from views of one object.

        A mask is true on the object, and keeps the desk and the hand from being learned. A `particular`
        object is told from its look-alikes, and is also found as its `kind`.
        """
        name = spelled_as(category, self.categories) or category_name(category)
        categories = self.categories if name in self.categories else (*self.categories, name)
        kinds = dict(self.kinds)
        if particular or kind:
            kinds[name] = category_name(kind) if kind else kinds.get(name, "")
        views = self._new_views(pictures, masks, categories.index(name))
        return replace(self, categories=categories, kinds=kinds).extended(views)

    def teach_background(self, pictures: Iterable[Image | Pixels]) -> Model:
        """Learn that these pictures show none of the categories."""
        return self.extended(self._new_views(pictures, None, BACKGROUND))

    def forget(self, category: str) -> Model:
        label = self.label(category)
        return self._revised(lambda view: None if view.label == label else view)

    def remove_view(self, view_id: str) -> Model:
        """Unlearn one view. A category goes with its last view."""
        if all(view.id != view_id for view in self.examples.views):
            raise ModelError(f"the model has no view {view_id!r}")
        return self._revised(lambda view: None if view.id == view_id else view)

    def rename(self, old: str, new: str) -> Model:
        old, new = self.categories[self.label(old)], category_name(new)
        if spelled_as(new, (name for name in self.categories if name != old)):
            raise ModelError(f"the model already has a category {new!r}")
        return self.renamed({old: new})

    def renamed(self, names: Mapping[str, str]) -> Model:
        """With several categories renamed at once. The caller keeps the names apart."""
        categories = tuple(names.get(name, name) for name in self.categories)
        kinds = {names.get(name, name): names.get(kind, kind) for name, kind in self.kinds.items()}
        synonyms = {word: names.get(name, name) for word, name in self.synonyms.items()}
        return replace(self, categories=categories, synonyms=synonyms, kinds=_kinds_among(kinds, categories))

    def refitted(self, cues: Cues) -> Model:
        """Trained again under cues that give the same vectors, but may compare them differently."""
        return replace(self, cues=cues)._revised(lambda view: view)

    def extended(self, views: Sequence[View], progress: Progress = no_progress) -> Model:
        """With more views. A view that the model already has under another label moves to the new one."""
        new = {view.id: view for view in views}
        old = self.examples.revised(lambda view: None if view.id in new else view)
        count = len(old.views) + len(new)
        if count > MAX_VIEWS or len(self.categories) > MAX_CATEGORIES:
            raise InputError(f"a model has at most {MAX_CATEGORIES:,} categories and {MAX_VIEWS:,} views")
        model, pending = self, list(new.values())
        if not old.views:
            made_up = nothing_in_particular(self.settings.crop.size, _MADE_UP_VIEWS)
            pending = [View.of(picture, MADE_UP) for picture in made_up] + pending
        if not old.views or self._outgrows_vocabulary(count):
            old, pending = NO_EXAMPLES, [*old.views, *pending]
            model = replace(self, cues=learn_cues(pending, self.settings), vocabulary_views=len(pending))
        added = describe_views(pending, model.cues, variations_for(self.settings, count), progress)
        described = {view.id for view in added.views}
        blank = [view for view in new.values() if view.id not in described and view.label != BACKGROUND]
        if len(blank) == len(new):
            raise InputError("no picture has any features: they are blank, dark or out of focus")
        if blank:
            logging.getLogger(__name__).warning("pictures skipped for having no features: %d", len(blank))
        printed = {self.categories.index(name) for name in self.kinds}
        keep = self.settings.train.keep_crops
        model = replace(model, examples=old.joined(added))
        return model._revised(lambda view: view if keep or view.label in printed else view.without_pixels())

    def _outgrows_vocabulary(self, views: int) -> bool:
        """A vocabulary from few views is learned again as they grow, where that is quick."""
        grown = self.vocabulary_views < _SETTLED_VOCABULARY and views > 1.1 * self.vocabulary_views
        possible = self.cues.vocabulary is not None and all(view.jpeg for view in self.examples.views)
        return grown and possible and not self.settings.cues.learned

    def _revised(self, revise: Callable[[View], View | None]) -> Model:
        """Trained again on revised views, without the categories that have none left."""
        examples = self.examples.revised(revise)
        left = sorted({view.label for view in examples.views if view.label >= 0})
        labels = {label: index for index, label in enumerate(left)}
        examples = examples.revised(lambda view: replace(view, label=labels.get(view.label, view.label)))
        categories = tuple(self.categories[label] for label in left)
        particular = [label for label, name in enumerate(categories) if name in self.kinds]
        return replace(
            self,
            categories=categories,
            examples=examples,
            fitted=fit(examples, self.cues, len(categories), particular) if categories else None,
            synonyms={word: name for word, name in self.synonyms.items() if name in categories},
            kinds=_kinds_among(self.kinds, categories),
        )

    def _new_views(
        self, pictures: Iterable[Image | Pixels], masks: Sequence[Mask | None] | None, label: int
    ) -> list[View]:
        if isinstance(pictures, np.ndarray) and pictures.ndim < 4 and pictures.shape[-1] <= 3:
            raise InputError("teaching takes a list of pictures, not a single one")
        given = [as_pixels(picture) for picture in pictures]
        if not given or (masks is not None and len(masks) != len(given)):
            raise InputError("teaching needs at least one picture, and as many masks as pictures or none")
        views = []
        for pixels, mask in zip(given, [None] * len(given) if masks is None else masks, strict=True):
            if mask is not None and mask.shape != (pixels.height, pixels.width):
                raise InputError(
                    f"a mask of shape {mask.shape} does not fit a {pixels.width}x{pixels.height} picture"
                )
            shown = None if mask is None else self.crop(ArrayPixels((mask > 0) * np.uint8(255))) > 127
            views.append(View.of(self.crop(pixels), label, mask=shown))
        return [replace(view, object=views[0].id) for view in views]


def spelled_as(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is `name` but for its spelling."""
    key = name_key(name)
    return next((known for known in names if name_key(known) == key), None)


def _kinds_among(kinds: Mapping[str, str], categories: Sequence[str]) -> dict[str, str]:
    """The kinds of these categories. A kind that is a category too must be spelled like it."""
    return {name: spelled_as(kind, categories) or kind for name, kind in kinds.items() if name in categories}
