"""All that is known of one frame before anything is looked for in it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lkcat.pictures.box import Box
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix, Vector, move
from lkcat.scene.geometry.surface import NEAREST, Surface
from lkcat.scene.sensors.frame import Boxes, Depth, Frame
from lkcat.scene.sensors.thumbnail import Thumbnail
from lkcat.scene.sensors.view import View


class Lack(Enum):
    DEPTH = "depth"
    CALIBRATION = "calibration"
    TRANSFORM = "transform"


@dataclass(frozen=True)
class NoPose:
    """Why there is no pose: what is lacking, and one line for the user."""

    lack: Lack
    message: str
    implausible: bool = False
    """Depth puts the object where it cannot be, as a wrong unit does."""
    size: float = 0.0
    """Metres across, for an object that is only too far away."""


@dataclass(frozen=True, eq=False)
class PairedDepth:
    """The depth image that serves a frame. A slow or late one was taken with an earlier frame."""

    image: Depth
    """Registered to the frame, at any resolution."""
    surface: Surface
    camera: Camera
    """In the frame's pixels."""
    up: NDArray[np.float64] | None
    """In the depth image's optical frame, where the transforms tell."""
    thumbnail: Thumbnail
    """Of the frame that was taken with it."""
    motion: Matrix
    """Takes the surface's points to the present optical frame."""

    @cached_property
    def motion_back(self) -> Matrix:
        return np.linalg.inv(self.motion)

    def cells(self, points: ArrayLike) -> NDArray[np.float64]:
        """Where points of the present optical frame lie in the surface's grid."""
        in_front = np.maximum(move(self.motion_back, points), (-np.inf, -np.inf, NEAREST))
        return self.surface.camera.project(in_front)


class World(NamedTuple):
    """The frame in which objects are remembered, and the robot in it."""

    frame: str
    correction: Matrix
    """Takes the fixed frame's points there. It jumps when the robot finds out where it is."""
    base: Vector | None
    """The robot's base, where the transforms have one."""
    floor: float | None
    """Its z, where z is up."""
    lasts: bool
    """The frame neither moves with the robot nor starts anew with it."""


@dataclass(frozen=True, eq=False)
class Observation:
    """Its pixels and its optical frame are those of the rectified, upright camera."""

    frame: Frame
    thumbnail: Thumbnail
    lap: int
    """Changes when the stamps jump back."""
    camera_frame: str
    """The name of the optical frame."""
    fixed_frame: str
    """Empty exactly when `pose` is None."""
    pose: Matrix | None
    """Of the optical frame in the fixed frame."""
    depth: PairedDepth | None
    no_depth: NoPose | None
    """Set exactly when `depth` is None."""
    boxes: Boxes | None
    """Those of another node, moved to this frame; None while none arrive."""
    view: View
    """The way back to the frame as it arrived."""
    world: World | None
    """Set exactly when `pose` is."""

    def clipped(self, box: Box) -> Box:
        return box.intersection(Box(0, 0, *self.thumbnail.frame_size))
