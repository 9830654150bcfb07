"""A record's bytes as a message."""

from __future__ import annotations

import functools
import io
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from lkcat.errors import MAX_MESSAGE_BYTES, InputError
from lkcat.messages.typestore import typestore
from lkcat.sources.storage.part import Record, Topic

ZSTD = b"\x28\xb5\x2f\xfd"


def deserialize(record: Record) -> Any:
    topic, data = record.topic, record.data
    try:
        if topic.encoding == "cdr" and data.startswith(ZSTD):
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
