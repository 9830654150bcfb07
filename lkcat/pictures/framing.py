"""Finding the object that some pictures were taken of, with no box and no network.

A thing on a plain ground is whatever edges part from that ground. Any other is what lies near the centre,
is cut off from the picture's rim, and has colours that recur across the views but not around it.
The constants were chosen on the teaching pictures of `lab-drinks` and `lmo`, on catalogue pictures, and on
objects that were pasted into rooms.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.compute.linear import Floats
from lkcat.pictures.box import Box, as_box
from lkcat.pictures.pixels import Image, Mask, as_bgr
from lkcat.pictures.resize import resize


class _Look(NamedTuple):
    side: int  # pixels: the root of the area at which a picture is judged
    spread: float  # of the Gaussian around the centre, in sides
    barrier: float  # the share of the highest barrier from which a pixel counts for the object
    thin: float  # what is thinner than this share of the thickest part is cut off


class _Evidence(NamedTuple):
    """The weights are logits."""

    own_colours: float = 0.4
    shared_colours: float = 1.0
    unusual: float = 2.0  # against a colour of which a view has more than
    usual_factor: float = 2.0  # this many times the median,
    recurring: tuple[float, float] = (0.28, 0.42)  # as the object's own recurring share grows so
    barrier: float = 3.0
    centre: float = 2.0
    bias: float = 0.6
    lightness: float = 0.5  # what a step of lightness counts in a barrier, against one of chroma
    rounds: int = 3
    bins: tuple[int, int, int] = (8, 16, 16)  # of L, a and b
    chroma_power: float = 0.7  # makes the bins finer near grey
    chroma_range: float = 22.0  # after that power
    bin_blur: float = 0.7
    rare: float = 0.001  # the share of pixels under which a colour tells nothing
    rim_spread: float = 0.25  # of the Gaussian outside which the first background lies
    loose_part: float = 0.15  # the evidence that a part needs, against the main one, to stay when cut off
    margin: float = 0.25  # around the first look's object for the second, in its sides


class _Plain(NamedTuple):
    side: int = 160
    rim: int = 3  # pixels
    most_noise: float = 14.0  # the rim's median gradient
    blank: float = 4.0  # how near its usual colour the ground of a catalogue picture is,
    mostly: float = 0.9  # in this share of its pixels
    edge: float = 8.0  # an edge has this gradient,
    edge_noises: float = 4.0  # and so many times the noise on top
    most_rim: float = 0.4  # share of the rim that its object may cover; any other must not touch the rim
    ground_rim: float = 0.2  # a region with this share of the rim is ground, whatever its colour
    like_ground: float = 25.0  # any other must have about the ground's colour
    same_as_ground: float = 4.0  # and an enclosed one just that,
    hole: float = 0.02  # and this share of the picture
    halo: float = 12.0  # pixels at the outline that are so near the ground's colour are ground
    thin: float = 0.15  # as in a look, for the joints and shadows of a real ground
    alone: float = 0.9  # the object's share of all that is not ground


_LOOKS, _WEIGHT, _PLAIN = (_Look(96, 0.2, 0.35, 0.45), _Look(80, 0.3, 0.45, 0.32)), _Evidence(), _Plain()
_LEAST_SIDE = 8
_SQUARE = np.ones((3, 3), np.uint8)


def object_masks(pictures: Sequence[Image]) -> list[Mask]:
    """The object's pixels in each view of one category. Where nothing stands out, all of them."""
    images = [as_bgr(picture) for picture in pictures]
    plain = [_on_plain_ground(image) for image in images]
    salient = iter(_salient([image for image, mask in zip(images, plain, strict=True) if mask is None]))
    masks = [next(salient) if mask is None else mask for mask in plain]
    return [mask if mask.any() else ~mask for mask in masks]


def bounds(mask: Mask) -> Box:
    return Box(*cv2.boundingRect(mask.astype(np.uint8)))


def resized_mask(mask: Mask, width: int, height: int) -> Mask:
    return resize(mask * np.uint8(255), width, height) > 127


def _lab(image: Image, side: int) -> Image:
    zoom = side / np.sqrt(image.shape[0] * image.shape[1])
    width, height = (max(round(length * zoom), _LEAST_SIDE) for length in image.shape[1::-1])
    return np.asarray(cv2.cvtColor(resize(image, width, height), cv2.COLOR_BGR2Lab), np.uint8)


def _on_plain_ground(image: Image) -> Mask | None:
    """None unless the picture is of a single thing on a plain ground."""
    sharp = _lab(image, _PLAIN.side) * np.array([1, 2, 2], np.float32)
    colours = cv2.GaussianBlur(sharp, (3, 3), 0)
    gradient = np.linalg.norm(
        np.dstack([cv2.Sobel(colours, -1, *order) for order in ((1, 0), (0, 1))]), axis=2
    )
    rim = np.ones(gradient.shape, bool)
    rim[_PLAIN.rim : -_PLAIN.rim, _PLAIN.rim : -_PLAIN.rim] = False
    if (noise := np.median(gradient[rim])) > _PLAIN.most_noise:
        return None
    is_edge = (gradient > _PLAIN.edge + _PLAIN.edge_noises * noise).view(np.uint8)
    count, regions = cv2.connectedComponents(1 - cv2.morphologyEx(is_edge, cv2.MORPH_CLOSE, _SQUARE), None, 4)
    unlike = np.abs(sharp - np.median(sharp[rim], axis=0)).max(axis=2)
    sizes = np.bincount(regions.ravel(), minlength=count)
    on_rim = np.bincount(regions[rim], minlength=count) / rim.sum()
    away = np.bincount(regions.ravel(), unlike.ravel(), count) / np.maximum(sizes, 1)
    is_ground = (on_rim > _PLAIN.ground_rim) | ((on_rim > 0) & (away < _PLAIN.like_ground))
    is_ground |= (away < _PLAIN.same_as_ground) & (sizes > _PLAIN.hole * rim.size)
    rest = ~is_ground[regions] | (regions == 0)
    mask = _heaviest_part(rest, rest)
    is_blank = not rest.all() and np.quantile(unlike[~rest], _PLAIN.mostly) < _PLAIN.blank
    most_rim = _PLAIN.most_rim if is_blank else 0
    if mask.sum() <= _PLAIN.alone * rest.sum() or mask[rim].mean() > most_rim:
        return None
    inner = cv2.erode(mask.view(np.uint8), _SQUARE, iterations=2) > 0
    if not is_blank and inner.any():
        mask = _body(mask, mask.astype(np.float32), _PLAIN.thin)
    return resized_mask(mask & (inner | (unlike > _PLAIN.halo + noise)), *image.shape[1::-1])


def _salient(images: Sequence[Image]) -> list[Mask]:
    """The second look is a close-up, where what leads away from the object reaches the rim."""
    masks = [np.zeros(image.shape[:2], bool) for image in images]
    for look in _LOOKS if images else ():
        windows = [_window(mask) for mask in masks]
        found = _segment(
            [_lab(im[box.slices], look.side) for im, box in zip(images, windows, strict=True)], look
        )
        for mask, window, small in zip(masks, windows, found, strict=True):
            if small.any():
                mask[window.slices] = resized_mask(small, window.width, window.height)
    return masks


def _window(mask: Mask) -> Box:
    whole, box = Box(0, 0, *mask.shape[::-1]), bounds(mask)
    size = np.array(box[2:])
    margin = _WEIGHT.margin * (size + size.max()) / 2
    return as_box([*(box[:2] - margin), *(size + 2 * margin)]).intersection(whole) if box.area else whole


def _segment(images: Sequence[Image], look: _Look) -> list[Mask]:
    """Colours and masks in turn improve one another, as in GrabCut, but with a colour model for all views."""
    images = [np.asarray(cv2.medianBlur(image, 3), np.uint8) for image in images]
    bins = [_colour_bins(image) for image in images]
    bells = [_bell(image.shape, look.spread) for image in images]
    priors, inside, outside, masks = [], [], [], list[Mask]()
    for image, bell in zip(images, bells, strict=True):
        barrier = _minimum_barrier(np.multiply(image, (_WEIGHT.lightness, 1, 1), dtype=np.float32))
        barrier = np.minimum(barrier / (np.percentile(barrier * bell, 99) + 1e-3), 1)
        priors.append(
            _WEIGHT.barrier * (barrier - look.barrier) + _WEIGHT.centre * np.log(bell) + _WEIGHT.bias
        )
        inside.append((barrier * bell) ** 2)
        outside.append((1 - _bell(image.shape, _WEIGHT.rim_spread)) ** 4)
    for _ in range(_WEIGHT.rounds):
        things, grounds = (np.array([*map(_histogram, bins, weights)]) for weights in (inside, outside))
        shared = _log_ratio(np.sqrt(things).mean(axis=0) ** 2, grounds.mean(axis=0))
        tables = _WEIGHT.own_colours * _log_ratio(things, grounds) + _WEIGHT.shared_colours * shared
        usual = np.median(things, axis=0)
        unusual = np.minimum(_log_ratio(_WEIGHT.usual_factor * usual, things), 0)
        recurring = np.maximum(usual - grounds.mean(axis=0), 0).sum()
        tables += _WEIGHT.unusual * np.interp(recurring, _WEIGHT.recurring, (0, 1)) * unusual
        masks = []
        for at, bell in enumerate(bells):
            logits = cv2.GaussianBlur((tables[at][bins[at]] + priors[at]).astype(np.float32), (0, 0), 1)
            masks.append(mask := _body(logits > 0, np.maximum(logits, 0) * bell**3, look.thin))
            inside[at] = mask * bell
            outside[at] = (cv2.dilate(mask.view(np.uint8), _SQUARE, iterations=2) == 0) * (1 - bell)
    return masks


def _bell(shape: tuple[int, ...], spread: float) -> Floats:
    y, x = (np.exp(-0.5 * (((np.arange(length) + 0.5) / length - 0.5) / spread) ** 2) for length in shape[:2])
    return np.outer(y, x).astype(np.float32)


def _colour_bins(lab: Image) -> NDArray[np.intp]:
    levels = np.arange(256) - 128.0
    chroma = np.sign(levels) * np.abs(levels) ** _WEIGHT.chroma_power / _WEIGHT.chroma_range / 2 + 0.5
    shares = lab[..., 0] / 256, chroma[lab[..., 1]], chroma[lab[..., 2]]
    index = tuple((share * count).astype(int) for share, count in zip(shares, _WEIGHT.bins, strict=True))
    return np.asarray(np.ravel_multi_index(index, _WEIGHT.bins, mode="clip"))


def _histogram(bins: NDArray[np.intp], weights: Floats) -> NDArray[np.float64]:
    from scipy import ndimage  # Slow to load, and needed only in teaching.

    counts = np.bincount(bins.ravel(), weights.ravel(), np.prod(_WEIGHT.bins)).reshape(_WEIGHT.bins)
    counts = ndimage.gaussian_filter(counts, _WEIGHT.bin_blur, mode="nearest", truncate=2.5).ravel()
    return counts / (counts.sum() + 1e-9)


def _log_ratio(a: NDArray, b: NDArray) -> NDArray:
    return np.log((a + _WEIGHT.rare) / (b + _WEIGHT.rare))


@jit
def _minimum_barrier(image: Floats) -> Floats:
    """The least range of values on a way to the rim, summed over the channels (Zhang et al. 2015)."""
    height, width, channels = image.shape
    total = np.zeros((height, width), np.float32)
    for channel in range(channels):
        highest, lowest = image[:, :, channel].copy(), image[:, :, channel].copy()
        barrier = np.zeros((height, width), np.float32)
        for step in (1, -1, 1, -1):
            for row in range(1, height - 1):
                for column in range(1, width - 1):
                    y, x = (row, column) if step > 0 else (height - 1 - row, width - 1 - column)
                    value = image[y, x, channel]
                    for from_y, from_x in ((y - step, x), (y, x - step)):
                        high, low = max(highest[from_y, from_x], value), min(lowest[from_y, from_x], value)
                        if (
                            high - low + 1 < barrier[y, x] or not barrier[y, x]
                        ):  # 0 is a pixel not yet reached.
                            barrier[y, x], highest[y, x], lowest[y, x] = high - low + 1, high, low
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                total[y, x] += barrier[y, x] - 1
    return total


def _part_weights(mask: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """The number of each pixel's connected part, and each part's weight. Part 0 is the rest, and has none."""
    count, parts = cv2.connectedComponents(mask.astype(np.uint8))
    return parts, np.bincount(parts.ravel(), (weights * (parts > 0)).ravel(), count)


def _heaviest_part(mask: NDArray, weights: NDArray) -> Mask:
    parts, totals = _part_weights(mask, weights)
    return (parts == totals.argmax()) & (parts > 0)


def _body(mask: Mask, weights: Floats, thin: float) -> Mask:
    """The main part, without holes and without thin spurs, such as the edge of a desk behind it."""
    from scipy import ndimage

    closed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE)
    mask = ndimage.binary_fill_holes(_heaviest_part(closed, weights))
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    if (radius := thin * depth.max()) < 1:
        return mask
    parts, totals = _part_weights(depth > radius, weights)
    core = (totals > _WEIGHT.loose_part * totals.max())[parts]
    return mask & (cv2.distanceTransform((~core).view(np.uint8), cv2.DIST_L2, 3) <= np.sqrt(2) * radius + 0.5)
