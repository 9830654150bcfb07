"""Checks of a bag: whether its frames can be read, and whether they can give poses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from lkcat.errors import InputError
from lkcat.model.model import Model
from lkcat.scene.goal import FROZEN_FRAMES
from lkcat.scene.pipeline import Pipeline, PipelineSettings
from lkcat.scene.result import Result
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.sensors.observation import Lack, NoPose
from lkcat.scene.sensors.repeats import Repeats
from lkcat.scene.sensors.view import View
from lkcat.scene.stamps import SECOND
from lkcat.sources.bag import REPAIR, Bag
from lkcat.sources.playback import Playback
from lkcat.sources.topics import Topics, choose_topics
from lkcat.workflows.doctor.finding import Finding

SAMPLES = 40
"""Frames that go through the pipeline. All others are only unpacked."""
_BLANK_RANGE, _BLANK_STEP = 8, 8  # Grey levels that a blank frame spans, at every so many pixels.
_LONG_GAP, _LONG_GAP_PERIODS = 0.25, 5  # A pause between frames is reported beyond both: seconds, usual gaps.

_REMEDIES = {
    Lack.DEPTH: "record depth or a cloud (--depth-topic), with its camera_info and /tf_static",
    Lack.CALIBRATION: "calibrate the camera, and record this image's camera_info (--camera-info-topic)",
    Lack.TRANSFORM: "record /tf and /tf_static, and check scene.target_frame",
}


def check_bag(path: Path, wish: Topics, settings: PipelineSettings, model: Model | None) -> Iterator[Finding]:
    try:
        bag = Bag(path)
    except (InputError, OSError) as error:
        yield Finding.of_error("bag", error, "name a bag's folder, or an .mcap, .db3 or .bag file")
        return
    with bag:
        try:
            topics = choose_topics(bag, wish)
        except InputError as error:
            yield Finding("error", "bag", str(error), "name an image topic with --topic, or record one")
            return
        yield Finding(
            "ok", "bag", f"{path}: {(bag.end - bag.start) / SECOND:.1f} s, {len(bag.topics)} topics"
        )
        if bag.leaps:
            message = (
                "its first messages were recorded before the clock was set, and are moved up to the rest"
            )
            yield Finding("note", "bag", message, "start the recorder after the clock")
        yield from _check_frames(Playback(bag, topics, settings), model)
        if bag.damage:
            remedy = f"the intact part can be replayed; stop the recorder with Ctrl-C, and {REPAIR}"
            yield Finding("warning", "bag", f"it is damaged ({'; '.join(bag.damage)})", remedy)


def _check_frames(playback: Playback, model: Model | None) -> Iterator[Finding]:
    settings = playback.settings.override({"detector": "never"})  # Poses are checked, and not names.
    pipeline, topics = Pipeline(model or Model.empty("fast"), settings), playback.topics
    every = max(playback.bag.counts[topics.image] // SAMPLES, 1)
    stamps: list[int] = []
    times, sizes = [], set()
    lacks: Counter[Lack] = Counter()
    reasons: dict[Lack, NoPose] = {}
    repeats = Repeats()
    sampled = blank = fixed = frozen = 0
    for event in playback:
        if not isinstance(event, Frame):
            pipeline.add(event)
            continue
        try:
            frozen += repeats.is_repeat(event)
            if len(stamps) % every:
                pipeline.stream.skip(event, pipeline.settings)
            result = None if len(stamps) % every else pipeline.process(event)
        except InputError as error:
            playback.drop_frame(event, error)
            continue
        view = pipeline.stream.view(event, settings)
        stamps.append(event.stamp)
        times.append(event.arrived)
        sizes.add(f"{event.pixels.width}x{event.pixels.height}")
        if result:
            sampled, blank, fixed = sampled + 1, blank + _is_blank(result), fixed + bool(result.fixed_frame)
            if result.no_pose:
                lacks[result.no_pose.lack] += 1
                reasons[result.no_pose.lack] = result.no_pose

    for topic, count in playback.dropped.items():
        message = f"{count} of {playback.bag.counts[topic]} messages are malformed: {playback.reasons[topic]}"
        remedy = "correct the driver's encoding or transport, and record again"
        yield Finding("warning" if stamps else "error", topic, message, remedy)
    if not stamps:
        return
    rate = f" at {(len(times) - 1) / (times[-1] - times[0]):.1f} Hz" if times[-1] > times[0] else ""
    yield Finding("ok", topics.image, f"{len(stamps)} frames of {', '.join(sorted(sizes)[:3])}{rate}")
    yield from _check_view(view, topics)
    yield from _check_times(topics.image, stamps, times)
    if frozen >= FROZEN_FRAMES:
        message = f"{frozen} frames repeat an earlier one with its old stamp"
        yield Finding("warning", topics.image, message, "the camera froze; check its cable and its driver")
    if blank > sampled / 2:
        message = f"{blank} of {sampled} sampled frames are blank"
        yield Finding("warning", topics.image, message, "check the lens cap, the light and the exposure")
    if not topics.depth:
        yield Finding(
            "note", "poses", "there is no depth, so objects have no position", _REMEDIES[Lack.DEPTH]
        )
    elif lacks.total() > sampled / 4:
        ((lack, _),) = lacks.most_common(1)
        message = f"none in {lacks.total()} of {sampled} sampled frames: {reasons[lack].message}"
        yield Finding("warning", "poses", message, _REMEDIES[lack])
    else:
        sources = ", ".join(filter(None, (topics.depth, topics.depth_camera_info)))
        yield Finding("ok", "poses", f"from {sources} and {topics.camera_info}")
    if topics.depth and not fixed:
        message = "the camera's pose is unknown, so there are no positions in a map and no memory of objects"
        yield Finding("note", "transforms", message, "record /tf and /tf_static")


def _check_view(view: View, topics: Topics) -> Iterator[Finding]:
    if view.source and view.source.lens:
        message = f"it is taken as raw, and rectified for its {view.source.lens.model} lens"
        yield Finding("note", topics.image, message, "if it is rectified already, set scene.rectify to never")
    if view.turns:
        message = f"it is turned by {90 * view.turns} degrees clockwise, to stand upright"
        yield Finding("note", topics.image, message, "if it is upright already, set scene.rotate to 0")


def _is_blank(result: Result) -> bool:
    return (
        float(
            np.ptp(
                np.percentile(
                    result.frame.pixels.image()[::_BLANK_STEP, ::_BLANK_STEP], (1, 99), axis=(0, 1)
                ),
                0,
            ).max()
        )
        < _BLANK_RANGE
    )


def _check_times(topic: str, stamps: list[int], times: list[float]) -> Iterator[Finding]:
    if not any(stamps) or (len(stamps) > 1 and len(set(stamps)) == 1):
        message = "the frames have no stamps of their own, so depth and transforms cannot be paired with them"
        yield Finding("warning", topic, message, "have the driver fill header.stamp")
    elif jumps := sum(later < earlier for earlier, later in pairwise(stamps)):
        remedy = (
            "tracks start anew after a large jump; keep the camera's clock from being set while recording"
        )
        yield Finding("warning", topic, f"the stamps go back in time, at {jumps} frames", remedy)
    gaps = np.diff(times)
    if len(gaps) > 2 and gaps.max() > max(_LONG_GAP_PERIODS * np.median(gaps), _LONG_GAP):
        message = f"no frame for {gaps.max():.1f} s after {times[gaps.argmax()]:.1f} s"
        remedy = "record a compressed topic, to a faster disk, or with reliable QoS"
        yield Finding("warning", topic, message, remedy)
