"""Two habits of rclpy, in Humble and Jazzy alike, that a node on a robot cannot afford."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from typing import Any, cast

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.action.server import RCLError
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rosgraph_msgs.msg import Clock

from lkcat.scene.stamps import SECOND
from lkcat_ros.spinning import steady_timer

log = logging.getLogger(__name__)

CLOCK_PERIOD = 0.1
IDLE_PERIOD = 1.0


def guard_transitions(node: Node, before_configure: Callable[[], Awaitable[None]]) -> None:
    """rclpy raises on a transition that the state does not allow, and the client is never answered.

    Nor can a transition wait without holding up the executor, so `before_configure` is awaited first.
    """
    service = next(service for service in node.services if service.srv_type is ChangeState)
    change_state = service.callback

    async def answer(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
        label, number = request.transition.label, request.transition.id
        if label == "configure" or (not label and number == Transition.TRANSITION_CONFIGURE):
            await before_configure()
        try:
            return change_state(request, response)
        except RCLError:
            log.warning("lifecycle transition %d is not possible in this state", request.transition.id)
            return response

    service.callback, service.callback_group = cast("Any", answer), ReentrantCallbackGroup()
    service.callback_group.add_entity(service)


class ClockPace(ReentrantCallbackGroup):
    """rclpy turns its executor for each /clock message, which at a simulator's 1 kHz takes a whole core.

    This group takes over that subscription, and lets one message through for each tick of a timer.
    """

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self._open = node, True
        self._timer = steady_timer(node, IDLE_PERIOD, self._tick)

    def can_execute(self, entity: Any) -> bool:
        return self._open

    def ending_execution(self, entity: Any) -> None:
        self._open = False

    def _tick(self) -> None:
        self._open = True
        clocks = [subscription for subscription in self._node.subscriptions if subscription.msg_type is Clock]
        self._timer.timer_period_ns = round(SECOND * (CLOCK_PERIOD if clocks else IDLE_PERIOD))
        for clock in clocks:
            # Fast DDS also wakes a wait set that has only the QoS events of a subscription with unread data.
            for entity in (clock, *cast("Any", clock).event_handlers):
                entity.callback_group = self
