"""The node's services."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lkcat_ros.srv import Classify, Forget, ListCategories, ListObjects, LoadModel, Redo, Rename, Undo
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from lkcat.engine import Engine
from lkcat.errors import InputError, LkcatError
from lkcat.messages.decode import decode_frame
from lkcat_ros import sightings
from lkcat_ros.activity import Running
from lkcat_ros.outputs import messages
from lkcat_ros.spinning import REQUESTS, finished

log = logging.getLogger(__name__)

DEFAULT_FRAME_WAIT = 2.0
MAX_FRAME_WAIT = 60.0
DEFAULT_OBJECTS, APPROACHES = 100, 10

Handler = Callable[[Engine, Any, Any], Awaitable[None]]


class Services:
    """Each handler fills in its response, or raises the error that becomes its `message`."""

    def __init__(self, node: Node, running: Running) -> None:
        self._node, self._running = node, running
        self._changes = ThreadPoolExecutor(1, "changes")
        self._group = ReentrantCallbackGroup()
        self._serve(Classify, "~/classify", self._classify)
        self._serve(ListCategories, "~/list_categories", self._list_categories)
        self._serve(ListObjects, "~/list_objects", self._list_objects)
        self._serve(Forget, "~/forget", self._forget)
        self._serve(Rename, "~/rename", self._rename)
        self._serve(Undo, "~/undo", self._undo)
        self._serve(Redo, "~/redo", self._redo)
        self._serve(LoadModel, "~/load_model", self._load_model)

    def _serve(self, kind: Any, name: str, handler: Handler) -> None:
        async def respond(request: Any, response: Any) -> Any:
            try:
                if self._running.starting:
                    await finished(self._node, self._running.starting)
                if self._running.loading:
                    raise InputError("the node is loading its model; ask again when it is configured")
                if self._running.engine is None:
                    raise InputError("the node is unconfigured; configure and activate it first")
                await handler(self._running.engine, request, response)
                response.success = True
            except (LkcatError, OSError) as error:
                response.message = str(error)
            except Exception as error:  # Otherwise rclpy sends no answer, and the client waits for ever.
                log.exception("%s failed", name)
                response.message = f"{name} failed: {error!r}"
            return response

        self._node.create_service(kind, name, respond, qos_profile=REQUESTS, callback_group=self._group)

    async def _classify(self, engine: Engine, request: Any, response: Any) -> None:
        image, activity = request.image, self._running.activity
        if activity is None:
            raise InputError("the node is inactive; activate it first")
        if len(image.data) or image.width or image.height:
            frame = decode_frame(image)
            response.category = messages.category(frame, engine.model.classify(frame.pixels))
            return
        if not 0 <= request.timeout <= MAX_FRAME_WAIT:
            raise InputError(f"timeout must be from 0 to {MAX_FRAME_WAIT:g} s, not {request.timeout:g}")
        result = await finished(self._node, activity.next_result(request.timeout or DEFAULT_FRAME_WAIT))
        if result is None:
            camera = activity.inputs.image
            why = (
                camera.fault or activity.frozen or camera.cause
                if self._running.activity is activity
                else "the node was deactivated"
            )
            raise InputError(f"no usable image came on {camera.topic or camera.name}: {why}")
        response.category = messages.category(result.frame, result.prediction)

    async def _list_categories(self, engine: Engine, request: Any, response: Any) -> None:
        now = engine.store.snapshot
        response.categories, response.model = list(now.model.categories), str(now.path)

    async def _list_objects(self, engine: Engine, request: Any, response: Any) -> None:
        least = round(request.min_confidence, 6)
        found = engine.list_objects(
            request.query, request.target_frame, request.limit or DEFAULT_OBJECTS, least
        )
        response.message, response.total = found.message, found.total
        way_to, too_late = (
            engine.pipeline.recall.approach,
            f"only the first {APPROACHES} get one; narrow the query",
        )
        response.objects = [
            sightings.remembered(
                seen, way_to(seen.track, engine.settings.approach) if at < APPROACHES else too_late
            )
            for at, seen in enumerate(found.objects)
        ]

    async def _forget(self, engine: Engine, request: Any, response: Any) -> None:
        await self._change(engine.forget, request.category)
        response.message = f"forgot {request.category!r}"

    async def _rename(self, engine: Engine, request: Any, response: Any) -> None:
        await self._change(engine.rename, request.category, request.new_name)
        response.message = f"renamed {request.category!r} to {request.new_name!r}"

    async def _undo(self, engine: Engine, request: Any, response: Any) -> None:
        response.message = f"took back: {await self._change(engine.move, 'undo')}"

    async def _redo(self, engine: Engine, request: Any, response: Any) -> None:
        response.message = f"made again: {await self._change(engine.move, 'redo')}"

    async def _load_model(self, engine: Engine, request: Any, response: Any) -> None:
        await self._change(engine.load_model, request.model)
        response.message = f"loaded {engine.store.path}"

    async def _change(self, change: Callable[..., Any], *arguments: str) -> Any:
        return await finished(self._node, self._changes.submit(change, *arguments))
