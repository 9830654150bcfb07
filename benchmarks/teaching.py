"""Teach things that a hand holds up to the simulated camera, then fetch them from another desk.

    python benchmarks/teaching.py [--preset fast] [--trials 20]

Each thing is taught to the model as it was at the start. A trial puts it among two other objects, 0.6
to 1.2 m away and 30 to 70 degrees below the camera, at any yaw, lying in half of the trials. It counts
when the goal returns that very object within half a second of frames.
"""

from __future__ import annotations

import argparse
from collections import Counter

import numpy as np

import lkcat
from lkcat.model.model import Model
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources import desk
from lkcat.sources.desk import Desk, Thing, make_thing
from lkcat.sources.desk.showing import showing
from lkcat.teaching.gather import Gatherer
from lkcat.teaching.goal import TeachRequest, TeachSettings

NAME = "new thing"
RATE = 10
THINGS = {
    "plain white cup": make_thing("cup", 11, colour="white", plain=True),
    "flat box": make_thing("box", 12, flat=True),
    "printed cup": make_thing("cup", 13),
    "bottle": make_thing("bottle", 14),
}
PARTICULAR = 15
OTHERS = ("can", "bowl", "ball")


def taught(model: Model, thing: Thing, request: TeachRequest, room: int, depth: bool) -> Model:
    """Through the gathering of a teach goal, with its default number of views and its deadline."""
    settings, pipeline, gatherer = TeachSettings(), Pipeline(model), Gatherer(model)
    scene, path = showing(thing, room)
    frames = round(settings.timeout * RATE)
    for message in desk.stream(scene, frames, path, (320, 240), RATE, int(depth), noise=True, start=0):
        if not isinstance(message, Frame):
            pipeline.add(message)
            continue
        gatherer.offer(pipeline.process(message, depth), message.stamp / SECOND)
        if len(gatherer) == settings.views:
            break
    return request.taught(model, gatherer.views())


def trial(model: Model, thing: Thing, query: str, seed: int) -> str:
    """What the goal returned: "it", "another" or "nothing"."""
    rng = np.random.default_rng([seed, 7])
    others = [make_thing(str(kind), 100 + seed) for kind in rng.choice(OTHERS, 2, replace=False)]
    scene = Desk.arrange([thing, *others], 100 + seed, lying=0.5)
    target = scene.items[0].centre
    distance, down, azimuth = rng.uniform((0.6, 30, -30), (1.2, 70, 30))
    pipeline, seconds = Pipeline(model), 0.0
    goal = FetchGoal(FetchRequest(query, 0.5, desk.WORLD_FRAME), pipeline, clock=lambda: seconds)

    def path(time: float) -> np.ndarray:
        return desk.look_at(distance, down, azimuth + 4 * time, target)

    for message in desk.stream(scene, None, path, rate=RATE, noise=True, start=0):
        if not isinstance(message, Frame):
            pipeline.add(message)
            continue
        seconds = message.stamp / SECOND
        goal.process(message)
        if goal.outcome.done():
            break
    places = [match.detection.placement for match in goal.outcome.result().matches]
    if not places or places[0] is None:
        return "nothing"
    return "it" if np.linalg.norm(np.subtract(places[0].centre, target)) < 0.05 else "another"


def report(row: str, answers: Counter[str], target: str) -> None:
    share = answers["it"] / answers.total()
    print(
        f"{row:<44} {answers['it']:>3}/{answers.total():<3} {share:>4.0%}  (target {target}; "
        f"another object: {answers['another']})",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--trials", type=int, default=20, help="for each row")
    parser.add_argument("--start", help="a model to teach; by default one that knows cans, bowls and balls")
    parser.add_argument("--no-depth", action="store_true", help="teach with a colour camera alone")
    parser.add_argument("--only", choices=("categories", "particular"))
    options = parser.parse_args()
    depth, seeds = not options.no_depth, range(options.trials)
    if options.start:
        start = lkcat.load(options.start)
    else:
        start = lkcat.train(desk.training_views(OTHERS), options.preset, background=desk.background_views())

    if options.only != "particular":
        total: Counter[str] = Counter()
        for room, (label, thing) in enumerate(THINGS.items()):
            model = taught(start, thing, TeachRequest(NAME), room, depth)
            answers = Counter(trial(model, thing, NAME, 1000 * room + seed) for seed in seeds)
            report(label, answers, "90% or more")
            total += answers
        report("all four", total, "90% or more")

    if options.only != "categories":
        box = make_thing("box", PARTICULAR)
        model = taught(start, box, TeachRequest(NAME, kind="box"), 5, depth)
        report("particular box", Counter(trial(model, box, NAME, seed) for seed in seeds), "90% or more")
        for label, colour in (("any colour", None), ("the same colour", box.colour)):
            twins = (make_thing("box", PARTICULAR, colour=colour, print_seed=500 + seed) for seed in seeds)
            answers = Counter(trial(model, twin, NAME, seed) for seed, twin in enumerate(twins))
            report(f"look-alike in {label} accepted", answers, "1% or less")


if __name__ == "__main__":
    main()
