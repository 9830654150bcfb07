"""What the networks and a model's finder make of one picture, as one list of objects."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lkcat.model.finder.finder import Proposals
from lkcat.model.model import Model
from lkcat.pictures.box import Box
from lkcat.pictures.overlap import overlaps, rounded
from lkcat.pictures.pixels import Image, as_bgr
from lkcat.pictures.proposals import outline_boxes
from lkcat.scene.detection.detector import WORTH_A_TRACK
from lkcat.scene.detection.learned.search import Search

_OUTLINES = 300
_ONE_OBJECT = 0.6
"""IoU from which one of the finder's boxes and a proposed one are the same object."""
_LEAST_SIDE = 8
_LEAST_OBJECTNESS = 0.01


@dataclass(frozen=True, eq=False)
class Findings:
    """The first objects are those of `search`, in its order."""

    search: Search | None
    """None where the networks do not run."""
    model: Model
    boxes: NDArray
    """Left, top, right and bottom, in shares of the picture."""
    objectness: NDArray
    recognised: list[dict[str, float]]
    """For each object, the finder's chances under that model's names."""

    def box(self, index: int, width: int, height: int) -> Box:
        return rounded(self.boxes[index] * (width, height, width, height))


def findings(picture: Image, search: Search | None, model: Model, segments: NDArray | None) -> Findings:
    """`segments` are the boxes of depth, in shares of the picture. Without depth, outlines are proposed."""
    size, proposals = np.tile(picture.shape[1::-1], 2), Proposals()
    boxes, objectness = proposals.learned, proposals.objectness
    if segments is not None:
        proposals = proposals._replace(segments=segments * size)
    elif model.finder:
        boxes, objectness = outline_boxes(as_bgr(picture), _OUTLINES)
        proposals = proposals._replace(outlines=boxes)
    if search:
        boxes, objectness = search.boxes * size, search.objectness
        usable = (boxes[:, 2:] - boxes[:, :2]).min(axis=1) > _LEAST_SIDE
        proposals = proposals._replace(learned=boxes[usable], objectness=objectness[usable])
    recognised: list[dict[str, float]] = [{} for _ in boxes]
    places, is_free = [*boxes], np.ones(len(boxes), bool)
    for box, chances in model.find(picture, proposals):
        fit = overlaps(box[None], boxes)[0][0] * is_free
        if fit.max(initial=0) < _ONE_OBJECT:
            places.append(box)
            recognised.append(chances)
            continue
        is_free[partner := fit.argmax()], recognised[partner] = False, chances
        is_better_known = max(chances.values()) < WORTH_A_TRACK or objectness[partner] >= WORTH_A_TRACK
        places[partner] = boxes[partner] if search and is_better_known else box
    objectness = np.append(objectness, np.full(len(places) - len(boxes), _LEAST_OBJECTNESS))
    return Findings(search, model, (np.reshape(places, (-1, 4)) / size).clip(0, 1), objectness, recognised)
