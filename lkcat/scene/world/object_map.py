"""The objects of the robot's world, each once and under a lasting id, whether in view or not."""

from __future__ import annotations

import math
import threading
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lkcat.model.model import Model
from lkcat.scene.detection.depth.scene import DepthScene
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Matrix, Vector, move, vector
from lkcat.scene.geometry.transforms import TransformBuffer
from lkcat.scene.sensors.frame import Depth
from lkcat.scene.sensors.observation import Observation, World
from lkcat.scene.stamps import MAX_DISORDER, SECOND
from lkcat.scene.tracking.appearance import is_another_tint
from lkcat.scene.tracking.association import assign
from lkcat.scene.tracking.evidence import renaming
from lkcat.scene.tracking.track import Track
from lkcat.scene.world.entry import Entry, reach
from lkcat.scene.world.look import Look
from lkcat.scene.world.places import Places
from lkcat.scene.world.sighting import Sighting

MAX_REMEMBERED, MAX_UNNAMED = 10_000, 256
_GONE_AFTER = 3
"""Depth images that must look through an object's place."""
_MOST_CHECKED = 32
"""Absent objects whose places are looked at in one depth image."""
_DEPARTED = 100
"""Objects that are gone, and get their id back if they turn up elsewhere."""
_NEIGHBOURHOOD = 0.4
"""Metres around an object within which a remembered one may be the same."""
_JUMP_M, _CARRIED = 0.04, 30 * SECOND
"""A correction that moves the view by more is a jump, which takes along what was seen within this time."""
_FASTEST = 2.0
"""Metres a second. If the camera seems faster by odometry, that has been reset."""
_LOCALISED = 10 * SECOND
"""For how long an object that was found in its old place shows that the robot knows where it is."""


class ObjectMap:
    """Call `update` from one thread, and all else from any."""

    def __init__(self, transforms: TransformBuffer | None = None) -> None:
        self.frame = ""
        self.version = 0
        """Rises whenever an object is seen or forgotten."""
        self.is_kept = False
        """It outlasts this run, so it bears a restart of time and waits for its frame."""
        self.frame_lasts = False
        """Its frame will mean the same after a restart of the robot."""
        self.trouble = ""
        """Why it takes nothing in."""
        self.camera: Vector | None = None
        """Where the robot last looked from."""
        self._transforms = transforms or TransformBuffer()
        self._places = Places()
        self._named: dict[int, Sighting] = {}
        self._hidden: set[int] = set()
        """Those whose name the model has lost, for now or for good."""
        self._unnamed: dict[int, None] = {}
        self._departed: deque[Entry] = deque(maxlen=_DEPARTED)
        self._id_of_track: dict[int, int] = {}
        self._last_id = 0
        self._model: Model | None = None
        self._before: Look | None = None
        self._last_depth: Depth | None = None
        self._localised_at = self._checks = 0
        self._lock = threading.RLock()

    def sightings(self, model: Model) -> list[Sighting]:
        """The objects that have a name under `model`."""
        with self._lock:
            self._name_by(model)
            hidden = self._hidden
            return [seen for own, seen in self._named.items() if own not in hidden]

    def sighting(self, own: int) -> Sighting | None:
        return self._named.get(own)

    def around(self, point: Vector, radius: float) -> list[Sighting]:
        with self._lock:
            return [entry.sighting for entry in self._places.around(point, radius)]

    def contents(self) -> tuple[str, int, list[tuple[Entry, Sighting]]]:
        """What a file keeps: the frame, the last id that was given, and the named objects."""
        with self._lock:
            return (
                self.frame,
                self._last_id,
                [(self._places.entries[own], seen) for own, seen in self._named.items()],
            )

    def restore(self, frame: str, last_id: int, entries: Iterable[Entry]) -> None:
        with self._lock:
            self.frame, self.frame_lasts, self._last_id = frame, True, last_id
            for entry in entries:
                self._put(entry)

    def update(
        self,
        observation: Observation,
        tracks: Sequence[Track],
        scene: DepthScene | None,
        model: Model,
        least: float,
    ) -> list[int]:
        """Take in the objects in view, and give the id of each. One that returns has its old id."""
        with self._lock:
            self._name_by(model)
            world, pose = observation.world, observation.pose
            if world and pose is not None and scene and self._is_in(world, observation.frame.stamp):
                self._take(Look(observation, scene, world, world.correction @ pose), tracks, least)
            return [self._id_of(track) for track in tracks]

    def keep_only(self, track_ids: set[int]) -> None:
        """Let go of the tracks that have ended. Their objects stay."""
        self._id_of_track = {track: own for track, own in self._id_of_track.items() if track in track_ids}

    def rewind(self, stamp: int) -> None:
        """Time has started again at `stamp`: forget what was seen well after it, unless the map is kept."""
        with self._lock:
            self._before = None
            self._departed.clear()
            for entry in self._places:
                if not self.is_kept and entry.sighting.stamp > stamp + MAX_DISORDER:
                    self._remove(entry)

    def _id_of(self, track: Track) -> int:
        if track.id not in self._id_of_track:
            self._id_of_track[track.id] = self._last_id = self._last_id + 1
        return self._id_of_track[track.id]

    def _put(self, entry: Entry) -> None:
        seen = entry.sighting
        self._places.put(entry)
        self._unnamed.pop(seen.track, None)
        if seen.category:
            self._named[seen.track] = seen
        else:
            self._named.pop(seen.track, None)
            self._unnamed[seen.track] = None
        self.version += 1

    def _remove(self, entry: Entry) -> None:
        self._places.remove(own := entry.sighting.track)
        self._named.pop(own, None)
        self._unnamed.pop(own, None)
        self._hidden.discard(own)
        self.version += 1

    def _name_by(self, model: Model) -> None:
        if self._model and self._model is not model:
            rename = renaming(self._model, model)
            for entry in self._places:
                old, own = entry.sighting.category, entry.sighting.track
                name = old if own in self._hidden else rename(old)
                if old and name is None:
                    name = old
                    self._hidden.add(own)
                elif name in model.categories:
                    self._hidden.discard(own)
                entry.votes = {name: entry.sighting.confidence} if name else {}  # New looks know better.
                if name != entry.sighting.category:
                    entry.sighting = replace(entry.sighting, category=name)
                    self._put(entry)
        self._model = model

    def _is_in(self, world: World, stamp: int) -> bool:
        """Go over to the world's frame. A kept map that cannot be related to it waits for its own."""
        if world.frame != self.frame:
            motion = self._transforms.roughly(world.frame, self.frame, stamp) if self.frame else None
            if self.is_kept and self.frame_lasts and self._named and (motion is None or not world.lasts):
                self.trouble = (
                    f"the map is in {self.frame!r}, and takes nothing in until transforms lead there"
                )
                return False
            for entry in self._places:
                if motion is None:
                    self._remove(entry)
                else:
                    self._move(entry, motion, world)
            self.frame, self.frame_lasts, self._before = world.frame, False, None
            self._departed.clear()
        self.trouble, self.frame_lasts = "", world.lasts or self.frame_lasts
        return True

    def _move(self, entry: Entry, motion: Matrix, world: World) -> None:
        entry.sighting, entry.correction = entry.sighting.moved(motion, world.frame), world.correction
        self._put(entry)

    def _take(self, look: Look, tracks: Sequence[Track], least: float) -> None:
        self._follow_jump(look)
        self.camera, seen = vector(look.pose[:3, 3]), {}
        for track in tracks:
            if optical := track.candidate.optical:
                seen[track] = look.sighting(track, optical, least)
        self._recognise(look, seen, {self._id_of_track.get(track.id) for track in tracks})
        for track, sighting in seen.items():
            self._remember(look, track, sighting)
        if look.scene.depth.image is not self._last_depth:
            self._last_depth = look.scene.depth.image
            self._forget_gone(look, {self._id_of_track.get(track.id) for track in tracks}, [*seen.values()])
        while len(self._unnamed) > MAX_UNNAMED:
            self._remove(self._places.entries[next(iter(self._unnamed))])
        while len(self._named) > MAX_REMEMBERED:
            self._remove(self._places.entries[self._places.oldest()])

    def _follow_jump(self, look: Look) -> None:
        """What was just seen was placed with the error that a jump mends. Older objects stay."""
        before, self._before = self._before, look
        if before is None or np.array_equal(before.world.correction, look.world.correction):
            return
        jump, stamp = (
            look.world.correction @ np.linalg.inv(before.world.correction),
            look.observation.frame.stamp,
        )
        ahead, seconds = move(before.pose, (0, 0, 1)), abs(stamp - before.observation.frame.stamp) / SECOND
        by_odometry = math.dist(move(jump, before.pose[:3, 3]), look.pose[:3, 3])
        is_reset = by_odometry > max(
            _FASTEST * seconds, math.dist(before.pose[:3, 3], look.pose[:3, 3]) + _JUMP_M
        )
        if is_reset or math.dist(move(jump, ahead), ahead) > _JUMP_M:
            self._localised_at = 0
            for entry in self._places:
                if is_reset:
                    entry.correction = None
                    self._places.put(entry)
                elif entry.correction is not None and abs(stamp - entry.sighting.stamp) < _CARRIED:
                    self._move(entry, jump, look.world)

    def _recognise(self, look: Look, seen: dict[Track, Sighting], in_view: set[int | None]) -> None:
        """Give each object in view the id of an older one that is remembered in its place."""
        stamp, correction, to_fixed = (
            look.observation.frame.stamp,
            look.world.correction,
            np.linalg.inv(look.world.correction),
        )
        pairs: dict[tuple[Track, Entry], float] = {}
        for track, sighting in seen.items():
            centre, own = (
                sighting.placement.centre,
                self._places.entries.get(self._id_of_track.get(track.id, 0)),
            )
            for entry in self._places.around_either(centre, move(to_fixed, centre), _NEIGHBOURHOOD, stamp):
                old = entry.sighting
                is_future = old.stamp > stamp + MAX_DISORDER and not self.is_kept
                if old.track in in_view or is_future or (own and not _may_merge(own, entry)):
                    continue
                places = [old.placement]
                if entry.correction is not None and not np.array_equal(entry.correction, correction):
                    places.append(old.placement.moved(correction @ np.linalg.inv(entry.correction)))
                if (nearness := max(_nearness(sighting.placement, place) for place in places)) > 0:
                    pairs[track, entry] = nearness
        tracks, entries = list(dict.fromkeys(t for t, _ in pairs)), list(dict.fromkeys(e for _, e in pairs))
        table = np.array([[pairs.get((track, entry), 0.0) for entry in entries] for track in tracks])
        for row, column in assign(table).items():
            self._claim(look, tracks[row], entries[column])

    def _claim(self, look: Look, track: Track, entry: Entry) -> None:
        own, stamp = (
            self._places.entries.get(self._id_of_track.get(track.id, 0)),
            look.observation.frame.stamp,
        )
        if entry.sighting.category and is_another_tint(track.appearance.tint, entry.tint):
            if look.shows_all_of(track):  # A glimpse of its label says nothing.
                self._depart(entry)
            return
        if entry.sighting.category and abs(stamp - entry.sighting.stamp) > _LOCALISED:
            self._localised_at = stamp
        if own:
            self._merge(own, entry)
        else:
            self._give(track.id, entry.sighting.track)

    def _give(self, track: int, own: int) -> None:
        self._id_of_track = {other: i for other, i in self._id_of_track.items() if i != own} | {track: own}

    def _merge(self, entry: Entry, absent: Entry) -> None:
        """Two entries are one object. It keeps the id of the one with a name, or else of the first."""
        self._remove(absent)
        if (bool(absent.sighting.category), -absent.sighting.track) > (
            bool(entry.sighting.category),
            -entry.sighting.track,
        ):
            self._succeed(absent, entry)

    def _succeed(self, earlier: Entry, entry: Entry) -> None:
        """An entry goes on under the id of one that has left the map."""
        old, new = entry.sighting.track, earlier.sighting.track
        self._remove(entry)
        for name, weight in earlier.votes.items():
            entry.votes[name] = entry.votes.get(name, 0.0) + weight
        entry.sighting, entry.first_seen = replace(entry.sighting, track=new), earlier.first_seen
        self._put(entry)
        for track in [track for track, own in self._id_of_track.items() if own == old]:
            self._give(track, new)

    def _remember(self, look: Look, track: Track, seen: Sighting) -> None:
        optical, own, tint = track.candidate.optical, self._id_of(track), track.appearance.tint
        assert optical is not None
        entry = self._places.entries.get(own) or Entry(replace(seen, track=own), tint, seen.stamp)
        if own in self._hidden and not seen.category:
            seen = replace(seen, category=entry.sighting.category, confidence=entry.sighting.confidence)
        elif own in self._hidden:
            self._hidden.discard(own)
            entry.votes.clear()
        entry.take(seen, tint, look.quality(track, optical), partial(look.detailed, track, optical))
        entry.correction = look.world.correction
        self._put(entry)
        for gone in reversed(self._departed) if entry.sighting.category else ():
            if gone.sighting.track == own or (_came_after(entry, gone) and entry.is_like(gone)):
                self._departed.remove(gone)
                return self._succeed(gone, entry)
        return None

    def _forget_gone(self, look: Look, in_view: set[int | None], seen: Sequence[Sighting]) -> None:
        camera = look.scene.depth.camera
        ahead = self._places.ahead(
            look.pose, camera.cx / camera.fx, camera.cy / camera.fy, look.scene.max_distance
        )
        absent = [entry for entry in ahead if entry.sighting.track not in in_view]
        self._checks += 1
        for entry in absent[self._checks % (step := len(absent) // _MOST_CHECKED + 1) :: step]:
            entry.seen_through += self._is_gone(look, entry.sighting, seen)
            if entry.seen_through >= _GONE_AFTER:
                self._depart(entry)

    def _is_gone(self, look: Look, old: Sighting, seen: Sequence[Sighting]) -> bool:
        """A robot that is wrong about its own place sees neither its objects nor their table."""
        if any(_has_displaced(other.placement, old.placement) for other in seen):
            return True
        optical = old.placement.moved(look.to_camera)
        is_localised = abs(look.observation.frame.stamp - self._localised_at) < _LOCALISED
        return look.scene.sees_through(optical) and (
            is_localised or not (old.category and optical.supported) or look.shows_support_of(optical)
        )

    def _depart(self, gone: Entry) -> None:
        """If its like has turned up since it was last seen, it was moved there."""
        self._remove(gone)
        if not gone.sighting.category:
            return
        later = (self._places.entries[own] for own in self._named if own > gone.sighting.track)
        alike = [entry for entry in later if _came_after(entry, gone) and entry.is_like(gone)]
        if alike:
            centre = gone.sighting.placement.centre
            self._succeed(
                gone, min(alike, key=lambda entry: math.dist(entry.sighting.placement.centre, centre))
            )
        else:
            self._departed.append(gone)


def _nearness(a: Placement, b: Placement) -> float:
    """Over 0 for one place. A view of a part misses the centre, and one from behind the visible points."""
    return 1 - min(math.dist(a.centre, b.centre), math.dist(a.position, b.position)) / reach(a, b)


def _may_merge(entry: Entry, absent: Entry) -> bool:
    names = entry.sighting.category, absent.sighting.category
    return names[0] == names[1] or not all(names)


def _came_after(entry: Entry, gone: Entry) -> bool:
    """Ids rise, so they order entries of different runs, whose clocks may differ."""
    is_later = gone.correction is None or entry.first_seen > gone.sighting.stamp
    return entry.correction is not None and entry.sighting.track > gone.sighting.track and is_later


def _has_displaced(new: Placement, old: Placement) -> bool:
    """Two solids of about one size cannot share a place. A small thing can lie in a large one."""
    return max(new.size) < 2 * max(old.size) and new.holds(old.centre)
