"""Which pixels of a crop are the object that is being shown, and not the desk or the hand.

All pictures here are `SIDE` pixels square. Where the evidence is poor there is no mask, since a
wrong one would teach half an object.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from scipy import ndimage

from lkcat.pictures.pixels import Image, Mask, Metres

SIDE = 80
_MIDDLE = (slice(SIDE // 3, -SIDE // 3),) * 2
_RIM = np.pad(np.zeros((SIDE - 4, SIDE - 4), bool), 2, constant_values=True)
_DEPTH_BAND = 0.35
"""How much farther than its front an object that fills the crop can reach, as a share of its distance."""
_CHANGE = 20
"""Grey levels by which a pixel of a still background does not differ from its median."""
_SKIN_YCRCB = (30, 135, 85), (255, 175, 127)


def from_depth(image: Image, depth: Metres) -> Mask | None:
    """What is held up in front of everything else."""
    middle = depth[_MIDDLE][np.isfinite(depth[_MIDDLE])]
    if middle.size < depth[_MIDDLE].size / 4:
        return None
    nearest_valid = ndimage.distance_transform_edt(
        np.isnan(depth), return_distances=False, return_indices=True
    )
    behind_front = depth[tuple(nearest_valid)] / np.percentile(middle, 25) - 1
    return _object(image, behind_front < _DEPTH_BAND, behind_front < 2.5 * _DEPTH_BAND)


def from_motion(images: Sequence[Image]) -> list[Mask | None]:
    """What moves before a camera that stands still: whatever differs from the median of all views."""
    background = np.median(images, axis=0).astype(np.uint8)
    masks: list[Mask | None] = []
    for image in images:
        changed = np.asarray(cv2.absdiff(image, background)).max(axis=2) > _CHANGE
        still_camera = changed[_RIM].mean() < 0.25
        masks.append(
            _object(image, _grown(image, changed)) if still_camera and changed.mean() > 0.02 else None
        )
    return masks


def _grown(image: Image, changed: Mask) -> Mask:
    """Plain parts of an object look the same after a turn; GrabCut adds them by their colour."""
    hull = np.zeros(changed.shape, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero((changed & ~_RIM).view(np.uint8))), (1,))
    labels = np.where(hull, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[_RIM & ~changed] = cv2.GC_BGD
    cv2.grabCut(image, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 1, cv2.GC_INIT_WITH_MASK)
    return labels == cv2.GC_PR_FGD


def _object(image: Image, foreground: Mask, with_arm: Mask | None = None) -> Mask | None:
    """The central part of the foreground, without the hand. An arm may lead further back, in `with_arm`."""
    whole = _central_part(foreground)
    hands = _hands(image, whole if with_arm is None else _central_part(with_arm))
    rests = (_central_part(_morph(whole & ~hand, cv2.MORPH_OPEN, 3)) for hand in hands)
    mask = next((rest for rest in rests if rest.sum() > 0.4 * whole.sum()), whole)
    plausible = mask[_MIDDLE].mean() > 0.2 and mask[_RIM].mean() < 0.2
    return ndimage.binary_fill_holes(mask) if plausible else None


def _hands(image: Image, foreground: Mask) -> Iterator[Mask]:
    """Guesses at what reaches in from the edge, the boldest first.

    That is skin, and whatever has the colour of the arm, sleeve or glove there. The second guess
    spares an object of a colour like skin.
    """
    entry = foreground & _morph(_RIM, cv2.MORPH_DILATE, 3)
    if not entry.any():
        return
    colours = cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)
    skin = cv2.inRange(colours, *map(np.array, _SKIN_YCRCB)) > 0
    arm = (np.abs(colours - np.median(colours[entry], axis=0)) < (40, 8, 8)).all(axis=2)
    for coloured in (skin | arm, arm):
        parts, _ = ndimage.label(_morph(foreground & coloured, cv2.MORPH_CLOSE, 3))
        yield np.isin(parts, parts[entry & (parts > 0)])


def _central_part(mask: Mask) -> Mask:
    parts, _ = ndimage.label(mask)
    counts = np.bincount(parts[_MIDDLE].ravel(), minlength=2)[1:]
    return parts == 1 + counts.argmax()


def _morph(mask: Mask, operation: int, width: int) -> Mask:
    return cv2.morphologyEx(mask.astype(np.uint8), operation, np.ones((width, width), np.uint8)) > 0
