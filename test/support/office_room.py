"""A room with three desks along a wall, and a robot that drives past them."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

import lkcat
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.geometry.rigid import rigid
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import Costmap, Depth, Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import (
    OPTICAL_FRAME,
    START,
    Desk,
    Item,
    background_views,
    look_at,
    make_thing,
    photograph,
)
from lkcat.sources.desk.meshes import moved
from lkcat.sources.desk.render import Stage
from lkcat.sources.desk.room import HALF_TOP, WALL_Y

DESKS_X = (-2.2, 0.0, 2.2)
CAMERA = look_at(1.2, 32, -90, (0.98, 0, 0.71))
"""In the robot's base, whose x is forward."""
PLACES = [
    (x + dx, y) for x in DESKS_X for dx, y in zip(np.linspace(-0.54, 0.54, 7), [-0.25, 0.1] * 4, strict=False)
]
PAINTS = ("red", "blue", "green", "yellow")


def belongings(seed=0):
    """Twenty things, no two of one kind and colour."""
    kinds = itertools.product(("cup", "bottle", "box", "bowl", "ball"), PAINTS)
    return [make_thing(kind, 50 * seed + at, colour=paint) for at, (kind, paint) in enumerate(kinds)]


def knowing(things, preset="fast"):
    """A model at its default settings that was taught these things one by one, on other desks."""
    rng, model = np.random.default_rng(1), lkcat.Model.empty(preset)

    def view(thing, number):
        item = Item(thing, yaw=137.5 * number, lying=thing.category == "box" and number % 3 == 0)
        distance = rng.uniform(0.6, 1.3)
        aim = item.centre + distance * rng.uniform(-0.2, 0.2, 3) * (1, 0, 0)
        pose = look_at(distance, rng.uniform(20, 65), 0, aim)
        shot = photograph(Desk([item], 1000 + int(rng.integers(24))), pose, (560, 240), True, zoom=2)
        (truth,) = shot.truths
        return model.crop(shot.image, truth.box), model.crop(truth.mask * np.uint8(255), truth.box) > 127

    model = model.teach_background(background_views())
    for thing in things:
        crops, masks = zip(*(view(thing, number) for number in range(20)), strict=True)
        model = model.teach(thing.category, crops, masks=masks)
    return model


def shifted(x, y=0.0, yaw=0.0):
    return rigid((x, y, 0), (0, 0, np.sin(yaw / 2), np.cos(yaw / 2)))


@dataclass(frozen=True, eq=False)
class Room:
    items: tuple
    """In the room's coordinates."""
    seed: int = 0

    @classmethod
    def furnished(cls, things, seed=0):
        """With twenty things in any order, and one free place."""
        rng = np.random.default_rng(seed)
        things = [things[at] for at in rng.permutation(20)]
        places = np.add(PLACES, rng.uniform(-0.03, 0.03, (21, 2)))
        return cls(
            tuple(Item(t, *at, rng.uniform(0, 360)) for t, at in zip(things, places, strict=False)), seed
        )

    def changed(self):
        """One thing goes to the desk's other side, one to another desk that comes later, and one away."""
        items = list(self.items)
        items[9] = replace(items[9], x=items[9].x + 0.02, y=0.22)
        items[2] = replace(items[2], x=PLACES[20][0], y=PLACES[20][1])
        del items[16]
        return replace(self, items=tuple(items))

    @cached_property
    def stage(self):
        parts = []
        for x in DESKS_X:
            own = [replace(item, x=item.x - x) for item in self.items if abs(item.x - x) < 1.1]
            parts += [(moved(mesh, shifted(x)), *rest) for mesh, *rest in Desk(own, self.seed).parts()]
        bare = Desk(seed=self.seed)
        return Stage.of([*parts, *bare.surroundings()], bare.stage.light)


def drive(seconds, speed=0.3, backwards=False):
    """The base's pose: sideways along the desks, facing them."""
    x = min(speed * seconds, 6.4) - 3.2
    return shifted(-x if backwards else x, -1.05, np.pi / 2)


def tour(room, rate=2, size=(640, 480), start=START, seconds=22, path=drive, error=lambda seconds: np.eye(4)):
    """The messages of a robot with odometry. `error` is what its localisation gets wrong."""
    odom = shifted(1.0, -2.0, 0.7)
    yield Transform.from_matrix(start, "base_link", OPTICAL_FRAME, CAMERA, static=True)
    for index in range(round(seconds * rate)):
        stamp, base = start + index * SECOND // rate, path(index / rate)
        shot = photograph(room, base @ CAMERA, size, True, index)
        yield shot.camera
        yield Transform.from_matrix(stamp, "map", "odom", error(index / rate) @ odom)
        yield Transform.from_matrix(stamp, "odom", "base_link", np.linalg.inv(odom) @ base)
        yield Depth(stamp, OPTICAL_FRAME, shot.depth)
        yield Frame(stamp, OPTICAL_FRAME, ArrayPixels(shot.image))


def clearance(x, y):
    """Metres from a point of the floor to the nearest desk or the wall."""
    desks = (
        np.hypot(np.maximum(abs(x - at) - HALF_TOP[0], 0), np.maximum(abs(y) - HALF_TOP[1], 0))
        for at in DESKS_X
    )
    return np.minimum(np.minimum.reduce(list(desks)), np.maximum(WALL_Y - y, 0))


def costmap(tops=True, radius=0.22, resolution=0.05):
    """Inflated as by Nav2. Without `tops` it has only what a laser meets: the desks' sides and the wall."""
    y, x = (np.indices((140, 180)) + 0.5) * resolution - np.array([4.0, 4.5])[:, None, None]
    is_wall = abs(y - WALL_Y - 0.05) < 0.05
    sides = np.any([(abs(abs(x - at) - 0.65) < 0.04) & (abs(y) < 0.4) for at in DESKS_X], axis=0)
    occupied = is_wall | ((clearance(x, y) < resolution / 2) & (y < WALL_Y) if tops else sides)
    away = cv2.distanceTransform((~occupied).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * resolution
    costs = np.select([occupied, away <= radius, away < 0.55], [100, 99, 98 * np.exp(3 * (radius - away))], 0)
    return Costmap("map", shifted(-4.5, -4.0), resolution, costs.astype(np.int8))


def matched(items, objects):
    """For each item, the objects of its kind within 10 cm; and the objects that belong to none."""
    near = [
        [seen for seen in objects if seen.category == item.thing.category and error_of(seen, item) < 0.1]
        for item in items
    ]
    return near, [seen for seen in objects if not any(seen is one for own in near for one in own)]


def error_of(seen, item):
    return float(np.linalg.norm(np.subtract(seen.placement.centre, item.centre)))
