"""A webcam, a video, a bag or the simulated desk as a live camera for an engine."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator
from pathlib import Path

from lkcat.engine import Engine
from lkcat.errors import InputError
from lkcat.scene.pipeline import PipelineSettings
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources import desk
from lkcat.sources.bag import Bag
from lkcat.sources.playback import Event, Playback, Played
from lkcat.sources.topics import Topics, choose_topics
from lkcat.sources.video import video_frames
from lkcat.workflows.demo import demo_desk

log = logging.getLogger(__name__)

DESK = "desk"
DESK_RATE = 15.0
MAX_BEHIND = 0.2
"""Seconds that playing may fall behind before its schedule is moved."""
MAX_GAP = 2.0
"""A longer pause in a recording is skipped."""
_BAG_ENDINGS = (".mcap", ".db3", ".bag", ".zstd", ".yaml")


def _lap(source: str, topics: Topics, settings: PipelineSettings) -> Iterator[Event]:
    if Path(source).suffix.lower() in _BAG_ENDINGS or (Path(source).is_dir() and source != DESK):
        with Bag(source) as bag:
            yield from Playback(bag, choose_topics(bag, topics), settings)
    elif source == DESK:
        for message in desk.stream(demo_desk(), None, rate=DESK_RATE, noise=True, start=0):
            yield Played(message.stamp / SECOND, message) if isinstance(message, Frame) else message
    else:
        yield from (Played(frame.stamp / SECOND, frame) for frame in video_frames(source))


def play(source: str, engine: Engine, topics: Topics | None = None) -> Iterator[None]:
    """Feed the engine at the source's own pace, over and over, and yield after each frame."""
    while True:
        origin, frames, failure = None, 0, None
        for event in _lap(source, topics or Topics(), engine.settings.scene):
            if not isinstance(event, Played):
                engine.pipeline.add(event)
                continue
            due = time.monotonic() - event.seconds
            if origin is None or not -MAX_GAP < due - origin < MAX_BEHIND:
                origin = due
            time.sleep(max(origin - due, 0))
            try:
                engine.process(event.frame)
            except InputError as error:
                if not failure:
                    log.warning("dropped a frame: %s", error)
                failure = error
            else:
                frames += 1
                yield
        if not frames:
            raise failure or InputError(f"{source} has no frame that can be read")
        time.sleep(1 / DESK_RATE)
