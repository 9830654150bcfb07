"""Triangle meshes of a few simple solids."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lkcat.scene.geometry.rigid import Matrix, move

Mesh = NDArray[np.float64]
"""Triangles x 3 corners x 8: position, normal, and texture coordinates from 0 to 1."""


def sheet(points: ArrayLike, u: ArrayLike, v: ArrayLike) -> Mesh:
    """A smooth surface through a grid of points [rows, columns, 3]."""
    grid = np.asarray(points, float)
    normals = np.cross(np.gradient(grid, axis=0), np.gradient(grid, axis=1))
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-18
    uv = np.stack([np.broadcast_to(part, grid.shape[:2]) for part in (u, v)], axis=-1)
    nodes = np.concatenate([grid, normals, uv], axis=-1)
    a, b, c, d = nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 8)


def lathe(radii: ArrayLike, heights: ArrayLike, printed: bool = False) -> Mesh:
    """A profile turned about z. The texture wraps round it; unless `printed`, it has the top row's colour."""
    angle = np.linspace(0, 2 * np.pi, 33)
    r, z = np.maximum(radii, 1e-5)[:, None], np.asarray(heights, float)[:, None]
    points = np.stack(np.broadcast_arrays(r * np.cos(angle), r * np.sin(angle), z), axis=-1)
    return sheet(points, angle / (2 * np.pi), (z.max() - z) / np.ptp(z) if printed else 0.0)


def handle(wall: float, reach: float, half_height: float, thickness: float) -> Mesh:
    """Half a ring on the +y side of a cup."""
    along, around = np.linspace(-np.pi / 2, np.pi / 2, 13)[:, None], np.linspace(0, 2 * np.pi, 9)
    y = wall + (reach + thickness * np.cos(around)) * np.cos(along)
    z = (half_height + thickness * np.cos(around)) * np.sin(along)
    return sheet(np.stack(np.broadcast_arrays(1.4 * thickness * np.sin(around), y, z), axis=-1), 0.0, 0.0)


def panel(centre: ArrayLike, right: ArrayLike, up: ArrayLike, u: tuple = (0, 1), v: tuple = (0, 1)) -> Mesh:
    """A rectangle with the half-sides `right` and `up`, which shows a part of the texture."""
    points = [[centre + np.multiply(right, x) + np.multiply(up, y) for x in (-1, 1)] for y in (1, -1)]
    return sheet(points, np.array(u), np.array(v)[:, None])


def cuboid(size: ArrayLike) -> Mesh:
    """A box about the origin, whose texture is six faces in two rows of three."""
    x, y, z = np.diag(np.asarray(size) / 2)
    faces = [(-y, x, z), (y, -x, z), (x, y, z), (-x, -y, z), (z, x, y), (-z, x, -y)]
    return np.concatenate(
        [
            panel(*face, (i % 3 / 3, (i % 3 + 1) / 3), (i // 3 / 2, (i // 3 + 1) / 2))
            for i, face in enumerate(faces)
        ]
    )


def moved(mesh: Mesh, motion: Matrix) -> Mesh:
    return np.concatenate(
        [move(motion, mesh[..., :3]), mesh[..., 3:6] @ motion[:3, :3].T, mesh[..., 6:]], axis=-1
    )
