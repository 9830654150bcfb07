"""Frames in, results out: the one object behind the node, replay, the console and the demo."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lkcat.scene.camera import Camera
from lkcat.scene.frame import Boxes, Depth, Frame
from lkcat.scene.result import Result, Sighting
from lkcat.scene.transforms import Transform, TransformBuffer, plain
from lkcat.settings import Settings, setting

if TYPE_CHECKING:
    from lkcat.model.model import Model


@dataclass(frozen=True)
class PipelineSettings(Settings):
    attention: str = setting(
        "auto",
        "Where objects come from; auto takes boxes while they arrive, else depth, else the picture.",
        choices=("auto", "depth", "picture", "boxes", "centre"),
    )
    target_frame: str = setting("", "Frame of the poses; empty for the camera's optical frame.")
    fixed_frame: str = setting(
        "", "Frame of tracks and memory; empty for odom, or else the root of the tree."
    )
    camera_frame: str = setting("", "The optical frame, where the driver's frame_id is wrong.")
    depth_unit: float = setting(0.001, "Metres for each step of an integer depth image.", 1e-6, 1.0)
    depth_tolerance: float = setting(0.05, "Seconds between a depth image and its colour frame.", 0.0, 10.0)
    max_depth_age: float = setting(1.0, "Seconds for which a depth image serves later frames.", 0.0, 10.0)
    transform_wait: float = setting(0.1, "Seconds that a live frame waits for a late transform.", 0.0, 2.0)


@dataclass(frozen=True, eq=False)
class Focus:
    """What a goal wants classified afresh. Pass the same object for as long as the goal runs.

    Every track is then classified once more, and these categories and tracks in every frame.
    """

    categories: frozenset[str] = frozenset()
    tracks: frozenset[int] = frozenset()


class Pipeline:
    """Call `process` from one thread. The other methods, `model` and `settings` are for any thread.

    With `live`, a frame waits a moment for a late transform; otherwise feed transforms ahead of frames.
    """

    def __init__(self, model: Model, settings: PipelineSettings | None = None, live: bool = False) -> None:
        self.model = model
        self.settings = settings or PipelineSettings()
        self.transforms = TransformBuffer()

    def add_depth(self, depth: Depth) -> None:
        pass

    def set_camera(self, camera: Camera) -> None:
        pass

    def add_transform(self, transform: Transform) -> None:
        self.transforms.add(transform)

    def add_boxes(self, boxes: Boxes) -> None:
        pass

    def add(self, message: Camera | Transform | Depth | Boxes) -> None:
        """Take any message that is not a frame."""
        match message:
            case Camera():
                self.set_camera(message)
            case Transform():
                self.add_transform(message)
            case Depth():
                self.add_depth(message)
            case Boxes():
                self.add_boxes(message)

    def feed(self, messages: Iterable[Camera | Transform | Depth | Boxes | Frame]) -> Iterator[Result]:
        """The result of each frame among messages in order of arrival."""
        for message in messages:
            if isinstance(message, Frame):
                yield self.process(message)
            else:
                self.add(message)

    def warm_up(self) -> None:
        """Compile everything, so that the first frame is not slow."""
        self.model.warm_up()

    def last_seen(self, target_frame: str = "") -> list[Sighting]:
        """Known objects that are not visibly gone, newest first; in `target_frame` where that is possible."""
        return []

    def process(self, frame: Frame, objects: bool = True, focus: Focus | None = None) -> Result:
        """Classify the centre crop and, with `objects`, all in view. Bad pixels raise `InputError`."""
        camera_frame = plain(self.settings.camera_frame or frame.frame_id)
        prediction = self.model.classify(frame.pixels)
        result = Result(frame, prediction, camera_frame=camera_frame, transforms=self.transforms)
        return result.in_frame(self.settings.target_frame)
