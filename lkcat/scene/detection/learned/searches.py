"""When the networks and the finder get a frame, and which of their searches serve the frames after it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.threads import parallel_map
from lkcat.model.model import Model
from lkcat.pictures.box import Box
from lkcat.pictures.overlap import edges
from lkcat.pictures.pixels import Image
from lkcat.scene.detection.learned.carrying import Carrier
from lkcat.scene.detection.learned.findings import Findings, findings
from lkcat.scene.detection.learned.passes import CLOSER, QUICK, kept_picture, run_pass
from lkcat.scene.detection.learned.search import Search
from lkcat.scene.sensors.flow import picture_motion
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.stamps import SECOND

PASS_TIME = SECOND // 2
"""What a pass is taken to need on the robot. In a replay it serves the frames from so much later on."""
FINDER_TIME = SECOND // 4
"""The same for a finder without the networks, which also starts no more often."""
IDLE_PERIOD = 2 * SECOND
"""Between two searches that only keep the memory up to date."""
KEPT_SEARCHES = 4
"""The older ones serve what the newer ones did not have in view."""


def search(picture: Image) -> Search:
    """Both passes."""
    return Search([*parallel_map(functools.partial(run_pass, picture), (QUICK, CLOSER))])


def _extended(earlier: Search | None, picture: Image) -> Search:
    """With the next pass, if there is one."""
    if earlier is None:
        return Search([run_pass(picture, QUICK)])
    return Search([*earlier.passes, run_pass(picture, CLOSER)]) if len(earlier.passes) == 1 else earlier


class Task(NamedTuple):
    """What a frame is to be searched with."""

    model: Model
    by_name: bool
    """With the networks."""
    segments: Sequence[Box] | None
    idle: bool = False

    @property
    def period(self) -> int:
        """The least time between two searches of a changing scene. With depth, crops are named in between."""
        if self.idle or self.by_name:
            return IDLE_PERIOD * self.idle
        return FINDER_TIME if self.segments is None else 2 * FINDER_TIME

    def shares(self, width: int, height: int) -> NDArray | None:
        boxes = np.reshape([edges(box) for box in self.segments or ()], (-1, 4))
        return None if self.segments is None else boxes / (width, height, width, height)

    def is_met_by(self, found: Findings) -> bool:
        return found.model.lessons == self.model.lessons and self.by_name == (found.search is not None)


class Served(NamedTuple):
    findings: Findings
    carrier: Carrier
    """From its frame to the present one."""


class _Running(NamedTuple):
    findings: Future[Findings]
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

    def serve(self, observation: Observation, task: Task) -> list[Served]:
        """The searches that have ended, the newest first."""
        before, self._before, now = self._before, observation, observation.thumbnail
        follows = before is not None and before.lap == observation.lap and before.frame.stamp < now.stamp
        step = picture_motion(before.thumbnail, now) if before and follows else None
        self._done = [Served(found, carrier.advanced(now, step)) for found, carrier in self._done]
        if self._running:
            self._running = self._running._replace(carrier=self._running.carrier.advanced(now, step))
            taken = now.stamp - self._running.carrier.origin.stamp
            self._collect(not follows or taken >= (PASS_TIME if task.by_name else FINDER_TIME))
        if not self._running and self._is_outdated(task):
            picture, segments = kept_picture(observation.frame.pixels), task.shares(*now.frame_size)
            earlier = self._done[0].findings.search if self._done and self._done[0].carrier.is_still else None
            is_first = not (self._done or self._live)

            def work() -> Findings:
                passes = (
                    (search(picture) if is_first else _extended(earlier, picture)) if task.by_name else None
                )
                return findings(picture, passes, task.model, segments)

            if is_first:
                self._done = [Served(work(), Carrier.start(now))]
            else:
                self._running = _Running(self._worker.submit(work), Carrier.start(now))
                self._collect(not follows)
        return self._done

    def _is_outdated(self, task: Task) -> bool:
        if not self._done or not task.is_met_by(self._done[0].findings):
            return True
        found, carrier = self._done[0]
        if carrier.is_still:
            return found.search is not None and len(found.search.passes) == 1
        return not 0 < carrier.now.stamp - carrier.origin.stamp < task.period

    def _collect(self, is_due: bool) -> None:
        if (running := self._running) and (running.findings.done() if self._live else is_due):
            self._running = None
            self._done = [Served(running.findings.result(), running.carrier), *self._done][:KEPT_SEARCHES]
