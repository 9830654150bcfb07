"""Does beforehand what a first start would have to wait for, or need a network for."""

from __future__ import annotations

import numpy as np

from lkcat.errors import SetupError
from lkcat.messages import decode
from lkcat.model.model import Model
from lkcat.model.train import train
from lkcat.networks.cache import graph_path, read_graph
from lkcat.pictures.surfaces import trinket
from lkcat.scene.pipeline import Pipeline, PipelineSettings


def prepare_model(model: Model) -> None:
    """Fill the caches with all that a model needs to run on a camera's frames."""
    Pipeline(model, PipelineSettings()).warm_up()
    decode.warm_up()
    if model.settings.cues.learned and not read_graph(path := graph_path(model.settings.learned.size)):
        raise SetupError(f"cannot keep the network in {path.parent}: set XDG_CACHE_HOME to a writable folder")


def prepare_preset(preset: str) -> None:
    """The same for any model of a preset, and for its training, by training a small one."""
    rng = np.random.default_rng(0)
    prepare_model(train({name: [trinket(128, rng) for _ in range(3)] for name in ("a", "b")}, preset))
