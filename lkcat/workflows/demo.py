"""The demo's model and scene, on the simulated desk."""

from __future__ import annotations

from lkcat.model.model import Model
from lkcat.model.training import train
from lkcat.scene.fetch import FetchGoal, FetchOutcome, FetchRequest
from lkcat.scene.frame import SECOND, Frame
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.result import Result
from lkcat.sources.desk import WORLD_FRAME, Desk, Item, background_views, make_thing, stream, training_views

QUERY = "fetch a cup"
NOTICE = "The pictures are simulated. No object on the desk is one that the model was trained on."
SECONDS = 3


def train_demo_model(progress: bool = False) -> Model:
    return train(training_views(), background=background_views(), progress=progress)


def demo_desk() -> Desk:
    """Objects with other seeds than those of `training_views`. The cup is off to one side."""
    return Desk(
        (
            Item(make_thing("cup", 1, colour="red"), 0.2, -0.12, yaw=-20),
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
