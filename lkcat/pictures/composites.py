"""Made-up scenes around a cutout (Dwibedi, Misra and Hebert 2017), with right and wrong boxes."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.cutout import Cutout
from lkcat.pictures.framing import bounds
from lkcat.pictures.overlap import edges, overlaps
from lkcat.pictures.patches import Patches
from lkcat.pictures.pixels import Image
from lkcat.pictures.proposals import outline_boxes
from lkcat.pictures.resize import resize
from lkcat.pictures.surfaces import clutter, fill_shape, surface

Rng = np.random.Generator


class _Variation(NamedTuple):
    """Chances, ranges, and the deviations of normal draws: of logarithms where a factor is meant."""

    turn: float = 10.0  # degrees
    stretch: float = 0.06
    gain: float = 0.25
    tint: float = 0.06
    saturation: float = 0.2
    sides: tuple[int, int] = (32, 160)  # pixels of the object's longer side, drawn evenly in their logarithm
    canvas: float = 1.7  # a scene's side over that
    blur: tuple[float, float] = (0.3, 0.9)  # pixels; else the seam would give a pasted object away
    occluded: float = 0.3
    occluder: tuple[float, float] = (0.5, 1.1)  # its size over the object's
    jitter: float = 0.04  # of each edge of a right box, in its sides


class _Wrong(NamedTuple):
    """How many wrong boxes there are for each right one, and how they are drawn."""

    beside: float = 0.55
    beside_zoom: tuple[float, float] = (-0.15, 0.45)  # mean and deviation
    beside_stretch: float = 0.2
    beside_shift: float = 0.3
    most_overlap: float = 0.4  # IoU with the object
    shapes: float = 0.25  # plain shapes in the object's colours
    shape_size: tuple[float, float] = (0.27, 0.6)
    shape_texture: float = 0.35
    surroundings: float = 0.4
    standing_out: float = 0.4  # the share of a background picture's boxes that show its main thing
    least_window: float = 1 / 6  # of a random box in them, in sides of the picture
    window_stretch: float = 0.3


_VARY, _WRONG = _Variation(), _Wrong()
_BACKDROP_SIDE, _BACKDROPS, _SCRAPS = 128, 12, 10
_TRIES = 30


class Sample(NamedTuple):
    patches: Patches
    box: NDArray[np.float64]
    is_right: bool
    is_upright: bool = True


@dataclass(frozen=True)
class Freedom:
    """In what ways a category's objects may differ from its views."""

    mirrored: bool = True
    recoloured: float = 0.0
    """The share that gets other colours,"""
    tumbled: float = 0.0
    """and the share that lies any way round."""
    in_place: float = 0.4
    """The share that keeps its own surroundings."""


@functools.cache
def _made_up_backdrops() -> list[Image]:
    rng = np.random.default_rng(0)
    return [make(_BACKDROP_SIDE, rng) for _ in range(_BACKDROPS) for make in (clutter, surface)]


def _pick(images: Sequence[Image], rng: Rng) -> Image:
    return images[int(rng.integers(len(images)))]


def _over(image: NDArray, share: NDArray, behind: NDArray) -> Image:
    alpha = share.astype(np.float32) / 255
    return np.asarray(cv2.blendLinear(image, behind, alpha, 1 - alpha), np.uint8)


def backdrops(cutouts: Sequence[Cutout], rng: Rng) -> list[Image]:
    """Made-up clutter, and as many collages of what surrounds the objects."""
    size, collages = (_BACKDROP_SIDE,) * 2, []
    for _ in range(_BACKDROPS):
        collage = _pick(_made_up_backdrops(), rng)
        for index in rng.integers(len(cutouts), size=_SCRAPS):
            if (cutout := cutouts[index]).is_on_blank:
                continue
            zoom = _BACKDROP_SIDE / _VARY.canvas / max(*cutout.box[2:], 1) * np.exp(rng.normal(0, _VARY.gain))
            matrix = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)
            matrix[:, 2] = rng.uniform(0, size) - matrix[:, :2] @ rng.uniform(0, cutout.mask.shape[::-1])
            free = cv2.erode(~cutout.mask * np.uint8(255), np.ones((5, 5)))
            scrap, share = (cv2.warpAffine(part, matrix, size) for part in (cutout.image, free))
            collage = _over(scrap, share, collage)
        collages.append(collage)
    return _made_up_backdrops() + 2 * collages


def _lighting(rng: Rng, recoloured: bool) -> NDArray[np.float64]:
    gains = np.exp(rng.normal(0, _VARY.gain) + rng.normal(0, _VARY.tint, 3))
    saturation = np.exp(rng.normal(0, _VARY.saturation)) * (rng.random() if recoloured else 1)
    hue = np.eye(3)[rng.permutation(3)] if recoloured else np.eye(3)
    return np.diag(gains) @ (saturation * hue + (1 - saturation) / 3)


def composite(cutout: Cutout, behind: Sequence[Image], freedom: Freedom, rng: Rng) -> Sample:
    """The object at another size, in other light, often before another background and partly hidden."""
    box, is_upright = cutout.box, rng.random() >= freedom.tumbled
    length = np.exp(rng.uniform(*np.log(_VARY.sides)))
    zoom = min(length / max(box[2:]), 1)
    side = max(round(_VARY.canvas * zoom * max(box[2:])), 8)
    size = [max(round(zoom * pixels), 1) for pixels in cutout.mask.shape[::-1]]
    stretch = np.exp(rng.normal(0, _VARY.stretch))
    matrix = cv2.getRotationMatrix2D(
        (0, 0), rng.normal(0, _VARY.turn) if is_upright else rng.uniform(0, 360), 1
    )
    matrix[:, :2] *= stretch * (rng.choice([-1, 1]) if freedom.mirrored else 1), 1 / stretch
    matrix[:, 2] = side / 2 - matrix[:, :2] @ box.centre * zoom
    image = cv2.warpAffine(resize(cutout.image, *size), matrix, (side, side), borderMode=cv2.BORDER_REPLICATE)
    share = cv2.warpAffine(resize(cutout.mask * np.uint8(255), *size), matrix, (side, side))
    shown = edges(bounds(share > share.max() // 2) if share.any() else bounds(share == 0))

    def backdrop() -> Image:
        return resize(np.ascontiguousarray(np.rot90(_pick(behind, rng), int(rng.integers(4)))), side, side)

    if rng.random() >= freedom.in_place or cutout.is_on_blank:
        inner = cv2.GaussianBlur(cv2.erode(share, np.ones((3, 3))) / 2 + share / 2, (3, 3), 0)
        image = cv2.GaussianBlur(_over(image, inner, backdrop()), (3, 3), rng.uniform(*_VARY.blur))
    if rng.random() < _VARY.occluded:
        angle, extent, cover = rng.uniform(0, 2 * np.pi), shown[2:] - shown[:2], np.zeros_like(share)
        centre = shown[:2] + extent * (1 + np.array([np.cos(angle), np.sin(angle)])) / 2
        cv2.ellipse(cover, (tuple(centre), tuple(extent * rng.uniform(*_VARY.occluder, 2)), 0), (255,), -1)
        image = _over(backdrop(), cover, image)
    lit = cv2.transform(image, _lighting(rng, rng.random() < freedom.recoloured))
    return Sample(Patches(np.asarray(lit, np.uint8)), shown, True, is_upright)


def _jittered(sample: Sample, rng: Rng) -> Sample:
    size = np.tile(sample.box[2:] - sample.box[:2], 2)
    return sample._replace(box=sample.box + size * rng.normal(0, _VARY.jitter, 4))


def _misses(boxes: NDArray, box: NDArray) -> NDArray:
    return boxes[overlaps(boxes, box[None])[0][:, 0] < _WRONG.most_overlap]


def _beside(sample: Sample, rng: Rng) -> NDArray:
    """Boxes of a part of the object, or of too much around it."""
    size = sample.box[2:] - sample.box[:2]
    centres = sample.box[:2] + size * rng.normal(0.5, _WRONG.beside_shift, (_TRIES, 2))
    logs = rng.normal(*_WRONG.beside_zoom, (_TRIES, 1)) + rng.normal(0, _WRONG.beside_stretch, (_TRIES, 2))
    return _misses(
        np.hstack([centres - size * np.exp(logs) / 2, centres + size * np.exp(logs) / 2]), sample.box
    )


def _other_shape(cutout: Cutout, behind: Sequence[Image], rng: Rng) -> Cutout:
    mask = np.zeros((_BACKDROP_SIDE,) * 2, np.uint8)
    for _ in range(rng.integers(1, 3)):
        centre, size = rng.normal(0.5, _VARY.jitter, 2), rng.uniform(*_WRONG.shape_size, 2)
        shape = tuple(centre * len(mask)), tuple(size * len(mask)), rng.uniform(0, 180)
        fill_shape(mask, shape, bool(rng.integers(2)), [255])
    colours = cutout.image[cutout.mask]
    colour = (
        colours[rng.integers(len(colours))] + np.median(colours[:: 1 + len(colours) // 200], axis=0)
    ) / 2
    grain = _pick(behind, rng)[..., 1:2].astype(np.float32)
    shade = 1 + (grain - grain.mean()) / (grain.std() + 1) * rng.uniform(0, _WRONG.shape_texture)
    ground = _pick(behind, rng) if cutout.is_on_blank else resize(cutout.ground, *mask.shape)
    return Cutout(_over((shade * colour).clip(0, 255).astype(np.uint8), mask, ground), mask > 0)


def random_boxes(width: int, height: int, count: int, rng: Rng) -> NDArray[np.float64]:
    sides = min(width, height) * np.exp(rng.uniform(np.log(_WRONG.least_window), 0, (count, 1)))
    sizes = np.minimum(
        sides * np.exp(rng.normal(0, _WRONG.window_stretch, (count, 1)) * (1, -1)), (width, height)
    )
    corners = rng.random((count, 2)) * ((width, height) - sizes)
    return np.hstack([corners, corners + sizes])


def surroundings(cutout: Cutout, count: int, rng: Rng) -> list[Sample]:
    """Other boxes of a picture: half around whatever has an outline, and the rest anywhere."""
    patches, box = Patches(cutout.image), edges(cutout.box)
    outlined = _misses(outline_boxes(cutout.image, _TRIES)[0], box)[: (count + 1) // 2]
    anywhere = _misses(random_boxes(patches.width, patches.height, _TRIES + count, rng), box)
    return [Sample(patches, one, False) for one in np.vstack([outlined, anywhere])[:count]]


def training_samples(
    cutout: Cutout, count: int, behind: Sequence[Image], freedom: Freedom, rng: Rng
) -> Iterator[Sample]:
    """`count` right boxes, and the wrong ones that go with them."""
    for _ in range(count):
        sample = composite(cutout, behind, freedom, rng)
        yield _jittered(sample, rng)
        if rng.random() < _WRONG.beside:
            yield from (Sample(sample.patches, box, False) for box in _beside(sample, rng)[:1])
        if rng.random() < _WRONG.shapes:
            other = composite(_other_shape(cutout, behind, rng), behind, freedom, rng)
            yield _jittered(other, rng)._replace(is_right=False)
    if around := rng.binomial(count, _WRONG.surroundings):
        yield from surroundings(cutout, around, rng)
        yield Sample(
            Patches(_pick(behind, rng)), random_boxes(_BACKDROP_SIDE, _BACKDROP_SIDE, 1, rng)[0], False
        )


def background_samples(
    cutout: Cutout, count: int, behind: Sequence[Image], freedom: Freedom, rng: Rng
) -> Iterator[Sample]:
    """`count` wrong boxes: of what stands out in a picture of background, and of the rest of it."""
    shown = math.ceil(_WRONG.standing_out * count)
    for _ in range(shown):
        yield _jittered(composite(cutout, behind, freedom, rng), rng)._replace(is_right=False)
    yield from surroundings(cutout, count - shown, rng)
