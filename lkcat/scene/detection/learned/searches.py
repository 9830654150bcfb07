"""When the networks get a frame, and which of their searches serve the frames after it."""

from __future__ import annotations

import functools
from concurrent.futures import Executor, Future
from typing import NamedTuple

from lkcat.compute.threads import parallel_map
from lkcat.pictures.pixels import Image
from lkcat.scene.detection.learned.carrying import Carrier
from lkcat.scene.detection.learned.passes import CLOSER, QUICK, kept_picture, run_pass
from lkcat.scene.detection.learned.search import Search
from lkcat.scene.sensors.flow import picture_motion
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.stamps import SECOND

PASS_TIME = SECOND // 2
"""What a pass is taken to need on the robot. In a replay it serves the frames from so much later on."""
IDLE_PERIOD = 2 * SECOND
"""Between two searches that only keep the memory up to date."""
KEPT_SEARCHES = 4
"""The older ones serve what the newer ones did not have in view."""


def search(picture: Image) -> Search:
    """Both passes."""
    return Search([*parallel_map(functools.partial(run_pass, picture), (QUICK, CLOSER))])


def _extended(earlier: Search | None, picture: Image) -> Search:
    return Search([*earlier.passes, run_pass(picture, CLOSER)] if earlier else [run_pass(picture, QUICK)])


class Served(NamedTuple):
    search: Search
    carrier: Carrier
    """From its frame to the present one."""


class _Running(NamedTuple):
    search: Future[Search]
    carrier: Carrier


class Searches:
    """One pass runs at a time, beside the frames: a quick one after a change, then a closer one.

    With `live` no frame waits. Otherwise the first frame gets both at once, as if the robot had been
    looking before, and each other pass is awaited when the stamps say that it is due.
    """

    def __init__(self, worker: Executor, live: bool) -> None:
        self._worker, self._live = worker, live
        self._running: _Running | None = None
        self._done: list[Served] = []
        self._before: Observation | None = None

    def serve(self, observation: Observation, idle: bool) -> list[Served]:
        """The searches that have ended, the newest first."""
        before, self._before, now = self._before, observation, observation.thumbnail
        follows = before is not None and before.lap == observation.lap and before.frame.stamp < now.stamp
        step = picture_motion(before.thumbnail, now) if before and follows else None
        self._done = [Served(found, carrier.advanced(now, step)) for found, carrier in self._done]
        if self._running:
            self._running = self._running._replace(carrier=self._running.carrier.advanced(now, step))
            self._collect(not follows or now.stamp - self._running.carrier.origin.stamp >= PASS_TIME)
        if not self._running and self._is_outdated(idle):
            picture = kept_picture(observation.frame.pixels)
            if self._done or self._live:
                earlier = self._done[0].search if self._done and self._done[0].carrier.is_still else None
                self._running = _Running(self._worker.submit(_extended, earlier, picture), Carrier.start(now))
                self._collect(not follows)
            else:
                self._done = [Served(search(picture), Carrier.start(now))]
        return self._done

    def _is_outdated(self, idle: bool) -> bool:
        if not self._done:
            return True
        found, carrier = self._done[0]
        if carrier.is_still:
            return len(found.passes) == 1
        return not (idle and 0 < carrier.now.stamp - carrier.origin.stamp < IDLE_PERIOD)

    def _collect(self, is_due: bool) -> None:
        if (running := self._running) and (running.search.done() if self._live else is_due):
            self._running = None
            self._done = [Served(running.search.result(), running.carrier), *self._done][:KEPT_SEARCHES]
