"""One camera's messages in, one `Observation` for each frame out."""

from __future__ import annotations

import logging
import math
from collections import deque
from dataclasses import replace

import numpy as np

from lkcat.errors import MAX_CATEGORIES, InputError
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rectification import pinhole_for
from lkcat.scene.geometry.rigid import Matrix, vector
from lkcat.scene.geometry.surface import Surface
from lkcat.scene.geometry.transforms import Transform, TransformBuffer, TransformError, frame_name
from lkcat.scene.sensors.flow import camera_motion, moved_box, picture_motion
from lkcat.scene.sensors.frame import Boxes, Context, Costmap, Depth, DepthCamera, Frame
from lkcat.scene.sensors.inbox import Inbox
from lkcat.scene.sensors.mounting import quarter_turns, up_in_camera
from lkcat.scene.sensors.observation import Lack, NoPose, Observation, PairedDepth, World
from lkcat.scene.sensors.registration import register_depth
from lkcat.scene.sensors.repeats import Repeats
from lkcat.scene.sensors.thumbnail import Thumbnail
from lkcat.scene.sensors.view import View, as_taken
from lkcat.scene.settings import MAX_OBJECTS, PipelineSettings
from lkcat.scene.stamps import SECOND, Laps

log = logging.getLogger(__name__)

_KEPT_DEPTHS, _KEPT_FRAMES = 16, 64
_STOPPED = 2.0
"""Seconds without a message after which depth or boxes are no longer expected."""
_STARTING = SECOND // 2
"""For how long a calibrated camera may yet send its first depth image."""
_MOUNTING_PERIOD = SECOND // 4
"""How often the transforms are asked whether the camera has been turned."""


class CameraStream:
    """Pass each frame to `observe`, `skip` or `view` from one thread, and other messages to `add` from any.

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
        self.costmap: Costmap | None = None
        self._camera: Camera | None = None
        self._depth_camera: Camera | None = None
        self._view: tuple[object, View] = None, View(0, 0)
        self._mounting: tuple[object, int] = None, 0
        self._thumbnails: deque[Thumbnail] = deque(maxlen=_KEPT_FRAMES)
        self._registered: tuple[object, Depth, Surface] | None = None
        self._repeats = Repeats()
        self._lagged_at = -math.inf

    def add(self, message: Context) -> None:
        match message:
            case Camera():
                self._camera = message
            case DepthCamera():
                self._depth_camera = message.camera
            case Costmap():
                self.costmap = message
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

    def view(self, frame: Frame, settings: PipelineSettings) -> View:
        """How this frame is rectified and turned upright. It is the same object while nothing changes."""
        size, turns = (frame.pixels.width, frame.pixels.height), self._turns(frame, settings)
        info = self._camera and as_taken(self._camera, settings.rectify, frame.rectified)
        if (key := (size, turns, info, settings.centre_tolerance)) != self._view[0]:
            before, view = self._view[1], _view_of(info, *size, turns, settings)
            self._view = key, view
            if (view.size, view.turns) != (before.size, before.turns):
                self._thumbnails.clear()
            if info and view.source and view.source.fx != info.fx and view.size != before.size:
                log.warning("camera_info is for %dx%d; rescaling it to %dx%d", info.width, info.height, *size)
        return self._view[1]

    def skip(self, frame: Frame, settings: PipelineSettings) -> View:
        """Pass over a frame. While depth or boxes lag, keep what pairs them with it for a later frame."""
        self._advance(frame, settings)
        view = self.view(frame, settings)
        if abs(frame.stamp - self._lagged_at) <= _STOPPED * SECOND:
            self._thumbnails.appendleft(Thumbnail.of(view.upright(frame)))
        return view

    def observe(self, frame: Frame, settings: PipelineSettings) -> Observation:
        self._advance(frame, settings)
        view, optical = self.view(frame, settings), settings.optical_frame(frame.frame_id)
        self._thumbnails.appendleft(thumbnail := Thumbnail.of(upright := view.upright(frame)))
        fixed = self._fixed_frame(optical, settings)
        wait = self.transform_wait(settings) if self.depths.count else 0.0
        pose = self._pose(fixed, optical, view, frame.stamp, wait)
        fixed = "" if pose is None else fixed
        paired = self._pair_depth(frame, view, fixed, pose, settings)
        depth, no_depth = (None, paired) if isinstance(paired, NoPose) else (paired, None)
        lap, boxes = self.laps.current.number, self._pair_boxes(view, settings)
        world = None if pose is None else self._world(optical, fixed, pose, frame.stamp, settings)
        return Observation(upright, thumbnail, lap, optical, fixed, pose, depth, no_depth, boxes, view, world)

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

    def _fixed_frame(self, optical: str, settings: PipelineSettings) -> str:
        above = self.transforms.ancestors(optical)[1:]
        return frame_name(settings.fixed_frame) or _called(above, "odom") or (above[-1] if above else "")

    def _world(self, optical: str, fixed: str, pose: Matrix, stamp: int, settings: PipelineSettings) -> World:
        """The map is the fixed frame itself, unless a frame called map lies above that."""
        frame = _called(self.transforms.ancestors(fixed), "map") or fixed
        correction = self.transforms.roughly(frame, fixed, stamp)
        frame, correction = (fixed, np.eye(4)) if correction is None else (frame, correction)
        chain = self.transforms.ancestors(optical)
        name = _called(chain, "base_footprint") or _called(chain, "base_link")
        placed = self.transforms.roughly(frame, name, stamp) if name else None
        base = None if placed is None else vector(placed[:3, 3])
        floor = None if up_in_camera(pose) is None else base[2] if base else 0.0
        kind = frame.rpartition("/")[2]
        lasts = kind in ("map", "world", "earth") or (bool(settings.fixed_frame) and kind != "odom")
        return World(frame, correction, base, floor, lasts)

    def _turns(self, frame: Frame, settings: PipelineSettings) -> int:
        if settings.rotate != "auto":
            return int(settings.rotate) // 90
        optical, (asked, turns) = settings.optical_frame(frame.frame_id), self._mounting
        fixed = self._fixed_frame(optical, settings)
        if fixed and (key := (fixed, optical, frame.stamp // _MOUNTING_PERIOD)) != asked:
            pose = self.transforms.roughly(fixed, optical, frame.stamp)
            self._mounting = self._mounting if pose is None else (key, quarter_turns(pose, optical, turns))
        return self._mounting[1]

    def _pose(self, fixed: str, optical: str, view: View, stamp: int, wait: float = 0.0) -> Matrix | None:
        """Of the upright camera."""
        try:
            return self.transforms.lookup(fixed, optical, stamp, wait) @ view.to_optical if fixed else None
        except TransformError:
            return None

    def _pair_boxes(self, view: View, settings: PipelineSettings) -> Boxes | None:
        paired = self._boxes.pair(self._thumbnails, settings.depth_tolerance, settings.max_depth_age)
        if paired is None:
            return None
        motion, boxes = picture_motion(paired[1], self._thumbnails[0]), paired[0].boxes[:MAX_OBJECTS]
        return replace(paired[0], boxes=tuple(moved_box(view.upright_box(box), motion) for box in boxes))

    def _pair_depth(
        self, frame: Frame, view: View, fixed: str, pose: Matrix | None, settings: PipelineSettings
    ) -> PairedDepth | NoPose:
        paired = self.depths.pair(self._thumbnails, settings.depth_tolerance, settings.max_depth_age)
        if paired is None:
            return _unpaired(self.depths.offset(frame.stamp), settings.depth_tolerance)
        (depth, then), now, own, colour = paired, self._thumbnails[0], self._depth_camera, self._camera
        if not (colour and (camera := view.camera)):
            return NoPose(Lack.CALIBRATION, view.fault)
        try:
            if (key := (depth, view, own, settings)) != (self._registered and self._registered[0]):
                metres = register_depth(depth, own, frame, view, colour, self.transforms, settings)
                self._registered = key, replace(depth, source=metres), Surface.of(metres, camera)
        except InputError as error:
            return NoPose(Lack.DEPTH, str(error))
        assert self._registered
        (_, registered, surface), optical = self._registered, settings.optical_frame(frame.frame_id)
        taken = pose if depth.stamp == frame.stamp else self._pose(fixed, optical, view, depth.stamp)
        motion: Matrix | None = np.eye(4)
        if taken is not None and pose is not None and not np.array_equal(taken, pose):
            motion = np.linalg.inv(pose) @ taken
        elif then is not now:
            motion = camera_motion(then, now, surface, camera)
        if motion is None:
            age = (frame.stamp - depth.stamp) / SECOND
            return NoPose(Lack.DEPTH, f"depth is {age:.3f} s old, and the camera's motion since is unknown")
        return PairedDepth(registered, surface, camera, up_in_camera(taken), then, motion)


def _called(frames: list[str], name: str) -> str:
    """The first of that name, with or without a robot's prefix."""
    return next((frame for frame in frames if frame.rpartition("/")[2] == name), "")


def _view_of(info: Camera | None, width: int, height: int, turns: int, settings: PipelineSettings) -> View:
    try:
        if info is None:
            raise InputError("no camera_info has arrived")
        (camera := info.resized(width, height) if info.calibrated else info).check(settings.centre_tolerance)
        return View(width, height, turns, camera, pinhole_for(camera) if camera.lens else camera)
    except InputError as error:
        return View(width, height, turns, fault=str(error))


def _unpaired(offset: float, tolerance: float) -> NoPose:
    if math.isinf(offset):
        return NoPose(Lack.DEPTH, "no depth image has arrived")
    return NoPose(
        Lack.DEPTH,
        f"the nearest depth image is {abs(offset):.3f} s {'after' if offset > 0 else 'before'} "
        f"the colour image, and depth_tolerance is {tolerance:g} s",
    )
