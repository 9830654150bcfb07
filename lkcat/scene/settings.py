"""The settings of a pipeline."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from lkcat.errors import MAX_CATEGORIES, SettingError
from lkcat.model.model import Model
from lkcat.scene.geometry.transforms import frame_name
from lkcat.settings import Settings, setting

MAX_OBJECTS = 200
"""In one frame."""
OFFICE_THINGS = (
    "cup, bottle, glass, can, bowl, plate, laptop, keyboard, mouse, monitor, cell phone, desk phone, remote, "
    "headphones, book, notebook, pen, scissors, stapler, tape, calculator, box, backpack, trash can, "
    "desk lamp, potted plant, apple, banana, orange"
)

_SEARCHED = ("auto", "depth", "picture")


@dataclass(frozen=True)
class PipelineSettings(Settings):
    attention: str = setting(
        "auto",
        "Where objects come from; auto takes boxes while they arrive, else depth, else the picture.",
        choices=("auto", "depth", "picture", "boxes", "centre"),
    )
    detector: str = setting(
        "auto",
        "Find things by name with pretrained networks; auto does so for a model with the learned cue.",
        choices=("auto", "always", "never"),
    )
    names: str = setting(
        OFFICE_THINGS, "What the detector looks for beside the model's categories and a goal."
    )
    box_labels: bool = setting(True, "Keep the labels of another node's boxes; else the model names them.")
    target_frame: str = setting("", "Frame of the poses; empty for the camera's optical frame.")
    fixed_frame: str = setting("", "Frame of tracks; empty for odom, or else the root of the tree.")
    camera_frame: str = setting("", "The optical frame, where the driver's frame_id is wrong.")
    rectify: str = setting(
        "auto",
        "Undo the lens of camera_info in the image; auto does so unless the topic's name has the word rect.",
        choices=("auto", "always", "never"),
    )
    rectify_depth: str = setting("auto", "The same for the depth image.", choices=("auto", "always", "never"))
    rotate: str = setting(
        "auto",
        "Degrees clockwise that turn the image upright; auto follows the transforms.",
        choices=("auto", "0", "90", "180", "270"),
    )
    centre_tolerance: float = setting(
        0.15, "Share of the image by which the centre in camera_info may lie off its middle.", 0.0, 100.0
    )
    depth_unit: float = setting(0.001, "Metres for each step of an integer depth image.", 1e-6, 1.0)
    depth_tolerance: float = setting(0.05, "Seconds between a depth image and its colour frame.", 0.0, 10.0)
    max_depth_age: float = setting(1.0, "Seconds for which a depth image serves later frames.", 0.0, 10.0)
    transform_wait: float = setting(0.1, "Seconds that a live frame waits for a late transform.", 0.0, 2.0)
    max_distance: float = setting(3.0, "Metres up to which objects get a pose.", 0.2, 20.0)
    min_confidence: float = setting(
        0.6,
        "Least confidence that names an object in the scene, where each frame has many chances to err.",
        0,
        1,
    )
    proposals: int = setting(24, "Boxes tried in a picture without depth.", 1, 200)
    classifications: int = setting(
        0,
        "Objects classified in one frame at most, and as many again for a goal; 0 to suit the model.",
        0,
        1000,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.listed_names) > MAX_CATEGORIES:
            raise SettingError(f"names has more than the limit of {MAX_CATEGORIES} entries")

    @cached_property
    def listed_names(self) -> tuple[str, ...]:
        entries = (entry.strip(" \t\r[]'\"") for entry in re.split("[,;\n]", self.names))
        return tuple(dict.fromkeys(filter(None, entries)))

    def uses_detector(self, model: Model) -> bool:
        is_wanted = model.settings.cues.learned > 0 if self.detector == "auto" else self.detector == "always"
        return is_wanted and self.attention in _SEARCHED

    def searches(self, model: Model) -> bool:
        """Whether pictures are searched beside the frames, by the networks or by the model's finder."""
        return self.uses_detector(model) or (bool(model.finder) and self.attention in _SEARCHED)

    def optical_frame(self, frame_id: str) -> str:
        """The name of the optical frame of an image with this `frame_id`."""
        return frame_name(self.camera_frame or frame_id)
