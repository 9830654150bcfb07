"""One camera's messages in, one `Observation` for each frame out."""

from __future__ import annotations

import logging
import math
from collections import deque
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lkcat.errors import MAX_CATEGORIES, InputError
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.geometry.surface import Surface
from lkcat.scene.geometry.transforms import Transform, TransformBuffer, TransformError, frame_name
from lkcat.scene.sensors.flow import camera_motion, moved_box, picture_motion
from lkcat.scene.sensors.frame import Boxes, Depth, Frame
from lkcat.scene.sensors.inbox import Inbox
from lkcat.scene.sensors.observation import Lack, NoPose, Observation, PairedDepth
from lkcat.scene.sensors.registration import check_viewpoint, registered_surface
from lkcat.scene.sensors.repeats import Repeats
from lkcat.scene.sensors.thumbnail import Thumbnail
from lkcat.scene.settings import MAX_OBJECTS, PipelineSettings
from lkcat.scene.stamps import SECOND, Laps

log = logging.getLogger(__name__)

_KEPT_DEPTHS, _KEPT_FRAMES = 16, 64
_STOPPED = 2.0
"""Seconds without a message after which depth or boxes are no longer expected."""
_STARTING = SECOND // 2
"""For how long a calibrated camera may yet send its first depth image."""
_ALONG_THE_AXIS, _LEVEL, _AT_THE_CAMERA = 0.9, 0.999, 0.1
"""Two cosines and a length in metres that tell a fixed frame whose z says nothing about up."""


class CameraStream:
    """Pass each frame to `observe` or `skip`, from one thread, and all other messages to `add`, from any.

    With `live`, a frame waits a moment for a late transform; otherwise add transforms ahead of frames.
    """

    def __init__(self, live: bool = False) -> None:
        self.live = live
        self.transforms = TransformBuffer()
        self.laps = Laps()
        self.depths: Inbox[Depth] = Inbox(_KEPT_DEPTHS)
        self._boxes: Inbox[Boxes] = Inbox(_KEPT_FRAMES)
        self.labels: tuple[str, ...] = ()
        """All that another node has given its boxes so far."""
        self._camera: Camera | None = None
        self._thumbnails: deque[Thumbnail] = deque(maxlen=_KEPT_FRAMES)
        self._surface: tuple[tuple[Depth, Camera], Surface] | None = None
        self._repeats = Repeats()
        self._lagged_at = -math.inf
        self._rescaled = False

    def add(self, message: Camera | Transform | Depth | Boxes) -> None:
        match message:
            case Camera():
                self._camera = message
            case Transform():
                self.transforms.add(message)
            case Depth():
                self.depths.add(message)
            case Boxes():
                self._boxes.add(message)
                new = {label.name for label in message.labels if label} - {*self.labels}
                self.labels += tuple(sorted(new)[: MAX_CATEGORIES - len(self.labels)])

    @property
    def expects_depth(self) -> bool:
        """Depth has arrived lately, or a calibrated camera has only just begun."""
        lap = self.laps.current
        if math.isfinite(offset := self.depths.offset(lap.latest)):
            return abs(offset) <= _STOPPED
        return self._camera is not None and self._camera.calibrated and lap.latest - lap.first < _STARTING

    def transform_wait(self, settings: PipelineSettings) -> float:
        return settings.transform_wait if self.live else 0.0

    def is_repeat(self, frame: Frame) -> bool:
        """Whether the next frame is an earlier one, sent again. Ask once for each frame."""
        return self._repeats.is_repeat(frame)

    def skip(self, frame: Frame, settings: PipelineSettings) -> None:
        """Pass over a frame. While depth or boxes lag, keep what pairs them with it for a later frame."""
        self._advance(frame, settings)
        if abs(frame.stamp - self._lagged_at) <= _STOPPED * SECOND:
            self._keep(frame)

    def observe(self, frame: Frame, settings: PipelineSettings) -> Observation:
        self._advance(frame, settings)
        thumbnail, optical = self._keep(frame), settings.optical_frame(frame.frame_id)
        above = self.transforms.ancestors(optical)[1:]
        fixed = frame_name(settings.fixed_frame) or next(
            (name for name in above if name.rpartition("/")[2] == "odom"), above[-1] if above else ""
        )
        wait = self.transform_wait(settings) if self.depths.count else 0.0
        pose = self._pose(fixed, optical, frame.stamp, wait)
        fixed = "" if pose is None else fixed
        paired = self._pair_depth(frame, optical, fixed, pose, settings)
        depth, no_depth = (None, paired) if isinstance(paired, NoPose) else (paired, None)
        lap, boxes = self.laps.current.number, self._pair_boxes(settings)
        return Observation(frame, thumbnail, lap, optical, fixed, pose, depth, no_depth, boxes)

    def _advance(self, frame: Frame, settings: PipelineSettings) -> None:
        self.laps.advance(frame.stamp)
        if self.laps.has_restarted:
            self.transforms.rewind(frame.stamp)
            self.depths.rewind(frame.stamp)
            self._boxes.rewind(frame.stamp)
            self._thumbnails = deque((t for t in self._thumbnails if t.stamp <= frame.stamp), _KEPT_FRAMES)
        if self.expects_depth and abs(self.depths.offset(frame.stamp)) > settings.depth_tolerance:
            self._lagged_at = frame.stamp
        if settings.depth_tolerance < abs(self._boxes.offset(frame.stamp)) <= _STOPPED:
            self._lagged_at = frame.stamp

    def _keep(self, frame: Frame) -> Thumbnail:
        thumbnail = Thumbnail.of(frame)
        if self._thumbnails and self._thumbnails[0].frame_size != thumbnail.frame_size:
            self._thumbnails.clear()
        self._thumbnails.appendleft(thumbnail)
        return thumbnail

    def _pose(self, fixed: str, optical: str, stamp: int, wait: float = 0.0) -> Matrix | None:
        try:
            return self.transforms.lookup(fixed, optical, stamp, wait) if fixed else None
        except TransformError:
            return None

    def _pair_boxes(self, settings: PipelineSettings) -> Boxes | None:
        paired = self._boxes.pair(self._thumbnails, settings.depth_tolerance, settings.max_depth_age)
        if paired is None:
            return None
        motion = picture_motion(paired[1], self._thumbnails[0])
        return replace(
            paired[0], boxes=tuple(moved_box(box, motion) for box in paired[0].boxes[:MAX_OBJECTS])
        )

    def _pair_depth(
        self, frame: Frame, optical: str, fixed: str, pose: Matrix | None, settings: PipelineSettings
    ) -> PairedDepth | NoPose:
        paired = self.depths.pair(self._thumbnails, settings.depth_tolerance, settings.max_depth_age)
        if paired is None:
            return _unpaired(self.depths.offset(frame.stamp), settings.depth_tolerance)
        (depth, then), now = paired, self._thumbnails[0]
        try:
            camera = self._calibration(*now.frame_size)
        except InputError as error:
            return NoPose(Lack.CALIBRATION, str(error))
        try:
            if self._surface is None or self._surface[0] != (depth, camera):
                if frame_name(depth.frame_id) not in ("", frame_name(frame.frame_id), optical):
                    check_viewpoint(depth, optical, self.transforms)
                self._surface = (depth, camera), registered_surface(depth, camera)
        except InputError as error:
            return NoPose(Lack.DEPTH, str(error))
        surface = self._surface[1]
        taken = pose if depth.stamp == frame.stamp else self._pose(fixed, optical, depth.stamp)
        motion: Matrix | None = np.eye(4)
        if taken is not None and pose is not None and not np.array_equal(taken, pose):
            motion = np.linalg.inv(pose) @ taken
        elif then is not now:
            motion = camera_motion(then, now, surface, camera)
        if motion is None:
            age = (frame.stamp - depth.stamp) / SECOND
            return NoPose(Lack.DEPTH, f"depth is {age:.3f} s old, and the camera's motion since is unknown")
        return PairedDepth(depth, surface, camera, _up(taken), then, motion)

    def _calibration(self, width: int, height: int) -> Camera:
        if (info := self._camera) is None:
            raise InputError("no camera_info has arrived")
        if not info.calibrated:
            raise InputError("the camera is uncalibrated: camera_info has no focal length")
        camera = info.resized(width, height)
        if camera.fx != info.fx and not self._rescaled:
            self._rescaled = True
            log.warning(
                "camera_info is for %dx%d; rescaling it to %dx%d", info.width, info.height, width, height
            )
        return camera


def _unpaired(offset: float, tolerance: float) -> NoPose:
    if math.isinf(offset):
        return NoPose(Lack.DEPTH, "no depth image has arrived")
    return NoPose(
        Lack.DEPTH,
        f"the nearest depth image is {abs(offset):.3f} s {'after' if offset > 0 else 'before'} "
        f"the colour image, and depth_tolerance is {tolerance:g} s",
    )


def _up(pose: Matrix | None) -> NDArray[np.float64] | None:
    """The fixed frame's z in the optical frame, unless it is an optical frame or the camera's own body."""
    if pose is None or pose[2, 2] > _ALONG_THE_AXIS:
        return None
    return (
        None
        if -pose[2, 1] > _LEVEL and np.linalg.norm(pose[:3, 3]) < _AT_THE_CAMERA
        else np.asarray(pose[2, :3], float)
    )
