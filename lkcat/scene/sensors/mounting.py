"""Where up is for a camera, from the transforms."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from lkcat.scene.geometry.rigid import Matrix

_ALONG_THE_AXIS, _LEVEL, _AT_THE_CAMERA = 0.9, 0.999, 0.1
"""Two cosines and a length in metres that tell a fixed frame whose z says nothing about up."""
_STRAIGHT_DOWN = math.sin(math.radians(15))
"""A camera that looks more nearly down has no up in its picture."""
_LOOKS_UP = 0.1
"""The sine from which a frame that is not called optical may be a body frame, whose z is up."""
_STAYS = 0.6
"""Quarter turns by which a picture may be off before it is turned anew. Over a half, so it cannot flicker."""


def up_in_camera(pose: Matrix | None) -> NDArray[np.float64] | None:
    """The fixed frame's z in the optical frame, unless it is an optical frame or the camera's own body."""
    if pose is None or pose[2, 2] > _ALONG_THE_AXIS:
        return None
    is_own_body = -pose[2, 1] > _LEVEL and np.linalg.norm(pose[:3, 3]) < _AT_THE_CAMERA
    return None if is_own_body else np.asarray(pose[2, :3], float)


def quarter_turns(pose: Matrix, frame: str, before: int) -> int:
    """How often the picture of a camera with this pose is turned clockwise, to stand upright."""
    x, y, z = pose[2, :3].tolist()
    if (
        z > (_ALONG_THE_AXIS if "optical" in frame.lower() else _LOOKS_UP)
        or math.hypot(x, y) < _STRAIGHT_DOWN
    ):
        return before
    turns = math.atan2(-x, -y) / (math.pi / 2)
    return before if abs((turns - before + 2) % 4 - 2) < _STAYS else round(turns) % 4
