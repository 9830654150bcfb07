"""An action server for one kind of the engine's goals."""

from __future__ import annotations

import logging
from concurrent.futures import Future
from types import ModuleType
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from lkcat.scene.goal import internal_error
from lkcat_ros.activity import Running
from lkcat_ros.spinning import REQUESTS, Pace, finished

log = logging.getLogger(__name__)

RESULT_SECONDS = 15
"""How long a result can be asked for. rclpy's default keeps each for 15 minutes."""


class GoalServer:
    """`translation.start` gives the engine's goal, and `translation.result` the message for its outcome.

    Only `_execute` ends a goal, so each gets exactly one result, whatever coincides.
    """

    def __init__(self, node: Node, running: Running, action: Any, name: str, translation: ModuleType) -> None:
        self._node, self._running, self._action, self._translation = node, running, action, translation
        self._goals: dict[bytes, Any] = {}
        self._failures: dict[bytes, Exception] = {}
        self._early: dict[bytes, Future[None]] = {}
        self._pace = Pace()
        self._server = ActionServer(
            node,
            action,
            name,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=self._answer,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            goal_service_qos_profile=REQUESTS,
            result_service_qos_profile=REQUESTS,
            cancel_service_qos_profile=REQUESTS,
            result_timeout=RESULT_SECONDS,
        )

    def _answer(self, _: object) -> GoalResponse:
        self._pace.wait()
        return (
            GoalResponse.ACCEPT if self._running.activity or self._running.starting else GoalResponse.REJECT
        )

    def _accept(self, handle: ServerGoalHandle) -> None:
        handle.execute()  # Only schedules `_execute`.
        if not self._running.starting:
            return self._start(handle)
        key = bytes(handle.goal_id.uuid)
        self._early[key] = Future()
        handle.publish_feedback(self._translation.waiting("loading the model"))
        return self._running.starting.add_done_callback(lambda _: self._release(handle, start=True))

    def _start(self, handle: ServerGoalHandle) -> None:
        key, now = bytes(handle.goal_id.uuid), self._node.get_clock().now().nanoseconds
        try:
            self._goals[key] = self._translation.start(self._running.engine, handle, now)
        except Exception as error:
            self._failures[key] = error

    def _release(self, handle: ServerGoalHandle, start: bool) -> None:
        """End the wait of a goal that came while the node was starting."""
        if waiting := self._early.pop(bytes(handle.goal_id.uuid), None):
            if start and self._running.activity:
                self._start(handle)
            waiting.set_result(None)

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        self._release(handle, start=False)
        if goal := self._goals.get(bytes(handle.goal_id.uuid)):
            goal.cancel()
        return CancelResponse.ACCEPT

    async def _outcome(self, handle: ServerGoalHandle) -> Any:
        key, kind = bytes(handle.goal_id.uuid), self._action.Result
        if key in self._early:
            await finished(self._node, self._early[key])
        if key in self._failures:
            raise self._failures.pop(key)
        if key in self._goals:
            return self._translation.result(await finished(self._node, self._goals[key].outcome))
        if handle.is_cancel_requested:
            return kind(error_code=kind.CANCELED, message="canceled by the client")
        return kind(error_code=kind.INACTIVE, message="the node did not start; its log says why")

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        key = bytes(handle.goal_id.uuid)
        try:
            result = await self._outcome(handle)
        except Exception as error:  # rclpy would send an empty result, whose code 0 means success.
            log.exception("a goal failed")
            result = self._action.Result(
                error_code=self._action.Result.INTERNAL_ERROR, message=internal_error(error)
            )
        finally:
            self._goals.pop(key, None)
        if result.error_code == 0:
            handle.succeed()
        elif result.error_code == result.CANCELED and handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result
