"""Depth of any sensor as the upright camera would see it, in plausible metres."""

from __future__ import annotations

import numpy as np

from lkcat.errors import InputError
from lkcat.pictures.pixels import Metres
from lkcat.scene.geometry.camera import ASPECT_TOLERANCE, Camera
from lkcat.scene.geometry.rectification import pinhole_for, rectify_depth
from lkcat.scene.geometry.reprojection import Cloud, depth_from_elsewhere, depth_of_cloud
from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.geometry.surface import FARTHEST, NEAREST
from lkcat.scene.geometry.transforms import TransformBuffer, TransformError, frame_name
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.sensors.view import View, as_taken, turned
from lkcat.scene.settings import PipelineSettings

_SAME_PLACE = 0.002
"""Metres, and radians, by which two frames of one optical centre may differ."""
_SAME_PIXEL = 1.0
"""By which the entries of two camera matrices of one view may differ."""
_SAMPLE_STEP = 7
_WITHIN_REACH = 2
"""The percentile of depth that must be under `max_distance`."""
_OR_ALIGNED = "or use the depth topic that is aligned to colour"


def register_depth(
    depth: Depth,
    own: Camera | None,
    frame: Frame,
    view: View,
    colour: Camera,
    transforms: TransformBuffer,
    settings: PipelineSettings,
) -> Metres:
    """The distances at the pixels of the view's upright picture, at any resolution.

    `own` is the depth image's calibration and `colour` the frame's. An `InputError` says why it is no use.
    """
    assert view.source and view.pinhole and view.camera
    optical, content = settings.optical_frame(frame.frame_id), depth.content
    if isinstance(content, Cloud):
        motion: Matrix = view.to_optical.T @ _motion(depth, optical, transforms)
        return _plausible(depth_of_cloud(content, motion, view.camera), settings, depth.frame_id)
    is_there = frame_name(depth.frame_id) == frame_name(frame.frame_id)
    motion = np.eye(4) if is_there else _motion(depth, optical, transforms)
    is_aligned = is_there or np.allclose(motion, np.eye(4), atol=_SAME_PLACE)
    height, width = content.shape
    if own and own.calibrated and frame_name(own.frame_id) in ("", frame_name(depth.frame_id)):
        source = _own_camera(as_taken(own, settings.rectify_depth, depth.rectified), width, height, settings)
    elif is_aligned:
        # Aligned depth has the lens that the picture has, unless it is known to differ.
        source = as_taken(colour, settings.rectify_depth, depth.rectified or not view.source.lens)
        source = _borrowed_camera(source, width, height)
    else:
        raise InputError(
            f"depth is seen from {depth.frame_id!r} and colour from {optical!r}, and there is no camera_info "
            f"for depth; provide it, {_OR_ALIGNED}"
        )
    if not is_aligned:
        pinhole = pinhole_for(source) if source.lens else source
        content = rectify_depth(content, source, pinhole) if source.lens else content
        return _plausible(
            depth_from_elsewhere(content, pinhole, view.to_optical.T @ motion, view.camera), settings
        )
    zoom = min(width / view.width, 1)
    target = view.pinhole.scaled(zoom, zoom, round(zoom * view.width), round(zoom * view.height))
    if not _is_same_view(source, view.pinhole):
        content = rectify_depth(content, source, target)
    return _plausible(turned(content, view.turns), settings)


def _motion(depth: Depth, optical: str, transforms: TransformBuffer) -> Matrix:
    try:
        return transforms.lookup(optical, frame_name(depth.frame_id) or optical, depth.stamp)
    except TransformError as error:
        raise InputError(f"depth cannot be registered, with {error}; provide it, {_OR_ALIGNED}") from None


def _own_camera(camera: Camera, width: int, height: int, settings: PipelineSettings) -> Camera:
    try:
        (camera := camera.resized(width, height)).check(settings.centre_tolerance)
    except InputError as error:
        raise InputError(f"for depth, {error}") from None
    return camera


def _borrowed_camera(colour: Camera, width: int, height: int) -> Camera:
    try:
        return colour.resized(width, height)
    except InputError:
        sizes = f"depth is {width}x{height} and colour {colour.width}x{colour.height}"
        raise InputError(f"{sizes}, which is another view; provide its camera_info, {_OR_ALIGNED}") from None


def _is_same_view(source: Camera, target: Camera) -> bool:
    x, y = source.width / target.width, source.height / target.height
    if source.lens or abs(x / y - 1) > ASPECT_TOLERANCE:
        return False
    target = target.scaled(x, y, source.width, source.height)
    apart = source.fx - target.fx, source.fy - target.fy, source.cx - target.cx, source.cy - target.cy
    return max(map(abs, apart)) < _SAME_PIXEL


def _plausible(depth_m: Metres, settings: PipelineSettings, cloud_frame: str | None = None) -> Metres:
    sample = depth_m[::_SAMPLE_STEP, ::_SAMPLE_STEP]
    sample = np.sort(sample[np.isfinite(sample) & (sample > 0)])
    if not sample.size and cloud_frame is not None:
        raise InputError(f"no point of the cloud is in the camera's view; check its frame {cloud_frame!r}")
    if not sample.size:
        raise InputError("the depth image has no valid pixels in the camera's view")
    nearest, near, usual = (sample[len(sample) * percent // 100] for percent in (_WITHIN_REACH, 25, 50))
    remedy = "check its encoding and depth_unit" if cloud_frame is None else "a cloud must be in metres"
    if not NEAREST < near < FARTHEST:
        raise InputError(f"depth of about {usual:.3g} m is implausible; {remedy}")
    if nearest > settings.max_distance:
        raise InputError(
            f"all depth is beyond max_distance ({settings.max_distance:g} m), at about {usual:.3g} m; "
            f"{remedy}, or come closer"
        )
    return depth_m
