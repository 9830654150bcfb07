"""Cups, bottles, boxes and the like, each made from a seed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lkcat.errors import InputError
from lkcat.pictures.pixels import Image
from lkcat.scene.geometry.rigid import Vector, vector
from lkcat.sources.desk.meshes import Mesh, cuboid, handle, lathe
from lkcat.sources.desk.textures import PAINTS, label, paint


@dataclass(frozen=True, eq=False)
class Thing:
    """An upright object about the centre of its body. A handle is not part of the body."""

    category: str
    colour: str
    size: Vector
    mesh: Mesh
    texture: Image

    @property
    def radius(self) -> float:
        """Of the sphere that holds all of it."""
        return float(np.linalg.norm(self.mesh[..., :3], axis=-1).max())


def _disc(radius: float, z: float) -> Mesh:
    return lathe([0, radius], [z, z])


def _vessel(radii: np.ndarray, height: float) -> list[Mesh]:
    """Outside, rim, inside and both faces of the bottom."""
    z = np.linspace(-height / 2, height / 2, len(radii))
    inside, floor = radii - 0.004, z[0] + 0.005
    rim = lathe([inside[-1], radii[-1]], [z[-1], z[-1]])
    walls = [lathe(radii, z, printed=True), lathe(inside, np.maximum(z, floor))]
    return [*walls, rim, _disc(inside[0], floor), _disc(radii[0], z[0])]


def _cup(rng: Generator) -> list[Mesh]:
    radius, height = rng.uniform(0.036, 0.046), rng.uniform(0.08, 0.11)
    radii = radius * (1 - rng.uniform(0, 0.22) * np.linspace(1, 0, 6) ** rng.uniform(1, 3))
    grip = handle(radii[1] - 0.003, rng.uniform(0.028, 0.036), height * rng.uniform(0.26, 0.33), 0.005)
    return [*_vessel(radii, height), grip]


def _bowl(rng: Generator) -> list[Mesh]:
    radii = rng.uniform(0.06, 0.085) * (1 - rng.uniform(0.4, 0.55) * np.linspace(1, 0, 7) ** 2)
    return _vessel(radii, rng.uniform(0.045, 0.065))


def _bottle(rng: Generator) -> list[Mesh]:
    radius, top, neck = rng.uniform(0.028, 0.04), rng.uniform(0.085, 0.12), rng.uniform(0.011, 0.015)
    shoulder = top * rng.uniform(0.05, 0.35)
    z = np.linspace(shoulder, top * 0.8, 7)
    radii = neck + (radius - neck) * (1 + np.cos(np.linspace(0, np.pi, 7))) / 2
    body = lathe([radius, radius], [-top, shoulder], printed=True)
    cap = lathe([neck + 0.002] * 2, [top * 0.8, top])
    return [body, lathe(radii, z), cap, _disc(neck + 0.002, top), _disc(radius, -top)]


def _can(rng: Generator) -> list[Mesh]:
    radius, top = rng.uniform(0.028, 0.038), rng.uniform(0.052, 0.07)
    return [lathe([radius, radius], [-top, top], printed=True), _disc(radius, top), _disc(radius, -top)]


def _ball(rng: Generator) -> list[Mesh]:
    radius, angle = rng.uniform(0.033, 0.05), np.linspace(0, np.pi, 15)
    return [lathe(radius * np.sin(angle), -radius * np.cos(angle), printed=True)]


def _box(rng: Generator) -> list[Mesh]:
    return [cuboid(rng.uniform((0.09, 0.04, 0.08), (0.14, 0.065, 0.17)))]


def _flat_box(rng: Generator) -> list[Mesh]:
    return [cuboid(rng.uniform((0.12, 0.07, 0.018), (0.16, 0.09, 0.028)))]


_SHAPES: dict[str, Callable[[Generator], list[Mesh]]] = {
    "cup": _cup, "bottle": _bottle, "box": _box, "can": _can, "bowl": _bowl, "ball": _ball,
}  # fmt: skip
CATEGORIES = tuple(_SHAPES)


def make_thing(
    category: str,
    seed: int = 0,
    *,
    colour: str | None = None,
    plain: bool = False,
    flat: bool = False,
    print_seed: int | None = None,
) -> Thing:
    """The object of a category that a seed stands for.

    `plain` leaves out the print, `flat` makes a box about 2 cm high, and `print_seed` gives the same
    shape another print and, unless `colour` is given, another colour.
    """
    if category not in _SHAPES or (colour and colour not in PAINTS):
        raise InputError(f"the simulated desk has {', '.join(CATEGORIES)}, in {', '.join(PAINTS)}")
    kind = CATEGORIES.index(category)
    shape = _flat_box if flat and category == "box" else _SHAPES[category]
    parts = shape(np.random.default_rng([kind, seed]))
    body = np.concatenate(parts[:-1] if category == "cup" else parts)
    rng = np.random.default_rng([kind, seed if print_seed is None else print_seed, 1])
    drawn = str(rng.choice(list(PAINTS)))
    ground = paint(colour or drawn, rng)
    if category == "box":
        texture = np.vstack(
            [np.hstack([label(128, 128, ground, rng, plain) for _ in range(3)]) for _ in range(2)]
        )
    else:
        texture = label(320, 128, ground, rng, plain)
    size = vector(np.ptp(body[..., :3], axis=(0, 1)))
    return Thing(category, colour or drawn, size, np.concatenate(parts), texture)
