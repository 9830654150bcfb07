"""A z-buffer renderer with textures and smooth shading."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.jit import jit
from lkcat.pictures.pixels import Image, Metres
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix
from lkcat.sources.desk.meshes import Mesh, moved


class Stage(NamedTuple):
    """Everything in the world as flat arrays."""

    mesh: Mesh
    parts: NDArray[np.int64]
    """For each triangle: where its texture starts in `texels`, its width and height, and the label."""
    texels: NDArray[np.uint8]
    light: NDArray[np.float64]

    @classmethod
    def of(cls, parts: Sequence[tuple[Mesh, Image, int]], light: NDArray[np.float64]) -> Stage:
        meshes, textures, labels = zip(*parts, strict=True)
        heights, widths = np.array([texture.shape[:2] for texture in textures]).T
        table = np.column_stack([np.cumsum(heights * widths) - heights * widths, widths, heights, labels])
        texels = np.concatenate([texture.reshape(-1, 3) for texture in textures])
        return cls(
            np.concatenate(meshes), table.repeat([len(mesh) for mesh in meshes], axis=0), texels, light
        )


def render(stage: Stage, camera: Camera, pose: Matrix) -> tuple[Image, Metres, NDArray[np.uint8]]:
    """Colour, depth and labels as a camera sees them whose optical frame is at `pose` in the world.

    With corners A, B, C, the ray of a pixel has the weights ray . (B x C), ray . (C x A), ray . (A x B).
    They are linear in the pixel and correct in perspective, so no triangle needs clipping.
    """
    mesh = moved(stage.mesh, np.linalg.inv(pose))
    corners = mesh[..., :3]
    edges = np.cross(corners[:, [1, 2, 0]], corners[:, [2, 0, 1]])
    volume = np.einsum("ti,ti->t", corners[:, 0], edges[:, 0])
    weights = edges @ np.linalg.inv(camera.matrix) / np.where(volume == 0, np.inf, volume)[:, None, None]
    size = camera.width, camera.height
    pixels = camera.project(np.maximum(corners, (-np.inf, -np.inf, 1e-6)))
    bounds = np.hstack([np.ceil(pixels.min(1)).clip(0, size), np.ceil(pixels.max(1)).clip(0, size)])
    bounds[corners[..., 2].min(1) < 1e-6] = (0, 0, *size)
    bounds[corners[..., 2].max(1) < 1e-6] = 0
    nearness, nearest = np.zeros(size[::-1], np.float32), np.full(size[::-1], -1, np.int32)
    _rasterise(weights, bounds.astype(np.int64), nearness, nearest)
    image = np.full((*size[::-1], 3), 200, np.uint8)
    _shade(mesh, weights, stage.parts, stage.texels, stage.light @ pose[:3, :3], nearest, image)
    nearness[nearest < 0] = np.nan
    return image, np.reciprocal(nearness), np.append(stage.parts[:, 3], 0).astype(np.uint8)[nearest]


@jit
def _rasterise(weights: NDArray, bounds: NDArray, nearness: NDArray, nearest: NDArray) -> None:
    """Keep the nearest triangle of each pixel. The three weights add up to one over the depth."""
    for t in range(len(weights)):
        w = weights[t]
        for y in range(bounds[t, 1], bounds[t, 3]):
            left, right = float(bounds[t, 0]), float(bounds[t, 2] - 1)
            slope, start = 0.0, 0.0
            for k in range(3):
                step, first = w[k, 0], w[k, 1] * y + w[k, 2]
                slope, start = slope + step, start + first
                if step > 0:
                    left = max(left, -first / step - 1e-6)
                elif step < 0:
                    right = min(right, -first / step + 1e-6)
                elif first < 0:
                    right = -1.0
            if left <= right:
                for x in range(int(np.ceil(left)), int(right) + 1):
                    if start + slope * x > nearness[y, x]:
                        nearness[y, x], nearest[y, x] = start + slope * x, t


@jit
def _shade(
    mesh: Mesh,
    weights: NDArray,
    parts: NDArray,
    texels: NDArray,
    light: NDArray,
    nearest: NDArray,
    image: Image,
) -> None:
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            t = nearest[y, x]
            if t < 0:
                continue
            total = px = py = pz = nx = ny = nz = u = v = 0.0
            for k in range(3):
                w = weights[t, k, 0] * x + weights[t, k, 1] * y + weights[t, k, 2]
                total, u, v = total + w, u + w * mesh[t, k, 6], v + w * mesh[t, k, 7]
                px, py, pz = px + w * mesh[t, k, 0], py + w * mesh[t, k, 1], pz + w * mesh[t, k, 2]
                nx, ny, nz = nx + w * mesh[t, k, 3], ny + w * mesh[t, k, 4], nz + w * mesh[t, k, 5]
            length = np.sqrt(nx * nx + ny * ny + nz * nz) + 1e-12
            facing = (nx * px + ny * py + nz * pz) / (length * np.sqrt(px * px + py * py + pz * pz))
            lit = (nx * light[0] + ny * light[1] + nz * light[2]) / (length if facing < 0 else -length)
            gain = 0.56 + 0.34 * lit + 0.16 * abs(facing)
            gloss = 45 * (max(lit + abs(facing), 0.0) / 2) ** 12 if parts[t, 3] else 0.0
            width, height = parts[t, 1], parts[t, 2]
            u = min(max(u / total, 0.0), 1.0) * (width - 1.001)
            v = min(max(v / total, 0.0), 1.0) * (height - 1.001)
            at, u, v = parts[t, 0] + int(v) * width + int(u), u - int(u), v - int(v)
            for c in range(3):
                upper = texels[at, c] * (1 - u) + texels[at + 1, c] * u
                lower = texels[at + width, c] * (1 - u) + texels[at + width + 1, c] * u
                image[y, x, c] = min((upper * (1 - v) + lower * v) * gain + gloss, 255.0)
