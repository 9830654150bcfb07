"""Points and rigid motions."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""x, y, z, w."""
Matrix = NDArray[np.floating]
"""A rigid motion, 4 x 4."""


def vector(values: ArrayLike) -> Vector:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


def quaternion(pose: Matrix) -> Quaternion:
    x, y, z, w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
    return x, y, z, w


def rigid(translation: ArrayLike, rotation: ArrayLike) -> Matrix:
    """The matrix of a translation and a quaternion, which need not have unit length."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_quat(rotation).as_matrix(), translation
    return pose


def move(motion: Matrix, points: ArrayLike) -> NDArray[np.float64]:
    """Points [..., 3] after a rigid motion."""
    return np.asarray(points) @ motion[:3, :3].T + motion[:3, 3]


def axes(up: NDArray[np.float64]) -> NDArray[np.float64]:
    """A right-handed frame, as columns, whose z is `up` and whose x is near the picture's right."""
    a, b, c = up.tolist()
    x, y, z = (1 - a * a, -a * b, -a * c) if abs(a) < 0.9 else (-b * a, 1 - b * b, -b * c)
    length = (x * x + y * y + z * z) ** 0.5
    x, y, z = x / length, y / length, z / length
    return np.array([[x, b * z - c * y, a], [y, c * x - a * z, b], [z, a * y - b * x, c]])
