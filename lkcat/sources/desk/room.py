"""A desk with things on it, before a wall. The world's z is up, and the floor is at z = 0."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from lkcat.errors import InputError
from lkcat.pictures.pixels import Image
from lkcat.scene.geometry.rigid import Matrix, Vector, rigid, vector
from lkcat.sources.desk.meshes import Mesh, cuboid, moved, panel
from lkcat.sources.desk.render import Stage
from lkcat.sources.desk.textures import surface
from lkcat.sources.desk.things import Thing

DESK_HEIGHT = 0.75
HALF_TOP = np.array([0.7, 0.45])
WALL_Y = 0.55
_TEXELS_PER_METRE = 400


@dataclass(frozen=True, eq=False)
class Item:
    """A thing at (x, y) metres from the desk's middle, turned by `yaw` degrees, `lift` metres above it."""

    thing: Thing
    x: float = 0.0
    y: float = 0.0
    yaw: float = 0.0
    lying: bool = False
    lift: float = 0.0
    upside_down: bool = False

    @property
    def _tilt(self) -> Rotation:
        """Lying, a box rests on its largest face and a round thing on its side. A bowl cannot lie."""
        is_box, (_, depth, height) = self.thing.category == "box", self.thing.size
        tips = self.lying and self.thing.category != "bowl" and (not is_box or height > depth)
        return Rotation.from_euler("x" if is_box else "y", 90 * tips + 180 * self.upside_down, degrees=True)

    @cached_property
    def size(self) -> Vector:
        """The body's extent along the axes of `pose`."""
        return vector(np.abs(self._tilt.apply(self.thing.size)))

    @cached_property
    def pose(self) -> Matrix:
        """The body's centre in the world, with z up."""
        centre = (self.x, self.y, DESK_HEIGHT + self.lift + self.size[2] / 2)
        return rigid(centre, Rotation.from_euler("z", self.yaw, degrees=True).as_quat())

    @property
    def centre(self) -> Vector:
        return vector(self.pose[:3, 3])

    @property
    def direction(self) -> Vector | None:
        """Of its long side in the world, or None when no side is clearly the longer."""
        sides = self.size[:2]
        return vector(self.pose[:3, np.argmax(sides)]) if max(sides) > 1.3 * min(sides) else None

    @cached_property
    def mesh(self) -> Mesh:
        return moved(self.thing.mesh, self.pose @ rigid((0, 0, 0), self._tilt.as_quat()))


@dataclass(frozen=True, eq=False)
class Desk:
    """Items on a desk. The seed chooses the desk, the floor, the wall and the light."""

    items: Sequence[Item] = ()
    seed: int = 0

    @classmethod
    def arrange(cls, things: Sequence[Thing], seed: int = 0, lying: float = 0.0) -> Desk:
        """Things apart from each other at any yaw, the first in the middle; a share `lying` of them lies."""
        rng = np.random.default_rng([seed, 2])
        items: list[Item] = []
        for thing in things:
            turn, tipped = rng.uniform(0, 360), bool(rng.random() < lying)
            reach = _reach(Item(thing, lying=tipped))
            for spread in np.linspace(0.4 if items else 0, 0.9, 1000):
                x, y = spread * HALF_TOP * rng.uniform(-1, 1, 2)
                if all(np.hypot(x - other.x, y - other.y) > reach + _reach(other) + 0.02 for other in items):
                    items.append(Item(thing, float(x), float(y), turn, tipped))
                    break
            else:
                raise InputError(f"{len(things)} things do not fit on the simulated desk")
        return cls(tuple(items), seed)

    @cached_property
    def stage(self) -> Stage:
        """All that the renderer needs; item `i` has the label `i + 1`."""
        return Stage.of([*self.parts(), *self.surroundings()], _room(self.seed)[3])

    def parts(self) -> list[tuple[Mesh, Image, int]]:
        """The items and the desk, each with its texture and its label."""
        (top, _, _, light), (x, y, z) = _room(self.seed), np.eye(3)
        boards = [((1.4, 0.9, 0.03), (0.0, 0, DESK_HEIGHT - 0.016))]
        boards += [
            ((0.03, 0.8, DESK_HEIGHT - 0.02), (side, 0, DESK_HEIGHT / 2 - 0.01)) for side in (-0.65, 0.65)
        ]
        frame = np.concatenate([moved(cuboid(size), rigid(at, (0, 0, 0, 1))) for size, at in boards])
        things = [(item.mesh, item.thing.texture, index + 1) for index, item in enumerate(self.items)]
        plate = panel(DESK_HEIGHT * z, HALF_TOP[0] * x, HALF_TOP[1] * y)
        return [*things, (plate, self._shadowed(top, light), 0), (frame, top[:8, :8], 0)]

    def surroundings(self) -> list[tuple[Mesh, Image, int]]:
        """The floor and the wall."""
        (_, floor, wall, _), (x, y, z) = _room(self.seed), np.eye(3)
        return [
            (panel((WALL_Y - 4) * y, 4 * x, 4 * y), floor, 0),
            (panel(WALL_Y * y + 1.5 * z, 4 * x, 1.5 * z), wall, 0),
        ]

    def _shadowed(self, top: Image, light: np.ndarray) -> Image:
        lit = np.full(top.shape, 255, np.uint8)
        for item in self.items:
            points = item.mesh[..., :3].reshape(-1, 3)
            on_desk = points[:, :2] - (points[:, 2:] - DESK_HEIGHT) * light[:2] / light[2]
            texels = (on_desk * (1, -1) + HALF_TOP) * _TEXELS_PER_METRE
            cv2.fillConvexPoly(lit, cv2.convexHull(texels.astype(np.int32)), (190, 190, 190))
        return np.asarray(cv2.multiply(top, cv2.blur(lit, (9, 9)), scale=1 / 255), np.uint8)


def _reach(item: Item) -> float:
    return float(np.hypot(item.mesh[..., 0] - item.x, item.mesh[..., 1] - item.y).max())


@lru_cache(maxsize=32)
def _room(seed: int) -> tuple[Image, Image, Image, np.ndarray]:
    rng = np.random.default_rng([seed, 3])
    width, height = (2 * HALF_TOP * _TEXELS_PER_METRE).astype(int)
    top = surface(width, height, rng)
    light = np.array([rng.uniform(-0.6, 0.6), rng.uniform(-0.7, 0.1), 1.0])
    return top, surface(256, 256, rng), surface(256, 128, rng, 0.4), light / np.linalg.norm(light)
