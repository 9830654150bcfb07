"""A small transform tree over time, fed from /tf and /tf_static by the node and by replay alike."""

from __future__ import annotations

import bisect
import contextlib
import logging
import math
import threading
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

from lkcat.errors import LkcatError
from lkcat.scene.geometry.rigid import Matrix, Quaternion, Vector, quaternion, rigid, vector
from lkcat.scene.stamps import MAX_DISORDER, SECOND

log = logging.getLogger(__name__)

HISTORY = 10 * SECOND
MAX_SAMPLES = 5_000
MAX_FRAMES = 2_000
MAX_LAG = SECOND // 2
"""A link that is further behind has stopped, and is not waited for."""


class TransformError(LkcatError):
    """Two frames cannot be related at some time."""


class _NotYet(TransformError):
    """The transform is likely to arrive in a moment."""


@dataclass(frozen=True)
class Transform:
    """The pose of `child` in `parent`: it takes the child's points to the parent's frame."""

    stamp: int
    parent: str
    child: str
    translation: Vector
    rotation: Quaternion
    static: bool = False

    @classmethod
    def from_matrix(
        cls, stamp: int, parent: str, child: str, pose: Matrix, static: bool = False
    ) -> Transform:
        return cls(stamp, parent, child, vector(pose[:3, 3]), quaternion(pose), static)

    @cached_property
    def matrix(self) -> Matrix:
        return rigid(self.translation, self.rotation)


def frame_name(frame_id: str) -> str:
    """A frame's name without the leading slash of ROS 1."""
    return frame_id.strip().lstrip("/")


@dataclass
class _Link:
    """The recent poses of one frame in its parent, in time order."""

    parent: str
    static: bool
    samples: list[Transform] = field(default_factory=list)

    def index(self, stamp: int) -> int:
        return bisect.bisect_left(self.samples, stamp, key=lambda sample: sample.stamp)

    def at(self, stamp: int, roughly: bool = False) -> Matrix:
        first, last = self.samples[0], self.samples[-1]
        if roughly:
            return self.samples[min(self.index(stamp), len(self.samples) - 1)].matrix
        if self.static or stamp == last.stamp:
            return last.matrix
        if not first.stamp <= stamp < last.stamp:
            lag = stamp - last.stamp
            when = f"ends {lag / SECOND:.3f} s before" if lag > 0 else "starts after"
            kind = _NotYet if 0 < lag < MAX_LAG else TransformError
            raise kind(
                f"the transform from {self.parent!r} to {frame_name(last.child)!r} {when} the image's stamp"
            )
        index = max(self.index(stamp), 1)
        a, b = self.samples[index - 1 : index + 1]
        share = (stamp - a.stamp) / (b.stamp - a.stamp)
        start, end = Rotation.from_quat(a.rotation), Rotation.from_quat(b.rotation)
        turn = start * Rotation.from_rotvec(share * (start.inv() * end).as_rotvec())
        return rigid(
            np.multiply(a.translation, 1 - share) + np.multiply(b.translation, share), turn.as_quat()
        )


class TransformBuffer:
    """The last ten seconds of every link. Safe to use from several threads."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}
        self._changed = threading.Condition()
        self._warned = False

    def add(self, transform: Transform) -> None:
        """Store a transform. An invalid one is dropped, with one warning."""
        parent, child, stamp = frame_name(transform.parent), frame_name(transform.child), transform.stamp
        finite = math.isfinite(sum(transform.translation)) and 0.5 < math.hypot(*transform.rotation) < 2
        if not (finite and parent and child) or parent == child:
            if not self._warned:
                log.warning("ignoring an invalid transform from %r to %r", parent, child)
            self._warned = True
            return
        with self._changed:
            link = self._links.get(child)
            if (
                link is None
                or transform.static
                or (link.parent, link.static) != (parent, False)
                or stamp < link.samples[-1].stamp - MAX_DISORDER
            ):
                link = self._links[child] = _Link(parent, transform.static)
                if len(self._links) > MAX_FRAMES:
                    del self._links[next((n for n, old in self._links.items() if not old.static), child)]
            link.samples[link.index(stamp) : link.index(stamp + 1)] = [transform]
            del link.samples[: max(link.index(stamp - HISTORY) - 1, len(link.samples) - MAX_SAMPLES, 0)]
            self._changed.notify_all()

    def rewind(self, stamp: int) -> None:
        """Time has jumped back to `stamp`: drop the moving links that still belong to the lap before."""
        with self._changed:
            self._links = {
                child: link
                for child, link in self._links.items()
                if link.static or link.samples[-1].stamp <= stamp + MAX_DISORDER
            }

    def ancestors(self, frame_id: str) -> list[str]:
        """A frame, its parent, and so on up to the root of its tree."""
        chain = [frame_name(frame_id)]
        with self._changed:
            while (link := self._links.get(chain[-1])) and link.parent not in chain:
                chain.append(link.parent)
        return chain

    def lookup(self, target: str, source: str, stamp: int, wait: float = 0.0) -> Matrix:
        """The motion that takes points from `source` to `target` at `stamp`, interpolated but never guessed.

        It waits up to `wait` seconds for a link that is slightly behind, and for nothing else.
        """
        with self._changed:
            if wait:
                self._changed.wait_for(lambda: not self._is_behind(target, source, stamp), wait)
            try:
                return self._between(target, source, stamp)
            except TransformError as error:
                raise TransformError(f"no transform from {source!r} to {target!r}: {error}") from None

    def roughly(self, target: str, source: str, stamp: int) -> Matrix | None:
        """The same from the samples next to `stamp`, however far off; None between frames that are apart."""
        with self._changed, contextlib.suppress(TransformError):
            return self._between(target, source, stamp, roughly=True)
        return None

    def _is_behind(self, target: str, source: str, stamp: int) -> bool:
        try:
            self._between(target, source, stamp)
        except TransformError as error:
            return isinstance(error, _NotYet)
        return False

    def _between(self, target: str, source: str, stamp: int, roughly: bool = False) -> Matrix:
        up, down = self.ancestors(source), self.ancestors(target)
        common = next((frame for frame in up if frame in down), None)
        if common is None:
            raise TransformError("/tf and /tf_static do not connect them")
        poses = [np.eye(4), np.eye(4)]
        for side, chain in enumerate((up, down)):
            for frame in chain[: chain.index(common)]:
                poses[side] = self._links[frame].at(stamp, roughly) @ poses[side]
        return np.linalg.inv(poses[1]) @ poses[0]
