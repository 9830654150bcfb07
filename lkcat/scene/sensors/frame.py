"""What a camera delivers: colour frames, depth pictures or clouds, and boxes from another node."""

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
from lkcat.scene.geometry.reprojection import Cloud
from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.geometry.transforms import Transform


@dataclass(frozen=True, eq=False)
class Frame:
    """One colour or grey picture."""

    stamp: int
    frame_id: str
    pixels: Pixels
    arrived: float = math.inf
    """When it was received, in seconds on the goals' clock; by default, just as it is processed."""
    rectified: bool = False
    """The lens of its `Camera` is already undone."""


@dataclass(frozen=True, eq=False)
class Depth:
    """One depth picture or cloud. Given as a function, it is decoded only if a frame is paired with it."""

    stamp: int
    frame_id: str
    source: Metres | Cloud | Callable[[], Metres | Cloud]
    rectified: bool = False

    @cached_property
    def content(self) -> Metres | Cloud:
        """Decoding may raise `InputError`."""
        return self.source() if callable(self.source) else self.source

    @property
    def metres(self) -> Metres:
        """The distances of a depth picture."""
        assert not isinstance(self.content, Cloud)
        return self.content


@dataclass(frozen=True)
class DepthCamera:
    """The calibration of the depth pictures. Those that are aligned to colour need none."""

    camera: Camera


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


@dataclass(frozen=True, eq=False)
class Costmap:
    """An occupancy grid of the floor."""

    frame_id: str
    origin: Matrix
    """The pose of its first cell's corner."""
    resolution: float
    """Metres along a cell."""
    costs: NDArray[np.int8]
    """Rows along y, columns along x: 0 is free, 100 occupied, and -1 unknown."""


Context = Depth | Boxes | Camera | DepthCamera | Transform | Costmap
"""Any message that is not a frame."""
Message = Frame | Context


def to_metres(depth: NDArray, integer_unit: float = 0.001) -> Metres:
    """Integers count `integer_unit` metres and floats are metres; zero, negative and infinite are holes."""
    metres = np.multiply(depth, integer_unit if depth.dtype.kind in "iu" else 1.0, dtype=np.float32)
    metres[(metres <= 0) | (metres == np.inf)] = np.nan
    return metres
