"""Frames in, results out: the stages of the scene, one after another."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lkcat.model.model import Model
from lkcat.model.prediction import Prediction
from lkcat.pictures.colours import colour_shares
from lkcat.pictures.pixels import Image, Metres, Pixels, as_pixels
from lkcat.scene.detection.depth.detector import DepthDetector
from lkcat.scene.detection.depth.scene import DepthScene
from lkcat.scene.detection.depth.segmentation import segment
from lkcat.scene.detection.detector import CONCEIVABLE, WORTH_A_TRACK, Candidate, Detector
from lkcat.scene.detection.external import ExternalBoxes
from lkcat.scene.detection.learned.detector import LearnedDetector
from lkcat.scene.detection.localising import localise_all
from lkcat.scene.detection.outlines import OutlineDetector
from lkcat.scene.detection.shape import Shape
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.reprojection import Cloud, depth_from_elsewhere, depth_of_cloud
from lkcat.scene.geometry.surface import Surface
from lkcat.scene.geometry.transforms import TransformError
from lkcat.scene.naming.naming import name_tracks
from lkcat.scene.naming.schedule import Focus, Schedule
from lkcat.scene.naming.suppression import distinct_objects
from lkcat.scene.result import Detection, Result
from lkcat.scene.sensors.frame import Context, Depth, Frame, Message
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.sensors.stream import CameraStream
from lkcat.scene.sensors.view import View
from lkcat.scene.settings import MAX_OBJECTS, PipelineSettings
from lkcat.scene.tracking.association import assign
from lkcat.scene.tracking.track import Track
from lkcat.scene.tracking.tracker import Tracker
from lkcat.scene.world.grammar import NoWordError, understand
from lkcat.scene.world.look import surface_under
from lkcat.scene.world.object_map import ObjectMap
from lkcat.scene.world.query import Query
from lkcat.scene.world.recall import Recall
from lkcat.scene.world.selection import as_asked
from lkcat.scene.world.sighting import Sighting


class Pipeline:
    """Call `process` from one thread. The other methods, `model` and `settings` are for any thread.

    With `live`, a frame waits a moment for a late transform; otherwise feed transforms ahead of frames.
    Under the attention `auto`, the first detector that has its input serves a frame: `detectors` of
    your own, then another node's boxes, depth, and the picture's outlines. The learned detector and the
    model's finder add to depth, and take the place of outlines.
    """

    def __init__(
        self,
        model: Model,
        settings: PipelineSettings | None = None,
        live: bool = False,
        detectors: Sequence[Detector] = (),
    ) -> None:
        self.model = model
        self.settings = settings or PipelineSettings()
        self.stream = CameraStream(live)
        self._depth = DepthDetector()
        self._detectors: tuple[Detector, ...] = (*detectors, ExternalBoxes(), self._depth, OutlineDetector())
        self._learned = LearnedDetector(live)
        self._tracker, self._schedule = Tracker(), Schedule()
        self.map = ObjectMap(self.stream.transforms)
        self.recall = Recall(self.map, self.stream)
        self.returned: frozenset[int] = frozenset()
        """The ids of the objects that the last goals gave, which "another" passes over."""

    def add(self, message: Context) -> None:
        """Take any message that is not a frame."""
        self.stream.add(message)

    def feed(self, messages: Iterable[Message]) -> Iterator[Result]:
        """The result of each frame among messages in order of arrival."""
        for message in messages:
            if isinstance(message, Frame):
                yield self.process(message)
            else:
                self.add(message)

    def process(
        self, frame: Frame, objects: bool = True, focus: Focus | None = None, idle: bool = False
    ) -> Result:
        """Classify the centre crop and, with `objects`, all in view. Bad pixels raise `InputError`.

        With `idle`, nobody waits for the answer, so the learned detector works less often.
        """
        model, settings, repeated = self.model, self.settings, self.stream.is_repeat(frame)
        if not objects or settings.attention == "centre":
            view = self.stream.skip(frame, settings)
            self._follow_restart()
            return self.centre_only(frame, view, repeated)
        observation = self.stream.observe(frame, settings)
        self._follow_restart()
        asked, weak = (focus.names, focus.weak) if focus else (frozenset(), False)
        attention, found = self._detect(observation, settings, searches := settings.searches(model))
        if searches := searches and (attention == "picture" or (attention == "depth" and found is not None)):
            found = self._learned.complete(observation, found, model, settings, asked, idle, weak)
        scene = self._depth.scene(observation, settings)
        candidates, no_depth = localise_all((found or [])[:MAX_OBJECTS], observation, scene)
        tracks = self._tracker.follow(observation, candidates, model)
        unfindable = model.own_categories - model.findable or (focus and focus.ruled_out)
        has_own_say = model.has_own_background or (model.own_categories and attention == "depth")
        opinion_only = searches and not (unfindable or has_own_say)
        unnamed = [
            track
            for track in tracks
            if _needs_the_model(track.candidate, model, opinion_only, searches and not unfindable)
        ]
        due = self._schedule.due(unnamed, focus, model.cost, settings.classifications, opinion_only, idle)
        pixels, least = observation.frame.pixels, min(settings.min_confidence, focus.least if focus else 1.0)
        centre, tracks, views = name_tracks(pixels, tracks, due, model, least, asked)
        reported = sorted(distinct_objects(tracks, weak), key=lambda track: track.id)
        self._tracker.conclude(
            {track.id: track.evidence for track in tracks}, {track.id for track in reported}
        )
        ids = self.map.update(observation, reported, scene, model, settings.min_confidence)
        self._schedule.keep_only(alive := self._tracker.ids)
        self.map.keep_only(alive)
        detections = (
            _with_depth(_detection(own, track, views.get(track.id)), track, observation, scene, focus)
            for own, track in zip(ids, reported, strict=True)
        )
        upright = Result(
            observation.frame,
            centre,
            tuple(sorted(detections, key=lambda found: found.track)),
            attention,
            camera_frame=observation.camera_frame,
            fixed_frame=observation.fixed_frame,
            no_depth=no_depth,
            depth=observation.depth.image if observation.depth else None,
            searched=found is not None,
            repeated=repeated,
            transforms=self.stream.transforms,
        )
        result = upright.as_arrived(frame, observation.view)
        return result.in_frame(settings.target_frame, self.stream.transform_wait(settings))

    def centre_only(self, frame: Frame, view: View, repeated: bool = False) -> Result:
        """The result without objects. It keeps no state, so several threads may call it at once."""
        optical, transforms = self.settings.optical_frame(frame.frame_id), self.stream.transforms
        crop = self.model.classify((upright := view.upright(frame)).pixels)
        return Result(
            upright, crop, pose_frame=optical, camera_frame=optical, repeated=repeated, transforms=transforms
        ).as_arrived(frame, view)

    def last_seen(self, target_frame: str = "") -> list[Sighting]:
        """Known objects that are not visibly gone, newest first; in `target_frame` where that is possible."""
        try:
            return self.recall.objects(self.model, None, target_frame).objects
        except TransformError:
            return self.recall.objects(self.model).objects

    def understand(self, text: str) -> Query:
        """A request, by all the names that this pipeline can find."""
        return understand(text, self.model, self.settings, self.stream.labels or None)

    def prepare_for(self, model: Model) -> None:
        """Load all that a model needs here, before it is put to work."""
        model.warm_up()
        if model.finder and self.settings.searches(model):
            model.finder.warm_up()
        if self.settings.uses_detector(model):
            self._learned.warm_up()
            understand("a cup", model, self.settings)

    def warm_up(self) -> None:
        """Compile and import everything, so that the first frames are not slow."""
        self.prepare_for(self.model)
        colour_shares(np.zeros((1, 3), np.uint8))
        wall, camera = np.ones((48, 64), np.float32), Camera(64, 48, 50.0, 50.0, 32.0, 24.0)
        segment(Surface.of(depth_from_elsewhere(wall, camera, np.eye(4), camera), camera))
        depth_of_cloud(Cloud(wall.ravel()), np.eye(4), camera)
        assign(np.ones((1, 1)))

    def _detect(
        self, observation: Observation, settings: PipelineSettings, searches: bool
    ) -> tuple[str, list[Candidate] | None]:
        for detector in self._detectors:
            is_chosen = settings.attention in ("auto", detector.name)
            if is_chosen and searches and isinstance(detector, OutlineDetector):
                return detector.name, None
            if is_chosen and (candidates := detector.detect(observation, settings)) is not None:
                return detector.name, candidates
        return settings.attention, None

    def _follow_restart(self) -> None:
        if self.stream.laps.has_restarted:
            self.map.rewind(self.stream.laps.current.first)


def find_objects(
    model: Model,
    picture: Image | Pixels,
    depth_m: Metres | None = None,
    camera: Camera | None = None,
    settings: PipelineSettings | None = None,
    names: Sequence[str] = (),
    weak: bool = False,
) -> Result:
    """Every object in a single picture, with no limit on classifications.

    With `names`, only those, and under these spellings. With `weak`, also the candidates that get no name.
    """
    settings = settings or PipelineSettings()
    pipeline = Pipeline(model, replace(settings, classifications=settings.classifications or MAX_OBJECTS))
    queries = dict.fromkeys(names, Query(()))
    for name in names:
        with contextlib.suppress(NoWordError):
            queries[name] = pipeline.understand(name)
    if depth_m is not None:
        pipeline.add(Depth(0, "", depth_m))
    if camera:
        pipeline.add(camera)
    sought = frozenset().union(*(query.names for query in queries.values()))
    focus = Focus(sought=sought, weak=weak, surfaces=any(query.needs_surface for query in queries.values()))
    result = pipeline.process(Frame(0, "camera", as_pixels(picture)), focus=focus)
    if not queries:
        return result
    renamed = as_asked(result.detections, queries)
    return replace(result, detections=tuple(found for found in renamed if found.category or weak))


def _needs_the_model(candidate: Candidate, model: Model, opinion_only: bool, is_searched: bool) -> bool:
    """Whether a candidate's crop is classified. Where the search knows all names, a box that it proposes is
    only if that can tip the scales or show it to be background; with `opinion_only` so is a segment.
    """
    if candidate.prediction or not (opinion_only or (is_searched and candidate.objectness)):
        return not candidate.prediction
    least = WORTH_A_TRACK if candidate.objectness else CONCEIVABLE
    by_name = (
        name for name in model.taught if candidate.chances.get(name, 0) > candidate.recognised.get(name, 0)
    )
    may_be_background = model.has_own_background and candidate.likeliest >= least
    return may_be_background or any(candidate.chances[name] >= least for name in by_name)


def _detection(object_id: int, track: Track, view: Prediction | None) -> Detection:
    candidate, evidence = track.candidate, track.evidence
    return Detection(
        object_id,
        replace(track.verdict or Prediction(None, None, 0.0, {}, track.box), box=track.box),
        track.box,
        candidate.mask,
        track.appearance.colours,
        view,
        evidence.settled,
        no_pose=candidate.no_pose,
        optical=candidate.optical,
    )


def _with_depth(
    found: Detection, track: Track, observation: Observation, scene: DepthScene | None, focus: Focus | None
) -> Detection:
    place, points = track.candidate.optical, track.candidate.points
    if not (place and scene and found.category):
        return found
    surface = surface_under(place, observation, scene, by_planes=bool(focus and focus.surfaces))
    return replace(
        found, surface=surface, shape=None if points is None else Shape(scene.depth, points, place)
    )
