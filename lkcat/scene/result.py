"""What the pipeline says about one frame."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.pictures.colours import colour_names, colour_shares
from lkcat.pictures.pixels import Mask
from lkcat.scene.detection.shape import Shape
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Vector, vector
from lkcat.scene.geometry.transforms import TransformBuffer, TransformError, frame_name
from lkcat.scene.sensors.frame import Depth, Frame
from lkcat.scene.sensors.observation import Lack, NoPose
from lkcat.scene.sensors.view import View

CROP_TRACK = 0
"""The track id of the centre crop, where that is taken for an object."""
_COLOUR_SAMPLES = 32
"""Along each side of the middle of the centre crop."""


def middle_third(square: Box) -> Box:
    third = square.width // 3
    return Box(square.x + third, square.y + third, max(third, 1), max(third, 1))


@dataclass(frozen=True, eq=False)
class Detection:
    """One object in one frame, known or not."""

    track: int
    prediction: Prediction
    """From the evidence of all the track's views. `best` is None until it has been classified."""
    box: Box
    mask: Mask | None = None
    """The object's pixels over the extent of `box`, at any resolution; see `box_mask`."""
    colours: tuple[str, ...] = ()
    """Its colour names (`lkcat.pictures.colours.NAMES`), the main one first; none from a grey camera."""
    view: Prediction | None = None
    """The classification of this very frame, or None when the track was not classified in it."""
    settled: bool = False
    placement: Placement | None = None
    """In the result's `pose_frame`."""
    no_pose: NoPose | None = None
    """Set exactly when `placement` is None."""
    optical: Placement | None = None
    """In the camera's optical frame, also when the transform is missing."""
    upright_box: Box | None = None
    """`box` in the rectified, upright picture, where that is another."""
    right: Vector = (1.0, 0.0, 0.0)
    """The direction to the right in that picture, in the optical frame."""
    surface: str = ""
    """What it stands on: "table", "floor", or empty when that is not known."""
    shape: Shape | None = field(default=None, repr=False)

    @property
    def category(self) -> str | None:
        return self.prediction.category

    @property
    def confidence(self) -> float:
        return self.prediction.confidence

    @property
    def outline(self) -> Box:
        return self.upright_box or self.box

    @property
    def body(self) -> Placement | None:
        return self.optical

    @property
    def viewpoint(self) -> Vector:
        return 0.0, 0.0, 0.0

    @property
    def fresh(self) -> bool:
        return self.view is not None

    @property
    def distance(self) -> float | None:
        """From the camera, in metres."""
        return float(np.linalg.norm(self.optical.position)) if self.optical else None

    def box_mask(self) -> Mask | None:
        """`mask` with one element for each pixel of `box`."""
        if self.mask is None:
            return None
        rows = np.arange(self.box.height) * self.mask.shape[0] // self.box.height
        columns = np.arange(self.box.width) * self.mask.shape[1] // self.box.width
        return self.mask[np.ix_(rows, columns)]

    def as_json(self) -> dict[str, Any]:
        place = self.placement
        return {
            "id": self.track,
            **self.prediction.as_json(),
            "basis": self.prediction.basis,
            "box": list(self.box),
            "colours": list(self.colours),
            "position": place and list(place.position),
            "pose": place and {"position": list(place.centre), "orientation": list(place.orientation)},
            "size": place and list(place.size),
            "support": place and place.support,
            "surface": self.surface or None,
            "no_pose": self.no_pose and self.no_pose.message,
        }


@dataclass(frozen=True, eq=False)
class Result:
    """The centre crop's category and every object in view, in the pixels of the frame as it arrived."""

    frame: Frame
    prediction: Prediction
    detections: tuple[Detection, ...] = ()
    attention: str = ""
    """How objects were looked for: "depth", "picture" or "boxes"; empty when they were not."""
    pose_frame: str = ""
    """The frame of every `placement`."""
    no_pose: NoPose | None = None
    """Why nothing in this frame can have a pose."""
    camera_frame: str = ""
    """The optical frame: the image's, unless a setting overrides it."""
    fixed_frame: str = ""
    """The frame in which tracks and memory are kept; empty while the camera's pose is unknown."""
    no_depth: NoPose | None = None
    """Like `no_pose`, leaving transforms aside."""
    depth: Depth | None = field(default=None, repr=False)
    """The depth image that served this frame, registered to its `upright` picture, at any resolution."""
    searched: bool = False
    """A detector worked on this frame. Not so when the attention that was asked for lacks its input."""
    repeated: bool = False
    """The frame is an earlier one, sent again, and says nothing about the present."""
    transforms: TransformBuffer = field(default_factory=TransformBuffer, repr=False)
    _upright: Result | None = field(default=None, repr=False)

    @property
    def upright(self) -> Result:
        """The same in the rectified, upright picture that was looked at: for teaching, and for people."""
        return self._upright or self

    def as_arrived(self, frame: Frame, view: View) -> Result:
        """From the upright picture of a view to the pixels and the optical frame of the camera's own."""
        if view.is_plain:
            return self

        def moved(prediction: Prediction) -> Prediction:
            return replace(prediction, box=view.arrived(prediction.box)[0])

        def back(found: Detection) -> Detection:
            box, mask = view.arrived(found.box, found.mask)
            return replace(
                found,
                prediction=replace(found.prediction, box=box),
                box=box,
                mask=mask,
                view=found.view and moved(found.view),
                optical=found.optical and found.optical.moved(view.to_optical),
                upright_box=found.box,
                right=vector(view.to_optical[:3, 0]),
            )

        detections = tuple(map(back, self.detections))
        return replace(
            self, frame=frame, prediction=moved(self.prediction), detections=detections, _upright=self
        )

    @cached_property
    def centre(self) -> Detection:
        """The centre crop as an object. It has the colours of its middle, and no pose."""
        crop = self.prediction
        middle = self.frame.pixels.region(middle_third(crop.box), _COLOUR_SAMPLES)
        step = len(middle) // _COLOUR_SAMPLES + 1
        sample = middle[::step, ::step]
        colours = colour_names(colour_shares(sample.reshape(-1, 3))) if sample.ndim == 3 else ()
        why = "depth shows no separate object in the crop" if self.attention else "attention is centre"
        no_pose = self.no_pose or NoPose(Lack.DEPTH, why)
        return Detection(CROP_TRACK, crop, crop.box, colours=colours, view=crop, no_pose=no_pose)

    def in_frame(self, target_frame: str, wait: float = 0.0) -> Result:
        """The same result with its placements in another frame (empty: the optical frame), at its stamp."""
        target = frame_name(target_frame) or self.camera_frame
        motion, failure = None, None
        try:
            if target != self.camera_frame:
                motion = self.transforms.lookup(target, self.camera_frame, self.frame.stamp, wait)
        except TransformError as error:
            failure = NoPose(Lack.TRANSFORM, str(error))

        def placed(found: Detection) -> Detection:
            if found.optical is None:
                return found
            if failure:
                return replace(found, placement=None, no_pose=failure)
            place = found.optical if motion is None else found.optical.moved(motion)
            return replace(found, placement=place, no_pose=None)

        detections = tuple(map(placed, self.detections))
        return replace(self, detections=detections, pose_frame=target, no_pose=self.no_depth or failure)
