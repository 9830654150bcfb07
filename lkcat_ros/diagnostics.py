"""/diagnostics: rates, the age of results and the state of each stream, each finding with its remedy."""

from __future__ import annotations

import logging
import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from lkcat.scene.stamps import SECOND
from lkcat_ros.activity import Activity, Running
from lkcat_ros.outputs import create_publisher
from lkcat_ros.stream import Stream

log = logging.getLogger(__name__)

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = create_publisher(node, "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", 10)
        self._counts: dict[str, int] = {}
        self._reported = time.monotonic()
        self._logged: dict[str, str] = {}

    def publish(self, running: Running) -> None:
        report = DiagnosticArray()
        report.header.stamp = self._node.get_clock().now().to_msg()
        if (activity := running.activity) is None:
            self._counts.clear()
            message = "loading the model" if running.loading else "inactive; activate the node"
            report.status = [self._status("recognition", WARN, message, {})]
        else:
            streams = [self._stream(stream, activity) for stream in activity.inputs.streams if stream.topic]
            report.status = [self._recognition(activity), self._map(activity), *streams]
        self._reported = time.monotonic()
        self._publisher.publish(report)

    def _recognition(self, activity: Activity) -> DiagnosticStatus:
        taken, given = (
            self._rate("taken", activity.inputs.image.count),
            self._rate("given", activity.processed),
        )
        skipped = self._rate("skipped", activity.worker.skipped)
        values = {
            "input rate (Hz)": f"{taken:.1f}",
            "output rate (Hz)": f"{given:.1f}",
            "processed frames": activity.processed,
            "skipped frames": activity.worker.skipped,
            "model": activity.engine.store.path,
            "categories": len(activity.engine.model.categories),
        }
        level, message = OK, "running" if given else "idle"
        if latest := activity.latest:
            stamp_age = (self._node.get_clock().now().nanoseconds - latest.frame.stamp) / SECOND
            values |= {"result age (s)": f"{activity.age:.3f}", "stamp age (s)": f"{stamp_age:.3f}"}
        if given and activity.no_pose and activity.inputs.depth.published:
            level, message = WARN, f"no poses: {activity.no_pose.message}"
        if skipped > given:
            level, message = (
                WARN,
                "most frames are skipped; use the fast preset, or a slower or smaller camera",
            )
        return self._status("recognition", level, message, values)

    def _map(self, activity: Activity) -> DiagnosticStatus:
        engine = activity.engine
        objects, file = engine.pipeline.map, engine.map_file
        values = {
            "objects": len(objects.sightings(engine.model)),
            "frame": objects.frame,
            "file": file.path if file else "",
        }
        trouble = engine.map_trouble
        return self._status(
            "map", WARN if trouble else OK, trouble or ("saved" if file else "not saved"), values
        )

    def _stream(self, stream: Stream, activity: Activity) -> DiagnosticStatus:
        inputs, limit = activity.inputs, activity.settings.silence_warning
        needed = stream is inputs.image
        named = stream.topic != self._node.resolve_topic_name(stream.name, only_expand=True)
        # Calibration may be sent once, and a robot's transforms or another node's boxes never.
        expected = needed or (
            stream in (inputs.depth, inputs.camera_info)
            and (named or stream.published or stream.count > 0)
            and not (stream is inputs.camera_info and stream.count > 0)
        )
        level, message = OK, "receiving" if stream.count else "waiting"
        if stream.fault:
            level, message = WARN, stream.fault
        elif needed and activity.frozen and stream.silence < limit:
            level, message = ERROR, activity.frozen
        elif stream.silence >= limit and not expected:
            message = "quiet" if stream.published or stream.count else "not in use: no publisher"
        elif stream.silence >= limit:
            level, message = (
                ERROR if needed else WARN,
                f"nothing on {stream.topic} for {limit:g} s: {stream.cause}",
            )
        if level != OK and not stream.fault and self._logged.get(stream.name) != message:
            log.warning("%s", message)
        self._logged[stream.name] = message
        rate = self._rate(stream.name, stream.count)
        values = {"topic": stream.topic, "rate (Hz)": f"{rate:.1f}", "silence (s)": f"{stream.silence:.1f}"}
        return self._status(stream.name, level, message, values)

    def _rate(self, name: str, count: int) -> float:
        before, self._counts[name] = self._counts.get(name, 0), count
        return max(count - before, 0) / (time.monotonic() - self._reported)

    def _status(self, name: str, level: bytes, message: str, values: dict) -> DiagnosticStatus:
        node = self._node.get_fully_qualified_name()
        pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        return DiagnosticStatus(
            level=level, name=f"{node[1:]}: {name}", message=message, hardware_id=node, values=pairs
        )
