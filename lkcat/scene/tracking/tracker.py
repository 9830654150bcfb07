"""The tracks of one camera."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lkcat.model.model import Model
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.sensors.observation import Observation
from lkcat.scene.sensors.thumbnail import Thumbnail
from lkcat.scene.tracking.appearance import Appearance, is_another_tint
from lkcat.scene.tracking.association import associate
from lkcat.scene.tracking.evidence import Evidence, renaming
from lkcat.scene.tracking.motion import expect
from lkcat.scene.tracking.track import Anchor, Track

_MAX_TRACKS = 256
_MAX_MISSED = 20
"""Observations for which a track that is not seen is still expected."""
_SAME_BOX = 0.7
"""IoU from which the colours of two boxes without masks can be compared."""


class _State(NamedTuple):
    lap: int = 0
    tracks: tuple[Track, ...] = ()
    thumbnail: Thumbnail | None = None
    fixed_frame: str = ""
    model: Model | None = None
    """Whose names the evidence has."""


class Tracker:
    """For each observation call `follow`, and then `conclude` with what was made of the tracks."""

    def __init__(self) -> None:
        self._state = self._earlier_lap = _State()
        self._ids = itertools.count(1)

    @property
    def ids(self) -> set[int]:
        """Of all tracks that may yet be seen again."""
        return {track.id for state in (self._state, self._earlier_lap) for track in state.tracks}

    def follow(self, observation: Observation, candidates: Sequence[Candidate], model: Model) -> list[Track]:
        """The track of each candidate."""
        state = self._resume(observation, model)
        expected = expect(state.tracks, state.thumbnail, observation)
        pairs = associate(candidates, state.tracks, expected)
        seen = []
        for index, candidate in enumerate(candidates):
            appearance = Appearance.of(candidate, observation.thumbnail)
            has_place = candidate.optical and observation.pose is not None
            anchor = Anchor(candidate.optical, observation.pose) if has_place else None  # type: ignore[arg-type]
            old = state.tracks[pairs[index]] if index in pairs else None
            if old is None or _is_swapped(
                old, candidate, appearance, expected[pairs[index]].box.iou(candidate.box)
            ):
                seen.append(Track(next(self._ids), candidate, appearance, candidate.box, anchor))
            else:
                appearance, anchor = appearance.after(old.appearance), anchor or old.anchor
                seen.append(
                    Track(old.id, candidate, appearance, candidate.box, anchor, old.evidence, old.reported)
                )
        taken = set(pairs.values())
        missed = [
            replace(track, box=expected[index].box, missed=track.missed + 1)
            for index, track in enumerate(state.tracks)
            if index not in taken and track.missed < _MAX_MISSED
        ]
        missed.sort(key=lambda track: (not track.evidence.category, track.missed))
        self._state = state._replace(tracks=(*seen, *missed)[:_MAX_TRACKS], thumbnail=observation.thumbnail)
        return seen

    def conclude(self, evidence: Mapping[int, Evidence], reported: Collection[int]) -> None:
        """Take in the evidence of the tracks that were just seen, and which of them count as objects."""
        tracks = tuple(
            track
            if track.missed
            else replace(track, evidence=evidence[track.id], reported=track.id in reported)
            for track in self._state.tracks
        )
        self._state = self._state._replace(tracks=tracks)

    def _resume(self, observation: Observation, model: Model) -> _State:
        """The tracks that this observation continues. Those of the lap before outlast one stray stamp."""
        state = self._state
        if state.lap != observation.lap:
            earlier, self._earlier_lap = self._earlier_lap, state
            state = earlier if earlier.lap == observation.lap else _State(observation.lap)
        tracks, fixed_frame = state.tracks, observation.fixed_frame or state.fixed_frame
        if fixed_frame != state.fixed_frame:
            tracks = tuple(replace(track, anchor=None) for track in tracks)
        if state.model and state.model is not model:
            rename = renaming(state.model, model)
            tracks = tuple(replace(track, evidence=track.evidence.renamed(rename)) for track in tracks)
        return state._replace(tracks=tracks, fixed_frame=fixed_frame, model=model)


def _is_swapped(track: Track, candidate: Candidate, appearance: Appearance, overlap: float) -> bool:
    """Whether another object has taken the place of a named one."""
    masks = (candidate.mask is not None) + (track.candidate.mask is not None)
    is_comparable = masks == 2 or (masks == 0 and overlap > _SAME_BOX)
    return (
        bool(track.evidence.category)
        and is_comparable
        and is_another_tint(appearance.tint, track.appearance.tint)
    )
