"""What an arm needs of an object beyond its body. Nothing is worked out until it is asked for."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats
from lkcat.scene.detection.learned.things import thing_called
from lkcat.scene.geometry import cups
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Vector, move, vector
from lkcat.scene.geometry.surface import NEAREST
from lkcat.scene.sensors.observation import PairedDepth

_CUPS, _OTHER_VESSELS = ("cup", "mug"), ("glass", "bowl")
_MOST_PIXELS = 40_000
"""Around an object, beyond which only some are looked at."""


class Grasp(NamedTuple):
    """In the frame of the object's placement. What cannot be seen is None."""

    points: Floats
    handle: Vector | None
    """A unit vector from the axis of a cup."""
    upside_down: bool | None


@dataclass(frozen=True, eq=False)
class Shape:
    depth: PairedDepth
    points: Floats
    """In the depth image's frame."""
    place: Placement
    """In the present frame of the upright camera."""

    def grasp(self, name: str, placement: Placement) -> Grasp:
        """For an object of this name, in the frame in which it has this placement."""
        thing = thing_called(name)
        kind = (thing.names[0] if thing else name).casefold().rpartition(" ")[2].removesuffix("s")
        points = move(placement.pose @ self._to_body, self.points).astype(np.float32)
        if kind not in (*_CUPS, *(vessel.removesuffix("s") for vessel in _OTHER_VESSELS)):
            return Grasp(points, None, None)
        (around, area), size = self._around, self.place.size
        handle = cups.handle_direction(around, size, area) if kind in _CUPS else None
        direction = None if handle is None else vector(placement.pose[:3, :2] @ (handle.real, handle.imag))
        return Grasp(points, direction, cups.is_upside_down(around, size, self._to_body[:3, 3]))

    @cached_property
    def _to_body(self) -> NDArray[np.float64]:
        return np.linalg.inv(self.place.pose) @ self.depth.motion

    @cached_property
    def _around(self) -> tuple[NDArray[np.float64], float]:
        """The depth image's points near the object in its body's frame, and the square metres of each."""
        metres = self.depth.image.metres
        camera, centre = (
            self.depth.camera.resized(*metres.shape[::-1]),
            move(self.depth.motion_back, self.place.centre),
        )
        pixel = max(centre[2], NEAREST) / camera.fx
        reach = (max(self.place.size) / 2 + cups.REACH) / pixel
        step = int(2 * reach / _MOST_PIXELS**0.5) + 1
        low, high = np.clip(
            camera.project(centre) + np.array([[-reach], [reach]]), 0, metres.shape[::-1]
        ).astype(int)
        v, u = np.mgrid[low[1] : high[1] : step, low[0] : high[0] : step]
        is_valid = metres[v, u] > 0
        points = camera.lift(u[is_valid], v[is_valid], metres[v, u][is_valid])
        return move(self._to_body, points), (step * pixel) ** 2
