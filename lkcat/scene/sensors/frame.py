"""What a camera delivers: colour frames, depth pictures, and boxes from another node."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Metres, Pixels
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.transforms import Transform


@dataclass(frozen=True, eq=False)
class Frame:
    """One colour or grey picture."""

    stamp: int
    frame_id: str
    pixels: Pixels
    arrived: float = math.inf
    """When it was received, in seconds on the goals' clock; by default, just as it is processed."""


@dataclass(frozen=True, eq=False)
class Depth:
    """One depth picture. Given as a function, it is decoded only if a frame is paired with it."""

    stamp: int
    frame_id: str
    source: Metres | Callable[[], Metres]

    @cached_property
    def metres(self) -> Metres:
        """The distances. Decoding may raise `InputError`."""
        return self.source() if callable(self.source) else self.source


class Label(NamedTuple):
    name: str
    confidence: float


@dataclass(frozen=True)
class Boxes:
    """Where another node saw objects in the frame with this stamp."""

    stamp: int
    boxes: tuple[Box, ...]
    labels: tuple[Label | None, ...] = ()
    """For each box, where the node gives any."""


Message = Frame | Depth | Boxes | Camera | Transform


def to_metres(depth: NDArray, integer_unit: float = 0.001) -> Metres:
    """Integers count `integer_unit` metres and floats are metres; zero, negative and infinite are holes."""
    metres = np.multiply(depth, integer_unit if depth.dtype.kind in "iu" else 1.0, dtype=np.float32)
    metres[(metres <= 0) | (metres == np.inf)] = np.nan
    return metres
