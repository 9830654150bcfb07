"""Where tracks are expected after the camera has moved."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lkcat.pictures.box import Box
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.surface import NEAREST
from lkcat.scene.sensors.flow import moved_box, picture_motion
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.sensors.thumbnail import Thumbnail
from lkcat.scene.tracking.track import Track


class Expected(NamedTuple):
    box: Box
    optical: Placement | None
    """In the present optical frame, where the camera's poses are known."""


def expect(tracks: Sequence[Track], previous: Thumbnail | None, observation: Observation) -> list[Expected]:
    """Tracks move by the transforms where they have depth, and else with the whole picture."""
    to_optical = None if observation.pose is None else np.linalg.inv(observation.pose)
    expected, motion = [], None
    for track in tracks:
        box, before, anchor, optical = track.box, track.candidate.optical, track.anchor, None
        if anchor and to_optical is not None:
            optical = anchor.optical.moved(to_optical @ anchor.camera_pose)
        if observation.depth and optical and before:
            points = np.maximum([before.position, optical.position], (-np.inf, -np.inf, NEAREST))
            start, end = observation.depth.camera.project(points)
            box = moved_box(track.candidate.box, np.column_stack([np.eye(2), end - start]))
        elif previous and not (track.candidate.tentative and observation.depth):
            motion = picture_motion(previous, observation.thumbnail) if motion is None else motion
            box = moved_box(box, motion)
        expected.append(Expected(box, optical))
    return expected
