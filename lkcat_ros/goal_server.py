"""An action server for one kind of the engine's goals."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup

from lkcat_ros.spinning import finished

if TYPE_CHECKING:
    from lkcat_ros.categorizer import Categorizer

RESULT_SECONDS = 15
"""How long a result can be asked for. rclpy's default keeps each for 15 minutes."""


class GoalServer:
    """`translation.start` gives the engine's goal, and `translation.result` the message for its outcome.

    Only `_execute` ends a goal, so each gets exactly one result, whatever coincides.
    """

    def __init__(self, node: Categorizer, action: Any, name: str, translation: ModuleType) -> None:
        self._node, self._action, self._translation = node, action, translation
        self._goals: dict[bytes, Any] = {}
        self._server = ActionServer(
            node,
            action,
            name,
            self._execute,
            callback_group=ReentrantCallbackGroup(),
            goal_callback=lambda _: GoalResponse.ACCEPT if node.activity else GoalResponse.REJECT,
            handle_accepted_callback=self._accept,
            cancel_callback=self._cancel,
            result_timeout=RESULT_SECONDS,
        )

    def _accept(self, handle: ServerGoalHandle) -> None:
        handle.execute()  # Only schedules `_execute`, which also ends the goal should `start` raise.
        goal = self._translation.start(self._node.engine, handle, self._node.get_clock().now().nanoseconds)
        self._goals[bytes(handle.goal_id.uuid)] = goal

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if goal := self._goals.get(bytes(handle.goal_id.uuid)):
            goal.cancel()
        return CancelResponse.ACCEPT

    async def _execute(self, handle: ServerGoalHandle) -> Any:
        key = bytes(handle.goal_id.uuid)
        try:
            result = self._translation.result(await finished(self._node, self._goals[key].outcome))
        except Exception as error:  # rclpy would send an empty result, whose code 0 means success.
            self._node.get_logger().error(f"a goal failed: {error!r}")
            result = self._action.Result(error_code=self._action.Result.INVALID_GOAL, message=repr(error))
        finally:
            self._goals.pop(key, None)
        if result.error_code == 0:
            handle.succeed()
        elif result.error_code == result.CANCELED and handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result
