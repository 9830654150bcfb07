"""Which candidate continues which track: the assignment with the most affinity."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lkcat.pictures.box import Box
from lkcat.pictures.overlap import overlaps
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.tracking.motion import Expected
from lkcat.scene.tracking.track import Track

Table = NDArray[np.float64]

_MIN_REACH = 0.05  # Metres within which two places are one, however small the objects.
_MIN_IOU = 0.25
_FAR_APART = 3.0  # Reaches from which overlap no longer brings back a track that was missed.
_JUST_SEEN, _REPORTED = 0.5, 0.6  # What these add to a track's affinities.
_SHARPENING = 4  # Affinities are raised to this power, so that two weak pairs do not outbid a strong one.


def assign(affinity: Table) -> dict[int, int]:
    """The column of each row that gets one. An affinity of 0 forbids a pair."""
    if not affinity.any():
        return {}
    from scipy.optimize import linear_sum_assignment  # A single picture does without its slow import.

    pairs = zip(*linear_sum_assignment(affinity**_SHARPENING, maximize=True), strict=True)
    return {int(row): int(column) for row, column in pairs if affinity[row, column]}


def separation(rows: Sequence[Placement | None], columns: Sequence[Placement | None]) -> Table:
    """Each pair's distance in reaches, a reach being half the smaller object. NaN without a place."""
    a, b = (
        np.array([(*p.position, max(p.size)) if p else (np.nan,) * 4 for p in places]).reshape(-1, 4)
        for places in (rows, columns)
    )
    reach = np.maximum(np.minimum(a[:, None, 3], b[:, 3]) / 2, _MIN_REACH)
    return np.linalg.norm(a[:, None, :3] - b[:, :3], axis=2) / reach


def _edges(boxes: Sequence[Box]) -> Table:
    return np.array([(x, y, x + width, y + height) for x, y, width, height in boxes], float)


def associate(
    candidates: Sequence[Candidate], tracks: Sequence[Track], expected: Sequence[Expected]
) -> dict[int, int]:
    """The index of each candidate's track, by their boxes and their places."""
    if not (candidates and tracks):
        return {}
    missed, reported = np.array([t.missed for t in tracks]), np.array([t.reported for t in tracks])
    overlap, covered = overlaps(_edges([c.box for c in candidates]), _edges([e.box for e in expected]))
    # When depth begins, an object's segment takes over from the proposal that showed a part of it.
    takes_over = np.outer(
        [not c.objectness for c in candidates], reported & [t.candidate.objectness > 0 for t in tracks]
    )
    overlap = np.where(takes_over, covered, overlap)
    apart = separation([c.optical for c in candidates], [e.optical for e in expected])
    overlap[(apart >= _FAR_APART) & (missed > 0)] = 0
    nearness = np.fmax(1 - apart, 0)
    affinity = overlap + nearness + _JUST_SEEN / (1 + missed) + _REPORTED * reported
    return assign(affinity * ((overlap > _MIN_IOU) | (nearness > 0)))
