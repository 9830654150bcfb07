"""The demo's model and scene, on the simulated desk."""

from __future__ import annotations

import numpy as np

from lkcat.model.model import Model
from lkcat.model.train import train
from lkcat.pictures.crop import CropRule
from lkcat.pictures.pixels import ArrayPixels, Image
from lkcat.scene.fetch import FetchGoal, FetchOutcome, FetchRequest
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.result import Result
from lkcat.scene.sensors.frame import Frame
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

QUERY = "fetch a cup"
NOTICE = "The pictures are simulated. No object on the desk is one that the model was trained on."
SECONDS = 3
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


def fetch_from_desk(model: Model, query: str = QUERY) -> tuple[FetchOutcome, Result | None]:
    """The outcome of a request before the demo's desk, and the last frame that it looked at, if any."""
    pipeline, seconds, rate, result = Pipeline(model), 0.0, 30, None
    goal = FetchGoal(FetchRequest(query, SECONDS, WORLD_FRAME), pipeline, clock=lambda: seconds)
    for message in stream(demo_desk(), None, rate=rate, noise=True, start=0):
        if goal.outcome.done():
            break
        if isinstance(message, Frame):
            seconds = message.stamp / SECOND
            result = goal.process(message)
        else:
            pipeline.add(message)
    return goal.outcome.result(), result
