"""The public data sets and the splits that docs/results.md names."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lkcat.model import cues
from lkcat.model.model import Model
from lkcat.model.prediction import Prediction
from lkcat.pictures.files import open_picture, read_picture
from lkcat.pictures.folders import labelled_pictures
from lkcat.workflows.evaluate import Share

Pictures = dict[str, list]
Answers = list[tuple[str, Prediction]]


def office(data: Path) -> tuple[Pictures, Pictures]:
    """The first 60% of each office-webcam folder, and the rest."""
    folders = labelled_pictures(data / "office-webcam").items()
    return (
        {name: paths[: int(0.6 * len(paths))] for name, paths in folders},
        {name: paths[int(0.6 * len(paths)) :] for name, paths in folders},
    )


def masked_eth80(data: Path) -> Pictures:
    """For each category 10 objects of 41 views, on black."""

    def masked(path: Path) -> np.ndarray:
        mask = data / "eth80-masks" / path.relative_to(data / "eth80").with_suffix(".png")
        return read_picture(path) * (read_picture(mask) > 0)

    return {
        name: [masked(path) for path in paths] for name, paths in labelled_pictures(data / "eth80").items()
    }


def splits(data: Path, protocol: str) -> Iterator[tuple[Pictures, Pictures]]:
    """The training and test pictures of each fold."""
    if protocol == "eth80":
        views = masked_eth80(data).items()
        for first in range(0, 410, 41):
            train = {name: own[:first] + own[first + 41 :] for name, own in views}
            yield train, {name: own[first : first + 41] for name, own in views}
    elif protocol == "same-room":
        yield office(data)
    else:
        source = {"web-to-office": "caltech", "catalogue-to-office": "office-amazon"}[protocol]
        yield labelled_pictures(data / source), labelled_pictures(data / "office-webcam")


def answers(model: Model, pictures: Pictures) -> Answers:
    return [
        (name, model.classify(open_picture(picture) if isinstance(picture, Path) else picture))
        for name, own in pictures.items()
        for picture in own
    ]


def share(outcomes: Sequence[bool]) -> Share:
    return Share(sum(outcomes), len(outcomes))


def show(outcomes: Sequence[bool]) -> str:
    return f"{np.mean(outcomes):.1%} ({sum(outcomes)}/{len(outcomes)})"


def remember_embeddings() -> None:
    """Run the network once for each crop, however many models see it. Not for timing."""
    embedder, known = cues.embedder, {}

    def remembering(settings):
        def embed(crop):
            key = settings, hashlib.sha256(crop.tobytes()).digest()
            if key not in known:
                known[key] = embedder(settings)(crop)
            return known[key]

        return embed

    cues.embedder = remembering
