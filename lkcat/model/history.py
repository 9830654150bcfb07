"""How a model file is replaced without anything being lost: one lock, a rename, and steps to undo and redo.

A step is a copy of the model, named after its number and the fingerprint of the file that it applies to.
So a step that never took effect, or whose file was overwritten from outside, matches nothing, and a crash at
any moment leaves the history true.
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
from typing import Literal

import filelock

from lkcat.errors import ModelError, SaveError

log = logging.getLogger(__name__)

Direction = Literal["undo", "redo"]

STEPS = 10
"""In each direction."""
LOCK_SECONDS = 60.0
MISSING, DAMAGED = "", "damaged"
_DIGITS = 9


def fingerprint(path: Path) -> str:
    """Of the contents, from the checksums in the zip's directory; else `MISSING` or `DAMAGED`."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [(member.filename, member.CRC, member.file_size) for member in archive.infolist()]
    except FileNotFoundError:
        return MISSING
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return DAMAGED
    return hashlib.sha256(repr(members).encode()).hexdigest()[:16]


def flush(path: Path) -> None:
    """Wait until a file, or the list of names in a folder, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def description(step: Path) -> str:
    """The change that a step takes back or makes again."""
    try:
        return step.with_suffix(".txt").read_text("utf-8", "replace")
    except FileNotFoundError:  # Another writer has just taken the step.
        return "a change"


class History:
    """Of the file `target`. Until that exists, the model is `original`, a file that must not change."""

    def __init__(self, target: Path, original: Path | None = None) -> None:
        self.target, self.original = target, original
        self.folder = target.with_name(f".{target.name}.undo")
        self.staged = self.folder / "staged"
        """Where the holder of the lock may write the next model."""

    @property
    def current(self) -> Path:
        """The file that holds the model now."""
        # pathlib's test raises where the home folder cannot be entered, as under `sudo -u`.
        return self.original if self.original and not os.path.isfile(self.target) else self.target  # noqa: PTH113

    def steps(self, direction: Direction, start: str = "") -> list[Path]:
        """Those that lead away from the fingerprint `start` or the present model, the next one first."""
        chain, wanted = [], start or fingerprint(self.current)
        for step in reversed(self._stored(direction)):
            if wanted in (_applies_to(step), MISSING, DAMAGED):
                chain.append(step)
                wanted = fingerprint(step)
        return chain

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """All the methods below need this."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.folder / "lock", timeout=LOCK_SECONDS):
                self._tidy()
                try:
                    yield
                finally:
                    with contextlib.suppress(OSError):  # The next change tries again.
                        self._tidy()
        except filelock.Timeout:
            raise SaveError(
                f"another process has been changing {self.target} for too long; try again"
            ) from None
        except OSError as error:
            raise SaveError(f"cannot save {self.target}: {error.strerror or error}") from None

    def remember(self, what: str, successor: Path, before: Path | None = None) -> None:
        """Add the step that undoes `put(successor)`, back to `before` or else to the present file."""
        self._add("undo", what, before or self.current, fingerprint(successor))

    def put(self, file: Path) -> None:
        """Make a file in the same file system the model. Once that is done, nothing here fails."""
        if self.target.exists():
            shutil.copymode(self.target, file)
        if self.original and fingerprint(file) == fingerprint(self.original):
            self.target.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                file.unlink()
        else:
            file.replace(self.target)
        try:
            flush(self.target.parent)
        except OSError as error:
            log.warning("%s is saved, but a power cut may yet take the change back: %s", self.target, error)

    def move(self, direction: Direction, check: Callable[[Path], object]) -> str:
        """Go one step, or on to the first copy for which `check` raises no `ModelError`. Says over what."""
        passed = []
        for step in self.steps(direction):
            passed.append(description(step))
            try:
                check(step)
            except ModelError:
                continue
            what, state = ", and ".join(passed), fingerprint(self.current)
            if state == DAMAGED:
                log.warning("the damaged file is kept as %s", self.keep(".damaged"))
            elif state != MISSING:
                self._add("redo" if direction == "undo" else "undo", what, self.current, fingerprint(step))
            self.put(step)
            return what
        raise ModelError(f"there is nothing to {direction} in {self.current}")

    def keep(self, ending: str = ".lkcat") -> Path:
        """A copy of the present file that no later change removes."""
        name = hashlib.sha256(self.current.read_bytes()).hexdigest()[:8]
        return self.copy(self.current, self.folder / "kept" / f"{self.target.stem}-{name}{ending}")

    def copy(self, source: Path, destination: Path) -> Path:
        """Into the history's folder, whole or not at all."""
        destination.parent.mkdir(exist_ok=True)
        flush(partial := Path(shutil.copyfile(source, self.folder / "partial")))
        partial.replace(destination)
        flush(destination.parent)
        return destination

    def _place(self, direction: Direction) -> Path:
        return self.folder if direction == "undo" else self.folder / "redo"

    def _stored(self, direction: Direction, ending: str = ".lkcat") -> list[Path]:
        try:
            return sorted(self._place(direction).glob(f"{'[0-9]' * _DIGITS}-*{ending}"))
        except OSError:  # A folder that cannot be entered has no steps for this user.
            return []

    def _add(self, direction: Direction, what: str, model: Path, applies_to: str) -> None:
        number = 1 + max((int(step.name[:_DIGITS]) for step in self._stored(direction)), default=0)
        step = self._place(direction) / f"{number:0{_DIGITS}}-{applies_to}.lkcat"
        step.parent.mkdir(exist_ok=True)
        step.with_suffix(".txt").write_text(what, "utf-8", "replace")
        flush(step.with_suffix(".txt"))
        self.copy(model, step)

    def _tidy(self) -> None:
        """Drop the oldest steps, and what a failure or a killed process left behind."""
        state = fingerprint(self.current)
        for direction in ("undo", "redo"):
            steps, chain = self._stored(direction), self.steps(direction)
            if steps and _applies_to(steps[-1]) != state == fingerprint(steps[-1]):  # It never took effect.
                steps.pop()
            kept = {step.stem for step in sorted(steps, key=chain.__contains__)[-STEPS:]}
            for file in self._stored(direction, ".*"):
                if file.stem not in kept:
                    file.unlink()
        for name in ("staged", "partial", "empty"):
            (self.folder / name).unlink(missing_ok=True)


def _applies_to(step: Path) -> str:
    return step.stem[_DIGITS + 1 :]
