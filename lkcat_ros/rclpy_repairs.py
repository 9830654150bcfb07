"""Two habits of rclpy, in Humble and Jazzy alike, that a node on a robot cannot afford."""

from __future__ import annotations

import logging
import time
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.action.server import RCLError
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

log = logging.getLogger(__name__)

CLOCK_PERIOD = 0.05


def refuse_illegal_transitions(node: Node) -> None:
    """rclpy raises on a transition that the state does not allow, and the client is never answered."""
    service = next(service for service in node.services if service.srv_type is ChangeState)
    change_state = service.callback

    def answer(request: ChangeState.Request, response: ChangeState.Response) -> ChangeState.Response:
        try:
            return change_state(request, response)
        except RCLError:
            log.warning("lifecycle transition %d is not possible in this state", request.transition.id)
            return response

    service.callback = answer


def pace_clock(node: Node) -> None:
    """rclpy turns its executor for each /clock message, which at a simulator's 1 kHz takes a whole core."""
    for subscription in node.subscriptions:
        if not isinstance(subscription.callback_group, _Paced) and subscription.msg_type.__name__ == "Clock":
            subscription.callback_group = _Paced()
            subscription.callback_group.add_entity(subscription)


class _Paced(ReentrantCallbackGroup):
    """Stays out of the executor's wait set for a moment after each message. /clock keeps only its newest."""

    _next = 0.0

    def can_execute(self, entity: Any) -> bool:
        return time.monotonic() >= self._next

    def ending_execution(self, entity: Any) -> None:
        self._next = time.monotonic() + CLOCK_PERIOD
