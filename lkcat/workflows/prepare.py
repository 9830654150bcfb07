"""Does beforehand what a first start would have to wait for, or need a network for."""

from __future__ import annotations

import numpy as np

from lkcat.errors import SetupError
from lkcat.messages import decode
from lkcat.model.finder import description
from lkcat.model.model import Model
from lkcat.model.train import train
from lkcat.networks import byte_pairs, common_objects, open_vocabulary
from lkcat.networks.built import Built, needing_the_extra
from lkcat.networks.weights import Published
from lkcat.pictures.surfaces import trinket
from lkcat.scene.pipeline import Pipeline, PipelineSettings

_DETECTOR = open_vocabulary.VISION, open_vocabulary.TEXT, byte_pairs.MERGES, common_objects.GRAPH


def _needs(model: Model, settings: PipelineSettings) -> list[Built]:
    cue = [model.settings.learned.graph, description.LEARNED.graph] * (model.settings.cues.learned > 0)
    return [*cue, *_DETECTOR * settings.uses_detector(model)]


def downloads(model: Model, settings: PipelineSettings) -> list[Published]:
    """The files that preparing a model will fetch."""
    sources = {
        source for built in _needs(model, settings) if not built.path.is_file() for source in built.sources
    }
    with needing_the_extra():
        return sorted(source for source in sources if source.needs_download)


def prepare_model(model: Model, settings: PipelineSettings) -> None:
    """Fill the caches with all that a model needs to run on a camera's frames."""
    for built in _needs(model, settings):
        built.content()
        if built.kept() is None:
            raise SetupError(
                f"cannot keep the network in {built.path.parent}: set XDG_CACHE_HOME to a writable folder"
            )
    Pipeline(model, settings).warm_up()
    decode.warm_up()


def prepare_preset(preset: str, settings: PipelineSettings) -> None:
    """The same for any model of a preset, and for its training, by training a small one."""
    rng = np.random.default_rng(0)
    prepare_model(
        train({name: [trinket(128, rng) for _ in range(3)] for name in ("a", "b")}, preset), settings
    )
