"""Where a model that is taught lives, and how several writers change it.

A change is made under the file's lock, on top of whatever the file holds by then, so that two writers add
up. A model that must not change is continued in the user's data folder.
"""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import platformdirs

from lkcat.errors import ModelError, SaveError, StaleError
from lkcat.model.file import SHIPPED, load, locate
from lkcat.model.history import DAMAGED, MISSING, Direction, History, description, fingerprint
from lkcat.model.model import Model
from lkcat.model.rebuild import rebase

log = logging.getLogger(__name__)


def _origin(name: str | os.PathLike[str]) -> Path:
    if not str(name).strip() or "\0" in str(name):
        raise ModelError("no model is named: give the path of a .lkcat file, or office")
    return Path(os.path.realpath(locate(name)))


def _is_shipped(path: Path) -> bool:
    return path in (shipped.resolve() for shipped in SHIPPED.glob("*.lkcat"))


def _is_read_only(path: Path) -> bool:
    """By its mode as well as by access, since robots often run as root."""
    return any(not (p.stat().st_mode & 0o222 and os.access(p, os.W_OK)) for p in (path, path.parent))


def _continuation(origin: Path) -> Path:
    """The file in the user's data folder that takes over from one that must not change."""
    place = "" if _is_shipped(origin) else "-" + hashlib.sha256(os.fsencode(origin)).hexdigest()[:8]
    return platformdirs.user_data_path("lkcat") / "models" / f"{origin.stem}{place}.lkcat"


def _history(origin: Path) -> History:
    continued = History(_continuation(origin), origin)
    is_fixed = origin.exists() and (_is_shipped(origin) or _is_read_only(origin))
    return continued if is_fixed or continued.current != origin else History(origin)


def _base(history: History) -> Path:
    """A copy of the original as the continuation knows it. Until that is made, the very first step is one."""
    base = history.folder / "original.lkcat"
    return base if base.exists() else next(history.folder.glob("000000001-*.lkcat"), base)


def _has_new_original(history: History) -> bool:
    if history.original is None or history.current == history.original:
        return False
    known = fingerprint(_base(history))
    return known not in (MISSING, DAMAGED) and fingerprint(history.original) not in (known, MISSING, DAMAGED)


def current_path(name: str | os.PathLike[str]) -> Path:
    """The file of a model's name or path, with all that was taught to it since."""
    history = _history(origin := _origin(name))
    if _has_new_original(history):
        return ModelStore(name).path
    if history.current != origin:
        log.info("%s is continued in %s", name, history.current)
    return history.current


def move(name: str | os.PathLike[str], direction: Direction) -> tuple[str, Path]:
    """Undo or redo, also in a file that is damaged or gone. Says which change that was, and the file."""
    history = _history(_origin(name))
    if not history.steps(direction):
        load(history.current)  # Its own fault says more.
    with history.locked():
        return history.move(direction, load), history.current


class Snapshot(NamedTuple):
    """A model and its file at one moment."""

    model: Model
    path: Path
    fingerprint: str
    undo: str
    """The change that undo would take back; empty when there is none."""
    redo: str
    state: str
    """Differs whenever any of the above does. A request names it to be refused after that."""

    def check(self, state: str) -> None:
        if state != self.state:
            raise StaleError(
                "the model has changed meanwhile, so nothing was done; look again, and repeat it"
            )


class ModelStore:
    """A model and its file. With `create`, a missing file is a model of `preset` that knows nothing.

    Call its methods from one thread at a time.
    """

    def __init__(self, name: str | os.PathLike[str], create: bool = False, preset: str = "fast") -> None:
        self._origin = _origin(name)
        history = _history(self._origin)
        if history.current != self._origin:
            log.info("%s is continued in %s", name, history.current)
        if create and not history.current.exists():
            log.info("starting a new model, to be saved as %s", self._origin)
            self._adopt(history, MISSING, Model.empty(preset))
        else:
            self._adopt(history, fingerprint(history.current), load(history.current))
        self.refresh()

    @property
    def model(self) -> Model:
        return self.snapshot.model

    @property
    def path(self) -> Path:
        return self.snapshot.path

    def refresh(self) -> None:
        """Take in what other writers have saved, and a new original of a model that is continued."""
        history = _history(self._origin)
        if _has_new_original(history):
            with history.locked():
                self._catch_up(history)
                self._follow_original(history)
        elif fingerprint(history.current) != self.snapshot.fingerprint:
            self._catch_up(history)

    def change(
        self,
        what: str,
        edit: Callable[[Model], Model],
        proceed: Callable[[], bool] = lambda: True,
        state: str = "",
    ) -> bool:
        """Store `edit` of the newest model as the step `what`, unless `proceed` at last says no."""
        with (history := _history(self._origin)).locked():
            self._catch_up(history, state)
            self._follow_original(history)
            return self._commit(history, what, edit, proceed)

    def move(self, direction: Direction, state: str = "") -> str:
        """Take back the last change, whoever made it, or make it again. Says what it was."""
        with (history := _history(self._origin)).locked():
            if state:
                self._catch_up(history, state)
            opened: list[Model] = []
            what = history.move(direction, lambda step: opened.append(load(step)))
            self._adopt(history, fingerprint(history.current), opened[0])
        return what

    def _commit(
        self, history: History, what: str, edit: Callable[[Model], Model], proceed: Callable[[], bool]
    ) -> bool:
        while True:
            changed = edit(self.model)
            try:
                changed.write(history.staged)
            except ModelError as error:
                raise SaveError(f"{error}; {history.target} is unchanged") from None
            if fingerprint(history.current) in (self.snapshot.fingerprint, MISSING):  # `cp` takes no lock.
                break
            self._catch_up(history)
        before, written = history.current, fingerprint(history.staged)
        if not before.exists():
            self.model.write(before := history.folder / "empty")
        history.remember(what, history.staged, before)
        if not proceed():
            return False
        if history.current != history.target:
            log.info("%s must not change, so it is continued in %s", self._origin, history.target)
        history.put(history.staged)
        self._adopt(history, written, changed)
        return True

    def _follow_original(self, history: History) -> None:
        """Learn what was taught on top of an original that has been replaced, and note which one that is."""
        if (original := history.original) is None or fingerprint(original) in (MISSING, DAMAGED):
            return
        base = history.folder / "original.lkcat"
        if _has_new_original(history):
            old, new, kept = load(_base(history)), load(original), history.keep()
            self._commit(
                history, f"take in the new {original.name}", lambda m: rebase(m, old, new), lambda: True
            )
            log.warning(
                "%s is new, and what you taught is now on top of it; the old model is %s", original, kept
            )
        if fingerprint(base) != fingerprint(original):
            history.copy(original, base)

    def _catch_up(self, history: History, state: str = "") -> None:
        now, model = fingerprint(history.current), self.model
        if now not in (self.snapshot.fingerprint, MISSING):
            model = load(history.current)
            log.info("%s was changed by another process; going on from there", history.current)
        self._adopt(history, now, model)
        if state:
            self.snapshot.check(state)

    def _adopt(self, history: History, file: str, model: Model) -> None:
        undo, redo = (history.steps(direction, file)[:1] for direction in ("undo", "redo"))
        state = hashlib.sha256(repr((history.current, file, undo, redo)).encode()).hexdigest()[:16]
        texts = ("".join(map(description, steps)) for steps in (undo, redo))
        self.snapshot: Snapshot = Snapshot(model, history.current, file, next(texts), next(texts), state)
