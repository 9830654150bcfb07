"""~/map_markers: the map for RViz. Only changes are sent, and few at a time, however large it is."""

from __future__ import annotations

import math

from rclpy.node import Node

from lkcat.engine import Engine
from lkcat.scene.world.sighting import Sighting
from lkcat_ros.outputs import create_publisher, messages

PERIOD = 0.5
_AT_A_TIME = 50
_MOVED = 0.005


class MapMarkers:
    def __init__(self, node: Node) -> None:
        self._publisher = create_publisher(node, "visualization_msgs/msg/MarkerArray", "~/map_markers", 10)
        self._sent: dict[int, Sighting] = {}
        self._viewers = 0

    def publish(self, engine: Engine | None) -> None:
        before, self._viewers = self._viewers, self._publisher.get_subscription_count()
        if not self._viewers:
            return
        if afresh := self._viewers > before:
            self._sent = {}
        now = {seen.track: seen for seen in engine.pipeline.map.sightings(engine.model)} if engine else {}
        changed = [seen for own, seen in now.items() if _differs(self._sent.get(own), seen)][:_AT_A_TIME]
        gone = list(self._sent.keys() - now.keys())[:_AT_A_TIME]
        if changed or gone or afresh:
            self._publisher.publish(messages.map_markers(changed, gone, afresh))
        self._sent |= {seen.track: seen for seen in changed}
        for own in gone:
            del self._sent[own]


def _differs(sent: Sighting | None, seen: Sighting) -> bool:
    if sent is None or sent is seen:
        return sent is None
    is_same = (sent.category, sent.frame_id, sent.placement.size) == (
        seen.category,
        seen.frame_id,
        seen.placement.size,
    )
    return not is_same or math.dist(sent.placement.centre, seen.placement.centre) > _MOVED
