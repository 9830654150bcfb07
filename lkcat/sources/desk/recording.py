"""Series of pictures of the desk: views to learn from, and the messages of a moving camera."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import count

import numpy as np

from lkcat.pictures.crop import CropRule
from lkcat.pictures.pixels import ArrayPixels, Image
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix, rigid
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk.room import DESK_HEIGHT, Desk, Item
from lkcat.sources.desk.shot import OPTICAL_FRAME, Shot, look_at, photograph
from lkcat.sources.desk.things import CATEGORIES, Thing, make_thing

WORLD_FRAME = "map"
CAMERA_FRAME = "camera_link"
START = 1_700_000_000 * SECOND
_OPTICAL_IN_BODY = rigid((0, 0, 0), (-0.5, 0.5, -0.5, 0.5))


def close_ups(
    thing: Thing,
    views: int = 20,
    seed: int = 0,
    size: tuple[int, int] = (160, 160),
    lying: float = 0.3,
    room: int | None = None,
) -> list[Shot]:
    """Views from all round that fill most of the centred square, a share `lying` of them of the lying thing.

    Each has another desk behind it, unless `room` gives the seed of one.
    """
    rng = np.random.default_rng([seed, 4])
    shots = []
    for view in range(views):
        item = Item(thing, yaw=view * 137.5 + rng.uniform(0, 30), lying=bool(rng.random() < lying))
        distance = thing.radius * rng.uniform(2.6, 3.0)
        pose = look_at(distance, rng.uniform(15, 70), rng.uniform(-40, 40), item.centre)
        desk = Desk([item], 1000 + int(rng.integers(24)) if room is None else room)
        shots.append(photograph(desk, pose, size))
    return shots


def _among_others(thing: Thing, others: Sequence[Thing], rng: np.random.Generator, lying: float) -> Image:
    """The crop of a thing as a robot meets it: a metre away, and with neighbours behind and beside it."""
    items = [Item(thing, yaw=rng.uniform(0, 360), lying=bool(rng.random() < lying))]
    for other, bearing in zip(others, rng.uniform((-0.5, 1.8), (1.3, 3.6)), strict=True):
        x, y = (
            (thing.radius + other.radius)
            * rng.uniform(0.9, 1.5)
            * np.array([np.cos(bearing), np.sin(bearing)])
        )
        items.append(Item(other, x, y, rng.uniform(0, 360)))
    distance, side = rng.uniform(0.5, 1.2), int(rng.integers(70, 150))
    pose = look_at(distance, rng.uniform(20, 70), rng.uniform(-30, 30), items[0].centre)
    pose = pose @ rigid((0, 0, 0), (0, 0, rng.normal(0, 0.07), 1))  # Away from the middle, things lean.
    shot = photograph(
        Desk(items, 1000 + int(rng.integers(24))),
        pose,
        (side, side),
        True,
        side,
        distance / (3 * thing.radius),
    )
    rule = CropRule(size=160)
    return rule.cut(ArrayPixels(shot.image), rule.box(side, side, shot.truths[0].box))


def training_views(
    categories: Sequence[str] = CATEGORIES, objects: int = 12, views: int = 6, lying: float = 0.2
) -> dict[str, list[Image]]:
    """Pictures for `lkcat.train`: a third close-ups, the rest crops from a desk with other things on it.

    The objects have the seeds from 1000 up, and every third has no print.
    """
    others = [make_thing(category, seed) for category in CATEGORIES for seed in (2000, 2001, 2002)]

    def pictures(category: str, seed: int) -> list[Image]:
        thing = make_thing(category, seed, plain=seed % 3 == 0, flat=seed % 5 == 4)
        rng = np.random.default_rng([seed, CATEGORIES.index(category), 6])
        near = [shot.image for shot in close_ups(thing, views // 3, seed, lying=lying)]
        pairs = rng.integers(len(others), size=(views - len(near), 2))
        return near + [_among_others(thing, [others[a], others[b]], rng, lying) for a, b in pairs]

    return {
        name: [view for seed in range(1000, 1000 + objects) for view in pictures(name, seed)]
        for name in categories
    }


def background_views(views: int = 24, seed: int = 0) -> list[Image]:
    """Parts of empty desks and of the room round them."""
    rng = np.random.default_rng([seed, 5])
    places = rng.uniform((0.3, 10, -60, -0.7, -0.45), (0.8, 70, 60, 0.7, 0.45), (views, 5))
    return [
        photograph(Desk(seed=1000 + i % 24), look_at(far, down, turn, (x, y, DESK_HEIGHT)), (160, 160)).image
        for i, (far, down, turn, x, y) in enumerate(places)
    ]


def sway(distance: float = 0.9, elevation: float = 45.0, amount: float = 1.0) -> Callable[[float], Matrix]:
    """The path over seconds of a camera that circles and pans before the desk; still if `amount` is 0."""

    def pose(seconds: float) -> Matrix:
        wave = amount * np.sin(seconds * np.array([0.9, 1.3, 1.7]))
        return look_at(
            distance, elevation + 4 * wave[1], 20 * wave[0], (0.05 * wave[2], 0, DESK_HEIGHT + 0.05)
        )

    return pose


def stream(
    desk: Desk | Callable[[float], Desk],
    frames: int | None = 30,
    path: Callable[[float], Matrix] | None = None,
    size: tuple[int, int] = (640, 480),
    rate: float = 30.0,
    depth_every: int = 1,
    depth_delay: float = 0.0,
    noise: bool = False,
    start: int = START,
) -> Iterator[Camera | Transform | Depth | Frame]:
    """What a robot would receive, in order of arrival; without end when `frames` is None.

    The desk and the camera's `path` may depend on the seconds since `start`. Depth comes with every
    `depth_every`-th frame (0: never), `depth_delay` seconds late.
    """
    path = path or sway()
    waiting: deque[Depth] = deque()
    yield Transform.from_matrix(start, CAMERA_FRAME, OPTICAL_FRAME, _OPTICAL_IN_BODY, static=True)
    for index in count() if frames is None else range(frames):
        seconds = index / rate
        stamp = start + round(seconds * SECOND)
        shot = photograph(desk(seconds) if callable(desk) else desk, path(seconds), size, noise, index)
        if index == 0:
            yield shot.camera
        yield Transform.from_matrix(stamp, WORLD_FRAME, CAMERA_FRAME, shot.pose @ _OPTICAL_IN_BODY.T)
        if depth_every and index % depth_every == 0:
            waiting.append(Depth(stamp, OPTICAL_FRAME, shot.depth))
        while waiting and waiting[0].stamp + round(depth_delay * SECOND) <= stamp:
            yield waiting.popleft()
        yield Frame(stamp, OPTICAL_FRAME, ArrayPixels(shot.image))
