"""The pipeline, its model's store and the running goals: the one object that the node and the console drive.

One fetch goal and one teach goal can run side by side, and a new one supersedes its like. Changes to
the model take turns, and each is saved before it is put to work.
"""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lkcat.model.model import Model
from lkcat.pictures.folders import name_key
from lkcat.scene.fetch import ErrorCode, FetchFeedback, FetchGoal, FetchRequest, FetchSettings
from lkcat.scene.goal import Clock, Goal
from lkcat.scene.pipeline import Pipeline, PipelineSettings
from lkcat.scene.result import Result
from lkcat.scene.sensors.frame import Frame
from lkcat.settings import Settings
from lkcat.teaching.gather import MaskedCrop
from lkcat.teaching.goal import TeachCode, TeachFeedback, TeachGoal, TeachRequest, TeachSettings
from lkcat.teaching.store import ModelStore

log = logging.getLogger(__name__)

WATCH_SECONDS = 2.0
CLOSE_SECONDS = 1.0


@dataclass(frozen=True)
class EngineSettings(Settings):
    scene: PipelineSettings = field(default_factory=PipelineSettings)
    fetch: FetchSettings = field(default_factory=FetchSettings)
    teach: TeachSettings = field(default_factory=TeachSettings)


def _running(goal: Goal | None) -> bool:
    return goal is not None and not goal.outcome.done()


class Engine:
    """Call `process` from one thread, and all else from any. Starting and ending a goal never blocks."""

    def __init__(
        self,
        model: str | os.PathLike[str],
        settings: EngineSettings | None = None,
        create: bool = False,
        preset: str = "fast",
        clock: Clock = time.monotonic,
        live: bool = True,
    ) -> None:
        self._settings = settings or EngineSettings()
        self.store = ModelStore(model, create, preset)
        self.pipeline = Pipeline(self.store.model, self._settings.scene, live)
        self.latest: Result | None = None
        """The newest result, while somebody watches."""
        self._clock = clock
        self._fetch: FetchGoal | None = None
        self._teach: TeachGoal | None = None
        self._watched_until = 0.0
        self._goals = threading.RLock()
        self._writing = threading.Lock()

    @property
    def model(self) -> Model:
        return self.pipeline.model

    @property
    def settings(self) -> EngineSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: EngineSettings) -> None:
        self._settings, self.pipeline.settings = settings, settings.scene

    @property
    def busy(self) -> bool:
        return _running(self._fetch) or _running(self._teach)

    @property
    def needs_frames(self) -> bool:
        return self.busy or self._clock() < self._watched_until

    def watch(self) -> None:
        """Look for all objects and keep `latest` for the next moments."""
        self._watched_until = self._clock() + WATCH_SECONDS

    def warm_up(self) -> None:
        self.pipeline.warm_up()

    def process(self, frame: Frame, objects: bool = False, arrived: float | None = None) -> Result:
        """Run the pipeline and the goals on a frame that was received at `arrived` on the engine's clock."""
        fetch = self._fetch if _running(self._fetch) else None
        teach = self._teach if self._teach and self._teach.gathering else None
        watched = self._clock() < self._watched_until
        outlines = teach is not None and bool(teach.request.track or self.pipeline.expects_depth)
        wanted = objects or watched or outlines or fetch is not None
        result = self.pipeline.process(frame, wanted, fetch.focus if fetch else None)
        self.latest = result if watched else None
        for goal in (fetch, teach):
            if goal:
                goal.observe(result, arrived)
        return result

    def tick(self) -> None:
        """Keep deadlines while no frames come."""
        for goal in (self._fetch, self._teach):
            if goal:
                goal.tick()

    def fetch(
        self, request: FetchRequest, on_feedback: Callable[[FetchFeedback], None] | None = None
    ) -> FetchGoal:
        """Start looking. A request that fails at once leaves the running goal alone."""
        with self._goals:
            goal = FetchGoal(request, self.pipeline, self._settings.fetch, self._clock, on_feedback)
            if _running(goal):
                earlier, self._fetch = self._fetch, goal
                if earlier:
                    earlier.end(ErrorCode.SUPERSEDED, f"superseded by the goal {request.query!r}")
        return goal

    def teach(
        self, request: TeachRequest, on_feedback: Callable[[TeachFeedback], None] | None = None
    ) -> TeachGoal:
        """Start gathering. An earlier goal that already has all its views still learns them."""
        with self._goals:
            commit = partial(self._change, store=self.store)
            goal = TeachGoal(request, self.model, commit, self._settings.teach, self._clock, on_feedback)
            if _running(goal):
                self._stop_gathering(f"superseded by the goal to {request.step}")
                self._teach = goal
        return goal

    def stop_goals(self) -> None:
        with self._goals:
            if self._fetch:
                self._fetch.end(ErrorCode.INACTIVE, "the node was deactivated")
            if self._teach:
                self._teach.end(TeachCode.INACTIVE, "the node was deactivated; the model is unchanged")

    def close(self) -> None:
        self.stop_goals()
        if self._teach and self._teach.learner:
            self._teach.learner.join(CLOSE_SECONDS)

    def learn(self, request: TeachRequest, views: Sequence[MaskedCrop]) -> None:
        """Learn views that are already there, such as one that the model got wrong."""
        self._change(request.step, lambda model: request.taught(model, views))

    def forget(self, category: str) -> None:
        self._change(f"forget {category}", lambda model: model.forget(category))

    def rename(self, old: str, new: str) -> None:
        self._change(f"rename {old} to {new}", lambda model: model.rename(old, new))

    def remove_view(self, view_id: str) -> None:
        self._change("remove a view", lambda model: model.remove_view(view_id))

    def undo(self) -> str:
        """Take back the last change to the model, and say what it was."""
        with self._turn():
            return self.store.undo()

    def load_model(self, name: str | os.PathLike[str]) -> None:
        """Go on with another model. If it cannot be loaded, nothing changes."""
        with self._turn():
            store = ModelStore(name)
            store.model.warm_up()
            with self._goals:
                if self._teach:
                    self._teach.end(TeachCode.SUPERSEDED, f"superseded: the model {store.path} was loaded")
                self.store = store
                self._put_to_work()

    def _change(
        self,
        what: str,
        edit: Callable[[Model], Model],
        proceed: Callable[[], bool] = lambda: True,
        store: ModelStore | None = None,
    ) -> Path:
        with self._turn():
            store = store or self.store
            if store.change(what, edit, proceed):
                log.info("%s: saved in %s", what, store.path)
            return store.path

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._writing:
            try:
                yield
            finally:  # a change that fails may still have brought in another writer's
                self._put_to_work()

    def _put_to_work(self) -> None:
        with self._goals:
            before, model = self.model, self.store.model
            if model is before:
                return
            self.pipeline.model = model
            if self._fetch and _running(self._fetch):
                self._fetch.use_model(model)
            gone = {*map(name_key, before.categories)} - {*map(name_key, model.categories)}
            if self._teach and name_key(self._teach.category) in gone:
                self._stop_gathering(f"superseded: {self._teach.category} was forgotten or renamed")

    def _stop_gathering(self, reason: str) -> None:
        if self._teach and self._teach.gathering:
            self._teach.end(TeachCode.SUPERSEDED, reason)
