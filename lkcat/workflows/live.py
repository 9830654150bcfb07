"""A webcam, a video, a bag or the simulated desk as a live camera for an engine."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lkcat.engine import Engine
from lkcat.errors import InputError
from lkcat.scene.pipeline import PipelineSettings
from lkcat.scene.sensors.frame import Frame, Message
from lkcat.scene.stamps import SECOND
from lkcat.sources.bag import Bag
from lkcat.sources.playback import Playback
from lkcat.sources.topics import Topics, choose_topics
from lkcat.sources.video import WebcamLostError, video_frames
from lkcat.workflows.demo import desk_messages

log = logging.getLogger(__name__)

DESK = "desk"
DESK_RATE = 15.0
MAX_BEHIND = 0.2
"""Seconds that playing may fall behind before its schedule is moved."""
MAX_GAP = 2.0
"""A longer pause in a recording is skipped."""
RETRY_SECONDS = 0.5
"""Between two attempts to open a webcam that was lost."""
_BAG_ENDINGS = (".mcap", ".db3", ".bag", ".zstd", ".yaml")


def _lap(source: str, topics: Topics, settings: PipelineSettings) -> Iterator[Message]:
    if Path(source).suffix.lower() in _BAG_ENDINGS or (Path(source).is_dir() and source != DESK):
        with Bag(source) as bag:
            yield from Playback(bag, choose_topics(bag, topics), settings)
    elif source == DESK:
        yield from desk_messages(DESK_RATE)
    else:
        yield from (replace(frame, arrived=frame.stamp / SECOND) for frame in video_frames(source))


def _paced(messages: Iterator[Message]) -> Iterator[Message]:
    """Each frame at its time in the recording, from which on it counts as one that has just arrived."""
    origin = None
    for message in messages:
        if isinstance(message, Frame):
            due = time.monotonic() - message.arrived
            if origin is None or not -MAX_GAP < due - origin < MAX_BEHIND:
                origin = due
            time.sleep(max(origin - due, 0))
            message = replace(message, arrived=math.inf)
        yield message


def play(source: str, engine: Engine, topics: Topics | None = None) -> Iterator[None]:
    """Feed the engine at the source's own pace, over and over, and yield after each frame.

    A webcam that has worked is waited for when it is lost.
    """
    failure: InputError | None = None

    def drop(frame: Frame, error: InputError) -> None:
        nonlocal failure
        if not failure:
            log.warning("dropped a frame: %s", error)
        failure = error

    has_played = is_lost = False
    while True:
        frames, failure = 0, None
        try:
            for _ in engine.feed(_paced(_lap(source, topics or Topics(), engine.settings.scene)), drop):
                if is_lost:
                    log.warning("the webcam %s is back", source)
                frames, has_played, is_lost = frames + 1, True, False
                yield
        except InputError as error:
            if not (has_played and (is_lost or isinstance(error, WebcamLostError))):
                raise
            if not is_lost:
                log.warning("%s; waiting for it", error)
            is_lost = True
            engine.lose_frame(error)
            engine.tick()
            time.sleep(RETRY_SECONDS)
            continue
        if not frames:
            raise failure or InputError(f"{source} has no frame that can be read")
        time.sleep(1 / DESK_RATE)
