"""Objects over time: their ids, the evidence for their categories, and where they were last seen."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.colours import colour_names, colour_shares
from lkcat.pictures.pixels import Image, Mask
from lkcat.scene.attention import Look, Viewpoint
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import move
from lkcat.scene.result import Sighting
from lkcat.scene.sensors.frame import Depth
from lkcat.scene.sensors.thumbnail import moved_box
from lkcat.scene.survey import Candidate

if TYPE_CHECKING:
    from lkcat.model.model import Model
    from lkcat.model.prediction import Prediction

MAX_TRACKS = 256
SETTLED_VIEWS = 3
_EVIDENCE_VIEWS = 5
"""Scores are averaged over about this many of the latest views."""
_COAST_FRAMES = 20
"""For how long a box that is not seen keeps its id without a place in the fixed frame."""
_GONE_AFTER = 3
"""Depth pictures that must look through an object's place."""
_CHANGE = 22
"""Grey levels by which an object's pixels differ on average when it needs another look."""
_SWAP = 60
"""The same for its mean colour, from one frame to the next, when it is another object."""


@dataclass(eq=False)
class Track:
    id: int
    candidate: Candidate
    patch: Image
    inside: Mask
    box: Box
    """Where it is expected, also while it is not seen."""
    missed: int = 0
    gone: int = 0
    place: Placement | None = None
    """In the fixed frame."""
    place_stamp: int = 0
    shares: NDArray[np.float64] | None = None
    prediction: Prediction | None = None
    views: int = 0
    classified_at: int = 0
    """The number of that frame."""
    reported: bool = False
    _classified_patch: Image | None = field(default=None, repr=False)
    _dissent: int = 0

    @property
    def category(self) -> str | None:
        return self.prediction.category if self.prediction else None

    @property
    def colours(self) -> tuple[str, ...]:
        return () if self.shares is None else colour_names(self.shares)

    @property
    def changed(self) -> bool:
        """It looks different from when it was last classified."""
        before = self._classified_patch
        return before is not None and np.abs(self.patch.astype(np.int16) - before).mean() > _CHANGE

    @property
    def settled(self) -> bool:
        return self.views >= SETTLED_VIEWS and not self._dissent

    def is_swapped(self, candidate: Candidate, pixels: Image) -> bool:
        """Whether these pixels have quite another colour than its own had when it was last seen."""
        before = self.patch[self.inside]
        masks = (candidate.mask is not None) + (self.candidate.mask is not None)
        is_comparable = masks == 2 or (masks == 0 and self.box.iou(candidate.box) > 0.7)
        if not (is_comparable and len(before) and len(pixels)):
            return False
        shift = pixels.mean(axis=0) - before.mean(axis=0)
        return bool(np.ptp(shift) > _SWAP or np.abs(shift).min() > 1.5 * _SWAP)

    def weigh(self, view: Prediction, model: Model, frame_number: int, least: float = 0.0) -> None:
        """Add a view to the evidence. That starts afresh when it has plainly become something else."""
        self._dissent = self._dissent + 1 if self.views and view.category != self.category else 0
        if view.best is None or (self._dissent and self.changed) or self._dissent >= SETTLED_VIEWS:
            self.views = self._dissent = 0
        self.views += 1
        scores, share = view.scores, 1 / min(self.views, _EVIDENCE_VIEWS)
        if self.prediction and self.views > 1:
            scores = {
                name: old + share * (scores[name] - old) for name, old in self.prediction.scores.items()
            }
        self.prediction = at_least(model.decide(scores, view.box), least) if self.views > 1 else view
        self.classified_at, self._classified_patch = frame_number, self.patch


def at_least(prediction: Prediction, confidence: float) -> Prediction:
    return prediction if prediction.confidence >= confidence else replace(prediction, category=None)


def report(tracks: list[Track]) -> list[Track]:
    """The tracks that count as objects. Of several proposals for one object, one stands for it and stays."""

    def merit(track: Track) -> tuple[bool, float]:
        confidence = track.prediction.confidence if track.prediction else 0.0
        return bool(track.category), confidence + track.candidate.proposal + 0.2 * track.reported

    def repeats(box: Box, other: Box) -> bool:
        return box.intersection(other).area > 0.6 * min(box.area, other.area)

    def is_part(track: Track) -> bool:
        """A more distinct box of the same category holds this one."""
        return any(
            other.category == track.category
            and other.candidate.proposal > track.candidate.proposal > 0
            and other.box.intersection(track.box).area > 0.8 * track.box.area
            and other.box.area > 1.5 * track.box.area
            for other in tracks
        )

    kept: list[Track] = []
    for track in sorted(tracks, key=merit, reverse=True):
        is_repeat = track.candidate.proposal and (
            any(repeats(track.box, other.box) for other in kept) or is_part(track)
        )
        track.reported = bool(track.category or not track.candidate.tentative) and not is_repeat
        if track.reported:
            kept.append(track)
    return kept


class Tracker:
    """Matches each frame's candidates to tracks, by their place in the fixed frame and in the picture."""

    def __init__(self) -> None:
        self.tracks: list[Track] = []
        self.fixed_frame = ""
        self._ids = itertools.count(1)
        self._last_depth: Depth | None = None

    def update(self, look: Look, viewpoint: Viewpoint) -> list[Track]:
        """The track of each candidate."""
        pose = viewpoint.pose
        if pose is not None and viewpoint.fixed_frame != self.fixed_frame:
            for track in self.tracks:
                track.place = None
            self.fixed_frame = viewpoint.fixed_frame
        places = [c.optical.moved(pose) if c.optical and pose is not None else None for c in look.candidates]
        self._expect(look, viewpoint)
        matched = dict(self._match(look.candidates, places))
        seen = []
        for track in self.tracks:
            track.missed += 1
        for index, (candidate, place) in enumerate(zip(look.candidates, places, strict=True)):
            track = self._continue(matched.get(index), candidate, look)
            if place:
                track.place, track.place_stamp = place, look.glance.stamp
            seen.append(track)
        self._forget(look, viewpoint)
        return seen

    def sightings(self) -> list[Sighting]:
        """The known objects with a place in the fixed frame, newest first."""
        known = [
            Sighting(t.id, seen.category, seen.confidence, t.colours, t.place_stamp, self.fixed_frame, place)
            for t in list(self.tracks)
            if (seen := t.prediction) and seen.category and (place := t.place)
        ]
        return sorted(known, key=lambda sighting: -sighting.stamp)

    def _expect(self, look: Look, viewpoint: Viewpoint) -> None:
        """Move the boxes of recent tracks along with the camera."""
        motion = None
        to_optical = None if viewpoint.pose is None else np.linalg.inv(viewpoint.pose)
        for track in self.tracks:
            before = track.candidate.optical
            if track.missed > _COAST_FRAMES:
                continue
            if look.survey and to_optical is not None and track.place and before:
                now = move(to_optical, track.place.position)
                start, end = look.survey.camera.project(
                    np.maximum(np.vstack([before.position, now]), (-np.inf, -np.inf, 0.01))
                )
                track.box = moved_box(track.candidate.box, np.column_stack([np.eye(2), end - start]))
            elif look.previous and (not track.candidate.tentative or not look.survey):
                motion = look.previous.picture_motion(look.glance) if motion is None else motion
                track.box = moved_box(track.box, motion)

    def _match(
        self, candidates: list[Candidate], places: list[Placement | None]
    ) -> Iterator[tuple[int, Track]]:
        """The likeliest pairs first. A track that was just seen wins over one that is only remembered."""
        pairs = []
        for index, (candidate, place) in enumerate(zip(candidates, places, strict=True)):
            for number, track in enumerate(self.tracks):
                overlap = track.box.iou(candidate.box) if track.missed <= _COAST_FRAMES else 0.0
                nearness = 0.0
                if overlap and track.reported and track.candidate.proposal and not candidate.proposal:
                    overlap = track.box.intersection(candidate.box).area / track.box.area
                if place and track.place:
                    reach = max(0.05, min(max(place.size), max(track.place.size)) / 2)
                    apart = math.dist(place.position, track.place.position) / reach
                    nearness, overlap = max(1 - apart, 0.0), overlap * (apart < 3 or not track.missed)
                if overlap > 0.25 or nearness:
                    pairs.append(
                        (overlap + nearness + 0.5 / (1 + track.missed) + 0.6 * track.reported, index, number)
                    )
        free_candidates, free_tracks = set(range(len(candidates))), set(range(len(self.tracks)))
        for _, index, number in sorted(pairs, reverse=True):
            if index in free_candidates and number in free_tracks:
                free_candidates.remove(index)
                free_tracks.remove(number)
                yield index, self.tracks[number]

    def _continue(self, track: Track | None, candidate: Candidate, look: Look) -> Track:
        """The same track brought up to date, or a new one for a new or a swapped object."""
        patch, inside = look.glance.patch(candidate.box, candidate.mask)
        if track and track.category and track.is_swapped(candidate, patch[inside]):
            self.tracks.remove(track)
            track = None
        if track is None:
            track = Track(next(self._ids), candidate, patch, inside, candidate.box)
            self.tracks.append(track)
        if track.missed > _COAST_FRAMES:
            track.views = min(track.views, 1)
        track.candidate, track.patch, track.inside, track.box = candidate, patch, inside, candidate.box
        track.missed = track.gone = 0
        if look.glance.has_colour and inside.any():
            shares = colour_shares(patch[inside])
            track.shares = shares if track.shares is None else 0.6 * track.shares + 0.4 * shares
        return track

    def _forget(self, look: Look, viewpoint: Viewpoint) -> None:
        survey = look.survey
        if survey and viewpoint.pose is not None and survey.depth is not self._last_depth:
            self._last_depth, to_optical = survey.depth, np.linalg.inv(viewpoint.pose)
            for track in self.tracks:
                if track.missed and track.place and move(to_optical, track.place.position)[2] > 0:
                    track.gone += survey.shows_gone(track.place.moved(to_optical))
        kept = [
            track
            for track in self.tracks
            if track.gone < _GONE_AFTER
            and (track.missed <= _COAST_FRAMES or (track.place and (track.category or track.settled)))
        ]
        kept.sort(key=lambda track: (track.missed > 0, not track.category, track.missed))
        self.tracks = kept[:MAX_TRACKS]
