"""A trained model. It never changes: teaching returns a new one."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.compute.stored import Arrays, arrays_of, from_folder, into_folder, require
from lkcat.errors import MAX_CATEGORIES, MAX_VIEWS, InputError, ModelError
from lkcat.learning.solver import Samples
from lkcat.model import archive
from lkcat.model.catalogue import Catalogue
from lkcat.model.classifier import Classifier, Standing, fit
from lkcat.model.cues import Cues
from lkcat.model.examples import NO_EXAMPLES, Examples, copies_for, describe_views, learn_cues
from lkcat.model.finder import lessons as finder_lessons
from lkcat.model.finder.finder import Finder, Proposals
from lkcat.model.finder.lessons import Lesson
from lkcat.model.new_views import new_views, with_missing_cutouts
from lkcat.model.particular import SURE, Particular, verified
from lkcat.model.prediction import Prediction
from lkcat.model.presets import ModelSettings, preset_settings
from lkcat.model.replacement import Replacement
from lkcat.model.view import BACKGROUND, MADE_UP, Progress, View, no_progress
from lkcat.paths import expanded
from lkcat.pictures.box import Box, as_box
from lkcat.pictures.cutout import Cutout
from lkcat.pictures.overlap import rounded
from lkcat.pictures.pixels import Image, Mask, Pixels, as_pixels
from lkcat.pictures.surfaces import clutter, nothing_in_particular

_CATALOGUE_KEYS = ("synonyms", "kinds", "prompts")
_NONE: Mapping[str, Standing] = {}
_SETTLED_VOCABULARY = 300  # Views, the made-up ones among them, after which it is not learned again.
_VOCABULARY_GROWTH = 1.1  # By which the views must have multiplied before it is.


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    preset: str
    cues: Cues
    catalogue: Catalogue = field(default_factory=Catalogue)
    examples: Examples = NO_EXAMPLES
    fitted: Classifier | None = None
    """None while no category has views."""
    base: str = ""
    """The shipped model that this one is, or was taught from."""
    vocabulary_views: int = 0
    """How many views the vocabulary was learned from."""
    files: dict[Path, str] = field(default_factory=dict)
    """The fingerprint of each file as last read or saved. All models made from this one share it."""
    lessons: tuple[Lesson, ...] = ()
    """What the finder learns."""

    @classmethod
    def empty(cls, preset: str = "fast", settings: Mapping[str, Any] | None = None) -> Model:
        """A model that knows nothing yet, to be taught."""
        return cls(preset, Cues(preset_settings(preset, settings)))

    def __repr__(self) -> str:
        return f"<lkcat.Model {self.preset}: {', '.join(self.categories)}>"

    @property
    def settings(self) -> ModelSettings:
        return self.cues.settings

    @property
    def categories(self) -> tuple[str, ...]:
        return self.catalogue.names

    @property
    def synonyms(self) -> Mapping[str, str]:
        return self.catalogue.synonyms

    @property
    def kinds(self) -> Mapping[str, str]:
        return self.catalogue.kinds

    @cached_property
    def taught(self) -> tuple[str, ...]:
        """The categories that have views, in the order of `margins`."""
        return tuple(self.categories[label] for label in self.examples.taught)

    @cached_property
    def own_categories(self) -> frozenset[str]:
        """Those that the user gave views of."""
        views = (view for view in self.examples.views if view.label >= 0 and self._is_own(view))
        return frozenset(self.categories[view.label] for view in views)

    @cached_property
    def finder(self) -> Finder | None:
        """None where no category has a lesson."""
        finder = Finder(self.lessons, {view.id: view.label for view in self.examples.views})
        return finder if finder.labels else None

    @cached_property
    def findable(self) -> frozenset[str]:
        """The names that `find` gives: the finder's categories, and the kinds of its particular objects."""
        names = {self.categories[label] for label in self.finder.labels} if self.finder else set()
        return frozenset(names | {kind for name, kind in self.kinds.items() if kind and name in names})

    @cached_property
    def cost(self) -> float:
        """The nominal milliseconds of one `classify`. It follows from the settings, and is never measured."""
        return sum(cue.cost for cue in self.cues.each.values())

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
        chances = np.zeros(len(self.taught))
        if self.fitted and scores is not None:
            chances = self.fitted.calibration.probabilities(scores)
        box = self._square(pixels, None) if box is None else as_box(box)
        named = verified(dict(zip(self.taught, chances.tolist(), strict=True)), crop, self.particulars)
        return self.decide(dict.fromkeys(self.categories, 0.0) | named, box)

    def find(self, image: Image, proposals: Proposals) -> list[tuple[NDArray, dict[str, float]]]:
        """The edges of the finder's boxes in a picture, each with the chances of the `findable` names."""
        if not (finder := self.finder):
            return []
        found, names = finder.find(image, proposals), [self.categories[label] for label in finder.labels]
        particulars = {name: one for name, one in self.particulars.items() if name in names}
        chances, objects = finder.chances(found.scores, self.settings.train.false_accepts), []
        for box, row in zip(found.boxes, chances.tolist(), strict=True):
            named = dict(zip(names, row, strict=True))
            if particulars:
                named = verified(named, self.crop(image, rounded(box)), particulars)
            objects.append((box, named))
        return objects

    def kernel_row(self, crop: Image) -> Floats | None:
        """The similarity of a crop to each support of the head, or None when the crop has no features."""
        fitted = self.fitted
        if not fitted or (vectors := self.cues.describe(crop, bool(fitted.coloured))) is None:
            return None
        sample = Samples(
            lambda _: self.cues.row(vectors, self._support, fitted.colour if fitted.coloured else 0)[None],
            lambda: [self.settings.jets.stored(vectors["jets"])],
        )
        return fitted.head.similarities(sample)[0]

    def margins(self, crop: Image) -> Floats | None:
        """The SVM's score for each of `taught`, before calibration."""
        if not self.fitted or (row := self.kernel_row(crop)) is None:
            return None
        return self.fitted.head.scores(row[None])[0, : len(self.taught)]

    def likeness_to_background(self, picture: Image | Pixels, box: Box) -> float:
        """The kernel between an object and the most similar view that the user gave as background."""
        if (
            not self.has_own_background
            or (vectors := self.cues.describe(self.crop(picture, box), False)) is None
        ):
            return 0.0
        return float(self.cues.row(vectors, self._own_background, 0).max())

    @cached_property
    def has_own_background(self) -> bool:
        return any(view.label == BACKGROUND and self._is_own(view) for view in self.examples.views)

    @cached_property
    def _own_background(self) -> dict[str, Any]:
        is_own = np.array([view.label == BACKGROUND and self._is_own(view) for view in self.examples.views])
        return self.cues.compact(self.examples.rows, np.flatnonzero(is_own[self.examples.owners]))

    def _is_own(self, view: View) -> bool:
        """A shipped model's views have no pixels."""
        return bool(view.jpeg) or not self.base

    def decide(self, scores: dict[str, float], box: Box) -> Prediction:
        """Accept the best of some probabilities, or call them unknown."""
        best = max(scores, key=scores.__getitem__, default=None)
        if best not in self.thresholds or not scores[best]:
            return Prediction(None, None, 0.0, scores, box)
        return Prediction(
            best if scores[best] >= self.thresholds[best] else None, best, scores[best], scores, box
        )

    @cached_property
    def thresholds(self) -> dict[str, float]:
        """The confidence that each answer needs. A kind without views has that of its particular object."""
        own = dict(zip(self.taught, self.fitted.calibration.thresholds, strict=True)) if self.fitted else {}
        kinds = {one.kind: own[name] for name, one in self.particulars.items() if one.kind}
        return kinds | own | dict.fromkeys(self.particulars, SURE)

    @cached_property
    def _support(self) -> dict[str, Any]:
        return self.cues.compact(self.examples.rows, self.fitted.head.support) if self.fitted else {}

    @cached_property
    def particulars(self) -> dict[str, Particular]:
        kinds = self.kinds.items()
        return {name: Particular(kind, self.views(name)) for name, kind in kinds if name in self.taught}

    def warm_up(self) -> None:
        """Compile and load all that `classify` needs, so that the first frame is as quick as the rest."""
        self.classify(clutter(3 * self.settings.crop.size, np.random.default_rng(0)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which is whole or untouched whatever happens.

        A model that was there can be brought back by undo. If another writer has changed the file since
        this model's ancestor was read from it, that is a `ModelError`, and this one is saved beside it.
        """
        target = expanded(path).resolve()
        self.files[target] = Replacement(target, self.files.get(target)).save(self.write, "save from Python")

    def write(self, path: Path) -> None:
        """Make a new file, for `save` or the store to put in place."""
        catalogue, (manifest, arrays) = self.catalogue, self.examples.stored()
        manifest.update(preset=self.preset, settings=self.settings.as_dict(), base=self.base)
        manifest.update(categories=catalogue.names, vocabulary_views=self.vocabulary_views)
        manifest.update({key: dict(getattr(catalogue, key)) for key in _CATALOGUE_KEYS})
        if self.cues.vocabulary:
            arrays |= into_folder("vocabulary", arrays_of(self.cues.vocabulary))
        more_keys, more_arrays = self.fitted.stored() if self.fitted else ({}, {})
        lesson_keys, lesson_arrays = finder_lessons.stored(self.lessons)
        archive.write(path, manifest | more_keys | lesson_keys, arrays | more_arrays | lesson_arrays)

    @classmethod
    def restored(cls, manifest: archive.Manifest, arrays: Arrays) -> Model:
        """The model that `save` wrote. Each part checks what it reads, since a file is untrusted."""
        settings = ModelSettings().override(manifest["settings"])
        vocabulary = settings.jets.load(from_folder("vocabulary", arrays)) if manifest["views"] else None
        mappings = {key: dict(manifest[key]) for key in _CATALOGUE_KEYS}
        cues, catalogue = Cues(settings, vocabulary), Catalogue(tuple(manifest["categories"]), **mappings)
        examples = Examples.restored(manifest, arrays, cues)
        require(catalogue.is_sound([catalogue.names[label] for label in examples.taught]), "categories")
        fitted = Classifier.restored(manifest, arrays, settings, examples) if examples.taught else None
        preset, base, learned_from = manifest["preset"], manifest["base"], manifest["vocabulary_views"]
        learned = finder_lessons.restored(manifest, arrays, examples.views)
        return cls(
            str(preset), cues, catalogue, examples, fitted, str(base), int(learned_from), lessons=learned
        )

    def views(self, category: str) -> list[View]:
        label = self.catalogue.label(category)
        return [view for view in self.examples.views if view.label == label]

    def names_since(self, earlier: Model) -> dict[str, str]:
        """The present name of each category of an earlier model that still exists, by its views' ids."""
        then, now = (
            {view.id: model.categories[view.label] for view in model.examples.views if view.label >= 0}
            for model in (earlier, self)
        )
        common = ((name, now[key]) for key, name in then.items() if key in now)
        return self.catalogue.names_since(earlier.catalogue, common)

    def teach(
        self,
        category: str,
        pictures: Iterable[Image | Pixels],
        *,
        masks: Sequence[Mask | None] | None = None,
        particular: bool = False,
        kind: str = "",
        cutouts: Sequence[Cutout | None] | None = None,
    ) -> Model:
        """Add a category or extend one, from views of one object.

        A mask is true on the object, and keeps the desk and the hand from being learned. A `particular`
        object is told from its look-alikes, and is also found as its `kind`. The finder learns `cutouts`,
        which by default are taken from the pictures.
        """
        catalogue = self.catalogue.add(category, particular=particular, kind=kind)
        views = new_views(pictures, masks, cutouts, catalogue.label(category), self.crop, self.settings)
        standings = self.fitted.standings() if self.fitted else {}
        others = {
            self.taught[own]: one
            for own, one in standings.items()
            if self.taught[own] != catalogue.name(category)
        }
        return replace(self, catalogue=catalogue).extended(views, upheld=others)

    def with_prompt(self, category: str, prompt: str) -> Model:
        """Describe a new or a known category in words. It then needs no view to exist."""
        return replace(self, catalogue=self.catalogue.add(category, prompt=prompt))

    def teach_background(
        self, pictures: Iterable[Image | Pixels], cutouts: Sequence[Cutout | None] | None = None
    ) -> Model:
        """Learn that these pictures show none of the categories."""
        return self.extended(new_views(pictures, None, cutouts, BACKGROUND, self.crop, self.settings))

    def forget(self, category: str) -> Model:
        return self._retrained(self.catalogue.forget(category), self.examples)

    def remove_view(self, view_id: str) -> Model:
        """Unlearn one view. A category without a prompt goes with its last view."""
        if all(view.id != view_id for view in self.examples.views):
            raise ModelError(f"the model has no view {view_id!r}")
        examples = self.examples.revised(lambda view: None if view.id == view_id else view)
        return self._retrained(self.catalogue, examples)

    def rename(self, old: str, new: str) -> Model:
        return replace(self, catalogue=self.catalogue.rename(old, new))

    def refitted(self, cues: Cues) -> Model:
        """Trained again under cues that give the same vectors, but may compare them differently."""
        return replace(self, cues=cues)._retrained(self.catalogue, self.examples)

    def extended(
        self, views: Sequence[View], progress: Progress = no_progress, upheld: Mapping[str, Standing] = _NONE
    ) -> Model:
        """With more views. A view that the model already has under another label moves to the new one.

        The categories in `upheld` keep their standing.
        """
        new, labels = with_missing_cutouts(views, self.settings), {view.label for view in views}
        alike = with_missing_cutouts(
            [view for view in self.examples.views if view.label in labels], self.settings
        )
        old = self.examples.revised(lambda view: None if view.id in new else alike.get(view.id, view))
        count = len(old.views) + len(new)
        if count > MAX_VIEWS or len(self.categories) > MAX_CATEGORIES:
            raise InputError(f"a model has at most {MAX_CATEGORIES:,} categories and {MAX_VIEWS:,} views")
        model, pending = self, list(new.values())
        if not old.views:
            made_up = nothing_in_particular(self.settings.crop.size)
            pending = [View.of(picture, MADE_UP) for picture in made_up] + pending
        if not old.views or self._outgrows_vocabulary(count):
            old, pending = NO_EXAMPLES, [*old.views, *pending]
            model = replace(self, cues=learn_cues(pending, self.settings), vocabulary_views=len(pending))
        added = describe_views(pending, model.cues, copies_for(self.settings, count), progress)
        described = {view.id for view in added.views}
        blank = [view for view in new.values() if view.id not in described and view.label != BACKGROUND]
        if len(blank) == len(new):
            raise InputError("no picture has any features: they are blank, dark or out of focus")
        if blank:
            logging.getLogger(__name__).warning("pictures skipped for having no features: %d", len(blank))
        model = model._retrained(self.catalogue, old.joined(added), progress, upheld)
        if self.settings.train.keep_crops:
            return model
        particular = {*map(model.categories.index, model.kinds)}
        bare = model.examples.revised(
            lambda view: view if view.label in particular else view.without_pixels()
        )
        return replace(model, examples=bare)

    def _outgrows_vocabulary(self, views: int) -> bool:
        """A vocabulary from few views is learned again as they grow, where that is quick."""
        grown = views > _VOCABULARY_GROWTH * self.vocabulary_views
        unsettled = self.vocabulary_views < _SETTLED_VOCABULARY
        possible = self.cues.vocabulary is not None and all(view.jpeg for view in self.examples.views)
        return grown and unsettled and possible and not self.settings.cues.learned

    def _retrained(
        self,
        catalogue: Catalogue,
        examples: Examples,
        progress: Progress = no_progress,
        upheld: Mapping[str, Standing] = _NONE,
    ) -> Model:
        """Trained on the examples of the categories in `catalogue`. They come with the present labels."""
        catalogue = catalogue.without_empty({self.categories[label] for label in examples.taught})
        labels = {self.categories.index(name): label for label, name in enumerate(catalogue.names)}
        labels |= {BACKGROUND: BACKGROUND, MADE_UP: MADE_UP}
        examples = examples.revised(
            lambda view: replace(view, label=labels[view.label]) if view.label in labels else None
        )
        classes = {catalogue.names[label]: at for at, label in enumerate(examples.taught)}
        kinds = {
            classes[name]: classes.get(kind) for name, kind in catalogue.kinds.items() if name in classes
        }
        standings = {classes[name]: one for name, one in upheld.items() if name in classes}
        fitted = fit(examples, self.cues, kinds, standings) if examples.taught else None
        unmirrored = [examples.taught[at] for at in fitted.unmirrored] if fitted else []
        learned = finder_lessons.updated(self.lessons, examples.views, self.settings, unmirrored, progress)
        return replace(self, catalogue=catalogue, examples=examples, fitted=fitted, lessons=learned)
