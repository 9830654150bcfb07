"""The lifecycle node. Configuring loads and compiles the model, and activating connects the camera."""

from __future__ import annotations

import logging
import os

from lkcat_ros.action import Fetch, Teach
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from lkcat.compute.memory import release_memory
from lkcat.compute.threads import VARIABLE, cap_threads
from lkcat.engine import Engine
from lkcat.errors import LkcatError, SettingError
from lkcat.messages import decode
from lkcat.teaching.store import ModelStore
from lkcat_ros import fetch_action, teach_action
from lkcat_ros.activity import Activity, Running
from lkcat_ros.console import ConsoleSwitch
from lkcat_ros.diagnostics import Diagnostics
from lkcat_ros.goal_server import GoalServer
from lkcat_ros.message_classes import warn_of_missing_packages
from lkcat_ros.outputs import Outputs
from lkcat_ros.parameters import declare_parameters, on_change
from lkcat_ros.rclpy_repairs import ClockPace, refuse_illegal_transitions
from lkcat_ros.ros_logging import forward_logs
from lkcat_ros.services import Services
from lkcat_ros.settings import READ_AT_CONFIGURE, NodeSettings
from lkcat_ros.spinning import steady_timer

log = logging.getLogger(__name__)

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class Categorizer(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("lkcat")
        forward_logs(self)
        refuse_illegal_transitions(self)
        warn_of_missing_packages()
        self.settings = declare_parameters(self)
        on_change(self, lambda: self.settings, self._apply)
        self._running = Running()
        self._outputs, self._console, self._serving = Outputs(self), ConsoleSwitch(), False
        diagnostics = Diagnostics(self)
        steady_timer(self, 1.0, lambda: diagnostics.publish(self._running.activity))
        ClockPace(self)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            if not self.settings.model:
                raise SettingError("the parameter model is not set; give model:=FILE or model:=office")
            cap_threads(self.settings.threads)
            engine = Engine(
                ModelStore(self.settings.model, self.settings.create_model), self.settings, live=True
            )
            log.info("loaded %s; compiling, which is slow only after an installation", engine.store.path)
            engine.pipeline.warm_up()
            decode.warm_up()
        except Exception as error:  # rclpy would swallow it.
            log.error("%s", error, exc_info=not isinstance(error, LkcatError | OSError))
            return FAILURE
        engine.follow_file()
        self._running.engine = engine
        self._serve()
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._running.engine is not None
        release_memory()  # An earlier activation holds frames and a model.
        try:
            self._console.set(self._running.engine, self.settings)
        except LkcatError as error:
            log.error("%s", error)
            return FAILURE
        self._running.activity = Activity(self, self._running.engine, self._outputs, self.settings)
        log.info(
            "ready, with %d categories, on %s",
            len(self._running.engine.model.categories),
            self._running.activity.inputs.image.topic,
        )
        return SUCCESS

    def on_deactivate(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        activity, self._running.activity = self._running.activity, None
        if activity:
            activity.stop()
        self._console.off()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState | None = None) -> TransitionCallbackReturn:
        self.on_deactivate()
        engine, self._running.engine = self._running.engine, None
        if engine:
            engine.close()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def _serve(self) -> None:
        """Servers appear once the model is ready, and then stay, so that no result is lost with them."""
        if self._serving:
            return
        self._serving = True
        Services(self, self._running)
        GoalServer(self, self._running, Fetch, "~/fetch", fetch_action)
        GoalServer(self, self._running, Teach, "~/teach", teach_action)

    def _apply(self, settings: NodeSettings) -> None:
        for name in READ_AT_CONFIGURE if self._running.engine else ():
            if getattr(settings, name) != getattr(self.settings, name):
                raise SettingError(
                    f"{name} is read when the node is configured; clean up first, or use ~/load_model"
                )
        if self._running.activity:
            self._console.set(self._running.activity.engine, settings)
            self._running.activity.settings = settings
        if self._running.engine:
            self._running.engine.settings = settings
        if settings.threads != self.settings.threads:
            os.environ[VARIABLE] = str(settings.threads)
        self.settings = settings
