"""A camera's picture as an upright pinhole would take it, and the way back to its own pixels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Mask, Pixels
from lkcat.pictures.resize import resize
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rectification import nearest_pixels, rectified_points, rectify
from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.sensors.frame import Frame

_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
_QUARTER_TURN = np.array([[0.0, 1, 0, 0], [-1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
_OUTLINE = np.array([(0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)])
"""Where an object touches its box, as shares. A lens would turn the corners far out."""


def as_taken(camera: Camera, choice: str, is_rectified: bool) -> Camera:
    """The calibration without its lens, where the picture is rectified or a setting's `choice` says so."""
    is_raw = not is_rectified if choice == "auto" else choice == "always"
    return camera if is_raw or not camera.lens else replace(camera, lens=None)


def turned(array: NDArray, turns: int) -> NDArray:
    """After so many quarter turns clockwise."""
    return cv2.rotate(array, _ROTATIONS[turns % 4]) if turns % 4 else array


def turned_box(box: Box, turns: int, width: int, height: int) -> Box:
    """The same for a box in a picture that had this size."""
    for _ in range(turns % 4):
        box, width, height = Box(height - box.y - box.height, box.x, box.height, box.width), height, width
    return box


@dataclass(frozen=True)
class View:
    """How pictures of one size are rectified, and then turned."""

    width: int
    height: int
    turns: int = 0
    """Quarter turns clockwise."""
    source: Camera | None = None
    """The calibration in the picture's pixels. It has a lens only if the picture needs rectifying."""
    pinhole: Camera | None = None
    """That of the rectified picture. Both are None exactly when `fault` is set."""
    fault: str = ""

    @property
    def is_plain(self) -> bool:
        return not (self.turns or self._warp)

    @property
    def size(self) -> tuple[int, int]:
        """Of the upright picture."""
        return (self.height, self.width) if self.turns % 2 else (self.width, self.height)

    @cached_property
    def camera(self) -> Camera | None:
        """Of the upright picture."""
        return self.pinhole and self.pinhole.turned(self.turns)

    @cached_property
    def to_optical(self) -> Matrix:
        """Takes the points of the upright camera to the optical frame."""
        return np.linalg.matrix_power(_QUARTER_TURN, self.turns)

    @cached_property
    def _warp(self) -> tuple[Camera, Camera] | None:
        return (self.source, self.pinhole) if self.source and self.source.lens and self.pinhole else None

    def upright(self, frame: Frame) -> Frame:
        """Pixels are converted only where they are looked at."""
        if self.is_plain:
            return frame
        pixels = _Rectified(frame.pixels, *self._warp) if self._warp else frame.pixels
        return replace(frame, pixels=_Turned(pixels, self.turns) if self.turns else pixels)

    def upright_box(self, box: Box) -> Box:
        """A box of the picture as it arrived, in the upright one."""
        if self._warp and (box := box.intersection(Box(0, 0, self.width, self.height))).area:
            pixels = np.nan_to_num(rectified_points(_outline(box), *self._warp))
            box = self._around(np.rint(pixels).clip(-1, (self.width, self.height)).astype(np.int32))
        return turned_box(box, self.turns, self.width, self.height)

    def arrived(self, box: Box, mask: Mask | None = None) -> tuple[Box, Mask | None]:
        """A box of the upright picture and the mask over it, in the picture as it arrived."""
        box = turned_box(box, -self.turns, *self.size).intersection(Box(0, 0, self.width, self.height))
        own = None if mask is None else turned(mask.astype(np.uint8), -self.turns)
        if not self._warp:
            return box, None if own is None else own > 0
        table, contours = nearest_pixels(*self._warp), []
        if own is not None and box.area:
            own = cv2.resize(own, (box.width, box.height), interpolation=cv2.INTER_NEAREST)
            contours = [*cv2.findContours(own, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE, offset=box[:2])[0]]
        touches, *outlines = (_looked_up(table, pixels) for pixels in (_outline(box), *contours))
        box = self._around(np.concatenate([touches, *outlines]))
        if not (outlines and box.area):
            return box, None
        own = np.zeros((box.height, box.width), np.uint8)
        return box, cv2.fillPoly(own, outlines, 1, offset=(-box.x, -box.y)) > 0

    def _around(self, pixels: NDArray[np.int32]) -> Box:
        return Box(*cv2.boundingRect(pixels)).intersection(Box(0, 0, self.width, self.height))


def _looked_up(table: NDArray[np.int16], pixels: NDArray) -> NDArray[np.int32]:
    x, y = pixels.reshape(-1, 2).astype(int).T
    return table.reshape(-1, 2).take(y * table.shape[1] + x, axis=0, mode="clip").astype(np.int32)


def _outline(box: Box) -> NDArray[np.float64]:
    return _OUTLINE * (box.width - 1, box.height - 1) + box[:2]


@dataclass(frozen=True, eq=False)
class _Turned:
    pixels: Pixels
    turns: int

    @property
    def width(self) -> int:
        return self.pixels.height if self.turns % 2 else self.pixels.width

    @property
    def height(self) -> int:
        return self.pixels.width if self.turns % 2 else self.pixels.height

    def image(self) -> Image:
        return turned(self.pixels.image(), self.turns)

    def region(self, box: Box, min_side: int) -> Image:
        before = turned_box(box, -self.turns, self.width, self.height)
        return turned(self.pixels.region(before, min_side), self.turns)


@dataclass(frozen=True, eq=False)
class _Rectified:
    """A region is rectified at the coarsest level of a pyramid that is fine enough for it."""

    pixels: Pixels
    source: Camera
    pinhole: Camera
    _levels: dict[int, Image] = field(default_factory=dict)

    @property
    def width(self) -> int:
        return self.pixels.width

    @property
    def height(self) -> int:
        return self.pixels.height

    def image(self) -> Image:
        return self.region(Box(0, 0, self.width, self.height), self.width + self.height)

    def region(self, box: Box, min_side: int) -> Image:
        factor = next((f for f in (8, 4, 2) if min(box.width, box.height) >= f * max(min_side, 1)), 1)
        raw = self._raw(factor)
        rows, columns = raw.shape[:2]
        source = self.source.scaled(columns / self.width, rows / self.height, columns, rows)
        target = self.pinhole.scaled(1 / factor, 1 / factor, self.width // factor, self.height // factor)
        return rectify(raw, source, target, Box(*(value // factor for value in box)))

    def _raw(self, factor: int) -> Image:
        """At most twice as fine as the level, since interpolating averages only two pixels each way."""
        if factor not in self._levels:
            width, height = self.width // factor, self.height // factor
            raw = self.pixels.region(Box(0, 0, self.width, self.height), min(width, height))
            is_too_fine = raw.shape[1] >= 3 * width
            self._levels[factor] = resize(raw, 2 * width, 2 * height) if is_too_fine else raw
        return self._levels[factor]
