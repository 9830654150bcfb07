"""One picture of the desk, with depth and the truth about what it shows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Mask, Metres, check_size
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix, Vector, vector
from lkcat.sources.desk.render import render
from lkcat.sources.desk.room import DESK_HEIGHT, Desk, Item

OPTICAL_FRAME = "camera_optical"
_FOCAL_PER_HEIGHT = 525 / 480


@dataclass(frozen=True, eq=False)
class Truth:
    """One visible item. Its centre, size and direction in the world are those of `item`."""

    item: Item
    box: Box
    mask: Mask
    """Over the whole picture."""
    position: Vector
    """The mean of its visible points, in the optical frame."""

    @property
    def category(self) -> str:
        return self.item.thing.category


@dataclass(frozen=True, eq=False)
class Shot:
    desk: Desk
    pose: Matrix
    """Of the optical frame in the world."""
    camera: Camera
    image: Image
    exact_depth: Metres
    labels: NDArray[np.uint8]
    """One more than the index of each pixel's item, and 0 for the room."""
    noise_seed: int | None

    @cached_property
    def depth(self) -> Metres:
        """As the camera gives it."""
        if self.noise_seed is None:
            return self.exact_depth
        return _sensed(self.exact_depth, np.random.default_rng(self.noise_seed))

    @cached_property
    def truths(self) -> list[Truth]:
        found = []
        for index, item in enumerate(self.desk.items):
            mask = self.labels == index + 1
            if mask.any():
                rows, columns = np.nonzero(mask)
                position = vector(self.camera.lift(columns, rows, self.exact_depth[mask]).mean(axis=0))
                found.append(Truth(item, Box(*cv2.boundingRect(mask.view(np.uint8))), mask, position))
        return found


def look_at(
    distance: float = 0.9,
    elevation: float = 45.0,
    azimuth: float = 0.0,
    target: ArrayLike = (0.0, 0.0, DESK_HEIGHT + 0.05),
) -> Matrix:
    """The pose of a camera that looks down at `target` by `elevation` degrees; azimuth 0 faces the wall."""
    down, turn = np.radians([elevation, azimuth])
    forward = np.array([-np.sin(turn) * np.cos(down), np.cos(turn) * np.cos(down), -np.sin(down)])
    right = np.array([np.cos(turn), np.sin(turn), 0.0])
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(forward, right), forward, target - distance * forward])
    return pose


def photograph(
    desk: Desk,
    pose: Matrix | None = None,
    size: tuple[int, int] = (640, 480),
    noise: bool = False,
    seed: int = 0,
    zoom: float = 1.0,
) -> Shot:
    """A picture of `size` (width, height). With `noise`, colour has grain, and depth has noise and holes."""
    check_size(*size)
    pose = look_at() if pose is None else pose
    focal = zoom * _FOCAL_PER_HEIGHT * size[1]
    camera = Camera(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2, OPTICAL_FRAME)
    image, depth, labels = render(desk.stage, camera, pose)
    cv2.GaussianBlur(image, (3, 3), 0.55, dst=image)
    if noise:
        grain = np.frombuffer(np.random.default_rng(seed).bytes(image.size), np.uint8).reshape(image.shape)
        cv2.addWeighted(image, 1, grain & 7, 1, -3.5, dst=image)
    return Shot(desk, pose, camera, image, depth, labels, seed if noise else None)


def _sensed(depth: Metres, rng: Generator) -> Metres:
    """Noise that grows with the distance squared, whole millimetres, and holes at edges and in patches."""

    def field(cells: int) -> NDArray:
        coarse = rng.standard_normal((cells, cells * depth.shape[1] // depth.shape[0] + 1), np.float32)
        return cv2.resize(coarse, depth.shape[::-1])

    sensed = np.round(depth + (0.0018 + 0.0028 * (depth - 0.4) ** 2) * field(200), 3)
    step = cv2.morphologyEx(np.nan_to_num(depth), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    sensed[((step > 0.03 * depth) & (field(120) > -0.3)) | (field(50) > 1.45)] = np.nan
    return np.asarray(sensed, np.float32)
