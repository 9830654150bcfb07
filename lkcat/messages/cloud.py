"""The points of a sensor_msgs/PointCloud2."""

from __future__ import annotations

from typing import Any

import numpy as np

from lkcat.errors import MAX_MESSAGE_BYTES, InputError
from lkcat.scene.geometry.reprojection import Cloud

CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
_KINDS = {7: "f4", 8: "f8"}
"""By the datatype of a PointField."""


def cloud_points(message: Any) -> Cloud:
    """Without a copy where it is laid out as usual. Whether it is organised does not matter."""
    fields = {field.name.lower(): field for field in message.fields}
    if not all(name in fields and fields[name].datatype in _KINDS for name in "xyz"):
        raise InputError(
            f"a cloud needs the float fields x, y and z, but has {', '.join(fields)[:60] or 'none'}"
        )
    width, height, step = int(message.width), int(message.height), int(message.point_step)
    row = max(int(message.row_step), width * step) if height > 1 else width * step
    kinds = [
        np.dtype((">" if message.is_bigendian else "<") + _KINDS[fields[name].datatype]) for name in "xyz"
    ]
    x, y, z = offsets = [int(fields[name].offset) for name in "xyz"]
    if any(offset + kind.itemsize > step for offset, kind in zip(offsets, kinds, strict=True)):
        raise InputError(f"the fields x, y and z of a cloud do not fit into its point_step of {step}")
    if not row * height <= len(message.data) <= MAX_MESSAGE_BYTES:
        raise InputError(
            f"a cloud of {width}x{height} points needs {row * height:,} bytes, at most "
            f"{MAX_MESSAGE_BYTES >> 20} MB, but has {len(message.data):,}"
        )
    if not width * height:
        raise InputError("the cloud has no points")
    data = np.frombuffer(message.data, np.uint8, row * height)
    if all(kind == np.float32 for kind in kinds) and row == width * step and not (x | y | z | step) % 4:
        return Cloud(data.view(np.float32), step // 4, (x // 4, y // 4, z // 4))
    columns = zip(kinds, offsets, strict=True)
    with np.errstate(all="ignore"):
        points = np.dstack([np.ndarray((height, width), kind, data, at, (row, step)) for kind, at in columns])
        return Cloud(points.astype(np.float32).ravel())
