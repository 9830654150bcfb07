"""The demo's model and scene, on the simulated desk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from lkcat.engine import PerceptionSettings
from lkcat.model.model import Model
from lkcat.model.train import train
from lkcat.pictures.crop import CropRule
from lkcat.pictures.pixels import ArrayPixels, Image
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.sensors.frame import Frame, Message
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import (
    CATEGORIES,
    WORLD_FRAME,
    Desk,
    Item,
    background_views,
    look_at,
    make_thing,
    photograph,
    stream,
)
from lkcat.workflows.player import Player

QUERY = "fetch a cup"
NOTICE = "The pictures are simulated. No object on the desk is one that the model was trained on."
SECONDS = 3
RATE = 30.0
SIZE = (200, 160)


def table_views(category: str, objects: int = 24, views: int = 3) -> list[Image]:
    """Crops of things on many desks, framed as attention will frame them. Their seeds begin at 1000."""
    rng, rule, crops = np.random.default_rng(CATEGORIES.index(category)), CropRule(), []
    for seed in range(1000, 1000 + objects):
        thing = make_thing(category, seed, plain=seed % 4 == 0)
        for _ in range(views):
            item = Item(thing, yaw=rng.uniform(0, 360), lying=bool(rng.random() < 0.1))
            distance, down = thing.radius * rng.uniform(4, 7), rng.uniform(25, 65)
            aim = item.centre + distance * rng.uniform(-0.2, 0.2, 3) * (1, 0, 0)
            shot = photograph(
                Desk([item], 1000 + int(rng.integers(16))), look_at(distance, down, 0, aim), SIZE
            )
            crops.append(rule.cut(ArrayPixels(shot.image), rule.box(*SIZE, shot.truths[0].box)))
    return crops


def train_demo_model(progress: bool = False) -> Model:
    views = {category: table_views(category) for category in CATEGORIES}
    # Cups, cans and boxes are so alike here that the usual rate would call many of them unknown.
    return train(
        views, settings={"train.false_accepts": 0.2}, background=background_views(), progress=progress
    )


def demo_desk() -> Desk:
    """Objects with other seeds than those of `table_views`. The cup is off to one side."""
    return Desk(
        (
            Item(make_thing("cup", 1, colour="red"), 0.2, -0.12, yaw=-105),
            Item(make_thing("bottle", 2, colour="green"), -0.27, 0.06),
            Item(make_thing("box", 3, colour="yellow"), 0.0, 0.14, yaw=25),
            Item(make_thing("can", 4, colour="blue"), 0.3, 0.16),
            Item(make_thing("ball", 5, colour="orange"), -0.26, -0.17),
            Item(make_thing("bowl", 6, colour="white"), -0.04, -0.15),
        ),
        seed=2,
    )


def desk_messages(rate: float) -> Iterator[Message]:
    """A camera that moves before the demo's desk for ever. Each frame arrives at its stamp, from 0."""
    for message in stream(demo_desk(), None, rate=rate, noise=True, start=0):
        yield replace(message, arrived=message.stamp / SECOND) if isinstance(message, Frame) else message


def fetch_from_desk(model: Model, query: str = QUERY) -> FetchGoal:
    """The goal of a request before the demo's desk, once it has ended."""
    player, ended = Player(model, PerceptionSettings()), list[FetchGoal]()
    player.plan(0.0, FetchRequest(query, SECONDS, WORLD_FRAME), ended.append)
    return next(ended[0] for _ in player.play(desk_messages(RATE)) if ended)
