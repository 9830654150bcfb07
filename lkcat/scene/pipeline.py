"""Frames in, results out: the one object behind the node, replay, the console and the demo."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from lkcat.compute.threads import parallel_map
from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.pictures.colours import colour_shares
from lkcat.pictures.pixels import Image, Metres, Pixels, as_pixels
from lkcat.scene.attention import MAX_OBJECTS, Attention, Viewpoint
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.transforms import Transform, TransformBuffer, TransformError, frame_name
from lkcat.scene.naming.isolation import Isolated
from lkcat.scene.result import Detection, Result, Sighting
from lkcat.scene.sensors.frame import Boxes, Depth, Frame
from lkcat.scene.settings import PipelineSettings
from lkcat.scene.stamps import MAX_REORDER, SECOND
from lkcat.scene.survey import survey_depth
from lkcat.scene.tracks import Track, Tracker, at_least, report

if TYPE_CHECKING:
    from lkcat.model.model import Model

__all__ = ["Focus", "Pipeline", "PipelineSettings", "find_objects"]

RECHECK_FRAMES = 45
"""A settled track that looks the same is classified again after this many frames."""
_BUDGETS = {"fast": (24, 32), "classic": (6, 12), "accurate": (1, 3)}
"""Objects classified in a frame, without and with a goal. Counts, not times, so that a replay repeats."""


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
        self.live = live
        self.transforms = TransformBuffer()
        self._attention = Attention(self.transforms)
        self._tracker = Tracker()
        self._evidence_model = model
        self._focus: Focus | None = None
        self._frames = self._focus_start = 0
        self._first_stamp = self._stamp = 0

    def add_depth(self, depth: Depth) -> None:
        self._attention.depths.add(depth)

    def set_camera(self, camera: Camera) -> None:
        self._attention.camera = camera

    def add_transform(self, transform: Transform) -> None:
        self.transforms.add(transform)

    def add_boxes(self, boxes: Boxes) -> None:
        self._attention.boxes.add(boxes)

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

    @property
    def expects_depth(self) -> bool:
        """Depth has arrived lately, or a calibrated camera has only just begun."""
        if depths := self._attention.depths.newest_first():
            return abs(depths[0].stamp - self._stamp) <= 2 * SECOND
        camera = self._attention.camera
        return camera is not None and camera.calibrated and self._stamp - self._first_stamp < SECOND // 2

    def warm_up(self) -> None:
        """Compile everything, so that the first frame is not slow."""
        self.model.warm_up()
        colour_shares(np.zeros((1, 3), np.uint8))
        survey_depth(
            Depth(0, "", np.ones((48, 64), np.float32)), Camera(64, 48, 50.0, 50.0, 32.0, 24.0), None, 3.0
        )

    def last_seen(self, target_frame: str = "") -> list[Sighting]:
        """Known objects that are not visibly gone, newest first; in `target_frame` where that is possible."""
        sightings, target = self._tracker.sightings(), frame_name(target_frame)
        for stamp in (self._stamp, self._stamp - MAX_REORDER) if target else ():
            try:
                motion = self.transforms.lookup(target, self._tracker.fixed_frame, stamp)
            except TransformError:
                continue
            return [
                replace(seen, frame_id=target, placement=seen.placement.moved(motion)) for seen in sightings
            ]
        return sightings

    def process(self, frame: Frame, objects: bool = True, focus: Focus | None = None) -> Result:
        """Classify the centre crop and, with `objects`, all in view. Bad pixels raise `InputError`."""
        model, settings = self.model, self.settings
        self._advance(frame.stamp)
        optical = frame_name(settings.camera_frame or frame.frame_id)
        if not objects or settings.attention == "centre":
            crop = model.classify(frame.pixels)
            return Result(frame, crop, pose_frame=optical, camera_frame=optical, transforms=self.transforms)
        wait = settings.transform_wait if self.live else 0.0
        viewpoint = self._viewpoint(optical, frame.stamp, settings, wait)
        look = self._attention.look(frame, viewpoint, settings)
        tracks = self._tracker.update(look, viewpoint)
        due = self._due(tracks, model, focus, settings)
        jobs: list[tuple[Pixels, Box | None]] = [(frame.pixels, None)]
        jobs += [(Isolated(frame.pixels, track.candidate, look.candidates), track.box) for track in due]
        is_slow = due and model.preset == "accurate"
        crop, *views = (parallel_map if is_slow else map)(lambda job: model.classify(*job), jobs)
        views = [at_least(view, settings.min_confidence) for view in views]
        for track, view in zip(due, views, strict=True):
            track.weigh(view, model, self._frames, settings.min_confidence)
        result = Result(
            frame,
            crop,
            _detections(report(tracks), dict(zip(due, views, strict=True))),
            look.method,
            camera_frame=optical,
            fixed_frame=viewpoint.fixed_frame if viewpoint.pose is not None else "",
            no_depth=look.no_depth,
            depth=look.survey.depth.metres if look.survey else None,
            depth_stamp=look.survey.depth.stamp if look.survey else 0,
            transforms=self.transforms,
        )
        return result.in_frame(settings.target_frame, wait)

    def _advance(self, stamp: int) -> None:
        is_back = stamp < self._stamp - MAX_REORDER
        if is_back:
            self.transforms.rewind(stamp)
            self._attention.rewind(stamp)
            self._tracker.tracks = []
        if is_back or not self._frames:
            self._first_stamp = stamp
        self._frames, self._stamp = self._frames + 1, stamp

    def _viewpoint(self, optical: str, stamp: int, settings: PipelineSettings, wait: float) -> Viewpoint:
        above = self.transforms.ancestors(optical)[1:]
        fixed = frame_name(settings.fixed_frame) or next(
            (name for name in above if name.rpartition("/")[2] == "odom"), above[-1] if above else ""
        )
        try:
            needs_pose = bool(self._attention.depths.newest_first())
            pose = self.transforms.lookup(fixed, optical, stamp, wait * needs_pose) if fixed else None
        except TransformError:
            pose = None
        return Viewpoint(optical, fixed, pose)

    def _due(
        self, tracks: list[Track], model: Model, focus: Focus | None, settings: PipelineSettings
    ) -> list[Track]:
        """The tracks to classify in this frame: a goal's first, but never so many that new ones starve."""
        if model is not self._evidence_model:
            self._evidence_model = model
            for track in self._tracker.tracks:
                track.views = 0
                track.prediction = track.prediction if track.category in model.categories else None
        if focus is not self._focus:
            self._focus, self._focus_start = focus, self._frames
        wanted, others = [], []
        for track in sorted(tracks, key=lambda track: (track.classified_at, track.candidate.tentative)):
            age = self._frames - track.classified_at
            is_dismissed = track.views and track.candidate.tentative and not track.category
            if focus and (track.id in focus.tracks or track.category in focus.categories):
                wanted.append(track)
            elif (
                not (track.settled or is_dismissed)
                or age >= RECHECK_FRAMES
                or track.changed
                or (focus and track.classified_at < self._focus_start)
            ):
                others.append(track)
        budget = (
            settings.classifications or _BUDGETS.get(model.preset, _BUDGETS["classic"])[focus is not None]
        )
        return [*wanted[: max(budget - bool(others), 1)], *others][:budget]


def find_objects(
    model: Model,
    picture: Image | Pixels,
    depth_m: Metres | None = None,
    camera: Camera | None = None,
    settings: PipelineSettings | None = None,
) -> Result:
    """Every object in a single picture, with no limit on classifications."""
    settings = settings or PipelineSettings()
    pipeline = Pipeline(model, replace(settings, classifications=settings.classifications or MAX_OBJECTS))
    if depth_m is not None:
        pipeline.add_depth(Depth(0, "", depth_m))
    if camera:
        pipeline.set_camera(camera)
    return pipeline.process(Frame(0, "camera", as_pixels(picture)))


def _detections(tracks: list[Track], views: dict[Track, Prediction]) -> tuple[Detection, ...]:
    return tuple(
        Detection(
            track.id,
            replace(track.prediction or Prediction(None, None, 0.0, {}, track.box), box=track.box),
            track.box,
            track.candidate.mask,
            track.colours,
            views.get(track),
            track.settled,
            no_pose=track.candidate.no_pose,
            optical=track.candidate.optical,
        )
        for track in sorted(tracks, key=lambda track: track.id)
    )
