"""The rules of a teach goal: gather views until there are enough or time is up, then learn and save."""

from __future__ import annotations

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from lkcat.errors import InputError, LkcatError, SaveError
from lkcat.pictures.folders import category_name, name_key
from lkcat.scene.goal import MAX_TIMEOUT, Clock, Goal, internal_error
from lkcat.scene.result import Result
from lkcat.settings import Settings, setting
from lkcat.teaching.gather import Gatherer, MaskedCrop, Refusal
from lkcat.teaching.notes import teaching_notes

if TYPE_CHECKING:
    from lkcat.model.model import Model

log = logging.getLogger(__name__)

MAX_GOAL_VIEWS = 200
TRACK_PATIENCE = 2.0
"""Seconds for which a track may be out of sight."""


class TeachCode(IntEnum):
    TAUGHT = 0
    INVALID_GOAL = 1
    NO_CAMERA = 2
    TOO_FEW_VIEWS = 3
    TRACK_LOST = 4
    NOT_LEARNED = 5
    NOT_SAVED = 6
    SUPERSEDED = 7
    INACTIVE = 8
    CANCELED = 9
    INTERNAL_ERROR = 10


@dataclass(frozen=True)
class TeachSettings(Settings):
    views: int = setting(20, "Views to gather for a teach goal that gives no number.", 1, MAX_GOAL_VIEWS)
    min_views: int = setting(5, "The fewest views that are still learned at the deadline.", 1, MAX_GOAL_VIEWS)
    timeout: float = setting(10.0, "Seconds of gathering for a teach goal that gives none.", 0.1, MAX_TIMEOUT)


@dataclass(frozen=True)
class TeachRequest:
    category: str = ""
    views: int = 0
    timeout: float = 0.0
    track: int | None = None
    """None or 0 for the object in the crop."""
    particular: bool = False
    """This very object, whose look-alikes are to be refused."""
    kind: str = ""
    """The category under which a particular object is found as well. Giving one makes it particular."""
    background: bool = False
    """What is shown is no object at all; `category` is not used."""

    @property
    def step(self) -> str:
        """Its name in the history."""
        return "teach background" if self.background else f"teach {self.category.strip()}"

    def looks_like(self, answers: Sequence[str | None]) -> str:
        """The other category that a model gave to half of the views or more, if there is one."""
        expected = name_key(self.category), name_key(self.kind)
        others = Counter(name for name in list(answers) if name and name_key(name) not in expected)
        return next((name for name, count in others.most_common(1) if count >= max(2, len(answers) / 2)), "")

    def taught(self, model: Model, views: Sequence[MaskedCrop]) -> Model:
        crops, masks = [view.crop for view in views], [view.mask for view in views]
        cutouts = [view.cutout for view in views] if any(view.cutout for view in views) else None
        if self.background:
            return model.teach_background(crops, cutouts)
        particular = self.particular or bool(self.kind)
        return model.teach(
            self.category, crops, masks=masks, particular=particular, kind=self.kind, cutouts=cutouts
        )


@dataclass(frozen=True)
class TeachFeedback:
    views: int
    wanted: int
    hint: str
    looks_like: str
    refused: dict[str, int]
    learning: bool = False


@dataclass(frozen=True)
class TeachOutcome:
    code: TeachCode
    message: str
    category: str
    views: int = 0
    looks_like: str = ""
    path: str = ""


Commit = Callable[[str, Callable[["Model"], "Model"], Callable[[], bool]], Path]
"""Like `ModelStore.change`; puts the new model to work, and gives its file."""


class TeachGoal(Goal[TeachOutcome]):
    """It learns on a thread of its own. Until the new file is in place, an ending keeps the old one."""

    def __init__(
        self,
        request: TeachRequest,
        model: Model,
        commit: Commit,
        settings: TeachSettings | None = None,
        clock: Clock = time.monotonic,
        on_feedback: Callable[[TeachFeedback], None] | None = None,
    ) -> None:
        super().__init__(clock)
        settings = settings or TeachSettings()
        self.request, self.category = request, ""
        self.learner: threading.Thread | None = None
        self._commit, self._on_feedback = commit, on_feedback
        self._wanted = request.views or settings.views
        self._enough = 1 if request.background else min(settings.min_views, self._wanted)
        self._gatherer = Gatherer(model, request.track or None, request.background)
        self._lock = threading.RLock()
        self._committed = False
        self._last_in_view = 0.0
        try:
            self._limit(request.timeout, settings.timeout)
            if not 0 < self._wanted <= MAX_GOAL_VIEWS:
                raise InputError(
                    f"views must be from 0 (the default) to {MAX_GOAL_VIEWS}, not {request.views}"
                )
            if not request.background:
                model.catalogue.add(
                    request.category, kind=request.kind
                )  # Refuses a name now, not after the views.
                self.category = category_name(request.category)
        except LkcatError as error:
            self.end(TeachCode.INVALID_GOAL, str(error))

    @property
    def gathering(self) -> bool:
        return self.learner is None and not self.outcome.done()

    def end(self, code: TeachCode, message: str) -> None:
        """End without learning, unless it is too late for that."""
        with self._lock:
            if not self._committed:
                self._conclude(code, message)

    def cancel(self) -> None:
        self.end(TeachCode.CANCELED, "canceled by the client; the model is unchanged")

    def crash(self, error: Exception) -> None:
        self.end(TeachCode.INTERNAL_ERROR, internal_error(error))

    def observe(self, result: Result) -> None:
        if not self.gathering or not self._admit(result):
            return
        refusal = self._gatherer.offer(result.upright, self.elapsed)
        if refusal is not Refusal.HIDDEN:
            self._last_in_view = self.elapsed
        self._report((refusal or Refusal.REPEATED).value)
        if len(self._gatherer) >= self._wanted or self.elapsed - self._last_in_view > TRACK_PATIENCE:
            self.expire()
        self.tick()

    def expire(self) -> None:
        with self._lock:
            if not self.gathering:
                return
            count = len(self._gatherer)
            if count >= self._enough:
                self.learner = threading.Thread(target=self._learn, name="lkcat-teach", daemon=True)
                self.learner.start()
            elif trouble := self._camera_trouble():
                self.end(TeachCode.NO_CAMERA, trouble)
            else:
                refused = dict(self._gatherer.refused).items()
                usual = max(refused, key=lambda entry: entry[1], default=(Refusal.REPEATED, 0))[0]
                lost = usual is Refusal.HIDDEN or self.elapsed - self._last_in_view > TRACK_PATIENCE
                message = f"only {count} of the {self._enough} views that are needed{self._refusals()}"
                if lost and self.request.track:
                    self.end(TeachCode.TRACK_LOST, f"track {self.request.track} is not in view: {message}")
                else:
                    self.end(TeachCode.TOO_FEW_VIEWS, f"{message}; {usual.value}")

    def _learn(self) -> None:
        try:
            self._report("learning", learning=True)
            views, notes = self._gatherer.views(), list[str]()

            def teach(model: Model) -> Model:
                taught = self.request.taught(model, views)
                notes[:] = teaching_notes(model, taught, self.category)
                return taught

            path = self._commit(self.request.step, teach, self._proceed)
        except LkcatError as error:
            code = TeachCode.NOT_SAVED if isinstance(error, SaveError) else TeachCode.NOT_LEARNED
            self._conclude(code, str(error))
        except Exception as error:  # a client must get its one result even so
            log.exception("teaching failed")
            self._conclude(TeachCode.INTERNAL_ERROR, internal_error(error))
        else:
            message = f"learned {self.category or 'background'} from {len(self._gatherer)} views"
            if len(self._gatherer) < self._wanted:
                message += self._refusals()
            if like := self._looks_like():
                message += f"; it looked like {like}, so the two may be confused"
            self._conclude(TeachCode.TAUGHT, "; ".join([message, *notes]), str(path))

    def _proceed(self) -> bool:
        with self._lock:
            self._committed = not self.outcome.done()
            return self._committed

    def _conclude(self, code: TeachCode, message: str, path: str = "") -> None:
        self._finish(
            TeachOutcome(code, message, self.category, len(self._gatherer), self._looks_like(), path)
        )

    def _report(self, hint: str, learning: bool = False) -> None:
        if self._on_feedback:
            count, like = len(self._gatherer), self._looks_like()
            self._on_feedback(TeachFeedback(count, self._wanted, hint, like, self._refused(), learning))

    def _refused(self) -> dict[str, int]:
        return {reason.name.lower(): count for reason, count in dict(self._gatherer.refused).items()}

    def _refusals(self) -> str:
        counts = ", ".join(f"{count} {reason}" for reason, count in self._refused().items())
        return f" (refused: {counts})" if counts else ""

    def _looks_like(self) -> str:
        return self.request.looks_like(self._gatherer.taken_for)
