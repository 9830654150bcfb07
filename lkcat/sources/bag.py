"""A recording of ROS 2 or ROS 1, read without ROS. Nothing is ever written into it."""

from __future__ import annotations

import heapq
import logging
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import yaml
import zstandard

from lkcat.errors import InputError
from lkcat.scene.stamps import SECOND
from lkcat.sources.realsense import ViewerFile, is_viewer_file
from lkcat.sources.storage import mcap, ros1, sqlite
from lkcat.sources.storage.part import Part, Record, Topic
from lkcat.sources.storage.serialisation import ZSTD, deserialize

log = logging.getLogger(__name__)

REPAIR = "try `mcap recover`, `ros2 bag reindex` or `rosbag reindex` on a copy"

_FORMATS: dict[bytes, type[Part]] = {
    mcap.MAGIC: mcap.McapPart,
    sqlite.MAGIC: sqlite.SqlitePart,
    ros1.MAGIC: ros1.Ros1Part,
}
_Readable = Part | ViewerFile
_ENDING = r"\.(mcap|db3|sqlite3?|bag)(\.active|\.zstd?)?"
_PART_NAME = re.compile(r"[^.].*" + _ENDING, re.IGNORECASE)
_UNSET, _UNSET_FOR = SECOND // 1000, 2 * SECOND
"""A clock under the first had not yet started, if the next message is later by more than the second."""
_YEAR = 365 * 86_400 * SECOND


class Bag:
    """A folder or a bare file. The files say what they are: metadata.yaml only shows which are lost or stray.

    Use it in a `with` block, which removes the unpacked copies of compressed files.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if self.path.name == "metadata.yaml":
            self.path = self.path.parent
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._flaws: list[str] = []
        self._losses: list[str] = []
        parts = [part for file in self._files() if (part := self._open(file))]
        self._losses += [f"{part.name}: {part.damage}" for part in parts if part.damage and not +part.counts]
        self._parts = sorted(
            self._without_copies([part for part in parts if +part.counts]), key=lambda part: part.start
        )
        if not self._parts:
            self.close()
            if self.damage:
                raise InputError(f"nothing in {self.path} can be read ({self.damage[0]}); {REPAIR}")
            raise InputError(f"{self.path} holds no messages; record it again")
        self.topics: dict[str, Topic] = {}
        self.counts: Counter[str] = Counter()
        for part in self._parts:
            for topic, count in (+part.counts).items():
                self.topics[topic.name] = topic
                self.counts[topic.name] += count
        self.start, self.end = self._parts[0].start, max(part.end for part in self._parts)
        self.leaps: list[tuple[int, int]] = []
        """When the recorder's clock was set, and by how much. Earlier times are corrected by that."""
        self._find_clock_set()

    def __enter__(self) -> Bag:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self._scratch:
            self._scratch.cleanup()

    @property
    def damage(self) -> list[str]:
        """What is wrong with it, as far as it has been read."""
        return (
            self._flaws
            + self._losses
            + [f"{part.name}: {part.damage}" for part in self._parts if part.damage]
        )

    @property
    def storage(self) -> str:
        """The storage plugin of ROS 2 that its recorder is sure to have."""
        return "sqlite3" if isinstance(self._parts[0], sqlite.SqlitePart) else "mcap"

    @property
    def has_lost_data(self) -> bool:
        """Whether messages may be missing, which a lost metadata.yaml alone does not mean."""
        return len(self.damage) > len(self._flaws)

    def records(self, names: Collection[str]) -> Iterator[Record]:
        """The messages of some topics in time order."""
        records = self._merged(names)
        return (r._replace(time=self._corrected(r.time)) for r in records) if self.leaps else records

    def _merged(self, names: Collection[str]) -> Iterator[Record]:
        """A part is opened only when its time has come."""

        def announced(part: _Readable) -> Iterator[tuple[int, Record | None]]:
            yield part.start, None
            yield from ((record.time, record) for record in part.records(names))

        merged = heapq.merge(*map(announced, self._parts), key=lambda entry: entry[0])
        return (record for _, record in merged if record)

    def first(self, name: str) -> Any:
        """The first message of a topic that can be deserialised, or None."""
        for record in self.records([name]):
            try:
                return deserialize(record)
            except InputError:
                continue
        return None

    def _files(self) -> list[Path]:
        if self.path.is_file():
            return [self.path]
        if not self.path.is_dir():
            raise InputError(f"there is no bag at {self.path.absolute()}")
        found = {file.name: file for file in self.path.iterdir() if _PART_NAME.fullmatch(file.name)}
        # A recorder that is killed while it compresses leaves the whole file beside half a copy.
        files = [file for file in found.values() if file.is_file() and file.stem not in found]
        if not files:
            raise InputError(f"{self.path} has no .mcap, .db3 or .bag file; name the bag's own folder")
        if any(re.search(r"\.(mcap|db3)", file.name) for file in files):
            files = self._listed(files)
        return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))

    def _listed(self, files: list[Path]) -> list[Path]:
        """Only the files that metadata.yaml lists, if all of those are there."""
        try:
            about = yaml.safe_load((self.path / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
            listed = {Path(name).name for name in about["relative_file_paths"]}
            storage = about["storage_identifier"]
        except (OSError, yaml.YAMLError, LookupError, TypeError, RecursionError):
            self._flaws.append("metadata.yaml is missing or unreadable")
            return files
        if not storage:
            self._flaws.append("metadata.yaml names no storage")
        lost = sorted(listed - {file.name for file in files})
        if len(listed) > len(files):
            self._losses += [f"{name} is missing" for name in lost]
        if lost or not listed:
            return files
        for file in files:
            if file.name not in listed:
                log.warning("ignoring %s, which metadata.yaml does not list", file)
        return [file for file in files if file.name in listed]

    def _without_copies(self, parts: list[_Readable]) -> list[_Readable]:
        """A copy, whole or cut off, begins when its original does and has no message more."""
        kept: list[_Readable] = []
        for part in sorted(parts, key=lambda part: (-part.counts.total(), bool(part.damage), len(part.name))):
            if original := next((o for o in kept if o.start == part.start and part.counts <= o.counts), None):
                log.warning("ignoring %s, which is a copy of %s", self.path / part.name, original.name)
            else:
                kept.append(part)
        return [part for part in parts if part in kept]

    def _find_clock_set(self) -> None:
        """Note when the recorder's clock was set, before which it stood at 0 or was years behind."""
        before = self.start
        if before < _UNSET or self.end - before > _YEAR:
            for record in self._merged(self.topics):
                if record.time - before > (_UNSET_FOR if before < _UNSET else _YEAR):
                    self.leaps.append((record.time, record.time - before))
                before = record.time
                if before >= _UNSET and self.end - before <= _YEAR:
                    break
        self.start = self._corrected(self.start)

    def _corrected(self, time: int) -> int:
        return time + sum(leap for at, leap in self.leaps if time < at)

    def _open(self, file: Path) -> _Readable | None:
        readable = file
        if _head(file).startswith(ZSTD):
            readable = self._copy_of(file)
            try:
                with zstandard.open(file, "rb") as packed, readable.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            except zstandard.ZstdError:
                self._losses.append(f"{file.name}: it cannot be unpacked to its end")
        elif log := sqlite.write_ahead_log(file):
            readable = shutil.copyfile(file, self._copy_of(file))
            shutil.copyfile(log, self._copy_of(log))
        head = _head(readable)
        for magic, kind in _FORMATS.items():
            if head.startswith(magic):
                part = kind(readable, file.name)
                return ViewerFile(part) if isinstance(part, ros1.Ros1Part) and is_viewer_file(part) else part
        self._losses.append(f"{file.name}: it is {'not MCAP, sqlite3 or a ROS 1 bag' if head else 'empty'}")
        return None

    def _copy_of(self, file: Path) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="lkcat-")
        return Path(self._scratch.name, file.name)


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)


def bag_name(path: Path) -> str:
    """Its folder's name, or its file's without the ending."""
    whole = path.resolve()
    name = whole.parent.name if whole.name == "metadata.yaml" else whole.name
    return re.sub(_ENDING + "$", "", name, flags=re.IGNORECASE)


def looks_like_bag(path: Path) -> bool:
    return path.is_dir() or path.name == "metadata.yaml" or bool(_PART_NAME.fullmatch(path.name))
