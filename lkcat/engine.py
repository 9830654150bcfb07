"""The one object that the node, replay, the console and the demo drive.

It owns the goals, and decides which frames get a look for objects. One fetch goal and one teach goal
can run side by side, and a new one supersedes its like. Changes to the model take turns, and each is
saved before it is put to work.
"""

from __future__ import annotations

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lkcat.errors import InputError, LkcatError, ModelError
from lkcat.model.history import Direction
from lkcat.model.model import Model
from lkcat.pictures.folders import name_key
from lkcat.scene.fetch import FetchGoal, FetchRequest, FetchSettings
from lkcat.scene.fetch_outcome import ErrorCode, FetchFeedback
from lkcat.scene.goal import Clock, Goal
from lkcat.scene.naming.schedule import Focus
from lkcat.scene.pipeline import Pipeline
from lkcat.scene.result import Result
from lkcat.scene.sensors.frame import Frame, Message
from lkcat.scene.settings import PipelineSettings
from lkcat.scene.stamps import SECOND
from lkcat.scene.world.approach import ApproachSettings
from lkcat.scene.world.recall import Recollection
from lkcat.settings import Settings, setting
from lkcat.teaching.goal import TeachCode, TeachFeedback, TeachGoal, TeachRequest, TeachSettings
from lkcat.teaching.store import ModelStore

if TYPE_CHECKING:
    from lkcat.scene.world.map_file import MapFile

log = logging.getLogger(__name__)

WATCH_SECONDS = 2.0
CLOSE_SECONDS = 1.0
FOLLOW_SECONDS = 0.5
"""Between two looks at the model's file."""
MAX_PERIOD = 60

Drop = Callable[[Frame, InputError], None]


@dataclass(frozen=True)
class PerceptionSettings(Settings):
    """All that bears on what is seen and fetched, and so on a replay."""

    memory_period: float = setting(
        0.5,
        "Seconds between looks for objects to remember, given depth and no other need; 0 for never.",
        0,
        MAX_PERIOD,
    )
    scene: PipelineSettings = field(default_factory=PipelineSettings)
    fetch: FetchSettings = field(default_factory=FetchSettings)
    approach: ApproachSettings = field(default_factory=ApproachSettings)


@dataclass(frozen=True)
class EngineSettings(PerceptionSettings):
    map_file: str = setting("", "Where the map of objects is kept between runs; empty for nowhere.")
    teach: TeachSettings = field(default_factory=TeachSettings)


class Engine:
    """Call `process` from one thread, and all else from any. Starting and ending a goal never blocks.

    Given a model in place of a store, it recognises and fetches, and cannot change the model.
    """

    def __init__(
        self,
        source: ModelStore | Model,
        settings: EngineSettings | None = None,
        clock: Clock = time.monotonic,
        live: bool = False,
    ) -> None:
        self._settings, self._clock = settings or EngineSettings(), clock
        self._store = source if isinstance(source, ModelStore) else None
        model = source.model if isinstance(source, ModelStore) else source
        self.pipeline = Pipeline(model, self._settings.scene, live)
        self.latest: Result | None = None
        """The newest result, while somebody watches."""
        self.ruled_out: frozenset[str] = frozenset()
        """Categories whose absence is being checked, so that no new object may wait for its turn."""
        self.sought: frozenset[str] = frozenset()
        """Further names for the detector."""
        self.needs_surfaces = False
        """A check asks what objects stand on."""
        self._fetches: tuple[FetchGoal, ...] = ()
        self._teach: TeachGoal | None = None
        self._focus: tuple[object, Focus | None] = None, None
        self._looked_at, self._depths_then = -MAX_PERIOD * SECOND, 0
        self._watched_until = -math.inf
        self._goals = threading.RLock()
        self._writing = threading.Lock()
        self._follower: threading.Thread | None = None
        self._closed = threading.Event()
        self.map_file: MapFile | None = None

    def keep_map(self) -> None:
        """Load the map from the setting `map_file`, if there is one, and save it there until `close`."""
        if self._settings.map_file and not self.map_file:
            from lkcat.scene.world.map_file import MapFile  # Its schema is slow to import.

            self.map_file = MapFile(self._settings.map_file, self.pipeline.map)

    @property
    def map_trouble(self) -> str:
        """Why the map is not saved, or takes nothing in."""
        return (self.map_file and self.map_file.trouble) or self.pipeline.map.trouble

    def list_objects(
        self, text: str = "", target_frame: str = "", limit: int = 0, min_confidence: float = 0.0
    ) -> Recollection:
        """The map's objects, or those that answer a request."""
        if not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence must be from 0 to 1, not {min_confidence}")
        text = text.strip()
        query = self.pipeline.understand(text or "everything") if text or min_confidence else None
        skip = self.pipeline.returned if query and query.another else frozenset()
        query = query and replace(query, skip=skip, min_confidence=min_confidence)
        return self.pipeline.recall.objects(self.model, query, target_frame, limit, newest_first=not text)

    @property
    def model(self) -> Model:
        return self.pipeline.model

    @property
    def store(self) -> ModelStore:
        if self._store is None:
            raise ModelError("this model was not opened from a file, so it cannot be changed")
        return self._store

    @property
    def settings(self) -> EngineSettings:
        return self._settings

    @settings.setter
    def settings(self, settings: EngineSettings) -> None:
        self._settings, self.pipeline.settings = settings, settings.scene

    @property
    def running(self) -> list[Goal]:
        return [goal for goal in (*self._fetches, self._teach) if goal and not goal.outcome.done()]

    @property
    def needs_frames(self) -> bool:
        return bool(self.running) or self._clock() < self._watched_until

    @property
    def is_only_learning(self) -> bool:
        """A teach goal has its views and no other goal runs, so the processor is best spent on learning."""
        return self._teach is not None and self.running == [self._teach] and not self._teach.gathering

    def watch(self) -> None:
        """Look for all objects and keep `latest` for the next moments."""
        self._watched_until = self._clock() + WATCH_SECONDS

    def feed(
        self, messages: Iterable[Message], drop: Drop | None = None, objects: bool = False
    ) -> Iterator[Result]:
        """The result of each frame among messages in order of arrival. One with bad pixels goes to `drop`."""
        for message in messages:
            if not isinstance(message, Frame):
                self.pipeline.add(message)
                continue
            try:
                result = self.process(message, objects)
            except InputError as error:
                if drop is None:
                    raise
                self.lose_frame(error)
                drop(message, error)
            else:
                yield result

    def process(self, frame: Frame, objects: bool = False) -> Result:
        """Run the pipeline and the goals on a frame. With `objects` they are looked for in any case."""
        stream, watched = self.pipeline.stream, self._clock() < self._watched_until
        fetches = [goal for goal in self._fetches if not goal.outcome.done()]
        teach = [self._teach] if self._teach and self._teach.gathering else []
        idle = not (objects or watched or fetches or any(goal.request.track for goal in teach))
        needs_outlines = bool(teach) and stream.expects_depth
        if (
            looks := not idle
            or needs_outlines
            or (not self.is_only_learning and self._is_memory_due(frame.stamp))
        ):
            self._looked_at, self._depths_then = frame.stamp, stream.depths.count
        goals: list[Goal] = [*fetches, *teach]
        try:
            result = self.pipeline.process(frame, looks, self._focus_of(fetches), idle)
        except Exception as error:
            for goal in () if isinstance(error, InputError) else goals:
                goal.crash(error)
            raise
        if not result.repeated:
            self.latest = result if watched else None
        for goal in goals:
            _guarded(goal, partial(goal.observe, result))
        return result

    def lose_frame(self, error: InputError) -> None:
        """Tell the goals why a frame could not be read, so that they can name the cause."""
        for goal in self.running:
            goal.fault = str(error)

    def tick(self) -> None:
        """Keep deadlines while no frames come."""
        for goal in self.running:
            _guarded(goal, goal.tick)

    def fetch(
        self,
        request: FetchRequest,
        on_feedback: Callable[[FetchFeedback], None] | None = None,
        supersede: bool = True,
    ) -> FetchGoal:
        """Start looking. A request that fails at once leaves the running goal alone."""
        with self._goals:
            goal = FetchGoal(
                request,
                self.pipeline,
                self._settings.fetch,
                self._clock,
                on_feedback,
                self._settings.approach,
            )
            if not goal.outcome.done():
                for earlier in self._fetches if supersede else ():
                    earlier.end(ErrorCode.SUPERSEDED, f"superseded by the goal {request.query!r}")
                self._fetches = (*(other for other in self._fetches if not other.outcome.done()), goal)
        return goal

    def teach(
        self, request: TeachRequest, on_feedback: Callable[[TeachFeedback], None] | None = None
    ) -> TeachGoal:
        """Start gathering. An earlier goal that already has all its views still learns them."""
        with self._goals:
            commit = partial(self._commit, self.store)
            goal = TeachGoal(request, self.model, commit, self._settings.teach, self._clock, on_feedback)
            if not goal.outcome.done():
                self._stop_gathering(f"superseded by the goal to {request.step}")
                self._teach = goal
        return goal

    def stop_goals(self) -> None:
        with self._goals:
            for goal in self._fetches:
                goal.end(ErrorCode.INACTIVE, "the node was deactivated")
            if self._teach:
                self._teach.end(TeachCode.INACTIVE, "the node was deactivated; the model is unchanged")

    def close(self) -> None:
        self._closed.set()
        self.stop_goals()
        if self.map_file:
            self.map_file.close()
        if self._teach and self._teach.learner:
            self._teach.learner.join(CLOSE_SECONDS)

    def change(self, what: str, edit: Callable[[Model], Model], state: str = "") -> None:
        """Save an edit as the step `what`, and put it to work. See `Snapshot.state` for `state`."""
        self._commit(self.store, what, edit, lambda: True, state)

    def forget(self, category: str, state: str = "") -> None:
        self.change(f"forget {category}", lambda model: model.forget(category), state)

    def rename(self, old: str, new: str, state: str = "") -> None:
        self.change(f"rename {old} to {new}", lambda model: model.rename(old, new), state)

    def move(self, direction: Direction, state: str = "") -> str:
        """Undo or redo a change to the model, and say what it was."""
        with self._turn():
            return self.store.move(direction, state)

    def follow_file(self) -> None:
        """From now until `close`, take in what other writers save."""
        if self._follower is None:
            self._follower = threading.Thread(target=self._follow, name="lkcat-file", daemon=True)
            self._follower.start()

    def load_model(self, name: str | os.PathLike[str]) -> None:
        """Go on with another model. If it cannot be loaded, nothing changes."""
        with self._turn():
            store = ModelStore(name)
            self.pipeline.prepare_for(store.model)
            with self._goals:
                if self._teach:
                    self._teach.end(TeachCode.SUPERSEDED, f"superseded: the model {store.path} was loaded")
                self._store = store
                self._put_to_work()

    def _commit(
        self,
        store: ModelStore,
        what: str,
        edit: Callable[[Model], Model],
        proceed: Callable[[], bool],
        state: str = "",
    ) -> Path:
        with self._turn():
            if store.change(what, edit, proceed, state):
                log.info("%s: saved in %s", what, store.path)
            return store.path

    def _follow(self) -> None:
        complaint = ""
        while not self._closed.wait(FOLLOW_SECONDS):
            try:
                with self._turn():
                    self.store.refresh()
                    if self.store.model is not self.model:
                        self.pipeline.prepare_for(self.store.model)
                complaint = ""
            except (LkcatError, OSError) as error:  # Such as a file that is still being copied.
                if complaint != (complaint := str(error)):
                    log.warning("%s", complaint)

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
            for goal in self._fetches:
                goal.use_model(model)
            gone = {*map(name_key, before.categories)} - {*map(name_key, model.categories)}
            if self._teach and name_key(self._teach.category) in gone:
                self._stop_gathering(f"superseded: {self._teach.category} was forgotten or renamed")

    def _stop_gathering(self, reason: str) -> None:
        if self._teach and self._teach.gathering:
            self._teach.end(TeachCode.SUPERSEDED, reason)

    def _is_memory_due(self, stamp: int) -> bool:
        """For the first frame in each period of the stamps, so that a replay looks at the node's frames."""
        period, stream = round(self._settings.memory_period * SECOND), self.pipeline.stream
        if not (period and stream.depths.count) or stamp // period == self._looked_at // period:
            return False
        return stream.expects_depth or stream.depths.count > self._depths_then  # Its clock may be another.

    def _focus_of(self, fetches: list[FetchGoal]) -> Focus | None:
        """What the running goals want between them: the same object for as long as they are the same."""
        if (key := ([goal.focus for goal in fetches], self.ruled_out, self.sought)) != self._focus[0]:
            wanted = frozenset().union(*(focus.categories for focus in key[0]))
            least = min((focus.least for focus in key[0]), default=1.0)
            surfaces = self.needs_surfaces or any(focus.surfaces for focus in key[0])
            focus = Focus(wanted, self.ruled_out, self.sought, least=least, surfaces=surfaces)
            self._focus = key, focus if any(key) else None
        return self._focus[1]


def _guarded(goal: Goal, step: Callable[[], None]) -> None:
    """A fault in one goal ends that goal alone. Bad pixels are the frame's fault."""
    try:
        step()
    except InputError:
        raise
    except Exception as error:
        log.exception("a goal failed")
        goal.crash(error)
