"""Non-maximum suppression: of several proposals for one object, one stands for it."""

from __future__ import annotations

from collections.abc import Sequence

from lkcat.scene.tracking.track import Track

_HYSTERESIS = 0.2  # Added to the merit of the proposal that stood for the object before.
_DUPLICATE = 0.6  # Share of the smaller of two boxes within the other.
_PART_WITHIN, _WHOLE_LARGER = 0.8, 1.5  # Share of a part within its whole, and the ratio of their areas.


def distinct_objects(tracks: Sequence[Track]) -> list[Track]:
    """Without duplicates, parts of objects, and tentative candidates that got no name."""
    kept: list[Track] = []
    for track in sorted(tracks, key=_merit, reverse=True):
        if track.candidate.tentative and not track.evidence.category:
            continue
        if not track.candidate.objectness or not (
            any(_is_duplicate(track, other) for other in kept)
            or any(_is_part(track, other) for other in tracks)
        ):
            kept.append(track)
    return kept


def _merit(track: Track) -> tuple[bool, float]:
    confidence = track.evidence.prediction.confidence if track.evidence.prediction else 0.0
    return bool(
        track.evidence.category
    ), confidence + track.candidate.objectness + _HYSTERESIS * track.reported


def _is_duplicate(track: Track, other: Track) -> bool:
    return track.box.intersection(other.box).area > _DUPLICATE * min(track.box.area, other.box.area)


def _is_part(track: Track, whole: Track) -> bool:
    """Whether a more distinct box of the same category holds this one."""
    return (
        whole.candidate.objectness > track.candidate.objectness
        and whole.evidence.category == track.evidence.category
        and whole.box.intersection(track.box).area > _PART_WITHIN * track.box.area
        and whole.box.area > _WHOLE_LARGER * track.box.area
    )
