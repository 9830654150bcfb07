"""Checks that depth shows the colour camera's view, in plausible metres."""

from __future__ import annotations

import numpy as np

from lkcat.errors import InputError
from lkcat.scene.geometry.camera import ASPECT_TOLERANCE, Camera
from lkcat.scene.geometry.surface import FARTHEST, NEAREST, Surface
from lkcat.scene.geometry.transforms import TransformBuffer, TransformError
from lkcat.scene.sensors.frame import Depth

_SAME_PLACE = 0.002
"""Metres, and radians, by which two frames of one optical centre may differ."""
_SAMPLE_STEP = 7
_REMEDY = "use the depth topic that is aligned to colour"


def check_viewpoint(depth: Depth, camera_frame: str, transforms: TransformBuffer) -> None:
    """Depth with a frame of its own is registered only if the transforms put that at the colour camera."""
    try:
        offset = transforms.lookup(camera_frame, depth.frame_id, depth.stamp)
    except TransformError:
        offset = np.zeros((4, 4))
    if not np.allclose(offset, np.eye(4), atol=_SAME_PLACE):
        raise InputError(f"depth is seen from {depth.frame_id!r} and colour from {camera_frame!r}; {_REMEDY}")


def registered_surface(depth: Depth, camera: Camera) -> Surface:
    """The points of depth that is registered to `camera`, or an `InputError` that says why it is no use."""
    height, width = depth.metres.shape
    if abs(width * camera.height - height * camera.width) > ASPECT_TOLERANCE * height * camera.width:
        sizes = f"depth is {width}x{height} and colour {camera.width}x{camera.height}"
        raise InputError(f"{sizes}, which is another view; {_REMEDY}")
    sample = depth.metres[::_SAMPLE_STEP, ::_SAMPLE_STEP]
    sample = sample[np.isfinite(sample) & (sample > 0)]
    if not sample.size:
        raise InputError("the depth image has no valid pixels")
    if not NEAREST < np.percentile(sample, 25) < FARTHEST:
        raise InputError(
            f"depth of about {np.median(sample):.3g} m is implausible; check its encoding and depth_unit"
        )
    return Surface.of(depth.metres, camera)
