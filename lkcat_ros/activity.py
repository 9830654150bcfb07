"""What runs while the node is active: camera messages in, through the engine, results out."""

from __future__ import annotations

import math
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node

from lkcat.engine import Engine
from lkcat.errors import InputError
from lkcat.messages.decode import decode_frame
from lkcat.scene.goal import FROZEN_FRAMES
from lkcat.scene.result import Result
from lkcat.scene.sensors.observation import NoPose
from lkcat_ros.frame_requests import FrameRequests
from lkcat_ros.input_thread import InputThread
from lkcat_ros.inputs import Inputs
from lkcat_ros.outputs import Outputs
from lkcat_ros.settings import NodeSettings
from lkcat_ros.worker import Worker

TICK_SECONDS = 0.2
REST_WHILE_LEARNING = 6
"""Times what the last frame took, for which no other is taken while the model learns."""


@dataclass
class Running:
    """What the node's servers work on."""

    engine: Engine | None = None
    """There while the node is configured."""
    activity: Activity | None = None
    """There while the node is active."""
    loading: bool = False
    starting: Future[None] | None = None
    """There until the node has started itself. Requests wait for it."""


class Activity:
    def __init__(self, node: Node, engine: Engine, outputs: Outputs, settings: NodeSettings) -> None:
        self.settings = settings
        self.processed = 0
        self.repeats = 0
        """How many of the latest frames in a row were earlier ones, sent again."""
        self.latest: Result | None = None
        self.no_pose: NoPose | None = None
        """Of the last frame in which objects were looked for."""
        self.age = 0.0
        """Seconds from the arrival of the latest frame to the publishing of its results."""
        self.engine, self._outputs = engine, outputs
        self._requests, self._taken_at = FrameRequests(), 0.0
        self.worker = Worker(self._process)
        self._input_thread = InputThread(node)
        self.inputs = Inputs(node, self._input_thread, engine.pipeline, self._on_image)
        self.inputs.follow(settings)
        self._input_thread.start(TICK_SECONDS, self._tick)

    @property
    def frozen(self) -> str:
        """What is wrong with a camera that repeats itself; empty for any other."""
        return "the camera is frozen, and repeats one picture with its old stamp; restart its driver" * (
            self.repeats >= FROZEN_FRAMES
        )

    def next_result(self, timeout: float) -> Future[Result | None]:
        """The result of a frame that has yet to arrive; None when none comes in time."""
        return self._requests.add(timeout)

    def stop(self) -> None:
        self.engine.stop_goals()
        self._input_thread.stop()
        self.inputs.close()
        self.worker.stop()
        self._requests.expire(math.inf)

    def _tick(self) -> None:
        """Keep deadlines and subscriptions up to date, also while the camera is dead."""
        self.engine.tick()
        self._requests.expire(time.monotonic())
        self.inputs.follow(self.settings)

    def _on_image(self, message: Any) -> None:
        now, engine = time.monotonic(), self.engine
        is_resting = engine.is_only_learning and now < self._taken_at + REST_WHILE_LEARNING * self.age
        if self._requests.waiting or (
            not is_resting and (not self.settings.on_demand or engine.needs_frames)
        ):
            self._taken_at = now
            self.worker.offer((message, now))

    def _process(self, arrival: tuple[Any, float]) -> None:
        message, arrived = arrival
        try:
            watched = self._outputs.watched()
            frame = decode_frame(message, arrived, self.inputs.image.topic)
            result = self.engine.process(frame, bool(watched))
            self._outputs.publish(result, watched)
        except Exception as error:  # No frame may end the worker.
            self.inputs.image.drop(error)
            if isinstance(error, InputError):
                self.engine.lose_frame(error)
            return
        self.repeats = self.repeats + 1 if result.repeated else 0
        if not result.repeated:
            self._requests.answer(result)
        self.latest, self.age = result, time.monotonic() - arrived
        self.no_pose = result.no_pose if result.attention else self.no_pose
        self.processed += 1
