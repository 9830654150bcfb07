"""Where to look in a frame: at given boxes, at what depth shows, or at what stands out in the picture."""

from __future__ import annotations

import logging
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from lkcat.errors import InputError
from lkcat.pictures.box import Box
from lkcat.scene.detection.depth.segmentation import Segmentation
from lkcat.scene.detection.proposals import propose
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.geometry.transforms import TransformBuffer, TransformError, frame_name
from lkcat.scene.result import Lack, NoPose
from lkcat.scene.sensors.frame import Boxes, Depth, Frame
from lkcat.scene.sensors.inbox import Inbox, nearest
from lkcat.scene.sensors.thumbnail import Thumbnail, moved_box
from lkcat.scene.settings import PipelineSettings
from lkcat.scene.stamps import SECOND
from lkcat.scene.survey import Candidate, Survey, survey_depth

log = logging.getLogger(__name__)

MAX_OBJECTS = 200
_DISTINCT = 0.48
"""The score from which a proposal is an object even if it is not recognised."""


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """The camera at one frame."""

    frame_id: str
    fixed_frame: str
    pose: Matrix | None
    """Of the optical frame in the fixed frame."""


@dataclass(frozen=True, eq=False)
class Look:
    """What attention makes of one frame."""

    method: str
    candidates: list[Candidate]
    glance: Thumbnail
    previous: Thumbnail | None
    survey: Survey | None
    no_depth: NoPose | None


class Attention:
    def __init__(self, transforms: TransformBuffer) -> None:
        self.camera: Camera | None = None
        self.depths: Inbox[Depth] = Inbox(16)
        self.boxes: Inbox[Boxes] = Inbox(64)
        self._transforms = transforms
        self._glances: deque[Thumbnail] = deque(maxlen=64)
        self._segmented: tuple[tuple[Depth, Camera, float], Segmentation] | None = None
        self._rescaled = False

    def rewind(self, stamp: int) -> None:
        self.depths.rewind(stamp)
        self.boxes.rewind(stamp)
        self._glances.clear()

    def look(self, frame: Frame, viewpoint: Viewpoint, settings: PipelineSettings) -> Look:
        glance = Thumbnail.at(frame)
        if self._glances and self._glances[0].frame_size != glance.frame_size:
            self._glances.clear()
        previous = self._glances[0] if self._glances else None
        self._glances.appendleft(glance)
        outcome = self._survey(frame, viewpoint, settings)
        survey, no_depth = (outcome, None) if isinstance(outcome, Survey) else (None, outcome)
        objects = survey.objects() if survey else []

        def located(box: Box) -> Candidate:
            return survey.locate(box, objects) if survey else Candidate(box, no_pose=no_depth)

        method = settings.attention
        given = self._given_boxes(settings) if method in ("auto", "boxes") else None
        if method == "auto":
            method = "boxes" if given is not None else "depth" if survey else "picture"
        candidates = objects if method == "depth" else [located(box) for box in given or ()]
        is_bare = settings.attention == "auto" and method == "depth" and not any(c.optical for c in objects)
        if method == "picture" or (is_bare and survey and survey.found.planes < 2):
            zoom = np.eye(2, 3) / glance.scale
            candidates = candidates + [
                replace(
                    located(_inside(moved_box(box, zoom), glance)),
                    tentative=is_bare or score < _DISTINCT,
                    proposal=score,
                )
                for box, score in propose(glance.image, settings.proposals)
            ]
        return Look(method, candidates[:MAX_OBJECTS], glance, previous, survey, no_depth)

    def _given_boxes(self, settings: PipelineSettings) -> list[Box] | None:
        paired = self.boxes.pair(self._glances, settings.depth_tolerance, settings.max_depth_age)
        if paired is None:
            return None
        (message, then), now = paired, self._glances[0]
        motion = then.picture_motion(now)
        boxes = (_inside(moved_box(box, motion), now) for box in message.boxes[:MAX_OBJECTS])
        return [box for box in boxes if box.area]

    def _survey(self, frame: Frame, viewpoint: Viewpoint, settings: PipelineSettings) -> Survey | NoPose:
        now, info = self._glances[0], self.camera
        paired = self.depths.pair(self._glances, settings.depth_tolerance, settings.max_depth_age)
        if paired is None:
            return self._no_pair(frame.stamp, settings)
        if info is None:
            return NoPose(Lack.CALIBRATION, "no camera_info has arrived")
        if not info.calibrated:
            return NoPose(Lack.CALIBRATION, "the camera is uncalibrated: camera_info has no focal length")
        try:
            camera = info.resized(*now.frame_size)
        except InputError as error:
            return NoPose(Lack.CALIBRATION, str(error))
        if camera.fx != info.fx and not self._rescaled:
            self._rescaled = True
            log.warning(
                "camera_info is for %dx%d; rescaling it to %dx%d", info.width, info.height, *now.frame_size
            )
        depth, then = paired
        taken = self._pose_at(depth.stamp, viewpoint)
        key = depth, camera, settings.max_distance
        try:
            if self._segmented is None or self._segmented[0] != key:
                self._check_registered(depth, frame, viewpoint)
                self._segmented = key, survey_depth(depth, camera, _up(taken), settings.max_distance)
        except InputError as error:
            return NoPose(Lack.DEPTH, str(error))
        found = self._segmented[1]
        motion: Matrix | None = np.eye(4)
        if taken is not None and viewpoint.pose is not None and not np.array_equal(taken, viewpoint.pose):
            motion = np.linalg.inv(viewpoint.pose) @ taken
        elif then is not now:
            motion = then.camera_motion(now, found.surface, camera)
        if motion is None:
            age = (now.stamp - depth.stamp) / SECOND
            return NoPose(Lack.DEPTH, f"depth is {age:.3f} s old, and the camera's motion since is unknown")
        return Survey(depth, found, camera, then, now, motion)

    def _no_pair(self, stamp: int, settings: PipelineSettings) -> NoPose:
        depth = nearest(self.depths.newest_first(), stamp)
        if depth is None:
            return NoPose(Lack.DEPTH, "no depth image has arrived")
        offset = (depth.stamp - stamp) / SECOND
        return NoPose(
            Lack.DEPTH,
            f"the nearest depth image is {abs(offset):.3f} s {'after' if offset > 0 else 'before'} "
            f"the colour image, and depth_tolerance is {settings.depth_tolerance:g} s",
        )

    def _pose_at(self, stamp: int, viewpoint: Viewpoint) -> Matrix | None:
        if viewpoint.pose is None:
            return None
        try:
            return self._transforms.lookup(viewpoint.fixed_frame, viewpoint.frame_id, stamp)
        except TransformError:
            return None

    def _check_registered(self, depth: Depth, frame: Frame, viewpoint: Viewpoint) -> None:
        """Depth must have the colour picture's frame, or one that the transforms put at the same place."""
        if frame_name(depth.frame_id) in ("", frame_name(frame.frame_id), viewpoint.frame_id):
            return
        try:
            offset = self._transforms.lookup(viewpoint.frame_id, depth.frame_id, depth.stamp)
        except TransformError:
            offset = np.zeros((4, 4))
        if not np.allclose(offset, np.eye(4), atol=0.002):
            raise InputError(
                f"depth is seen from {depth.frame_id!r} and colour from {viewpoint.frame_id!r}; "
                "use the depth topic that is aligned to colour"
            )


def _up(pose: Matrix | None) -> np.ndarray | None:
    """The fixed frame's z in the optical frame, unless it is the camera's own or an optical frame."""
    if pose is None or pose[2, 2] > 0.9 or (pose[2, 1] < -0.999 and np.linalg.norm(pose[:3, 3]) < 0.1):
        return None
    return pose[2, :3]


def _inside(box: Box, glance: Thumbnail) -> Box:
    return box.intersection(Box(0, 0, *glance.frame_size))
