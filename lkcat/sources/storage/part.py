"""What the three storage formats have in common."""

from __future__ import annotations

import io
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, NamedTuple

from lkcat.errors import MAX_MESSAGE_BYTES, InputError

MAX_RECORD_BYTES = MAX_MESSAGE_BYTES + 2**24
"""A chunk holds one message of the largest size, and what came before it."""


class Topic(NamedTuple):
    name: str
    type: str
    """In the form `sensor_msgs/msg/Image`."""
    encoding: str = "cdr"
    """How messages are serialised: "cdr", "ros1", or something that lkcat cannot read."""
    definition: str = ""
    """The text of its .msg files, where the bag has it."""


class Record(NamedTuple):
    topic: Topic
    time: int
    """When the recorder got the message, in nanoseconds."""
    data: bytes


class Part(ABC):
    """One file of a bag. It is read through its index while that works, and else from front to back.

    The parsers raise almost any exception on a damaged file, so every one counts as damage here.
    """

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.damage = ""
        self.counts: Counter[Topic] = Counter()
        self.start, self.end = 2**63, 0
        try:
            self._has_index = self._read_index()
        except Exception as error:
            self._note(error)
            self._has_index = False
        if not self._has_index:
            self.counts, self.start, self.end = Counter(), 2**63, 0
            for record in self._salvage():
                self.counts[record.topic] += 1
                self.start, self.end = min(self.start, record.time), max(self.end, record.time)

    def records(self, names: Collection[str]) -> Iterator[Record]:
        """The intact messages of some topics, in time order."""
        delivered: dict[str, int] = {}
        if not any(topic.name in names and count for topic, count in self.counts.items()):
            return
        if self._has_index:
            try:
                for record in self._indexed(names):
                    delivered[record.topic.name] = record.time
                    yield record
                return
            except Exception as error:
                self._note(error)
        for record in self._salvage():
            if record.topic.name in names and record.time > delivered.get(record.topic.name, -1):
                yield record

    def _salvage(self) -> Iterator[Record]:
        try:
            yield from self._scan()
        except Exception as error:
            self._note(error)

    def _note(self, error: Exception) -> None:
        """Keep the first of our own reasons, which say more to a user than a parser's."""
        if not self.damage or (isinstance(error, InputError) and self.damage == _UNREADABLE):
            self.damage = str(error) if isinstance(error, InputError) else _UNREADABLE

    @abstractmethod
    def _read_index(self) -> bool:
        """Set `counts`, `start` and `end`; false when the file is whole but has no index."""

    @abstractmethod
    def _indexed(self, names: Collection[str]) -> Iterator[Record]: ...

    @abstractmethod
    def _scan(self) -> Iterator[Record]:
        """All messages in file order, without the index, until something cannot be read."""


_UNREADABLE = "its index or some of its data cannot be read"


def check_record(size: int) -> int:
    if size > MAX_RECORD_BYTES:
        raise InputError(f"a record of {size:,} bytes is over the limit of {MAX_MESSAGE_BYTES >> 20} MB")
    return size


def read_exactly(stream: IO[bytes] | io.BufferedIOBase, size: int) -> bytes:
    data = stream.read(check_record(size))
    if len(data) < size:
        raise InputError("it ends in the middle of a message")
    return data
