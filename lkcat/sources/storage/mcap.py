"""MCAP files."""

from __future__ import annotations

import io
import struct
from collections.abc import Callable, Collection, Iterator
from typing import IO, Any

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Message, Schema
from rosbags.typesys.msg import normalize_msgtype

from lkcat.errors import InputError
from lkcat.sources.storage.part import Part, Record, Topic, check_record, read_exactly

MAGIC = b"\x89MCAP0\r\n"

_INFLATE: dict[str, Callable[[io.BytesIO], Any]] = {
    "": lambda stream: stream,
    "lz4": lz4.frame.open,
    "zstd": zstandard.open,
}


def _topic(channel: Channel, schema: Schema | None) -> Topic:
    definition = schema.data.decode(errors="replace") if schema and schema.encoding.endswith("msg") else ""
    kind = normalize_msgtype(schema.name) if schema and schema.name else ""
    return Topic(channel.topic, kind, channel.message_encoding, definition)


class McapPart(Part):
    def _read_index(self) -> bool:
        with self.path.open("rb") as file:
            summary = SeekingReader(file).get_summary()
        if not (summary and summary.statistics and summary.schemas and summary.channels):
            return False
        for chunk in summary.chunk_indexes:
            check_record(max(chunk.uncompressed_size, chunk.compressed_size))
        self._topics = {
            key: _topic(channel, summary.schemas.get(channel.schema_id))
            for key, channel in summary.channels.items()
        }
        for key, count in summary.statistics.channel_message_counts.items():
            self.counts[self._topics[key]] += count
        self.start, self.end = summary.statistics.message_start_time, summary.statistics.message_end_time
        return bool(self.counts) and any(chunk.message_index_offsets for chunk in summary.chunk_indexes)

    def _indexed(self, names: Collection[str]) -> Iterator[Record]:
        with self.path.open("rb") as file:
            reader = SeekingReader(file)
            for _, channel, message in reader.iter_messages(list(names)):
                yield Record(self._topics[channel.id], message.log_time, message.data)

    def _scan(self) -> Iterator[Record]:
        schemas: dict[int, Schema] = {}
        topics: dict[int, Topic] = {}
        with self.path.open("rb") as file:
            file.seek(len(MAGIC))
            for opcode, body in self._walk(file, in_chunk=False):
                fields = ReadDataStream(io.BytesIO(body))
                if opcode == Opcode.SCHEMA:
                    schema = Schema.read(fields)
                    schemas[schema.id] = schema
                elif opcode == Opcode.CHANNEL:
                    channel = Channel.read(fields)
                    topics[channel.id] = _topic(channel, schemas.get(channel.schema_id))
                elif opcode == Opcode.MESSAGE:
                    message = Message.read(fields, len(body))
                    if message.channel_id in topics:
                        yield Record(topics[message.channel_id], message.log_time, message.data)
                elif opcode == Opcode.FOOTER:
                    return
        raise InputError("it ends before its index")

    def _walk(self, stream: IO[bytes], in_chunk: bool) -> Iterator[tuple[int, bytes]]:
        """Opcodes and bodies. The library takes a chunk whole or not at all; this keeps its intact start."""
        while opcode := stream.read(1):
            (size,) = struct.unpack("<Q", read_exactly(stream, 8))
            if opcode[0] != Opcode.CHUNK or in_chunk:
                yield opcode[0], read_exactly(stream, size)
                continue
            body = stream.read(check_record(size))
            try:
                chunk = Chunk.read(ReadDataStream(io.BytesIO(body)))
                yield from self._walk(_INFLATE[chunk.compression](io.BytesIO(chunk.data)), in_chunk=True)
            except Exception as error:  # The next chunk may be whole.
                self._note(error)
