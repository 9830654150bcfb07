"""The right and wrong boxes that a finder learns, made from the cutouts of one category or of background."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats, unit
from lkcat.compute.stored import (
    Arrays,
    arrays_of,
    from_folder,
    into_folder,
    require,
    require_indices,
    require_numbers,
)
from lkcat.compute.threads import parallel_map
from lkcat.features.cells import JETS, cells
from lkcat.learning import scanning
from lkcat.learning.sampling import Index, spread
from lkcat.learning.scanning import Discriminant
from lkcat.model.archive import Manifest
from lkcat.model.finder import clutter, description
from lkcat.model.finder.description import Rows
from lkcat.model.presets import ModelSettings
from lkcat.model.view import BACKGROUND, Progress, View
from lkcat.pictures import composites
from lkcat.pictures.composites import Freedom, Sample
from lkcat.pictures.cutout import Cutout, Shown, cut_out

_MOST_RIGHT, _FEWEST_RIGHT = 1_500, 8  # Boxes: of all categories together, and of each.
_MOST_CUTOUTS, _FEWEST_CUTOUTS = 500, 4  # The same for the cutouts that are kept.
_LEARNED_SHARE = 0.7  # Of the boxes, which also get the learned cue.
_BACKGROUND_BOXES = 4  # For each right box of a category.
_CHUNK = 16  # Boxes that one job makes or describes.
# The mean cosine of the views' colours at which no scene is recoloured, and at which most are.
_ONE_COLOUR, _ANY_COLOUR = 0.75, 0.5
_SAMPLED, _SWATCH = 512, (32, 32, 3)  # Pixels that tell an object's colours, and the picture that they fill.
_MOST_RECOLOURED = 0.6
_HELD = Freedom(
    tumbled=0.75, in_place=0.1
)  # An object that comes with a mask was most likely shown in a hand.


@dataclass(frozen=True, eq=False)
class Lesson:
    views: tuple[str, ...]
    """The ids of the views that it was made from."""
    owners: Index
    """For each box, one of those."""
    right: NDArray[np.uint8]
    """1 for a box that shows the object."""
    rows: Rows
    learned: Rows
    """The learned cue of the first boxes, or of none."""
    discriminant: Discriminant | None
    is_general: bool
    """Its views come from a catalogue, or show objects of different colours."""

    def only(self, views: Collection[str]) -> Lesson:
        stays = np.array([key in views for key in self.views])
        if (kept := stays[self.owners]).all() and stays.all():
            return self
        return replace(
            self,
            views=tuple(key for key in self.views if key in views),
            owners=(stays.cumsum() - 1)[self.owners[kept]],
            right=self.right[kept],
            rows=self.rows[kept],
            learned=self.learned[kept[: len(self.learned)]],
        )

    def arrays(self) -> Arrays:
        return arrays_of(self) | (
            into_folder("window", arrays_of(self.discriminant)) if self.discriminant else {}
        )

    @classmethod
    def restored(cls, views: Sequence[str], is_general: bool, arrays: Arrays) -> Lesson:
        owners, right, rows, learned = (arrays[name] for name in ("owners", "right", "rows", "learned"))
        require_indices(owners, len(rows), len(views), "the finder's owners")
        require_numbers(right, owners.shape, "the finder's targets", np.uint8, 1)
        require_numbers(rows, (len(rows), description.LENGTH), "the finder's rows", np.int8)
        shape = min(len(learned), len(rows)), description.LEARNED_LENGTH
        require_numbers(learned, shape, "the finder's learned cue", np.int8)
        window = from_folder("window", arrays)
        if window or right.any():
            require_numbers(window["weights"], (scanning.LENGTH,), "the finder's window")
            require_numbers(window["aspects"], (2,), "the finder's aspects")
        return cls(
            tuple(views), owners, right, rows, learned, Discriminant(**window) if window else None, is_general
        )


def stored(lessons: Sequence[Lesson]) -> tuple[Manifest, Arrays]:
    folders = (into_folder(f"lesson-{at}", lesson.arrays()) for at, lesson in enumerate(lessons))
    arrays = {name: array for folder in folders for name, array in folder.items()}
    return {"lessons": [[one.views, one.is_general] for one in lessons]}, arrays


def restored(manifest: Manifest, arrays: Arrays, views: Sequence[View]) -> tuple[Lesson, ...]:
    labels, listed = {view.id: view.label for view in views}, manifest["lessons"]
    require(
        len(listed) <= len(views) and all(len({labels[key] for key in ids}) == 1 for ids, _ in listed),
        "lessons",
    )
    return tuple(
        Lesson.restored(ids, bool(general), from_folder(f"lesson-{at}", arrays))
        for at, (ids, general) in enumerate(listed)
    )


def cutouts(
    count: int, shown: Callable[[int], Shown], label: int, settings: ModelSettings, categories: int = 1
) -> list[Cutout | None]:
    """The cutout of each of `count` pictures of one label, or None where the finder has enough."""
    wanted = min(settings.train.scenes, max(_MOST_CUTOUTS // categories, _FEWEST_CUTOUTS))
    chosen = spread(count, wanted)
    pictures = [shown(at).shrunk() for at in chosen]
    made = [*map(Cutout.of_background, pictures)] if label == BACKGROUND else cut_out(pictures)
    return [*map(dict(zip(chosen, made, strict=True)).get, range(count))]


class _Plan(NamedTuple):
    views: list[View]
    boxes: int
    mirrored: bool


def _recoloured(cutouts: Sequence[Cutout]) -> float:
    """Things of one kind that come in many colours will come in others too."""
    if len(cutouts) < 2:
        return 0.0
    rows = (np.resize(one.image[one.mask][:: 1 + one.mask.sum() // _SAMPLED], _SWATCH) for one in cutouts)
    colours = unit(np.array([np.sqrt(np.square(cells(row)[..., JETS:]).mean(axis=(0, 1))) for row in rows]))
    alike = (colours @ colours.T)[~np.eye(len(colours), dtype=bool)].mean()
    return float(np.interp(alike, (_ANY_COLOUR, _ONE_COLOUR), (_MOST_RECOLOURED, 0)))


def _samples(plan: _Plan, cutouts: Sequence[Cutout], recoloured: float) -> list[tuple[int, Sample]]:
    """Each with the number of its view, in random order. The same views always give the same."""
    seed = int(plan.views[0].id, 16)
    is_background, rng = plan.views[0].label == BACKGROUND, np.random.default_rng(seed)
    behind, held = composites.backdrops(cutouts, rng), np.mean([bool(view.mask) for view in plan.views])
    freedom = replace(_HELD if held > 0.5 else Freedom(), mirrored=plan.mirrored, recoloured=recoloured)
    draw = composites.background_samples if is_background else composites.training_samples

    def make(job: tuple[int, int, int]) -> list[tuple[int, Sample]]:
        at, start, count = job
        own = np.random.default_rng([seed, at, start])
        return [(at, sample) for sample in draw(cutouts[at], count, behind, freedom, own)]

    each = -(-plan.boxes // len(cutouts))
    step = each if is_background else _CHUNK
    jobs = [
        (at, start, min(step, each - start)) for at in range(len(cutouts)) for start in range(0, each, step)
    ]
    samples = [sample for made in parallel_map(make, jobs) for sample in made]
    return [samples[index] for index in rng.permutation(len(samples))]


def _lesson(plan: _Plan, with_learned: bool) -> Lesson:
    cutouts, is_background = [view.decoded_cutout() for view in plan.views], plan.views[0].label == BACKGROUND
    recoloured = 0.0 if is_background else _recoloured(cutouts)
    is_general = not is_background and (recoloured > 0 or all(one.is_on_blank for one in cutouts[:_CHUNK]))
    owners, samples = zip(*_samples(plan, cutouts, recoloured), strict=True)
    boxes = [(sample.patches, sample.box) for sample in samples]

    def describe(start: int) -> tuple[Rows, Rows, Floats]:
        part = boxes[start : start + _CHUNK]
        learned = description.embed(part if with_learned and start < _LEARNED_SHARE * len(boxes) else [])
        windows = np.array([scanning.window(*box) for box in part])
        return description.describe(part, clutter.vocabulary()), learned, windows

    described = parallel_map(describe, range(0, len(boxes), _CHUNK))
    rows, learned, windows = map(np.vstack, zip(*described, strict=True))
    right, discriminant = np.array([sample.is_right for sample in samples]), None
    if right.any():
        upright = right & [sample.is_upright for sample in samples]
        upright = upright if upright.any() else right
        shown = np.array([sample.box for sample in samples])[upright]
        discriminant = Discriminant.fit(windows[upright], windows[~right], shown, clutter.mean_window())
    ids = tuple(view.id for view in plan.views)
    return Lesson(
        ids, np.array(owners, np.intp), right.astype(np.uint8), rows, learned, discriminant, is_general
    )


def updated(
    lessons: Sequence[Lesson],
    views: Sequence[View],
    settings: ModelSettings,
    unmirrored: Collection[int],
    progress: Progress,
) -> tuple[Lesson, ...]:
    """The lessons for these views. One is made anew when its category has gained or lost a cutout.

    A model that keeps no pictures cannot do that, so there each teaching adds a lesson.
    """
    by_id, pictured = {view.id: view for view in views}, defaultdict[int, list[View]](list)
    for view in views:
        if view.cutout and settings.train.scenes:
            pictured[view.label].append(view)
    count = min(settings.train.scenes, max(_MOST_RIGHT // max(len(pictured), 1), _FEWEST_RIGHT))
    plans = {}
    for label, own in pictured.items():
        boxes, mirrored = count * (_BACKGROUND_BOXES if label == BACKGROUND else 1), label not in unmirrored
        chosen = [own[at] for at in spread(len(own), settings.train.scenes)]
        plans[tuple(view.id for view in chosen)] = _Plan(chosen, boxes, mirrored and settings.train.mirror)
    bare = {view.id for view in views if not view.jpeg}

    def kept() -> Iterator[Lesson]:
        for lesson in lessons:
            if lesson.views in plans and bool(lesson.right.any()) == (by_id[lesson.views[0]].label >= 0):
                del plans[lesson.views]
                yield lesson
            elif bare.intersection(lesson.views):
                yield lesson.only(bare)

    old, with_learned = [*kept()], settings.cues.learned > 0
    new = [_lesson(plan, with_learned) for plan in progress(plans.values(), "making up scenes", len(plans))]
    places = {view.id: at for at, view in enumerate(views)}
    return tuple(sorted([*old, *new], key=lambda lesson: places[lesson.views[0]]))
