"""The pose and size of an object."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lkcat.scene.geometry.rigid import Matrix, Quaternion, Vector, move, quaternion, vector


@dataclass(frozen=True, eq=False)
class Placement:
    """Where an object is, in metres."""

    position: Vector
    """The mean of its visible points."""
    pose: Matrix
    """The centre of its body, with z up from its support and x along its long side."""
    size: Vector
    """The extent of its body along the axes of `pose`."""
    supported: bool = True
    """False when no support was seen, as for a thing held in a hand; z is then the picture's up."""

    @cached_property
    def centre(self) -> Vector:
        return vector(self.pose[:3, 3])

    @property
    def orientation(self) -> Quaternion:
        return quaternion(self.pose)

    @property
    def support(self) -> tuple[float, float, float, float] | None:
        """The plane that it stands on: a x + b y + c z + d = 0, with (a, b, c) the unit vector up."""
        up = self.pose[:3, 2]
        return (*vector(up), float(self.size[2] / 2 - up @ self.pose[:3, 3])) if self.supported else None

    def holds(self, point: Vector, margin: float = 0.0) -> bool:
        """Whether a point lies within its body, or so many metres beyond."""
        if math.dist(point, self.centre) > max(self.size) + 2 * margin:
            return False
        local = np.subtract(point, self.centre) @ self.pose[:3, :3]
        return bool((2 * (np.abs(local) - margin) < self.size).all())

    def moved(self, motion: Matrix) -> Placement:
        return replace(self, position=vector(move(motion, self.position)), pose=motion @ self.pose)
