"""One list of (topic, time, message) as bags of every kind, written by libraries and not by the product."""

import sqlite3
from contextlib import closing

import mcap.writer
import numpy as np
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from lkcat.messages.typestore import typestore
from lkcat.sources.bag import Bag
from lkcat.sources.storage.serialisation import deserialize


def contents(path):
    with Bag(path) as bag:
        return [(record.topic.name, record.time, deserialize(record)) for record in bag.records(bag.topics)]


def ros2(path, entries, storage="MCAP", compression="NONE"):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        kinds = {topic: message.__msgtype__ for topic, _, message in entries}
        links = {
            topic: writer.add_connection(topic, kind, typestore=typestore()) for topic, kind in kinds.items()
        }
        for topic, time, message in entries:
            writer.write(links[topic], time, typestore().serialize_cdr(message, kinds[topic]))
    return path


def only_file(folder):
    (file,) = [file for file in folder.iterdir() if file.name != "metadata.yaml"]
    return file


def old_sqlite(path, entries):
    """As Foxy and Humble record: without type definitions."""
    with closing(sqlite3.connect(only_file(ros2(path, entries, "SQLITE3")))) as database:
        database.executescript("DROP TABLE message_definitions; DROP TABLE schema; DROP TABLE metadata")
    return path


def _ros1_types():
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(
        get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
    )
    return types


def _serialised(message, types):
    """The bytes and the definition of a message; in ROS 1's form when there are `types` for that."""
    kind = message.__msgtype__
    data = bytes(typestore().serialize_cdr(message, kind))
    if types:
        return bytes(typestore().cdr_to_ros1(data, kind)), types.generate_msgdef(kind)[0]
    return data, typestore().generate_msgdef(kind, ros_version=2)[0]


def ros1(path, entries, compression=None):
    types, writer = _ros1_types(), rosbag1.Writer(path.with_suffix(".bag"))
    writer.chunk_threshold = 20_000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        kinds = {topic: message.__msgtype__ for topic, _, message in entries}
        links = {topic: writer.add_connection(topic, kind, typestore=types) for topic, kind in kinds.items()}
        for topic, time, message in entries:
            writer.write(links[topic], time, _serialised(message, types)[0])
    return writer.path


def bare_mcap(path, entries, compression="NONE", from_ros1=False, **options):
    """As the mcap tools write it, also when they convert a ROS 1 bag."""
    types, channels = _ros1_types() if from_ros1 else None, {}
    options = {"chunk_size": 20_000, "compression": mcap.writer.CompressionType[compression], **options}
    with path.with_suffix(".mcap").open("wb") as file:
        writer = mcap.writer.Writer(file, **options)
        writer.start("ros1" if types else "ros2")
        for topic, time, message in entries:
            data, definition = _serialised(message, types)
            if topic not in channels:
                kind = message.__msgtype__.replace("/msg/", "/") if types else message.__msgtype__
                schema = writer.register_schema(kind, "ros1msg" if types else "ros2msg", definition.encode())
                channels[topic] = writer.register_channel(topic, "ros1" if types else "cdr", schema)
            writer.add_message(channels[topic], time, data, time)
        writer.finish()
    return path.with_suffix(".mcap")


def split(path, entries, parts=12):
    """Parts _0 to _11 and no metadata.yaml; the last is compressed."""
    path.mkdir()
    for number, indices in enumerate(np.array_split(np.arange(len(entries)), parts)):
        file = bare_mcap(path / f"run_{number}", [entries[index] for index in indices])
    file.with_suffix(".mcap.zstd").write_bytes(zstandard.compress(file.read_bytes()))
    file.unlink()
    return path


KINDS = {
    "mcap": ros2,
    "sqlite3": lambda path, entries: ros2(path, entries, "SQLITE3"),
    "bare db3": lambda path, entries: only_file(ros2(path, entries, "SQLITE3")),
    "metadata.yaml": lambda path, entries: ros2(path, entries) / "metadata.yaml",
    "no definitions": old_sqlite,
    "zstd db3": lambda path, entries: ros2(path, entries, "SQLITE3", "FILE"),
    "zstd mcap": lambda path, entries: ros2(path, entries, "MCAP", "FILE"),
    "zstd messages": lambda path, entries: only_file(ros2(path, entries, "SQLITE3", "MESSAGE")),
    "bare mcap": bare_mcap,
    "zstd chunks": lambda path, entries: bare_mcap(path, entries, "ZSTD"),
    "lz4 chunks": lambda path, entries: bare_mcap(path, entries, "LZ4"),
    "no chunks": lambda path, entries: bare_mcap(path, entries, use_chunking=False),
    "no index": lambda path, entries: bare_mcap(path, entries, index_types=mcap.writer.IndexType.NONE),
    "topic by topic": lambda path, entries: bare_mcap(path, sorted(entries, key=lambda entry: entry[0])),
    "converted from ros1": lambda path, entries: bare_mcap(path, entries, from_ros1=True),
    "ros1": ros1,
    "ros1 bz2": lambda path, entries: ros1(path, entries, "BZ2"),
    "ros1 lz4": lambda path, entries: ros1(path, entries, "LZ4"),
    "split": split,
}
