"""Settings as ROS parameters, with their descriptions and ranges."""

from __future__ import annotations

import difflib
import logging
import math
from collections.abc import Callable

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from lkcat.errors import LkcatError, SettingError
from lkcat.settings import Spec
from lkcat_ros.settings import NodeSettings

log = logging.getLogger(__name__)


def declare_parameters(node: Node) -> NodeSettings:
    """Declare every setting. A given value that is not allowed is reported, and the default stays."""
    given = dict(node._parameter_overrides)  # rclpy shows these only by declaring them without descriptions
    settings = NodeSettings()
    for name, default, spec in NodeSettings().walk():
        try:
            if name in given:
                settings = settings.override({name: given.pop(name).value})
        except SettingError as error:
            log.error("%s; keeping %r", error, default)
        node.declare_parameter(name, settings.as_dict()[name], _descriptor(spec), ignore_override=True)
    values = settings.as_dict()
    for name in given:
        if not node.has_parameter(name):
            close = [known for known in values if known.endswith(f".{name}")]
            close = close or difflib.get_close_matches(name, values)
            hint = (
                f"did you mean {' or '.join(close)}?" if close else "`ros2 param list` shows those there are"
            )
            log.warning("there is no parameter %s; %s", name, hint)
    return settings


def on_change(node: Node, current: Callable[[], NodeSettings], apply: Callable[[NodeSettings], None]) -> None:
    """Pass every change to `apply`, which refuses it by raising."""

    def check(parameters: list[Parameter]) -> SetParametersResult:
        names = current().as_dict()
        try:
            apply(current().override({p.name: p.value for p in parameters if p.name in names}))
        except LkcatError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def _descriptor(spec: Spec) -> ParameterDescriptor:
    # Dynamic typing lets `timeout: 5` stand for 5.0; `Spec.convert` does the checking.
    descriptor = ParameterDescriptor(
        description=spec.doc, additional_constraints=spec.allowed, dynamic_typing=True
    )
    if math.isfinite(spec.low) and math.isfinite(spec.high):
        if isinstance(spec.default, float):
            low, high = float(spec.low), float(spec.high)
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [
                IntegerRange(from_value=int(spec.low), to_value=int(spec.high), step=1)
            ]
    return descriptor
