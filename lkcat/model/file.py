"""Finding and opening a model file, which docs/model-format.md describes."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from lkcat.errors import ModelError
from lkcat.model import archive
from lkcat.model.history import History, fingerprint
from lkcat.model.model import Model
from lkcat.paths import expanded

SHIPPED = Path(__file__).parent / "shipped"


def locate(name: str | os.PathLike[str]) -> Path:
    """The file of a shipped model's name, or a path made absolute."""
    shipped = {path.stem: path for path in SHIPPED.glob("*.lkcat")}
    return shipped.get(str(name)) or expanded(name).absolute()


def load(name: str | os.PathLike[str]) -> Model:
    """Open a model file, or a shipped model by its name, such as `office`."""
    if not str(name).strip():
        raise ModelError("no model is named: give the path of a .lkcat file, or office")
    path = locate(name)
    try:
        state = fingerprint(path)  # First, so that a file that is replaced in between is not taken for read.
        model = Model.restored(*archive.read(path))
    except FileNotFoundError:
        raise ModelError(
            f"there is no model at {path}: check the path, or make one with `lkcat train`"
        ) from None
    except OSError as error:
        raise ModelError(f"cannot read the model {path}: {error.strerror or error}") from None
    except ModelError:
        raise
    except archive.DAMAGE as error:
        cause = " ".join(str(error).split())[:200]
        remedy = "copy or train it again"
        if History(path.resolve()).steps("undo"):
            remedy = f"`lkcat undo {shlex.quote(str(path))}` brings back its last whole copy"
        raise ModelError(f"{path} is cut off, damaged or no model ({cause}): {remedy}") from None
    model.files[path.resolve()] = state
    return model
