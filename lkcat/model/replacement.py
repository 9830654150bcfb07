"""Saving a whole model over whatever file is there, as `lkcat train` and `Model.save` do."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import shlex
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from lkcat.errors import ModelError, SaveError
from lkcat.model import archive
from lkcat.model.history import MISSING, History, description, fingerprint, flush
from lkcat.paths import expanded

log = logging.getLogger(__name__)

_NAMED_LOSSES = 5


class Replacement:
    """Make it before the work begins: a change that another writer saves from then on is not overwritten.

    `read_as` is the file's fingerprint when the new model's ancestor was read from it, if that is so.
    """

    def __init__(self, path: str | os.PathLike[str], read_as: str | None = None) -> None:
        self.target = expanded(path).resolve()
        self._is_edit = read_as is not None
        self._expected = fingerprint(self.target) if read_as is None else read_as

    def save(self, write: Callable[[Path], None], what: str) -> str:
        """Put the file that `write` makes in place, with the undo step `what`. Gives its fingerprint."""
        target = self.target
        partial = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
        try:
            if target.is_dir():
                raise ModelError(f"cannot write {target}: it is a folder")
            write(partial)
            written = fingerprint(partial)
            try:
                os.link(partial, target)  # Only a new file, which needs neither a lock nor a history.
            except OSError:
                self._replace(partial, what)
            flush(target.parent)
        except OSError as error:
            raise ModelError(f"cannot write {target}: {error.strerror or error}") from None
        finally:
            with contextlib.suppress(OSError):
                partial.unlink()
        return written

    def _replace(self, new: Path, what: str) -> None:
        history = History(self.target)
        try:
            with history.locked():
                state, warning = fingerprint(self.target), ""
                if state not in (self._expected, MISSING, fingerprint(new)):
                    step = "".join(f" ({description(step)})" for step in history.steps("undo")[:1])
                    raise SaveError(f"another writer has changed {self.target} meanwhile{step}")
                if state not in (MISSING, fingerprint(new)):
                    warning = self._losses(history, new)
                    history.remember(what, new)
                history.put(new)
        except SaveError as error:
            beside = new.replace(self.target.with_stem(f"{self.target.stem}-{fingerprint(new)[:8]}"))
            raise SaveError(f"{error}; it is left as it is, and the new model is saved as {beside}") from None
        if warning:
            log.warning("%s", warning)

    def _losses(self, history: History, new: Path) -> str:
        """What the new file lacks, and how to get it back. Taught views may exist nowhere else."""
        staying = {view.id for view in archive.listed_views(new)}
        dropped = [view for view in archive.listed_views(self.target) if view.id not in staying]
        if not dropped:
            return ""
        taught = [
            view for view in dropped if re.fullmatch("[0-9a-f]{16}", view.object)
        ]  # `Model.teach` names it so.
        counts = Counter(view.category for view in dropped)
        names = list(dict.fromkeys(view.category for view in (*taught, *dropped)))
        listed = ", ".join(f"{counts[name]} of {name}" for name in names[:_NAMED_LOSSES])
        listed += f", and those of {len(names) - _NAMED_LOSSES} more" * (len(names) > _NAMED_LOSSES)
        copy = f", and the old model stays in {history.keep()}" if taught and not self._is_edit else ""
        undo = f"lkcat undo {shlex.quote(str(self.target))}"
        return f"views dropped from {self.target.name}: {listed}; `{undo}` brings them back{copy}"
