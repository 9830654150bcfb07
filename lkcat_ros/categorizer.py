"""The lifecycle node. Configuring loads and compiles the model, and activating connects the camera."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
from concurrent.futures import Future

from lkcat_ros.action import Fetch, Teach
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from lkcat.compute.memory import release_memory
from lkcat.compute.threads import VARIABLE, cap_threads
from lkcat.engine import Engine
from lkcat.errors import LkcatError, SettingError
from lkcat.messages import decode
from lkcat.teaching.store import ModelStore
from lkcat_ros import fetch_action, map_markers, teach_action
from lkcat_ros.activity import Activity, Running
from lkcat_ros.console import ConsoleSwitch
from lkcat_ros.diagnostics import Diagnostics
from lkcat_ros.goal_server import GoalServer
from lkcat_ros.message_classes import warn_of_missing_packages
from lkcat_ros.outputs import Outputs
from lkcat_ros.parameters import declare_parameters, on_change
from lkcat_ros.rclpy_repairs import ClockPace, guard_transitions
from lkcat_ros.ros_logging import forward_logs
from lkcat_ros.services import Services
from lkcat_ros.settings import READ_AT_CONFIGURE, NodeSettings
from lkcat_ros.spinning import finished, steady_timer

log = logging.getLogger(__name__)

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class Categorizer(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("lkcat")
        forward_logs(self)
        guard_transitions(self, self.load)
        warn_of_missing_packages()
        self.settings = declare_parameters(self)
        on_change(self, lambda: self.settings, self._apply)
        self._running = Running(starting=Future() if self.settings.autostart else None)
        self._loaded: Future[Engine] | None = None
        self._is_stopping = False
        GoalServer(self, self._running, Fetch, "~/fetch", fetch_action)
        GoalServer(self, self._running, Teach, "~/teach", teach_action)
        Services(self, self._running)
        self._outputs, self._console = Outputs(self), ConsoleSwitch()
        diagnostics = Diagnostics(self)
        steady_timer(self, 1.0, lambda: diagnostics.publish(self._running))
        markers = map_markers.MapMarkers(self)
        steady_timer(self, map_markers.PERIOD, lambda: markers.publish(self._running.engine))
        ClockPace(self)

    async def start(self) -> bool:
        """Configure and activate. Goals and requests that come meanwhile wait for that."""
        try:
            await self.load()
            transitions = () if self._is_stopping else (self.trigger_configure, self.trigger_activate)
            return all(transition() == SUCCESS for transition in transitions)
        finally:
            self._end_start()

    def stop(self) -> None:
        self._is_stopping = True
        self.on_deactivate()
        self._end_start()

    async def load(self) -> None:
        """The slow part of configuring, on another thread, so that the node goes on answering."""
        if self._running.engine or self._running.loading or self._loaded:
            return
        self._running.loading, self._loaded = True, Future()
        threading.Thread(target=_load, args=(self.settings, self._loaded), name="load", daemon=True).start()
        with contextlib.suppress(Exception):  # `on_configure` reports it.
            await finished(self, self._loaded)
        self._running.loading = False

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            if self._running.loading or not (loaded := self._loaded):
                raise SettingError("the model is still loading for an earlier request to configure")
            self._loaded = None
            engine = loaded.result()
        except Exception as error:  # rclpy would swallow it.
            log.error("%s", error, exc_info=not isinstance(error, LkcatError | OSError))
            return FAILURE
        engine.settings = self.settings
        engine.follow_file()
        self._running.engine = engine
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

    def _end_start(self) -> None:
        starting, self._running.starting = self._running.starting, None
        if starting:
            starting.set_result(None)

    def _apply(self, settings: NodeSettings) -> None:
        for name in READ_AT_CONFIGURE if self._running.engine or self._running.loading else ():
            if getattr(settings, name) != getattr(self.settings, name):
                otherwise = ", or use ~/load_model" * (name == "model")
                raise SettingError(f"{name} is read when the node is configured; clean up first{otherwise}")
        if self._running.activity:
            self._console.set(self._running.activity.engine, settings)
            self._running.activity.settings = settings
        if self._running.engine:
            self._running.engine.settings = settings
        if settings.threads != self.settings.threads:
            os.environ[VARIABLE] = str(settings.threads)
        self.settings = settings


def _load(settings: NodeSettings, loaded: Future[Engine]) -> None:
    try:
        if not settings.model:
            raise SettingError("the parameter model is not set; give model:=FILE or model:=office")
        cap_threads(settings.threads)
        engine = Engine(ModelStore(settings.model, settings.create_model), settings, live=True)
        log.info("loaded %s; compiling, which is slow only after an installation", engine.store.path)
        engine.pipeline.warm_up()
        decode.warm_up()
        engine.keep_map()
    except Exception as error:
        loaded.set_exception(error)
    else:
        loaded.set_result(engine)
