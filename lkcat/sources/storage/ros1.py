"""ROS 1 bags."""

from __future__ import annotations

import bz2
import io
from collections.abc import Callable, Collection, Iterator
from typing import IO, Any

import lz4.frame
from rosbags.interfaces import Connection
from rosbags.rosbag1.reader import Header, Reader, RecordType
from rosbags.typesys.msg import normalize_msgtype

from lkcat.sources.storage.part import Part, Record, Topic, check_record, read_exactly

MAGIC = b"#ROSBAG V2.0\n"

_INFLATE: dict[str, Callable[[IO[bytes]], Any]] = {"bz2": bz2.open, "lz4": lz4.frame.open}


def _topic(connection: Connection) -> Topic:
    return Topic(connection.topic, connection.msgtype, "ros1", connection.msgdef.data)


class Ros1Part(Part):
    def _read_index(self) -> bool:
        with Reader(self.path) as reader:
            for chunk in reader.chunks.values():
                check_record(chunk.datasize)
            for connection in reader.connections:
                self.counts[_topic(connection)] += connection.msgcount
            self.start, self.end = reader.start_time, reader.end_time - 1
        return True

    def _indexed(self, names: Collection[str]) -> Iterator[Record]:
        with Reader(self.path) as reader:
            wanted = [connection for connection in reader.connections if connection.topic in names]
            for connection, time, data in reader.messages(wanted):
                yield Record(_topic(connection), time, data)

    def _scan(self) -> Iterator[Record]:
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            yield from _walk(file, {})


def _size(stream: io.BufferedIOBase) -> int:
    return check_record(int.from_bytes(read_exactly(stream, 4), "little"))


def _fields(data: bytes) -> Header:
    return Header.read(io.BytesIO(len(data).to_bytes(4, "little") + data))


def _walk(stream: io.BufferedReader, topics: dict[int, Topic]) -> Iterator[Record]:
    """A record is a header and data, each after its size. An uncompressed chunk is simply walked into."""
    while stream.peek(1):
        header = _fields(read_exactly(stream, _size(stream)))
        kind, size = header.get_uint8("op"), _size(stream)
        if kind == RecordType.CHUNK:
            if inflate := _INFLATE.get(header.get_string("compression")):
                yield from _walk(inflate(io.BytesIO(stream.read(size))), topics)
            continue
        data = read_exactly(stream, size)
        if kind == RecordType.CONNECTION:
            about = _fields(data)
            name, text = header.get_string("topic"), about.get_string("message_definition")
            topic = Topic(name, normalize_msgtype(about.get_string("type")), "ros1", text)
            topics[header.get_uint32("conn")] = topic
        elif kind == RecordType.MSGDATA:
            yield Record(topics[header.get_uint32("conn")], header.get_time("time"), data)
