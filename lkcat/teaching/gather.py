"""Choosing the views of a live object that are worth learning."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from lkcat.pictures.box import Box
from lkcat.pictures.cutout import Cutout, Shown, cut_out, reduced
from lkcat.pictures.framing import bounds, resized_mask
from lkcat.pictures.pixels import ArrayPixels, Image, Mask, as_bgr
from lkcat.pictures.resize import resize
from lkcat.scene.result import Detection, Result, middle_third
from lkcat.scene.stamps import SECOND
from lkcat.teaching import foreground

if TYPE_CHECKING:
    from lkcat.model.model import Model

MIN_SIDE = 24
"""Pixels that an object must span."""
MIN_CONTRAST = 2.5
"""Grey levels per pixel at the strongest edges, after smoothing."""
MIN_SHARPNESS = 1.4
SAME_VIEW = 10.0
"""Grey levels by which the most changed pixels of a view must differ from those of every kept one."""
NEW_VIEW = 0.5
"""The distance from every kept view, over its own contrast, at which a view is kept without a pause."""
PAUSE = 0.3
"""Seconds between views that are only a little different, so that they spread over the user's turn."""
DEPTH_SKEW = SECOND // 15
"""Older depth no longer outlines an object that is being turned."""
_JUDGED_SIDE, _THUMBNAIL_SIDE = 128, 24  # Pixels at which sharpness is judged at most, and novelty.
_KEPT_SIDE = 448  # Pixels at which the centre crop is kept, at most.
_BLUR = 2.0  # Sigma in pixels of the blur that edges are held against.
_DIAGONAL = 0.8  # Weight of a diagonal step, which is longer.
_CHANGED_PIXELS = 1 / 30  # A handle that turns changes no more of a view than this.
_USUAL_SHARPNESS = 1 / 3  # Of what the kept views are sharper than a smear, how much a new one needs.
_FILLS_THE_CROP = 0.75  # An object that spans more of the crop needs no tighter copy.


class Refusal(Enum):
    """Why a view was not kept. The value tells the user what to do."""

    BLURRED = "move it more slowly"
    FEATURELESS = "hold the object in the crop, in good light"
    REPEATED = "turn the object"
    SMALL = "bring it closer"
    HIDDEN = "bring the object back into view"


@dataclass(frozen=True, eq=False)
class MaskedCrop:
    """A crop as the model takes it, and the object's pixels in it where they are known."""

    crop: Image
    mask: Mask | None = None
    cutout: Cutout | None = None
    """For the finder."""


def shown_in(result: Result, found: Detection | None = None) -> Shown:
    """One object or the centre crop, in a small copy of its surroundings that outlasts the frame."""
    pixels = result.frame.pixels
    if found is None:
        square = result.prediction.box.intersection(Box(0, 0, pixels.width, pixels.height))
        return Shown(ArrayPixels(reduced(pixels, _KEPT_SIDE**2, square)))
    others = [one.box for one in result.detections if one is not found and one.category]
    image, box = Shown(pixels, box=found.box, others=others).reduced()
    own, mask = found.box_mask(), np.zeros(image.shape[:2], bool)
    if box and own is not None:
        mask[box.slices] = resized_mask(ndimage.binary_fill_holes(own), box.width, box.height)
    return Shown(ArrayPixels(image), mask, box)


def view_of(model: Model, result: Result, found: Detection | None = None) -> MaskedCrop:
    """The view of one object, or of the centre crop."""
    pixels = result.frame.pixels
    if found is None:
        return MaskedCrop(model.crop(pixels))
    own = found.box_mask()
    mask = None if own is None else _cut_mask(model, _pasted(result, found.box, own), found.box)
    return MaskedCrop(model.crop(pixels, found.box), mask)


def _pasted(result: Result, box: Box, mask: Mask) -> Mask:
    """An object's mask over the whole picture, without the holes that depth leaves in it."""
    filled, pixels = ndimage.binary_fill_holes(mask).view(np.uint8), result.frame.pixels
    shift = np.array([[1, 0, box.x], [0, 1, box.y]], float)
    return cv2.warpAffine(filled, shift, (pixels.width, pixels.height), flags=cv2.INTER_NEAREST) > 0


def _cut_mask(model: Model, mask: Mask, box: Box | None) -> Mask:
    return np.atleast_3d(model.crop(mask.view(np.uint8) * np.uint8(255), box))[..., 0] > 127


def _scaled(mask: Mask, side: int) -> Mask:
    return resized_mask(mask, side, side)


def _small(image: Image, side: int) -> Image:
    return as_bgr(resize(image, side, side))


def edge_quality(image: Image, mask: Mask | None = None) -> tuple[float, float]:
    """The contrast of the strongest edges, and their sharpness in the worst of four directions.

    Sharpness is how many times steeper they are than after a blur: about 3 for a clean
    step and 1 for a smear, however few edges there are. So a plain white cup passes.
    """
    grey = image.astype(np.float32) if image.ndim == 2 else image.astype(np.float32).mean(axis=2)
    near = np.ones(grey.shape, bool) if mask is None else cv2.dilate(mask.view(np.uint8), np.ones((5, 5))) > 0
    near = near[1:, 1:]

    def steepest(level: NDArray) -> NDArray:
        a, b, c, d = level[1:, 1:], level[1:, :-1], level[:-1, 1:], level[:-1, :-1]
        steps = np.abs([(a - b)[near], (a - c)[near], (a - d)[near] * _DIAGONAL, (b - c)[near] * _DIAGONAL])
        few = min(len(grey), steps.shape[1])
        return np.partition(steps, -few, axis=1)[:, -few:].mean(axis=1)

    if not near.any():
        return 0.0, 0.0
    smooth = steepest(cv2.GaussianBlur(grey, (0, 0), _BLUR))
    return float(smooth.max()), float((steepest(grey) / np.maximum(smooth, 1e-3)).min())


@dataclass(frozen=True, eq=False)
class _Kept:
    view: MaskedCrop
    thumbnail: NDArray[np.float32]
    sharpness: float
    shown: Shown
    """At a higher resolution, to frame the object anew."""


class Gatherer:
    """Keeps sharp, distinct views of one track, or of the object in the crop when `track` is None."""

    def __init__(self, model: Model, track: int | None = None, background: bool = False) -> None:
        self.refused: Counter[Refusal] = Counter()
        self.taken_for: list[str | None] = []
        """What the model already calls the views that were kept."""
        self._model, self._track, self._background = model, track, background
        self._kept: list[_Kept] = []
        self._last_kept = -PAUSE

    def __len__(self) -> int:
        return len(self._kept)

    def offer(self, result: Result, seconds: float) -> Refusal | None:
        """Keep this frame's view, or say why not."""
        refusal = self._consider(result, seconds)
        if refusal:
            self.refused[refusal] += 1
        return refusal

    def views(self) -> list[MaskedCrop]:
        """What to learn. A view of the crop is also framed tightly, as it will be when found on a table."""
        kept = list(self._kept)
        if self._track is None and not self._background and len(kept) > 2:
            masks = [k.view.mask for k in kept]
            if sum(mask is not None for mask in masks) < len(kept) / 2:
                masks = foreground.from_motion([_small(k.view.crop, foreground.SIDE) for k in kept])
            side = len(kept[0].view.crop)
            kept = [
                k if mask is None else replace(k, view=MaskedCrop(k.view.crop, _scaled(mask, side)))
                for k, mask in zip(kept, masks, strict=True)
            ]
        shown = [k.shown if self._track is not None else k.shown._replace(mask=k.view.mask) for k in kept]
        cutouts = [*map(Cutout.of_background, shown)] if self._background else cut_out(shown)
        views = [replace(k.view, cutout=cutout) for k, cutout in zip(kept, cutouts, strict=True)]
        if self._model.settings.cues.learned and self._model.settings.train.scenes:
            return views  # Framed copies would double the network's work, and its finder does without them.
        return views + [view for k in kept if (view := self._framed(k))]

    def _consider(self, result: Result, seconds: float) -> Refusal | None:
        found = next((d for d in result.detections if d.track == self._track), None)
        if self._track is not None and found is None:
            return Refusal.HIDDEN
        prediction, box = (
            (found.prediction, found.box) if found else (result.prediction, result.prediction.box)
        )
        side = min(max(box.width, box.height), _JUDGED_SIDE)
        if side < MIN_SIDE:
            return Refusal.SMALL
        view = view_of(self._model, result, found)
        thumbnail = _small(view.crop, _THUMBNAIL_SIDE).astype(np.float32).ravel()
        thumbnail -= thumbnail.mean()
        if self._repeats(thumbnail, seconds):
            return Refusal.REPEATED
        if found is None and not self._background:
            view = MaskedCrop(view.crop, self._mask_in_crop(result, view.crop))
        mask = None if view.mask is None else _scaled(view.mask, side)
        contrast, sharpness = edge_quality(resize(view.crop, side, side), mask)
        if contrast < MIN_CONTRAST:
            return Refusal.FEATURELESS
        usual = np.median([k.sharpness for k in self._kept]) if self._kept else 1.0
        if sharpness < max(MIN_SHARPNESS, 1 + (usual - 1) * _USUAL_SHARPNESS):
            return Refusal.BLURRED
        self._kept.append(_Kept(view, thumbnail, sharpness, shown_in(result, found)))
        self._last_kept = seconds
        self.taken_for.append(prediction.category)
        return None

    def _repeats(self, thumbnail: NDArray[np.float32], seconds: float) -> bool:
        if not self._kept:
            return False
        differences = np.abs(np.array([k.thumbnail for k in self._kept]) - thumbnail)
        few = int(thumbnail.size * _CHANGED_PIXELS)
        if np.partition(differences, -few, axis=1)[:, -few:].mean(axis=1).min() < SAME_VIEW:
            return True
        quite_new = np.linalg.norm(differences, axis=1).min() > NEW_VIEW * np.linalg.norm(thumbnail)
        return not quite_new and seconds - self._last_kept < PAUSE

    def _mask_in_crop(self, result: Result, crop: Image) -> Mask | None:
        """The object that is held up in the middle of the crop, or else the one that stands there."""
        if result.depth is None or abs(result.depth.stamp - result.frame.stamp) > DEPTH_SKEW:
            return None
        square = result.prediction.box
        scale = result.depth.metres.shape[1] / result.frame.pixels.width
        steps = (np.arange(foreground.SIDE) + 0.5) * square.width / foreground.SIDE
        rows, columns = (((start + steps) * scale).astype(int) for start in (square.y, square.x))
        depth = result.depth.metres.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
        if (held := foreground.from_depth(_small(crop, foreground.SIDE), depth)) is not None:
            return _scaled(held, len(crop))
        middle = middle_third(square)
        found = max(result.detections, key=lambda d: d.box.intersection(middle).area, default=None)
        own = found.box_mask() if found and found.box.intersection(middle).area > middle.area / 4 else None
        return (
            _cut_mask(self._model, _pasted(result, found.box, own), None)
            if found and own is not None
            else None
        )

    def _framed(self, kept: _Kept) -> MaskedCrop | None:
        if self._track is not None or kept.view.mask is None:
            return None
        side = kept.shown.pixels.width
        mask = _scaled(kept.view.mask, side)
        box = bounds(mask)
        if not MIN_SIDE < max(box.width, box.height) < _FILLS_THE_CROP * side:
            return None
        return MaskedCrop(self._model.crop(kept.shown.pixels, box), _cut_mask(self._model, mask, box))
