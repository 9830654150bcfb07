"""Which pixels of a crop are the object that is being shown, and not the desk or the hand.

All pictures here are `SIDE` pixels square. Where the evidence is poor there is no mask, since a
wrong one would teach half an object. The constants are measured only with the simulated hand of
`benchmarks/teaching.py`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from lkcat.pictures.pixels import Image, Mask, Metres

SIDE = 80
_MIDDLE = (slice(SIDE // 3, -SIDE // 3),) * 2
_RIM = np.pad(np.zeros((SIDE - 4, SIDE - 4), bool), 2, constant_values=True)


class _Cutout(NamedTuple):
    min_depth: float = 0.25  # share of the crop's middle that must have depth
    front_percentile: float = 25  # of that depth, taken as the object's front
    object_depth: float = 0.35  # how far the object reaches behind its front, as a share of its distance
    arm_depth: float = 0.875  # the same for the arm
    change: int = 20  # grey levels from the median over which a pixel has changed
    min_changed: float = 0.02  # share of the crop
    max_rim_changed: float = 0.25  # share of the rim, from which the camera has moved
    min_rest: float = 0.4  # share of the foreground that must be left without the hand
    min_middle: float = 0.2  # share of the middle that a mask must cover
    max_rim: float = 0.2  # share of the rim that it may cover
    skin: tuple[tuple[int, ...], ...] = (30, 135, 85), (255, 175, 127)  # lowest and highest Y, Cr, Cb
    arm_spread: tuple[int, ...] = (40, 8, 8)  # Y, Cr and Cb around the arm's median colour


_CUT = _Cutout()


def from_depth(image: Image, depth: Metres) -> Mask | None:
    """The mask of an object that is held up in front of everything else."""
    middle = depth[_MIDDLE][np.isfinite(depth[_MIDDLE])]
    if middle.size < _CUT.min_depth * depth[_MIDDLE].size:
        return None
    nearest_valid = ndimage.distance_transform_edt(
        np.isnan(depth), return_distances=False, return_indices=True
    )
    behind_front = depth[tuple(nearest_valid)] / np.percentile(middle, _CUT.front_percentile) - 1
    return _object(image, behind_front < _CUT.object_depth, behind_front < _CUT.arm_depth)


def from_motion(images: Sequence[Image]) -> list[Mask | None]:
    """A mask for each view of a still camera, by background subtraction with the median of all views."""
    background = np.median(images, axis=0).astype(np.uint8)
    masks: list[Mask | None] = []
    for image in images:
        changed = np.asarray(cv2.absdiff(image, background)).max(axis=2) > _CUT.change
        usable = changed[_RIM].mean() < _CUT.max_rim_changed and changed.mean() > _CUT.min_changed
        masks.append(_object(image, _grown(image, changed)) if usable else None)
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
    rests = (_central_part(_morph(whole & ~hand, cv2.MORPH_OPEN)) for hand in hands)
    mask = next((rest for rest in rests if rest.sum() > _CUT.min_rest * whole.sum()), whole)
    plausible = mask[_MIDDLE].mean() > _CUT.min_middle and mask[_RIM].mean() < _CUT.max_rim
    return ndimage.binary_fill_holes(mask) if plausible else None


def _hands(image: Image, foreground: Mask) -> Iterator[Mask]:
    """Candidate masks of a hand that reaches in from the edge, the larger first.

    The first is skin, and whatever has the colour of the arm, sleeve or glove at the edge. The second
    is only the latter, which spares a skin-coloured object.
    """
    entry = foreground & _morph(_RIM, cv2.MORPH_DILATE)
    if not entry.any():
        return
    colours = cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb)
    skin = cv2.inRange(colours, *map(np.array, _CUT.skin)) > 0
    arm = (np.abs(colours - np.median(colours[entry], axis=0)) < _CUT.arm_spread).all(axis=2)
    for coloured in (skin | arm, arm):
        parts, _ = ndimage.label(_morph(foreground & coloured, cv2.MORPH_CLOSE))
        yield np.isin(parts, parts[entry & (parts > 0)])


def _central_part(mask: Mask) -> Mask:
    parts, _ = ndimage.label(mask)
    counts = np.bincount(parts[_MIDDLE].ravel(), minlength=2)[1:]
    return parts == 1 + counts.argmax()


def _morph(mask: Mask, operation: int) -> Mask:
    return cv2.morphologyEx(mask.astype(np.uint8), operation, np.ones((3, 3), np.uint8)) > 0
