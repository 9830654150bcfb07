"""The map, requests, approach poses and handles, in the simulated room and on real pictures.

python benchmarks/world.py DATA [--only PART] [--preset accurate]
"""

import itertools
import math
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from generated_requests import requests
from scene import share, show, video_messages
from support import office_room as office
from support.scenes import PaintModel

import lkcat
from lkcat.compute.threads import cap_threads
from lkcat.engine import Engine, EngineSettings, PerceptionSettings
from lkcat.scene.fetch import FetchRequest
from lkcat.scene.fetch_outcome import Match
from lkcat.scene.pipeline import Pipeline, PipelineSettings, find_objects
from lkcat.scene.sensors.frame import Boxes, Frame, Label
from lkcat.scene.stamps import SECOND
from lkcat.scene.world.approach import ApproachSettings
from lkcat.sources import desk
from lkcat.sources.recording import record
from lkcat.workflows.player import Player
from lkcat.workflows.replay.job import Job
from lkcat.workflows.replay.run import replay

ON_THE_DESK = ("keyboard", "monitor", "mouse", "cup", "laptop")
STARTS = (0.0, 0.25, 0.5, 0.75)
"""Seconds into desk-video at which a goal is sent."""
ROOMS, REQUESTS, A_DESK, CUPS = 3, 200, 10, 150


def tours(model, things, data):
    """Each room is toured, changed, and toured again by a robot that has only the map's file."""
    figures, ways, settings = defaultdict(list), defaultdict(list), ApproachSettings()
    for seed, name in itertools.product(range(ROOMS), ("first tour", "second tour")):
        if name == "first tour":
            room, ids, folder = office.Room.furnished(things, seed), {}, tempfile.TemporaryDirectory()
        else:
            room = room.changed()
        engine = Engine(model, EngineSettings(map_file=f"{folder.name}/objects.json"))
        engine.keep_map()
        backwards = name == "second tour" and seed % 2
        path = lambda seconds, backwards=backwards: office.drive(seconds, backwards=backwards)  # noqa: E731
        list(engine.feed(office.tour(room, path=path, start=desk.START + 100 * SECOND * bool(ids))))
        near, strays = office.matched(room.items, engine.list_objects().objects)
        figures[f"{name}: objects that are there once"] += [len(own) == 1 for own in near]
        figures[f"{name}: strays"] += strays
        for item, (seen, *_) in (pair for pair in zip(room.items, near, strict=True) if pair[1]):
            figures["errors"].append(office.error_of(seen, item))
            if item.thing in ids:
                figures["ids that last"].append(ids[item.thing] == seen.track)
            ids[item.thing] = seen.track
            grids = {
                "no costmap": None,
                "desks in the costmap": office.costmap(),
                "only their legs": office.costmap(False),
            }
            for label, engine.pipeline.stream.costmap in grids.items():
                ways[label].append((item, engine.pipeline.recall.approach(seen.track, settings)))
        engine.close()
    errors = 100 * np.array(figures.pop("errors"))
    for name, values in figures.items():
        show(name, str(len(values)) if "strays" in name else share(values))
    show("error of the centre: median, most", f"{np.median(errors):.1f} cm, {errors.max():.1f} cm", "3 cm")
    for label, pairs in ways.items():
        given = [(item, way) for item, way in pairs if not isinstance(way, str)]
        good = [
            office.clearance(*way.position[:2]) >= settings.robot_radius
            and math.dist(way.position[:2], item.centre[:2]) <= settings.reach
            for item, way in given
        ]
        show(
            f"approach, {label}: given; free and within reach",
            f"{len(given)}/{len(pairs)}; {share(good)}",
            "all",
        )


def arranged(things, seed):
    """Seven things. Where a box and a cup are among them, the box lies and the cup stands on it."""
    rng = np.random.default_rng(seed)
    items = list(desk.Desk.arrange([things[at] for at in rng.permutation(20)[:7]], seed).items)
    box, cup = (
        next((at for at, i in enumerate(items) if i.thing.category == name), None) for name in ("box", "cup")
    )
    if box is not None and cup is not None:
        under = items[box] = replace(items[box], lying=True)
        items[cup] = replace(items[cup], x=under.x, y=under.y, lift=under.size[2])
    return desk.Desk(items, seed)


def generated(model, things, data, labelled=False):
    tally, rng, seeds = defaultdict(Counter), np.random.default_rng(0), itertools.count()
    while sum(counts.total() for counts in tally.values()) < REQUESTS:
        scene, path = arranged(things, next(seeds)), desk.sway(1.05, 50, 0.1)
        shot = desk.photograph(scene, path(0))
        alone = (desk.photograph(desk.Desk([item]), path(0)).truths for item in scene.items)
        inner = lambda box: min(box.x, box.y, 640 - box.x - box.width, 480 - box.y - box.height) > 5  # noqa: E731
        if len(shot.truths) < len(scene.items) or not all(
            inner(truth.box) and truth.mask.sum() > 0.7 * whole.mask.sum()
            for truth, (whole,) in zip(shot.truths, alone, strict=True)
        ):
            continue  # The answers must be in view.
        by_kind = defaultdict(list)
        for kind, text, answer in requests(scene.items):
            by_kind[kind] += [(kind, text, answer)] * isinstance(answer, list)
        kinds = sorted(filter(by_kind.get, by_kind), key=lambda kind: tally[kind].total())[:A_DESK]
        asked = [by_kind[kind][rng.integers(len(by_kind[kind]))] for kind in kinds]
        player, ended = Player(model, PerceptionSettings()), {}
        for _, text, _ in asked:
            player.plan(
                0, FetchRequest(text, 2, "map"), lambda g, ended=ended: ended.update({g.request.query: g})
            )
        messages = list(desk.stream(scene, 21, path, rate=10, noise=True, start=0))
        for frame in [m for m in messages if isinstance(m, Frame) and labelled]:
            truths = desk.photograph(scene, path(frame.stamp / SECOND)).truths
            boxes = Boxes(
                frame.stamp, tuple(t.box for t in truths), tuple(Label(t.category, 1.0) for t in truths)
            )
            messages.insert(messages.index(frame), boxes)
        list(
            player.play(replace(m, arrived=m.stamp / SECOND) if isinstance(m, Frame) else m for m in messages)
        )
        player.finish(2.1)
        for kind, text, answer in asked:
            outcome = ended[text].outcome.result()
            centres = [match.detection.placement.centre for match in outcome.matches]
            got = [min(scene.items, key=lambda item, at=at: math.dist(item.centre, at)) for at in centres]
            verdict = (
                "wrong" if {*got} - {*answer} else "right" if Counter(got) == Counter(answer) else "short"
            )
            tally[kind][verdict] += 1
            if verdict != "right":
                print(f"  {verdict}, desk {scene.seed}, {text!r} ({len(answer)}): {outcome.message}")
    total = sum(tally.values(), Counter())
    print("  " + ", ".join(f"{kind} {counts['right']}/{counts.total()}" for kind, counts in tally.items()))
    show("requests with exactly the right objects", f"{total['right']}/{total.total()}", "95%")
    show("requests with a wrong object", str(total["wrong"]), "0")


def labelled(model, things, data):
    """The same requests where another node names every object rightly, to test only their meaning."""
    generated(model, things, data, labelled=True)


def handles(model, things, data):
    """A cup shows its handle when 40 pixels of that are seen."""
    rng, errors, hidden, stances = np.random.default_rng(0), [], [], Counter()
    for seed in range(CUPS):
        others = [things[at] for at in rng.permutation(20)[:2] if things[at].category != "cup"]
        cup, *rest = desk.Desk.arrange(
            [desk.make_thing("cup", 300 + seed, colour="red", plain=True), *others], seed
        ).items
        cup, pose = (
            replace(cup, upside_down=seed % 3 == 0),
            desk.look_at(rng.uniform(0.5, 1.1), rng.uniform(25, 65)),
        )
        shot = desk.photograph(desk.Desk([cup, *rest], seed), pose, noise=True, seed=seed)
        result, truth = find_objects(PaintModel(), shot.image, shot.depth, shot.camera), shot.truths[0]
        found = max(result.detections, key=lambda one: one.box.iou(truth.box))
        grasp = Match(result, found, "cup").grasp
        rows, columns = np.nonzero(truth.mask)
        points = shot.camera.lift(columns, rows, shot.exact_depth[truth.mask]) @ pose[:3, :3].T + pose[:3, 3]
        is_shown = (
            np.hypot(points[:, 0] - cup.x, points[:, 1] - cup.y) > cup.size[0] / 2 + 0.003
        ).sum() >= 40
        along = grasp and grasp.handle and pose[:3, :3] @ grasp.handle @ cup.pose[:3, 1]
        (errors if is_shown else hidden).append(
            math.degrees(math.acos(np.clip(along, -1, 1))) if along else math.nan
        )
        stance = grasp and grasp.upside_down
        stances["unknown" if stance is None else "right" if stance == cup.upside_down else "wrong"] += 1
    show("handle within 20 degrees, of the cups that show it", share(np.array(errors) <= 20), "90%")
    show(
        "  further off; of the hidden ones",
        f"{np.sum(np.array(errors) > 20)}; {np.sum(np.array(hidden) > 20)}/{len(hidden)}",
    )
    show("upside down or not", ", ".join(f"{count} {verdict}" for verdict, count in stances.items()))


def large(model, things, data):
    """The same frames and requests, with the room's objects alone and with 5,000 more in other rooms."""
    messages, engines = (
        list(office.tour(office.Room.furnished(things), seconds=8)),
        [Engine(model), Engine(model)],
    )
    for engine in engines:
        list(engine.feed(messages))
    frame, last_id, entries = engines[1].pipeline.map.contents()
    rng, many = np.random.default_rng(0), []
    for own, (entry, _) in zip(range(last_id + 1, last_id + 5001), itertools.cycle(entries)):
        away = office.shifted(*rng.uniform(10, 60, 2))
        many.append(
            replace(entry, sighting=replace(entry.sighting.moved(away, frame), track=own), correction=None)
        )
    engines[1].pipeline.map.restore(frame, last_id + 5000, many)

    def compare(name, jobs):
        times = []
        for job, engine in itertools.product(jobs, engines):
            began = time.thread_time()
            job(engine)
            times.append(1000 * (time.thread_time() - began))
        few, lots = np.median(np.reshape(times, (-1, 2)), axis=0)
        show(f"{name}: {len(entries)} objects; 5,000 more", f"{few:.1f} ms; {lots:.1f} ms")

    later = list(
        office.tour(
            office.Room.furnished(things),
            10,
            start=desk.START + 8 * SECOND,
            seconds=5,
            path=lambda s: office.drive(8 - s),
        )
    )
    steps = (later[at : at + 5] for at in range(1, len(later), 5))
    compare("a frame", [lambda engine, step=step: list(engine.feed(step, objects=True)) for step in steps])
    for text in ("", "where is the blue bottle", "the nearest cup", "all cups next to a box"):
        compare(repr(text), [lambda engine, text=text: engine.list_objects(text, limit=100)] * 9)


def video(model, things, data):
    """Duplicates are two objects of one name whose centres are closer than half their size."""
    with tempfile.TemporaryDirectory() as scratch:
        bag, results = record(Path(scratch) / "bag", video_messages(data / "desk-video")), []
        model, messages = lkcat.load("office"), list(video_messages(data / "desk-video"))
        line = Pipeline(model)
        for message in sorted(
            messages, key=lambda m: getattr(m, "stamp", 0) + isinstance(m, Frame) * SECOND // 10
        ):
            for result in line.feed([message]):
                results.append((result.in_frame("world"), {seen.track: seen for seen in line.last_seen()}))
        objects = line.last_seen()
        twice = [
            math.dist(a.placement.centre, b.placement.centre) < max(*a.placement.size, *b.placement.size) / 2
            for a, b in itertools.combinations(objects, 2)
            if a.category == b.category
        ]
        show("desk-video: the map", f"{line.recall.objects(model).message}")
        show(
            "  ids given; named objects; duplicates",
            f"{len({d.track for r, _ in results for d in r.detections})}; {len(objects)}; {sum(twice)}",
        )
        raw, kept = defaultdict(list), defaultdict(list)
        for result, known in results:
            for found in (d for d in result.detections if d.placement):
                raw[found.track].append(found.placement.position)
                kept[found.track] += [known[found.track].placement.position] if found.track in known else []
        for name, places in (("tracks", raw), ("the map's objects", kept)):
            spreads = [100 * np.linalg.norm(np.std(own, axis=0)) for own in places.values() if len(own) >= 10]
            show(
                f"  median spread of {name}, ten frames or more",
                f"{np.median(spreads):.1f} cm ({len(spreads)})",
            )
        settings = PerceptionSettings(scene=PipelineSettings(detector="never"))
        absent = " or ".join(sorted({*model.categories} - {*ON_THE_DESK}))
        for query in ("a keyboard", absent):
            jobs = (
                Job(bag, settings=settings, start=start, fetch=(FetchRequest(query),)) for start in STARTS
            )
            found = [replay(model, job).answers[0].outcome["found"] for job in jobs]
            show(f"  found by views alone: {'an absent thing' if query == absent else query}", share(found))


PARTS = {part.__name__: part for part in (tours, generated, labelled, handles, large, video)}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(PARTS), multiple=True)
@click.option("--preset", default="fast", help="Of the model that is taught the room's things.")
def main(data, only, preset):
    cap_threads()
    things = office.belongings()
    model = office.knowing(things, preset)
    for name in only or PARTS:
        PARTS[name](model, things, data)


if __name__ == "__main__":
    main()
