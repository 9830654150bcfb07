"""ROS 2 message classes on a machine without ROS."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from lkcat.messages.result_types import DEFINITIONS


@functools.cache
def typestore() -> Typestore:
    """Jazzy's standard types, vision_msgs and lkcat's own."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, fields in DEFINITIONS.items():
        if name not in store.types:
            store.register(get_types_from_msg("\n".join(fields), name))
    return store


def make(kind: str, /, **fields: Any) -> Any:
    """A message whose other fields have their defaults, as rclpy's classes give them."""
    if kind == "geometry_msgs/msg/Quaternion":
        fields.setdefault("w", 1.0)
    for name, (node, detail) in typestore().fielddefs[kind][1]:
        fields[name] = _field(node, detail, fields.get(name))
    return typestore().types[kind](**fields)


def _field(node: Nodetype, detail: Any, value: Any) -> Any:
    if node in (Nodetype.ARRAY, Nodetype.SEQUENCE):
        (inner, element), length = detail
        if value is None:
            value = [_field(inner, element, None) for _ in range(length if node == Nodetype.ARRAY else 0)]
        if inner == Nodetype.NAME or element[0] == "string":
            return list(value)
        return np.asarray(memoryview(value) if isinstance(value, bytes) else value, element[0])
    if value is not None:
        return value
    return make(detail) if node == Nodetype.NAME else {"string": "", "bool": False}.get(detail[0], 0)
