"""The map on disk: one JSON document, replaced atomically. docs/map.md describes it."""

from __future__ import annotations

import base64
import hashlib
import json
import logging
import math
import threading
import time
from typing import Annotated, Any, Literal

import filelock
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lkcat.errors import LkcatError
from lkcat.model.history import flush
from lkcat.paths import expanded
from lkcat.scene.geometry.placement import Placement
from lkcat.scene.geometry.rigid import Quaternion, Vector, rigid
from lkcat.scene.world.entry import Entry
from lkcat.scene.world.object_map import MAX_REMEMBERED, ObjectMap
from lkcat.scene.world.sighting import Access, Sighting

log = logging.getLogger(__name__)

FORMAT = 1
MAX_BYTES = 128 * 2**20
_SIGNATURE = b'{"lkcat_map"'
_SOON, _SOMETIME = 2.0, 60.0
"""Seconds within which a new, moved or forgotten object is saved, and within which a mere sighting is."""
_MOVED = 0.02
_Id = Annotated[int, Field(gt=0, lt=2**62)]
_Stamp = Annotated[int, Field(ge=0, lt=2**31 * 10**9)]


class _Checked(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Access(_Checked):
    floor: float
    table: tuple[Vector, ...]
    shows_near_edge: bool
    stood: Vector | None


class _Object(_Checked):
    id: _Id
    category: Annotated[str, Field(min_length=1)]
    confidence: Annotated[float, Field(ge=0, le=1)]
    basis: Literal["views", "name", "label"]
    colours: tuple[str, ...]
    first_seen: _Stamp
    last_seen: _Stamp
    centre: Vector
    orientation: Quaternion
    position: Vector
    size: tuple[Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]]
    supported: bool
    surface: Literal["table", "floor", ""]
    viewpoint: Vector
    right: Vector
    tint: Vector
    access: _Access | None
    picture: str

    def entry(self, frame: str) -> Entry:
        place = Placement(self.position, rigid(self.centre, self.orientation), self.size, self.supported)
        what = self.id, self.category, self.confidence, self.colours, self.last_seen, frame, place, self.basis
        access, picture = (
            Access(**dict(self.access)) if self.access else None,
            base64.b64decode(self.picture, validate=True),
        )
        seen = Sighting(*what, self.surface, self.viewpoint, self.right, access, picture)
        return Entry(
            seen,
            self.tint,
            self.first_seen,
            _RESTORED,
            _RESTORED,
            {self.category: _RESTORED_LOOKS * self.confidence},
        )


_RESTORED, _RESTORED_LOOKS = 0.2, 3
"""The quality of a saved view, which any good one replaces, and the looks that a saved name is worth."""


class _Document(_Checked):
    frame: str
    last_id: Annotated[int, Field(ge=0, lt=2**62)]
    camera: Vector | None = None
    objects: Annotated[list[_Object], Field(max_length=MAX_REMEMBERED)]


def _line(entry: Entry, seen: Sighting) -> bytes:
    place = seen.placement
    fields = {
        "id": seen.track,
        **{name: getattr(seen, name) for name in ("category", "confidence", "basis", "colours")},
        "first_seen": entry.first_seen,
        "last_seen": seen.stamp,
        **{name: getattr(place, name) for name in ("centre", "orientation", "position", "size", "supported")},
        **{name: getattr(seen, name) for name in ("surface", "viewpoint", "right")},
        "tint": entry.tint,
        "access": seen.access and seen.access._asdict(),
        "picture": base64.b64encode(seen.picture).decode(),
    }
    return json.dumps(fields).encode()


class MapFile:
    """Fills a map from its file, and saves it from a thread of its own until `close`.

    No file is ever lost: a damaged one is kept under another name, and any other that cannot be used is
    left alone, while the map goes unsaved and `trouble` says why.
    """

    def __init__(self, name: str, objects: ObjectMap) -> None:
        self.path, self._map = expanded(name).resolve(), objects
        self.trouble = ""
        self._lock = filelock.FileLock(self.path.with_name(f".{self.path.name}.lock"), 0, thread_local=False)
        self._lines: dict[int, tuple[Sighting, bytes]] = {}
        self._saved = objects.version, -math.inf
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_saving, name="lkcat-map", daemon=True)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self._load()
        except (LkcatError, OSError) as error:
            cause = "another lkcat is using it" if isinstance(error, filelock.Timeout) else error
            self._complain(f"the map is not saved, and {self.path} is left as it is: {cause}")
            self._lock.release()
        else:
            objects.is_kept = True
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()
        self._lock.release()

    def _complain(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.error("%s", trouble)
        self.trouble = trouble

    def _load(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_file() or self.path.stat().st_size > MAX_BYTES:
            raise LkcatError(f"it is no file of at most {MAX_BYTES >> 20} MB")
        data = self.path.read_bytes()
        try:
            self._restore(json.loads(data))
        except (ValueError, RecursionError) as error:
            if not (_SIGNATURE[1:] in data[:100] or _SIGNATURE.startswith(data.strip(b"\0"))):
                raise LkcatError("it is no map of lkcat's objects; name another file") from None
            kept = self.path.with_name(f"{self.path.name}.damaged-{hashlib.sha256(data).hexdigest()[:8]}")
            self.path.replace(kept)
            self._complain(
                f"{self.path} is damaged ({_cause(error)}); it is kept as {kept}, and the map starts empty"
            )

    def _restore(self, content: Any) -> None:
        version = content.get("lkcat_map") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise LkcatError(f"it has format {version}, not {FORMAT}; upgrade lkcat")
        if version != FORMAT:
            raise ValueError("it has no format")
        document = _Document.model_validate(content)
        entries = {one.id: one.entry(document.frame) for one in document.objects}
        self._map.restore(document.frame, max([document.last_id, *entries]), entries.values())
        self._map.camera = document.camera
        self._lines = {own: (entry.sighting, _line(entry, entry.sighting)) for own, entry in entries.items()}
        self._saved = self._map.version, time.monotonic()

    def _keep_saving(self) -> None:
        while not self._closed.wait(_SOON):
            self._save(time.monotonic() > self._saved[1] + _SOMETIME)
        self._save(True)

    def _save(self, any_change: bool) -> None:
        if (version := self._map.version) == self._saved[0]:
            return
        frame, last_id, entries = self._map.contents()
        if not self._map.frame_lasts:
            remedy = "it needs a frame called map, or scene.fixed_frame for a camera that never moves"
            return self._complain(f"the map is not saved while it is in {frame!r}; {remedy}")
        now = {seen.track: (entry, seen) for entry, seen in entries}
        changed = {own: pair for own, pair in now.items() if self._lines.get(own, (None,))[0] is not pair[1]}
        if not (
            any_change
            or now.keys() != self._lines.keys()
            or any(self._matters(seen) for _, seen in changed.values())
        ):
            return None
        lines = {
            own: (seen, _line(entry, seen)) if own in changed else self._lines[own]
            for own, (entry, seen) in now.items()
        }
        about = {"lkcat_map": FORMAT, "frame": frame, "last_id": last_id, "camera": self._map.camera}
        head = json.dumps(about)[:-1].encode()
        try:
            self._write(
                b'%s, "objects": [\n%s\n]}\n' % (head, b",\n".join(line for _, line in lines.values()))
            )
        except OSError as error:
            return self._complain(f"the map is not saved in {self.path}: {error.strerror}")
        self._lines, self._saved = lines, (version, time.monotonic())
        self.trouble = self.trouble if "is damaged" in self.trouble else ""
        return None

    def _matters(self, seen: Sighting) -> bool:
        old = self._lines[seen.track][0]
        return (
            old.category != seen.category or math.dist(old.placement.centre, seen.placement.centre) > _MOVED
        )

    def _write(self, data: bytes) -> None:
        staged = self.path.with_name(f".{self.path.name}.new")
        staged.write_bytes(data)
        flush(staged)
        staged.replace(self.path)
        flush(self.path.parent)


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return str(error)
