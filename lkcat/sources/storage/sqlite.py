"""rosbag2's sqlite3 files."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lkcat.errors import InputError
from lkcat.sources.storage.part import MAX_RECORD_BYTES, Part, Record, Topic, check_record

MAGIC = b"SQLite format 3\0"

_MESSAGES = f"""SELECT topic_id, timestamp, length(data),
    CASE WHEN length(data) <= {MAX_RECORD_BYTES} THEN data END FROM messages"""


def write_ahead_log(path: Path) -> Path | None:
    """The file in which a killed recorder left its last messages."""
    log = path.with_name(f"{path.name}-wal")
    return log if log.is_file() and log.stat().st_size else None


class SqlitePart(Part):
    """Reading a database with a write-ahead log writes beside it, so that must be a copy."""

    @contextmanager
    def _database(self, salvage: bool = False) -> Iterator[sqlite3.Connection]:
        address = self.path.resolve().as_uri() + ("" if write_ahead_log(self.path) else "?immutable=1")
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            if salvage:  # Despite its name, this lets SQLite read a file that is shorter than it claims.
                database.execute("PRAGMA writable_schema = ON")
            definitions = {}
            if database.execute("PRAGMA table_info(message_definitions)").fetchall():
                query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
                definitions = dict(database.execute(f"{query} WHERE encoding = 'ros2msg'"))
            listed = database.execute("SELECT id, name, type, serialization_format FROM topics")
            self._topics = {
                key: Topic(name, kind, form, definitions.get(kind, "")) for key, name, kind, form in listed
            }
            yield database

    def _read_index(self) -> bool:
        query = "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages GROUP BY topic_id"
        with self._database() as database:
            for key, count, first, last in database.execute(query):
                self.counts[self._topics[key]] += count
                self.start, self.end = min(self.start, first), max(self.end, last)
        return True

    def _indexed(self, names: Collection[str]) -> Iterator[Record]:
        keys = ",".join(f"{key:d}" for key, topic in self._topics.items() if topic.name in names)
        return self._select(f"{_MESSAGES} WHERE topic_id IN ({keys}) ORDER BY timestamp, id", salvage=False)

    def _scan(self) -> Iterator[Record]:
        return self._select(f"{_MESSAGES} ORDER BY id", salvage=True)

    def _select(self, query: str, salvage: bool) -> Iterator[Record]:
        try:
            with self._database(salvage) as database:
                for key, time, size, data in database.execute(query):
                    check_record(size)
                    yield Record(self._topics[key], time, data)
        except sqlite3.DatabaseError as error:
            raise InputError(f"SQLite says: {error}") from None
