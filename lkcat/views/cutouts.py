"""What a model took for the object in its teaching pictures."""

from __future__ import annotations

from collections.abc import Collection

import cv2
import numpy as np

from lkcat.errors import ModelError
from lkcat.learning.sampling import spread
from lkcat.model.model import Model
from lkcat.pictures.box import Box
from lkcat.pictures.cutout import Cutout
from lkcat.pictures.overlap import edges
from lkcat.pictures.patches import Patches
from lkcat.pictures.pixels import Image
from lkcat.views.overlay import KNOWN, caption

_SIDE, _GAP, _MARGIN, _COLUMNS = 128, 4, 0.25, 10
_MOST_TILES = 600
_DIMMED, _PAGE = 0.35, 40


def marked(cutout: Cutout, side: int = _SIDE) -> Image:
    """A square around the object, which is outlined, with all else dimmed."""
    reach = max(cutout.box[2:])
    image, mask = (
        Patches(np.pad(np.atleast_3d(part), ((reach, reach), (reach, reach), (0, 0))).squeeze()).around(
            edges(cutout.box) + reach, side, _MARGIN, square=True
        )
        for part in (cutout.image, cutout.mask * np.uint8(255))
    )
    tile = np.where(mask > 127, image, _DIMMED * image).astype(np.uint8)
    outline = cv2.findContours((mask[..., 0] > 127).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return np.asarray(cv2.drawContours(tile, outline, -1, KNOWN, 1, cv2.LINE_AA), np.uint8)


def cutout_sheet(model: Model, names: Collection[str] = ()) -> Image:
    """Some rows for each category, or for these alone."""
    groups = {name: [view for view in model.views(name) if view.cutout] for name in names or model.categories}
    if not (groups := {name: views for name, views in groups.items() if views}):
        raise ModelError("the model keeps no picture of an object to show")
    rows, step, columns = [], _SIDE + _GAP, min(max(map(len, groups.values())), _COLUMNS)
    for name, views in list(groups.items())[:_MOST_TILES]:
        chosen = spread(len(views), max(_MOST_TILES // len(groups), 1))
        block = np.full((-(-len(chosen) // columns) * step + _GAP, columns * step + _GAP, 3), _PAGE, np.uint8)
        for place, at in enumerate(chosen):
            square = Box(_GAP + place % columns * step, _GAP + place // columns * step, _SIDE, _SIDE)
            block[square.slices] = marked(views[at].decoded_cutout())
        caption(block, Box(_GAP, 0, 0, 0), name, KNOWN, 1)
        rows.append(block)
    return np.vstack(rows)
