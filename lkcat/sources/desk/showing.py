"""Somebody holds a thing up to the camera and turns it, as one does to teach it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from lkcat.scene.geometry.rigid import Matrix, rigid
from lkcat.sources.desk.meshes import Mesh, lathe, moved
from lkcat.sources.desk.room import DESK_HEIGHT, Desk, Item
from lkcat.sources.desk.shot import look_at
from lkcat.sources.desk.things import Thing

_LIFT = 0.3
_SKINS = ((150, 180, 230), (110, 150, 200), (70, 100, 150), (50, 70, 105))


def _limb(start: np.ndarray, way: np.ndarray, radius: float, length: float) -> Mesh:
    rod = lathe([0, 0.8 * radius, radius, radius], [0, 0.4 * radius, radius, length])
    axis = np.cross((0, 0, 1), way)
    turn = Rotation.from_rotvec(axis / np.linalg.norm(axis) * np.arccos(way[2] / np.linalg.norm(way)))
    return moved(rod, rigid(start, turn.as_quat()))


def _hand(reach: float, seed: int) -> Thing:
    """A forearm from the lower right, and fingers round the object's edge."""
    wrist = np.array([0.5, 0.1, -0.45]) * reach
    parts = [_limb(wrist, np.array([1, 0.2, -0.8]), 0.027, 0.45)]
    for tip in ((0.3, -0.55, -0.2), (0.4, -0.5, -0.4), (0.1, 0.5, -0.3)):
        start = np.array(tip) * reach
        way = np.add(wrist, (0.025, 0, -0.02)) - start
        parts.append(_limb(start, way, 0.008, float(np.linalg.norm(way))))
    skin = np.full((8, 8, 3), _SKINS[seed % len(_SKINS)], np.uint8)
    return Thing("hand", "brown", (0, 0, 0), np.concatenate(parts), skin)


def showing(thing: Thing, seed: int = 0) -> tuple[Callable[[float], Desk], Callable[[float], Matrix]]:
    """The desk and the still camera's path for `stream`. The thing is item 0, and the hand item 1.

    In six seconds the thing turns twice round its axis, while it tips forwards, backwards and to both sides.
    """
    hand = Item(_hand(thing.radius, seed), lift=_LIFT)
    start = np.random.default_rng([seed, 6]).uniform(0, 360)
    pose = look_at(3.4 * thing.radius, 20, 0, (0, 0, DESK_HEIGHT + _LIFT))

    def desk(seconds: float) -> Desk:
        angles = start + 115 * seconds, 5 + 55 * np.sin(2.9 * seconds), 95 * np.sin(1.05 * seconds)
        turn = Rotation.from_euler("zxy", angles, degrees=True)
        shake = 0.08 * thing.radius * np.sin(seconds * np.array([2.3, 1.7, 3.1]))
        held = replace(thing, size=(0, 0, 0), mesh=moved(thing.mesh, rigid(shake, turn.as_quat())))
        return Desk((Item(held, lift=_LIFT), hand), seed)

    return desk, lambda seconds: pose
