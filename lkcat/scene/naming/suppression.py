"""Non-maximum suppression: of several proposals for one object, one stands for it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lkcat.scene.tracking.track import Track

_HYSTERESIS = 0.2  # Added to the merit of the proposal that stood for the object before.
_DUPLICATE = 0.6  # Share of the smaller of two boxes within the other.
_PART_WITHIN, _WHOLE_LARGER = 0.8, 1.5  # Share of a part within its whole, and the ratio of their areas.
_SAME_BOX, _SAME_NAME = 0.7, 0.5  # IoU from which two of the networks' boxes are one: any, and of one name.
_NESTED = 0.9  # The same for the share of one within another of its name.
_HANDLE_SHARE, _HANDLE_M = 0.15, 0.03  # Of its cup's volume, and how far beyond that its centre lies.
_KNOWN = 0.1  # The chance from which the networks have a part in a name.


def distinct_objects(tracks: Sequence[Track], weak: bool = False) -> list[Track]:
    """Without duplicates, parts of objects and, unless `weak`, tentative candidates with no name."""
    kept: list[Track] = []
    dismissed = [track for track in tracks if track.evidence.is_background]
    for track in sorted(tracks, key=_merit, reverse=True):
        if track.candidate.tentative and not (track.category or weak):
            continue
        if _is_by_name(track):
            is_spare = any(_repeats(track, other) for other in (*kept, *dismissed))
        else:
            is_spare = bool(track.candidate.objectness) and (
                any(_is_duplicate(track, other) for other in kept)
                or any(_is_part(track, other) for other in tracks)
            )
        if not is_spare:
            kept.append(track)
    named = [track for track in kept if track.category and track.candidate.optical]
    return [track for track in kept if not any(_lies_within(track, other) for other in named)]


def _lies_within(track: Track, whole: Track) -> bool:
    """As the inside or the handle of a cup does, which depth at times shows apart from the rest."""
    own, other = track.candidate.optical, whole.candidate.optical
    if not (own and other and track.category == whole.category):
        return False
    volume, room = math.prod(own.size), math.prod(other.size)
    return volume < room and other.holds(own.centre, _HANDLE_M * (volume < _HANDLE_SHARE * room))


def _merit(track: Track) -> tuple[bool, float]:
    confidence = track.verdict.confidence if track.verdict else 0.0
    objectness = 0.0 if _is_by_name(track) else track.candidate.objectness
    return bool(track.category), confidence + objectness + _HYSTERESIS * track.reported


def _is_by_name(track: Track) -> bool:
    """The networks outline whole objects, and one of them often stands before another."""
    return bool(track.candidate.chances) and (
        not track.category or track.candidate.chances.get(track.category, 0) > _KNOWN
    )


def _repeats(track: Track, other: Track) -> bool:
    """For what the networks have judged. A segment of depth gives way only to an object of its name."""
    if other.evidence.is_background:
        return track.candidate.tentative and track.box.intersection(other.box).area > _NESTED * track.box.area
    is_alike = bool(track.verdict and other.verdict and track.verdict.best == other.verdict.best)
    if (
        track.category
        and (is_alike or (other.category and track.category in other.candidate.accepted))
        and _within(track, other) > _NESTED
    ):
        return True
    can_give_way = track.candidate.objectness or (is_alike and track.category)
    return bool(can_give_way) and track.box.iou(other.box) > (_SAME_NAME if is_alike else _SAME_BOX)


def _within(track: Track, other: Track) -> float:
    return track.box.intersection(other.box).area / max(min(track.box.area, other.box.area), 1)


def _is_duplicate(track: Track, other: Track) -> bool:
    return _within(track, other) > _DUPLICATE


def _is_part(track: Track, whole: Track) -> bool:
    """Whether a more distinct box of the same category holds this one."""
    return (
        whole.candidate.objectness > track.candidate.objectness
        and whole.category == track.category
        and whole.box.intersection(track.box).area > _PART_WITHIN * track.box.area
        and whole.box.area > _WHOLE_LARGER * track.box.area
    )
