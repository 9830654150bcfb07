"""Why a model answers as it does: the views that decided, their matches, and the discriminant regions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from lkcat.compute.linear import Floats
from lkcat.compute.threads import parallel_map
from lkcat.errors import InputError, ModelError
from lkcat.features import windows
from lkcat.features.extract import FeatureSettings, extract
from lkcat.features.feature_set import FeatureSet
from lkcat.kernels.local import Matches, matches, pack
from lkcat.learning.regions import RegionSettings, fit_views
from lkcat.learning.sampling import even_sample
from lkcat.model.model import Model
from lkcat.model.prediction import Prediction
from lkcat.model.view import COVERED
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Pixels

_SUPPORTS = 3
_VIEWS_A_SIDE = 40
_GRID = FeatureSettings(detector="grid", descriptor="window", windows=153)
_REGIONS = RegionSettings(most=3000, cost=1.0)
_COVERS = 7  # Along a side.
_FAINT = 10  # Grey levels.


@dataclass(frozen=True, eq=False)
class Support:
    """A training view that spoke for the category."""

    category: str
    """Empty for a view of no category."""
    share: float
    """Its part of all that speaks for the category and against the rival."""
    crop: Image | None
    """None in a model that keeps no crops."""
    features: FeatureSet
    matches: Matches


@dataclass(frozen=True, eq=False)
class Regions:
    """Windows of the crop, and how much each speaks for the category; negative against it."""

    positions: Floats
    values: Floats
    radius: float
    """Half the width of a window, as a share of the crop's side."""
    by_covering: bool
    """Whether a value is the score lost by covering the window, or else its distance from a hyperplane."""


@dataclass(frozen=True, eq=False)
class Explanation:
    crop: Image
    prediction: Prediction
    category: str
    rival: str
    """The best other category; empty where the model has only one."""
    features: FeatureSet
    supports: list[Support]
    regions: Regions


def _supports(model: Model, features: FeatureSet, pull: Floats) -> list[Support]:
    """The views whose rows pull most, each shown as the variation of it that pulls most."""
    assert model.fitted
    examples, rows, settings = model.examples, model.fitted.head.support, model.settings
    jets = settings.jets
    by_view = np.bincount(examples.owners[rows], pull, len(examples.views))
    supports = []
    for index in np.argsort(-by_view)[: min(_SUPPORTS, int(np.sum(by_view > 0)))]:
        view, first = examples.views[index], examples.originals[index]
        row = rows[np.where(examples.owners[rows] == index, pull, -np.inf).argmax()]
        crop, theirs = None, jets.stored(examples.rows["jets"][row])
        if view.jpeg:
            own = examples.variations[examples.owners == index]
            covers = int(np.sum(own >= COVERED))
            pictures = view.pictures(
                settings, max(len(own) - covers - 1 - 2 * settings.train.scales, 0), covers
            )
            crop = pictures[min(row - first, len(pictures) - 1)][1]()
            theirs = jets.shown(crop)
        name = model.categories[view.label] if view.label >= 0 else ""
        share = float(by_view[index] / by_view[by_view > 0].sum())
        pairs = matches(pack([features], jets.kernel), pack([theirs], jets.kernel))
        supports.append(Support(name, share, crop, theirs, pairs))
    return supports


def _discriminant_regions(model: Model, crop: Image, label: int) -> Regions | None:
    """The distance of each window from the hyperplane between the category's windows and all others."""
    views = [view for view in model.examples.views if view.jpeg]
    labels = np.array([view.label for view in views], np.intp)
    own = labels == label
    rest = ~own & (labels >= 0) if (~own & (labels >= 0)).any() else ~own
    found = extract(crop, _GRID)
    if not own.any() or not rest.any() or not len(found):
        return None
    chosen = np.concatenate(
        [np.flatnonzero(side)[even_sample(labels[side], _VIEWS_A_SIDE)] for side in (own, rest)]
    )
    sets = list(
        parallel_map(lambda index: extract(views[index].pictures(model.settings, 0)[0][1](), _GRID), chosen)
    )
    distances = fit_views(sets, own[chosen].astype(np.intp), _REGIONS).distances(found.descriptors)[:, 1]
    radius = windows.RADIUS / windows.GRIDS[_GRID.windows][1][0]
    # Normalising the light raises the noise of a nearly flat window to full contrast, so those are faded.
    contrast = windows.window_contrast(crop, found.positions, radius)
    return Regions(found.positions, distances * contrast / (contrast + _FAINT), radius, by_covering=False)


def _covered_regions(model: Model, crop: Image, own: int) -> Regions:
    """Without training crops: what the category's score loses when a window takes its mean colour."""
    steps, radius = (np.arange(_COVERS) + 1) / (_COVERS + 1), 1 / (_COVERS + 1)
    positions = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2).astype(np.float32)

    def score(picture: Image) -> float:
        margins = model.margins(picture)
        return -1.0 if margins is None else float(margins[own])

    def covered(position: Floats) -> float:
        picture, window = crop.copy(), windows.window_at(crop, position, radius)
        picture[window] = crop[window].mean(axis=(0, 1))
        return score(picture)

    losses = score(crop) - np.array(list(parallel_map(covered, positions)), np.float32)
    return Regions(positions, losses, radius, by_covering=True)


def explain(
    model: Model, picture: Image | Pixels, box: Box | None = None, category: str | None = None
) -> Explanation:
    """What speaks for `category`, by default the best one, in the crop that `Model.classify` looks at."""
    if not model.fitted:
        raise ModelError("the model has no categories yet: teach it one")
    asked = None if category is None else model.catalogue.name(category)
    if asked and asked not in model.taught:
        raise ModelError(f"there is nothing to explain: {asked!r} has no views")
    crop = model.crop(picture, box)
    if (row := model.kernel_row(crop)) is None:
        raise InputError("there is nothing to explain: the crop is blank, dark or out of focus")
    margins = model.fitted.head.scores(row[None])[0, : len(model.taught)]
    ranked, names = np.argsort(-margins).tolist(), (*model.taught, "")  # The last class is the background.
    own = ranked[0] if asked is None else names.index(asked)
    rival = next((other for other in ranked if other != own), len(ranked))
    features = model.settings.jets.shown(crop)
    return Explanation(
        crop,
        model.classify(picture, box),
        names[own],
        names[rival],
        features,
        _supports(model, features, row * model.fitted.head.contrast(own, rival)),
        _discriminant_regions(model, crop, model.examples.taught[own]) or _covered_regions(model, crop, own),
    )
