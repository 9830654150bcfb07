"""Where a model that is taught lives, and how it changes without anything being lost.

A change is made under a file lock, on top of whatever the file holds by then, so that two writers
add up. The new model is written aside and renamed over the old one, which is kept for undo under the
fingerprint of its successor: a step that never took effect, or a file that was trained anew, matches
nothing and is never undone into.
"""

from __future__ import annotations

import contextlib
import hashlib
import logging
import os
import shutil
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import filelock
import platformdirs

from lkcat.errors import ModelError
from lkcat.model.archive import flush
from lkcat.model.file import SHIPPED, load, locate
from lkcat.model.model import Model

log = logging.getLogger(__name__)

UNDO_STEPS = 10
LOCK_SECONDS = 60.0


class SaveError(ModelError):
    """A change that could not be stored. The model is as it was."""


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


def _continued(origin: Path) -> Path | None:
    continuation = _continuation(origin)
    # pathlib's test raises where the home folder cannot be entered, as under `sudo -u`.
    return continuation if os.path.isfile(continuation) else None  # noqa: PTH113


def current_path(name: str | os.PathLike[str]) -> Path:
    """The file of a model's name or path, with all that was taught to it since."""
    origin = _origin(name)
    if (continued := _continued(origin)) is None:
        return origin
    log.info("%s is continued in %s", name, continued)
    if origin.exists() and origin.stat().st_mtime > continued.stat().st_mtime:
        log.warning("%s is newer than what was taught from it; to use it, move %s away", origin, continued)
    return continued


def _fingerprint(path: Path) -> str:
    """Of the contents, from the checksums in the zip's directory; empty when there is no file."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [(member.filename, member.CRC, member.file_size) for member in archive.infolist()]
    except FileNotFoundError:
        return ""
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return "damaged"  # loading it says how
    return hashlib.sha256(repr(members).encode()).hexdigest()[:16]


class ModelStore:
    """A model and its file. With `create`, a missing file is a model of `preset` that knows nothing."""

    def __init__(self, name: str | os.PathLike[str], create: bool = False, preset: str = "fast") -> None:
        self._origin = _origin(name)
        if create and not self.path.exists():
            log.info("starting a new model, to be saved as %s", self._origin)
            self._loaded, self.model = "", Model.empty(preset)
        else:
            self._loaded, self.model = self._read(current_path(name))

    @property
    def path(self) -> Path:
        """The file that holds the model now."""
        return _continued(self._origin) or self._origin

    def change(
        self, what: str, edit: Callable[[Model], Model], proceed: Callable[[], bool] = lambda: True
    ) -> bool:
        """Store `edit` of the newest model as the step `what`, unless `proceed` at last says no."""
        with self._locked() as (target, history):
            staged = history / "staged"
            while True:
                self._catch_up()
                changed = edit(self.model)
                try:
                    changed.save(staged)
                except ModelError as error:
                    raise SaveError(f"{error}; {target} is unchanged") from None
                if _fingerprint(self.path) in (self._loaded, ""):  # `lkcat train` takes no lock
                    break
            fingerprint = _fingerprint(staged)
            self._remember(history, what, fingerprint)
            if not proceed():
                return False
            if target.exists():
                shutil.copymode(target, staged)
            elif target != self._origin:
                log.info("%s must not change, so it is continued in %s", self._origin, target)
            staged.replace(target)
            self._adopt(fingerprint, changed, target)
        return True

    def undoable(self) -> str:
        """The step that `undo` would take back; empty when there is none."""
        with contextlib.suppress(FileNotFoundError):  # another writer may be just undoing it
            if steps := self._steps(self._target()):
                return steps[-1].with_suffix(".txt").read_text("utf-8", "replace")
        return ""

    def undo(self) -> str:
        """Take back the last change, whoever made it, and say what it was."""
        with self._locked() as (target, _):
            if not (what := self.undoable()):
                raise ModelError(f"there is nothing to undo in {self.path}")
            step = self._steps(target)[-1]
            fingerprint, model = self._read(step)
            if target != self._origin and fingerprint == _fingerprint(self._origin):
                target.unlink()
            else:
                shutil.copymode(target, step)
                step.replace(target)
            self._adopt(fingerprint, model, target)
        return what

    def _adopt(self, fingerprint: str, model: Model, target: Path) -> None:
        """The file has been replaced, so nothing from here on may be reported as a failed change."""
        self._loaded, self.model = fingerprint, model
        try:
            flush(target.parent)
        except OSError as error:
            log.warning("%s is saved, but a power cut may yet take the change back: %s", target, error)

    def _target(self) -> Path:
        fixed = self._origin.exists() and (_is_shipped(self._origin) or _is_read_only(self._origin))
        return _continuation(self._origin) if fixed else self.path

    @staticmethod
    def _history(target: Path) -> Path:
        return target.with_name(f".{target.name}.undo")

    @staticmethod
    def _read(path: Path) -> tuple[str, Model]:
        # In this order, a file that is replaced in between is only read once too often.
        return _fingerprint(path), load(path)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[tuple[Path, Path]]:
        target = self._target()
        history = self._history(target)
        try:
            history.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(history / "lock", timeout=LOCK_SECONDS):
                try:
                    yield target, history
                finally:
                    with contextlib.suppress(OSError):  # the next change tries again
                        self._tidy(target)
        except filelock.Timeout:
            raise SaveError(f"another process has been changing {target} for too long; try again") from None
        except OSError as error:
            raise SaveError(f"cannot save {target}: {error.strerror or error}") from None

    def _catch_up(self) -> None:
        if _fingerprint(self.path) not in (self._loaded, ""):
            log.info("%s was changed by another process; going on from there", self.path)
            self._loaded, self.model = self._read(self.path)

    def _remember(self, history: Path, what: str, successor: str) -> None:
        number = 1 + max((int(step.name[:9]) for step in self._all_steps(history)), default=0)
        step = history / f"{number:09}-{successor}.lkcat"
        step.with_suffix(".txt").write_text(what, "utf-8", "replace")
        if self.path.exists():
            flush(Path(shutil.copyfile(self.path, step)))
        else:
            self.model.save(step)
        flush(step.with_suffix(".txt"))
        flush(history)

    @staticmethod
    def _all_steps(history: Path) -> list[Path]:
        return sorted(history.glob("[0-9]" * 9 + "-*.lkcat"))

    def _steps(self, target: Path) -> list[Path]:
        """The earlier models that lead up to the present one, oldest first."""
        chain: list[Path] = []
        successor = _fingerprint(target)
        for step in reversed(self._all_steps(self._history(target))):
            if step.stem[10:] == successor:
                chain.insert(0, step)
                successor = _fingerprint(step)
        return chain

    def _tidy(self, target: Path) -> None:
        """Drop the oldest steps, and what a failure or a killed process left behind."""
        history = self._history(target)
        whole = _fingerprint(target) != "damaged"  # if it is not, the steps are all that the user has left
        steps = self._steps(target)[-UNDO_STEPS:] if whole else self._all_steps(history)
        keep = {"lock", *(step.stem for step in steps)}
        for file in history.iterdir():
            if file.stem not in keep and file.is_file():
                file.unlink()
