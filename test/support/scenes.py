"""A small desk, and a model that goes by colour, so that tests of the scene do not rest on recognition."""

from functools import cache

import numpy as np

from lkcat.model.prediction import Prediction
from lkcat.model.presets import preset_settings
from lkcat.pictures.box import Box
from lkcat.pictures.colours import NAMES, colour_shares
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.pipeline import Pipeline, PipelineSettings
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import OPTICAL_FRAME, START, Desk, Item, look_at, make_thing, photograph

SIZE = (320, 240)
CUP = Item(make_thing("cup", 1, colour="red", plain=True), -0.15, 0.0, yaw=90)
BOX = Item(make_thing("box", 1, colour="blue"), 0.12, 0.05, yaw=30)
DESK = Desk([CUP, BOX], seed=1)
SLOW = 20.5
"""The cost of a model with the learned cue."""


class PaintModel:
    """Calls red things cups, blue things boxes and green things bottles."""

    settings = preset_settings("fast")
    finder, findable, own_categories, has_own_background = None, frozenset(), frozenset(), False

    def __init__(self, cost=0.35, categories=("cup", "box", "bottle")):
        self.cost, self.categories, self.synonyms, self.kinds = cost, categories, {}, {}

    def names_since(self, earlier):
        return dict(zip(earlier.categories, self.categories, strict=True))

    def classify(self, pixels, box=None):
        box = box or Box(0, 0, pixels.width, pixels.height)
        shares = colour_shares(pixels.image()[box.slices].reshape(-1, 3))
        paints = [shares[NAMES.index(name)] for name in ("red", "blue", "green")]
        return self.decide(
            {name: min(2.5 * share, 1) for name, share in zip(self.categories, paints, strict=True)}, box
        )

    def decide(self, scores, box):
        best = max(scores, key=scores.get)
        return Prediction(best if scores[best] > 0.6 else None, best, scores[best], scores, box)


def pipeline(cost=0.35, live=False, **settings):
    return Pipeline(PaintModel(cost), PipelineSettings(**settings), live)


@cache
def shot():
    return photograph(DESK, look_at(0.8), SIZE)


def frame(seconds=0.0, image=None, frame_id=OPTICAL_FRAME):
    return Frame(
        START + round(seconds * SECOND), frame_id, ArrayPixels(shot().image if image is None else image)
    )


def depth(seconds=0.0, metres=None, frame_id=OPTICAL_FRAME):
    return Depth(START + round(seconds * SECOND), frame_id, shot().depth if metres is None else metres)


def one_result(*messages, **settings):
    """The last result, after the usual camera_info."""
    return list(pipeline(**settings).feed([shot().camera, *messages]))[-1]


def the(category, result):
    (found,) = [found for found in result.detections if found.prediction.category == category]
    return found


def apart(a, b):
    return float(np.linalg.norm(np.subtract(a, b)))
