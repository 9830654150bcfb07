"""The one way in which objects, in view or in the map, are held against a query."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from lkcat.scene.result import CROP_TRACK, Detection
from lkcat.scene.world import relations
from lkcat.scene.world.query import Described, Order, Query
from lkcat.scene.world.words import counted, number_word

D = TypeVar("D", bound=Described)

_SURE_ENOUGH = 0.7
"""The share of the surest match's confidence that another needs to come before it."""
_TIED = 1.03
"""The ratio within which two sizes or distances cannot be told apart."""


def select(query: Query, objects: Iterable[D]) -> list[D]:
    """The objects that answer a query, in its order; none if there are fewer than it asks for.

    Those that are much less sure than the surest come after the others. Where one would be "the big one",
    there is no answer.
    """
    found = _ranked(query, list(objects))
    return found[: query.count or None] if len(found) >= query.count else []


def shortfall(query: Query, objects: Sequence[Described]) -> str:
    """Why objects that would each do are no answer together; empty if there are none."""
    if not (own := _candidates(query, objects)):
        return ""
    saw, found = f"saw {counted(len(own), str(query))}", _ranked(query, objects)
    if query.landmark and not select(query.landmark, objects):
        return f"{saw}, but {shortfall(query.landmark, objects) or f'no {query.landmark}'}"
    if query.is_superlative and not found and _ranked(query, objects, sure_enough=0):
        return f"{saw}, but is not sure of the one that would be the answer"
    if query.relation and not found:
        return f"{saw}, but none {query.relation.value} the {query.landmark}"
    if len(found) < len(own):
        saw += f", of which {number_word(len(found))} would do"
    return f"{saw}, but {number_word(query.count)} were asked for" if len(found) < query.count else ""


def inventory(names: Iterable[str]) -> str:
    """Such as "two cups and one box"."""
    *others, last = [counted(count, name) for name, count in Counter(names).most_common()] or ["nothing"]
    return f"{', '.join(others)} and {last}" if others else last


def _candidates(query: Query, objects: Sequence[D]) -> list[D]:
    """The centre crop has no extent or place of its own, and may show an object that is listed too."""
    found = [
        one for one in objects if query.satisfied_by(one.category, one.colours) and not query.objection(one)
    ]
    if query.is_about_the_scene and (query.relation or len(found) > 1):
        return [one for one in found if one.track != CROP_TRACK]
    return found


def _ranked(query: Query, objects: Sequence[D], sure_enough: float = _SURE_ENOUGH) -> list[D]:
    found, measures = _candidates(query, objects), None
    if found and query.relation and query.landmark:
        if not (landmarks := _landmarks(query.landmark, objects)):
            return []
        fits = relations.measures(query.relation, found, landmarks)
        found, measures = (
            [one for one, fit in zip(found, fits, strict=True) if fit == fit],
            fits[fits == fits],
        )
    if not found:
        return []
    if measures is None and query.order is Order.BEST:
        return sorted(found, key=lambda one: _merit(query, one))
    confidences = np.array([one.confidence for one in found])
    is_unsure = confidences < sure_enough * confidences.max()
    if measures is None or query.order is not Order.BEST:
        measures = _by_order(query, found)
    order = np.lexsort((measures, is_unsure))
    if query.is_superlative:
        order = np.argsort(measures, kind="stable")
        order = order[: query.count or _leading(query, np.abs(measures[order]))]
        order = order[: 0 if is_unsure[order].any() else None]
    return [found[index] for index in order.tolist()]


def _leading(query: Query, lengths: np.ndarray) -> int:
    """How many of these, the best first, are "the big one" or "the big ones"."""
    ratios = np.abs(np.log(np.maximum(lengths, 1e-6) / max(lengths[0], 1e-6)))
    limit = (
        max(ratios[-1] / 2, math.log(relations.CLEARLY_BIGGER))
        if query.every and query.order.by_size
        else math.log(_TIED)
    )
    return max(int(np.count_nonzero(ratios <= limit)), 1)


def _landmarks(query: Query, objects: Sequence[D]) -> list[D]:
    """Of several, "the nearest box" is one and "a box" is any."""
    found = select(query, [one for one in objects if one.track != CROP_TRACK])
    return found if query.order is Order.BEST or query.every or query.count else found[:1]


def _merit(query: Query, found: Described) -> tuple[float, ...]:
    mainly = query.satisfied_by(found.category, found.colours[:1])
    holds_it = bool(query.contents) and query.contents in (found.category or "").casefold()
    return mainly is None, not holds_it, found.placement is None, found.track == CROP_TRACK, -found.confidence


def _by_order(query: Query, found: Sequence[Described]) -> np.ndarray:
    """Rising. An object that cannot be put in that order has NaN, and comes last."""
    if query.order.by_size:
        measures = relations.sizes(found)
    elif query.order.by_distance:
        starts = (query.origin or one.viewpoint for one in found)
        pairs = zip(found, starts, strict=True)
        measures = np.array([math.dist(one.body.position, at) if one.body else np.nan for one, at in pairs])
    elif all(one.outline for one in found):
        measures = np.array([one.outline.centre[0] for one in found if one.outline])
    else:  # In the map, as the nearest of them was seen.
        places = np.array([one.body.centre if one.body else (np.nan,) * 3 for one in found])
        nearest = np.argmin(np.linalg.norm(places - (query.origin or found[0].viewpoint), axis=1))
        measures = places @ found[int(nearest)].right
    return measures if query.order in (Order.NEAREST, Order.LEFTMOST, Order.SMALLEST) else -measures


def as_asked(objects: Sequence[Detection], queries: Mapping[str, Query]) -> list[Detection]:
    """The objects with their scores for some requests alone, each under its own text."""
    answers = {text: select(query, objects) for text, query in queries.items()}

    def renamed(found: Detection) -> Detection:
        said = found.prediction
        scores = {
            text: max(
                (p for name, p in said.scores.items() if query.satisfied_by(name, found.colours)), default=0.0
            )
            for text, query in queries.items()
        }
        answered = [text for text in queries if found in answers[text]]
        best = max(answered or scores, key=scores.__getitem__)
        said = replace(
            said, category=best if answered else None, best=best, confidence=scores[best], scores=scores
        )
        return replace(found, prediction=said)

    return [*map(renamed, objects)]
