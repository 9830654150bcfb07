"""A recording of ROS 2 or ROS 1, read without ROS. Nothing is ever written into it."""

from __future__ import annotations

import functools
import heapq
import io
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
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from lkcat.errors import MAX_MESSAGE_BYTES, InputError
from lkcat.messages.typestore import typestore
from lkcat.sources.storage import mcap, ros1, sqlite
from lkcat.sources.storage.part import Part, Record, Topic

REPAIR = "try `mcap recover`, `ros2 bag reindex` or `rosbag reindex` on a copy"

_FORMATS: dict[bytes, type[Part]] = {
    mcap.MAGIC: mcap.McapPart,
    sqlite.MAGIC: sqlite.SqlitePart,
    ros1.MAGIC: ros1.Ros1Part,
}
_ENDING = r"\.(mcap|db3|sqlite3?|bag)(\.active|\.zstd?)?"
_PART_NAME = re.compile(r"[^.].*" + _ENDING, re.IGNORECASE)
_ZSTD = b"\x28\xb5\x2f\xfd"


class Bag:
    """A folder or a bare file. The files say what they are: metadata.yaml only shows which ones are lost.

    Use it in a `with` block, which removes the unpacked copies of compressed files.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if self.path.name == "metadata.yaml":
            self.path = self.path.parent
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._damage: list[str] = []
        parts = [part for file in self._files() if (part := self._open(file))]
        self._damage += [f"{part.name}: {part.damage}" for part in parts if part.damage and not +part.counts]
        self._parts = sorted((part for part in parts if +part.counts), key=lambda part: part.start)
        if not self._parts:
            self.close()
            if self._damage:
                raise InputError(f"nothing in {self.path} can be read ({self._damage[0]}); {REPAIR}")
            raise InputError(f"{self.path} holds no messages; record it again")
        self.topics: dict[str, Topic] = {}
        self.counts: Counter[str] = Counter()
        for part in self._parts:
            for topic, count in (+part.counts).items():
                self.topics[topic.name] = topic
                self.counts[topic.name] += count
        self.start, self.end = self._parts[0].start, max(part.end for part in self._parts)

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
        return self._damage + [f"{part.name}: {part.damage}" for part in self._parts if part.damage]

    def records(self, names: Collection[str]) -> Iterator[Record]:
        """The messages of some topics in time order. A part is opened only when its time has come."""

        def announced(part: Part) -> Iterator[tuple[int, Record | None]]:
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
        self._check_metadata(files)
        return sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(20), file.name))

    def _check_metadata(self, files: list[Path]) -> None:
        if not any(re.search(r"\.(mcap|db3)", file.name) for file in files):
            return
        try:
            about = yaml.safe_load((self.path / "metadata.yaml").read_bytes())["rosbag2_bagfile_information"]
            listed = {Path(name).name for name in about["relative_file_paths"]}
            storage = about["storage_identifier"]
        except (OSError, yaml.YAMLError, LookupError, TypeError):
            self._damage.append("metadata.yaml is missing or unreadable")
            return
        if not storage:
            self._damage.append("metadata.yaml names no storage")
        if len(listed) > len(files):
            self._damage += [f"{name} is missing" for name in sorted(listed - {file.name for file in files})]

    def _open(self, file: Path) -> Part | None:
        readable = file
        if _head(file).startswith(_ZSTD):
            readable = self._copy_of(file)
            try:
                with zstandard.open(file, "rb") as packed, readable.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            except zstandard.ZstdError:
                self._damage.append(f"{file.name}: it cannot be unpacked to its end")
        elif log := sqlite.write_ahead_log(file):
            readable = shutil.copyfile(file, self._copy_of(file))
            shutil.copyfile(log, self._copy_of(log))
        head = _head(readable)
        for magic, kind in _FORMATS.items():
            if head.startswith(magic):
                return kind(readable, file.name)
        self._damage.append(f"{file.name}: it is {'not MCAP, sqlite3 or a ROS 1 bag' if head else 'empty'}")
        return None

    def _copy_of(self, file: Path) -> Path:
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="lkcat-")
        return Path(self._scratch.name, file.name)


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(16)


def deserialize(record: Record) -> Any:
    topic, data = record.topic, record.data
    try:
        if topic.encoding == "cdr" and data.startswith(_ZSTD):
            data = zstandard.open(io.BytesIO(data)).read(MAX_MESSAGE_BYTES)
        types = _types(topic)
        read = {"cdr": types.deserialize_cdr, "ros1": types.deserialize_ros1}[topic.encoding]
        return read(memoryview(data), topic.type)  # A view saves a copy of the pixels.
    except Exception:  # The generated deserialisers raise whatever a wrong byte leads to.
        raise InputError(
            f"the message is not a whole {topic.type} in the {topic.encoding} encoding"
        ) from None


@functools.lru_cache
def _types(topic: Topic) -> Typestore:
    """The built-in types, except where a type differs between releases and the bag has its own definition."""
    if not topic.definition or (topic.encoding == "cdr" and not topic.type.startswith("vision_msgs/")):
        return typestore()
    types = get_typestore(Stores.EMPTY)
    types.register(get_types_from_msg(topic.definition, topic.type))
    return types


def bag_name(path: Path) -> str:
    """Its folder's name, or its file's without the ending."""
    whole = path.resolve()
    name = whole.parent.name if whole.name == "metadata.yaml" else whole.name
    return re.sub(_ENDING + "$", "", name, flags=re.IGNORECASE)


def looks_like_bag(path: Path) -> bool:
    return path.is_dir() or path.name == "metadata.yaml" or bool(_PART_NAME.fullmatch(path.name))
