"""The entries of a map by id, and quickly by place."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lkcat.scene.geometry.rigid import Matrix
from lkcat.scene.stamps import SECOND
from lkcat.scene.world.entry import Entry

_ODOMETRY_HOLDS = 120 * SECOND
"""For how long the place of an object by odometry alone is worth a look."""


class Places:
    """Arrays beside the entries, so that a frame never loops over the objects of other rooms."""

    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self._rows: dict[int, int] = {}
        self._ids = np.empty(0, np.int64)
        self._stamps = np.empty(0, np.int64)
        self._centres = np.empty((2, 3, 0), np.float32)
        """In the map, and in the fixed frame."""

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self.entries.values()))

    def put(self, entry: Entry) -> None:
        """Add an entry, or note that it has changed."""
        seen = entry.sighting
        self.entries[seen.track], row = entry, self._rows.setdefault(seen.track, len(self._rows))
        if row == len(self._ids):
            self._ids, self._stamps = (np.pad(array, (0, row + 1)) for array in (self._ids, self._stamps))
            self._centres = np.pad(self._centres, ((0, 0), (0, 0), (0, row + 1)))
        centre, correction = seen.placement.pose[:3, 3], entry.correction
        self._ids[row], self._stamps[row], self._centres[0, :, row] = seen.track, seen.stamp, centre
        self._centres[1, :, row] = (
            np.inf if correction is None else (centre - correction[:3, 3]) @ correction[:3, :3]
        )

    def remove(self, own: int) -> Entry:
        row, last = self._rows.pop(own), len(self._rows)
        if row != last:
            self._rows[int(self._ids[last])] = row
            for array in (self._ids, self._stamps, self._centres):
                array[..., row] = array[..., last]
        return self.entries.pop(own)

    def around(self, point: ArrayLike, radius: float) -> list[Entry]:
        return self._chosen(self._within(0, point, radius))

    def around_either(
        self, point: ArrayLike, by_odometry: ArrayLike, radius: float, stamp: int
    ) -> list[Entry]:
        """Also those that were lately seen near the same point of the fixed frame."""
        is_recent = np.abs(self._stamps[: len(self._rows)] - stamp) < _ODOMETRY_HOLDS
        return self._chosen(
            self._within(0, point, radius) | (is_recent & self._within(1, by_odometry, radius))
        )

    def ahead(self, camera: Matrix, half_width: float, half_height: float, reach: float) -> list[Entry]:
        """In the view of a camera at this pose, whose half angles have these tangents."""
        x, y, z = np.float32(camera[:3, :3].T) @ (
            self._centres[0, :, : len(self._rows)] - np.float32(camera[:3, 3:])
        )
        return self._chosen((z < reach) & (np.abs(x) < half_width * z) & (np.abs(y) < half_height * z))

    def oldest(self) -> int:
        return int(self._ids[self._stamps[: len(self._rows)].argmin()])

    def _within(self, frame: int, point: ArrayLike, radius: float) -> NDArray[np.bool_]:
        offsets = self._centres[frame, :, : len(self._rows)] - np.asarray(point, np.float32)[:, None]
        return np.asarray(np.einsum("ij,ij->j", offsets, offsets) < radius**2)

    def _chosen(self, rows: NDArray[np.bool_]) -> list[Entry]:
        return [self.entries[own] for own in self._ids[: len(rows)][rows].tolist()]
