"""Attention, poses and tracks, each figure beside its target.

python benchmarks/scene.py DATA [--model office]   # accuracy
python benchmarks/scene.py DATA --speed            # time a frame; run it on an idle machine
"""

from __future__ import annotations

import json
import math
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import click
import cv2
import numpy as np

import lkcat
from lkcat.compute.threads import cap_threads
from lkcat.model.model import Model
from lkcat.pictures.box import Box
from lkcat.pictures.files import open_picture
from lkcat.pictures.pixels import Metres
from lkcat.scene.detection.depth.segmentation import segment
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.surface import Surface
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.pipeline import Pipeline, PipelineSettings, find_objects
from lkcat.scene.result import Detection, Result
from lkcat.scene.sensors.frame import Depth, Frame, to_metres
from lkcat.scene.stamps import SECOND
from lkcat.sources import desk as sim
from lkcat.sources.recording import record
from lkcat.workflows.replay.job import Job
from lkcat.workflows.replay.run import replay

KINECT = Camera(640, 480, 525.0, 525.0, 319.5, 239.5, "camera")
PARTS = ("tabletop", "simulated", "late-depth", "rooms", "desk-video")


def show(name: str, figure: str, target: str = "") -> None:
    print(f"{name:62} {figure:32} {'target ' + target if target else ''}", flush=True)


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)}/{len(flags)} = {np.mean(flags):.1%}"


def matches(found: Sequence[Detection], truths: Sequence[Sequence[int]]) -> dict[int, Detection]:
    """For each true box, its own detection at an IoU of 0.5 or more."""
    pairs = [(one.box.iou(Box(*box)), index, one) for index, box in enumerate(truths) for one in found]
    matched: dict[int, Detection] = {}
    for iou, index, one in sorted(pairs, key=lambda pair: -pair[0]):
        if iou >= 0.5 and index not in matched and one not in matched.values():
            matched[index] = one
    return matched


def cups(result: Result) -> list[Detection]:
    return [found for found in result.detections if found.prediction.category == "cup"]


def read_depth(path: Path) -> Metres:
    return to_metres(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))


def eight_things(seed: int, lying: float = 0.0) -> sim.Desk:
    names = (*sim.CATEGORIES, "box", "cup")
    return sim.Desk.arrange(
        [sim.make_thing(name, seed + i // 6, flat=i == 6) for i, name in enumerate(names)], seed, lying
    )


def desk_model(preset: str = "fast") -> Model:
    return lkcat.train(sim.training_views(), preset, background=sim.background_views())


def tabletop(folder: Path, model: Model) -> None:
    errors, hits, false, upright, claimed = [], [], [], [], []
    for name, objects in json.loads((folder / "objects.json").read_text()).items():
        depth = read_depth(folder / f"{name}-depth.png")
        result = find_objects(model, open_picture(folder / f"{name}-color.jpg"), depth, KINECT)
        matched = matches(result.detections, [one["box"] for one in objects])
        hits += [index in matched for index in range(len(objects))]
        false.append(len(result.detections) - len(matched))
        errors += [
            math.dist(d.placement.position, objects[i]["centroid"]) for i, d in matched.items() if d.placement
        ]
        if standing := [one["box"] for one in objects if one.get("cup") == "upright"]:
            upright.append(bool(matches(cups(result), standing)))
        elif not any("cup" in one for one in objects):
            claimed.append(bool(cups(result)))
    show("tabletop: objects found at IoU 0.5", share(hits), ">= 90%")
    show("tabletop: false boxes a scene", f"{sum(false)}/{len(false)} = {np.mean(false):.2f}", "<= 0.3")
    show("tabletop: median position error", f"{100 * np.median(errors):.2f} cm", "< 1.5 cm")
    show("tabletop: scenes whose upright cup is found", share(upright), ">= 5 of 6")
    show("tabletop: scenes without a cup in which one is claimed", share(claimed), "<= 2 of 46")


def simulated(scenes: int = 40) -> None:
    """Desks with floor and wall, 0.6 to 1.2 m away and 25 to 70 degrees down; a third of the things lie."""
    hits, false, errors, angles, colours = [], 0, [], [], []
    model = Model.empty("fast")
    for seed in range(100, 100 + scenes):
        pose = sim.look_at(*np.random.default_rng(seed).uniform((0.6, 25, -50), (1.2, 70, 50)))
        shot = sim.photograph(eight_things(seed, 1 / 3), pose, noise=True, seed=seed)
        found = find_objects(model, shot.image, shot.depth, shot.camera).detections
        matched = matches(found, [truth.box for truth in shot.truths])
        hits += [index in matched for index in range(len(shot.truths))]
        false += len(found) - len(matched)
        for index, one in matched.items():
            item = shot.truths[index].item
            colours.append(one.colours[0] == item.thing.colour)
            if one.placement:
                place = one.placement.moved(pose)
                errors.append(100 * math.dist(place.centre, item.centre))
                if item.direction:
                    angles.append(math.degrees(math.acos(min(abs(place.pose[:3, 0] @ item.direction), 1))))
    show("simulated: objects found, hidden and cut-off ones included", share(hits))
    show("simulated: false boxes a scene", f"{false}/{scenes} = {false / scenes:.2f}")
    show("simulated: main colour named right", share(colours))
    show("simulated: body centre, median error", f"{np.median(errors):.2f} cm", "< 1.5 cm")
    show("simulated: body centre within 1.5 cm", share([error < 1.5 for error in errors]))
    show("simulated: direction, median error", f"{np.median(angles):.1f} degrees", "< 10")
    show("simulated: direction within 10 degrees", share([angle < 10 for angle in angles]))


def late_depth(runs: int = 4) -> None:
    """1280x720 colour at 30 Hz from a moving camera, with depth at 3 Hz and 200 ms late."""
    model, held, errors = desk_model(), [], []
    for seed in range(100, 100 + runs):
        desk, pipeline = eight_things(seed), Pipeline(model, PipelineSettings(target_frame=sim.WORLD_FRAME))
        goal = FetchGoal(FetchRequest("fetch a cup"), pipeline, clock=lambda: 0.0)
        ids = defaultdict(set)
        for message in sim.stream(desk, 60, size=(1280, 720), depth_every=10, depth_delay=0.2, noise=True):
            if not isinstance(message, Frame):
                pipeline.add(message)
                continue
            for found in (pipeline if goal.outcome.done() else goal).process(message).detections:
                for item in desk.items:
                    if found.placement and math.dist(found.placement.centre, item.centre) < 0.04:
                        ids[item].add(found.track)
        held += [len(ids[item]) == 1 for item in desk.items]
        goal.expire()
        for match in goal.outcome.result().matches[:1]:
            centres = [item.centre for item in desk.items if item.thing.category == "cup"]
            errors.append(100 * min(math.dist(match.detection.placement.centre, at) for at in centres))
    show("late depth: objects with one id over 2 s", share(held), "all")
    show(
        "late depth: fetch returns a pose",
        f"{len(errors)}/{runs}, worst {max(errors, default=math.nan):.1f} cm",
        "all",
    )


def rooms(folder: Path, model: Model) -> None:
    hits, false = [], []
    for name, objects in json.loads((folder / "objects.json").read_text()).items():
        found = cups(find_objects(model, open_picture(folder / name)))
        truths = [one["box"] for one in objects if one["category"] == "cup"]
        matched = matches(found, truths)
        hits += [index in matched for index in range(len(truths))]
        false.append(len(found) - len(matched))
    show("rooms: false cups a frame", f"{sum(false)}/{len(false)} = {np.mean(false):.2f}", "<= 0.1")
    show("rooms: small cups found", share(hits), "half")


def video_messages(folder: Path) -> Iterator[Camera | Transform | Depth | Frame]:
    def stamp(text: str | float) -> int:
        return round(float(text) * 1e6) * 1000

    poses = np.loadtxt(folder / "poses.txt").tolist()
    messages = [Transform(stamp(row[0]), "world", "camera", tuple(row[1:4]), tuple(row[4:])) for row in poses]
    messages += [Depth(stamp(path.stem), "camera", read_depth(path)) for path in folder.glob("depth/*")]
    messages += [Frame(stamp(path.stem), "camera", open_picture(path)) for path in folder.glob("color/*")]
    yield KINECT
    yield from sorted(messages, key=lambda message: message.stamp)


def desk_video(folder: Path, model: Model) -> None:
    """As a bag. A track's spread is the root mean square distance of its positions from their mean."""
    results: list[Result] = []
    with tempfile.TemporaryDirectory() as scratch:
        bag = record(Path(scratch) / "bag", video_messages(folder))
        replay(model, Job(bag, objects=True), lambda result: results.append(result.in_frame("world")))
    placed = [[found for found in result.detections if found.placement] for result in results]
    tracks = defaultdict(list)
    for found in (found for frame in placed for found in frame):
        tracks[found.track].append(found)
    spreads = {}
    print("track frames  spread cm  length cm  last name")
    for track, seen in sorted(tracks.items()):
        spreads[track] = 100 * np.linalg.norm(np.std([found.placement.position for found in seen], axis=0))
        length = 100 * np.median([max(found.placement.size) for found in seen])
        name = seen[-1].prediction.category or "-"
        print(f"{track:5} {len(seen):6} {spreads[track]:10.1f} {length:10.0f}  {name}")
    for least in (2, 10):
        some = [spreads[track] for track, seen in tracks.items() if len(seen) >= least]
        figure = f"{np.median(some):.1f} cm ({len(some)} of {len(tracks)} tracks)"
        show(f"desk-video: median spread, tracks of {least} frames or more", figure, "< 3 cm")
    kept = []
    for before, after in pairwise(placed):
        for one in before:
            near = [two for two in after if math.dist(one.placement.position, two.placement.position) < 0.03]
            if near:
                kept.append(one.track in [two.track for two in near])
    show("desk-video: same id where the next frame has it within 3 cm", share(kept), "all")


def milliseconds(steps: Iterator[object]) -> float:
    """The median time from one item to the next."""
    return 1000 * float(np.median(np.diff([time.perf_counter() for _ in steps])))


def speed(data: Path) -> None:
    messages = list(sim.stream(eight_things(100), 60, noise=True))
    sets = {
        "tabletop": [read_depth(path) for path in sorted(data.glob("tabletop/*-depth.png"))],
        "simulated desk": [message.metres for message in messages if isinstance(message, Depth)],
        "desk-video": [read_depth(path) for path in sorted(data.glob("desk-video/depth/*"))],
    }
    for name, depths in sets.items():
        took = milliseconds(segment(Surface.of(depth, KINECT)) for depth in depths)
        show(f"segmentation and poses at 640x480, {name}", f"{took:.1f} ms", "< 8 ms")
    frames = [message for message in messages if isinstance(message, Frame)]
    for preset, rate in (("fast", 30), ("accurate", 15)):
        model = lkcat.train(sim.training_views(objects=3, views=3), preset)
        bare = milliseconds(model.classify(frame.pixels) for frame in frames)
        pipeline = Pipeline(model)
        centre = milliseconds(pipeline.process(frame, objects=False) for frame in frames)
        show(f"{preset}: centre crop, Model.classify / Pipeline", f"{bare:.2f} / {centre:.2f} ms")
        for name, feed in (("RGB-D", messages), ("colour only", frames)):
            times = np.diff([time.perf_counter() for _ in Pipeline(model).feed(feed)]) * 1000
            figure = f"{times[30:].mean():.1f} ms settled, {times[:3].mean():.1f} ms at first"
            show(f"{preset}: a frame with eight objects, {name}", figure, f"< {SECOND / rate / 1e6:.0f} ms")


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "model_name", default="office", help="For the real pictures.")
@click.option("--only", type=click.Choice(PARTS), multiple=True)
@click.option("--speed", "timed", is_flag=True)
def main(data: Path, model_name: str, only: tuple[str, ...], timed: bool) -> None:
    cap_threads()
    if timed:
        return speed(data)
    real = {"tabletop": tabletop, "rooms": rooms, "desk-video": desk_video}
    for part in only or PARTS:
        if part in real:
            real[part](data / part, lkcat.load(model_name))
        else:
            {"simulated": simulated, "late-depth": late_depth}[part]()


if __name__ == "__main__":
    main()
