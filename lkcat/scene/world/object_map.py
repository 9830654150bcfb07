"""The objects in the fixed frame, in view or not, and the ids by which they are known."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lkcat.model.model import Model
from lkcat.model.prediction import Basis
from lkcat.scene.detection.depth.scene import DepthScene
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.sensors.frame import Depth
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.stamps import MAX_DISORDER
from lkcat.scene.tracking.appearance import Appearance
from lkcat.scene.tracking.association import assign, separation
from lkcat.scene.tracking.evidence import renaming
from lkcat.scene.tracking.track import Track

MAX_REMEMBERED = 256
_GONE_AFTER = 3
"""Depth images that must look through an object's place."""


@dataclass(frozen=True)
class Sighting:
    """Where and when an object was last seen."""

    track: int
    """The object's id."""
    category: str | None
    confidence: float
    colours: tuple[str, ...]
    stamp: int
    frame_id: str
    placement: Placement
    basis: Basis = "views"
    distance = column = None


@dataclass(eq=False)
class _Entry:
    sighting: Sighting
    appearance: Appearance = field(repr=False)
    seen_through: int = 0


class ObjectMap:
    """Call `update` from one thread, and `sightings` from any."""

    def __init__(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._id_of_track: dict[int, int] = {}
        self._ids = itertools.count(1)
        self._fixed_frame = ""
        self._model: Model | None = None
        self._last_depth: Depth | None = None
        self._lock = threading.Lock()

    def sightings(self, model: Model) -> list[Sighting]:
        """The objects that have a name under `model`, the last seen first."""
        with self._lock:
            self._name_by(model)
            named = [entry.sighting for entry in self._entries.values() if entry.sighting.category]
        return sorted(named, key=lambda sighting: -sighting.stamp)

    def update(
        self, observation: Observation, tracks: Sequence[Track], scene: DepthScene | None, model: Model
    ) -> list[int]:
        """Take in the objects in view, and give the id of each. One that returns has its old id."""
        pose = observation.pose
        places = {
            t.id: t.candidate.optical.moved(pose) for t in tracks if t.candidate.optical and pose is not None
        }
        with self._lock:
            self._name_by(model)
            if places and observation.fixed_frame != self._fixed_frame:
                self._entries, self._fixed_frame = {}, observation.fixed_frame
            self._recognise(tracks, places, observation.frame.stamp)
            for track in tracks:
                if track.id not in self._id_of_track:
                    self._id_of_track[track.id] = next(self._ids)
                if track.id in places:
                    self._remember(track, places[track.id], observation.frame.stamp)
            ids = [self._id_of_track[track.id] for track in tracks]
            if scene and pose is not None and observation.fixed_frame == self._fixed_frame:
                self._forget_gone(scene, pose, set(ids))
        return ids

    def keep_only(self, track_ids: set[int]) -> None:
        """Let go of the tracks that have ended. Their objects stay."""
        self._id_of_track = {track: own for track, own in self._id_of_track.items() if track in track_ids}

    def rewind(self, stamp: int) -> None:
        """Time has started again at `stamp`: forget what was seen well after it."""
        with self._lock:
            self._entries = {
                i: e for i, e in self._entries.items() if e.sighting.stamp <= stamp + MAX_DISORDER
            }

    def _name_by(self, model: Model) -> None:
        if self._model and self._model is not model:
            rename = renaming(self._model, model)
            for entry in self._entries.values():
                entry.sighting = replace(entry.sighting, category=rename(entry.sighting.category))
        self._model = model

    def _recognise(self, tracks: Sequence[Track], places: dict[int, Placement], stamp: int) -> None:
        """Give each track that has its first place the id of the object that is remembered there."""
        newcomers = [t for t in tracks if t.id in places and self._id_of_track.get(t.id) not in self._entries]
        if not newcomers:
            return
        in_view = {self._id_of_track.get(track.id) for track in tracks}
        absent = [
            entry
            for own, entry in self._entries.items()
            if own not in in_view and entry.sighting.stamp <= stamp + MAX_DISORDER
        ]
        apart = separation([places[track.id] for track in newcomers], [e.sighting.placement for e in absent])
        for row, column in assign(np.maximum(1 - apart, 0)).items():
            track, entry = newcomers[row], absent[column]
            own = entry.sighting.track
            self._id_of_track = {other: i for other, i in self._id_of_track.items() if i != own}
            if entry.sighting.category and track.appearance.is_another_object_than(entry.appearance):
                del self._entries[own]
            else:
                self._id_of_track[track.id] = own

    def _remember(self, track: Track, place: Placement, stamp: int) -> None:
        own = self._id_of_track[track.id]
        known = self._entries.get(own)
        named = track.verdict or (known and known.sighting)  # It may not be classified yet.
        category, confidence, basis = (
            (named.category, named.confidence, named.basis) if named else (None, 0.0, "views")
        )
        seen = Sighting(
            own, category, confidence, track.appearance.colours, stamp, self._fixed_frame, place, basis
        )
        self._entries[own] = _Entry(seen, track.appearance)
        if len(self._entries) > MAX_REMEMBERED:
            others = (entry.sighting for entry in self._entries.values() if entry.sighting is not seen)
            del self._entries[min(others, key=lambda other: (bool(other.category), other.stamp)).track]

    def _forget_gone(self, scene: DepthScene, pose: Matrix, in_view: set[int]) -> None:
        if scene.depth.image is self._last_depth:
            return
        self._last_depth, to_optical = scene.depth.image, np.linalg.inv(pose)
        for own in self._entries.keys() - in_view:
            entry = self._entries[own]
            entry.seen_through += scene.sees_through(entry.sighting.placement.moved(to_optical))
            if entry.seen_through >= _GONE_AFTER:
                del self._entries[own]
