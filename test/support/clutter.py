"""Whole photos of a few simulated things to teach, and other desks to find them on."""

import functools

import numpy as np

import lkcat
from lkcat.sources import desk

THINGS = {
    "red cup": desk.make_thing("cup", 1, colour="red"),
    "green bottle": desk.make_thing("bottle", 2, colour="green"),
}
OTHERS = [desk.make_thing("box", 3, colour="blue"), desk.make_thing("ball", 4, colour="yellow")]


@functools.cache
def photos(name, count=5):
    """The thing takes up a small part of each."""
    items = (desk.Item(THINGS[name], yaw=70 * at) for at in range(count))
    return [
        desk.photograph(desk.Desk([item], 3), desk.look_at(0.55, 25 + 4 * at, 0, item.centre), (400, 300))
        for at, item in enumerate(items)
    ]


def pictures():
    return {name: [shot.image for shot in photos(name)] for name in THINGS}


@functools.cache
def model():
    return lkcat.train(pictures())


@functools.cache
def scene(seed, names=(*THINGS,)):
    """Its first truths are those of `names`."""
    things, yaws = [*map(THINGS.get, names), *OTHERS], np.random.default_rng(seed).uniform(0, 360, 9)
    places = np.roll(np.linspace(-0.27, 0.27, len(things)), seed)
    items = [desk.Item(thing, places[at], 0.05 * (at % 2), yaws[at]) for at, thing in enumerate(things)]
    return desk.photograph(desk.Desk(items, 10 + seed), desk.look_at(0.75, 35))
