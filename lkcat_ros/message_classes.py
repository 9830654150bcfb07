"""rclpy's message classes by name."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import logging
from typing import Any

log = logging.getLogger(__name__)

OPTIONAL = {
    "vision_msgs/msg/Detection2DArray": "no detections topics or boxes",
    "tf2_msgs/msg/TFMessage": "poses in the camera's frame only",
}


@functools.cache
def message_class(kind: str) -> Any:
    """The class of a type such as "sensor_msgs/msg/Image", or None when its package is not installed."""
    package, _, name = kind.split("/")
    if importlib.util.find_spec(package) is None:
        return None
    return getattr(importlib.import_module(f"{package}.msg"), name, None)


def make(kind: str, /, **fields: Any) -> Any:
    return message_class(kind)(**fields)


def warn_of_missing_packages() -> None:
    missing = {kind.split("/")[0]: loss for kind, loss in OPTIONAL.items() if not message_class(kind)}
    if missing:
        losses = " and ".join(f"{package} ({loss})" for package, loss in missing.items())
        log.warning("running without %s; `rosdep install` adds what is missing", losses)
