"""Checks of a model: whether it loads, runs on this machine and has enough to go on."""

from __future__ import annotations

from collections.abc import Generator

import lkcat
from lkcat.errors import LkcatError
from lkcat.model.model import Model
from lkcat.scene.pipeline import Pipeline
from lkcat.teaching.store import current_path
from lkcat.workflows.doctor.finding import Finding

FEW_VIEWS = 5


def check_model(name: str) -> Generator[Finding, None, Model | None]:
    """Returns the model if it works."""
    try:
        model = lkcat.load(path := current_path(name))
        Pipeline(model).prepare_for(model)
    except (LkcatError, OSError) as error:
        yield Finding.of_error("model", error, "copy the file again, or train it anew with `lkcat train`")
        return None
    yield Finding("ok", "model", f"{path} runs: preset {model.preset}, {len(model.categories)} categories")
    if not model.categories:
        yield Finding("warning", "model", "it knows nothing yet", "teach it with `lkcat teach`")
    if thin := [category for category in model.categories if len(model.views(category)) < FEW_VIEWS]:
        message = f"fewer than {FEW_VIEWS} views of {', '.join(thin)}"
        yield Finding("warning", "model", message, "add views from other sides with `lkcat teach`")
    return model
