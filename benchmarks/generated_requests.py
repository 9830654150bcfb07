"""Requests about a simulated desk, each with the items that answer it beyond doubt."""

import itertools
import math

import numpy as np

from lkcat.scene.world.words import number_word, plural

SIDES = {"left of": (0, -1), "right of": (0, 1), "behind": (1, 1), "in front of": (1, -1)}


def kind(item):
    return item.thing.category


def gap(a, b):
    return math.dist(a.centre[:2], b.centre[:2]) - (np.mean(a.size[:2]) + np.mean(b.size[:2])) / 2


def clear(items, is_so, is_not_so):
    """The items of which something is plainly true, or None if it is open for any."""
    return [*filter(is_so, items)] if all(is_so(item) or is_not_so(item) for item in items) else None


def ahead(items, measure, lead):
    """The one with the least, if it leads by so much."""
    first, second, *_ = sorted(items, key=measure)
    return [first] if measure(second) - measure(first) > lead else None


def by_landmark(own, mark):
    name, at = f"the {mark.thing.colour} {kind(mark)}", np.array(mark.centre)
    noun, level = kind(own[0]), [item for item in own if not item.lift]
    yield (
        "next to",
        f"the {noun} next to {name}",
        level == own and clear(own, lambda i: gap(i, mark) < 0.12, lambda i: gap(i, mark) > 0.28),
    )
    if len(own) > 1:
        yield (
            "nearest to",
            f"the {noun} nearest to {name}",
            ahead(own, lambda i: math.dist(i.centre, at), 0.05),
        )
    for words, (axis, sign) in SIDES.items():

        def along(item, axis=axis, sign=sign):
            return sign * (item.centre - at)[axis], abs(item.centre - at)[1 - axis]

        answer = clear(own, lambda i: along(i)[0] > along(i)[1] + 0.03, lambda i: along(i)[0] < -0.01)
        yield "a side", f"the {noun} {words} {name}", level == own and answer
    if kind(mark) == "box" and level != own:
        yield (
            "on",
            f"the {noun} on {name}",
            [i for i in own if i.lift and math.dist(i.centre[:2], at[:2]) < 0.05],
        )


def requests(items):
    """The kind of each request, its text, and its answer. An empty answer means that it must fail."""
    kinds = {name: [item for item in items if kind(item) == name] for name in map(kind, items)}
    yield "what", "what do you see", list(items)
    yield "surface", "what is on the floor", []
    for name, own in kinds.items():
        many = plural(name)
        yield "all", f"all {many}", own
        yield "how many", f"how many {many} are there?", own
        yield "number", f"bring me {number_word(len(own) + 1)} {many}", []
        yield "surface", f"the {name} on the table", own
        yield "colour", f"the {own[0].thing.colour} {name}", own[:1]
        if name in ("cup", "bottle"):
            yield "contents", f"a {name} of water", own
        if len(own) > 1:
            yield "number", f"{number_word(len(own))} {many}", own
            yield "size", f"the big {name}", ahead(own, lambda i: -np.log(i.size).mean(), 0.1)
            yield "size", f"the smaller {name}", ahead(own, lambda i: np.log(i.size).mean(), 0.1)
        for missing in {"cup", "bottle", "box", "bowl", "ball"} - {*kinds}:
            yield "no landmark", f"the {name} next to the {missing}", []
    for own, mark in itertools.product(kinds.values(), items):
        if mark not in own:
            yield from by_landmark(own, mark)
