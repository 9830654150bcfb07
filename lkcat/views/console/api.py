"""What the page can ask for. Names travel as JSON text only, never as markup or as part of a path."""

from __future__ import annotations

import asyncio
import itertools
import json
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache
from typing import Any, TypeVar

from aiohttp import web

from lkcat.engine import Engine
from lkcat.errors import InputError, LkcatError
from lkcat.model.examples import BACKGROUND
from lkcat.model.model import Model
from lkcat.scene.fetch import FetchGoal, FetchRequest
from lkcat.scene.fetch_outcome import FetchFeedback
from lkcat.teaching.gather import MaskedCrop, view_of
from lkcat.teaching.goal import TeachFeedback, TeachGoal, TeachRequest
from lkcat.views.console.access import STATIC, Handler
from lkcat.views.console.feed import Feed, data_url, described
from lkcat.views.explanation import explain_picture

MAX_REQUEST_BYTES = 16_384
HELD_VIEWS = 32

T = TypeVar("T", str, int, bool)
Json = dict[str, Any]


class _Body:
    """The fields of a request, each of the type of its default."""

    def __init__(self, data: bytes) -> None:
        try:
            self._fields = json.loads(data)
        except (ValueError, RecursionError):
            self._fields = None
        if not isinstance(self._fields, dict):
            raise InputError("the request must be a JSON object")

    def get(self, name: str, default: T) -> T:
        value = self._fields.get(name, default)
        if type(value) is not type(default):
            raise InputError(f"{name} must be of type {type(default).__name__}")
        return value


@lru_cache(maxsize=1)
def _jpegs(model: Model) -> dict[str, bytes]:
    return {view.id: view.jpeg for view in model.examples.views}


class _Api:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._feed = engine, Feed(engine)
        self._fetch: tuple[FetchGoal, list[FetchFeedback]] | None = None
        self._teach: tuple[TeachGoal, list[TeachFeedback]] | None = None
        self._held: OrderedDict[int, MaskedCrop] = OrderedDict()
        self._numbers = itertools.count(1)
        self._model, self._edition = engine.model, next(self._numbers)

    async def live(self, request: web.Request) -> web.Response:
        after = request.query.get("after", "")
        frame = await self._feed.after(int(after) if after.isdecimal() and len(after) < 18 else 0)
        if self._engine.model is not self._model:
            self._model, self._edition = self._engine.model, next(self._numbers)
        goals = {"fetch": self._fetch_state(), "teach": self._teach_state()}
        return web.json_response({"frame": frame, "edition": self._edition, **goals})

    async def model(self, request: web.Request) -> web.Response:
        model, store = self._engine.model, self._engine.store
        ids: dict[int, list[str]] = {}
        for view in model.examples.views:
            ids.setdefault(view.label, []).append(view.id)
        categories = [
            {"name": name, "kind": model.kinds.get(name), "views": ids.get(label, [])}
            for label, name in enumerate(model.categories)
        ]
        return web.json_response(
            {
                "file": store.path.name,
                "preset": model.preset,
                "categories": categories,
                "background": ids.get(BACKGROUND, []),
                "undo": await asyncio.to_thread(store.undoable),
            }
        )

    async def view(self, request: web.Request) -> web.Response:
        if not (jpeg := _jpegs(self._engine.model).get(request.query.get("id", ""))):
            raise web.HTTPNotFound(text="the model has no picture of that view")
        headers = {"Cache-Control": "private, max-age=86400"}  # an id is the hash of the picture
        return web.Response(body=jpeg, content_type="image/jpeg", headers=headers)

    def fetch(self, body: _Body) -> Json:
        told: list[FetchFeedback] = []
        goal = self._engine.fetch(FetchRequest(body.get("query", "")), _keep_last(told))
        if self._fetch:
            self._fetch[0].cancel()
        self._fetch = goal, told
        return self._fetch_state() or {}

    def teach(self, body: _Body) -> Json:
        told: list[TeachFeedback] = []
        goal = self._engine.teach(_teach_request(body), _keep_last(told))
        if goal.outcome.done() and not goal.frames:
            raise InputError(goal.outcome.result().message)
        self._teach = goal, told
        return self._teach_state() or {}

    def cancel(self, body: _Body) -> Json:
        if running := {"fetch": self._fetch, "teach": self._teach}.get(body.get("goal", "")):
            running[0].cancel()
        return {}

    def hold(self, body: _Body) -> Json:
        """Keep one object of a frame that was shown, for `correct` and `explain`."""
        result, track = self._feed.result(body.get("frame", 0)), body.get("track", 0)
        found = next((d for d in result.detections if d.track == track), None)
        if track and not found:
            raise InputError(f"that picture has no track {track}")
        number, view = next(self._numbers), view_of(self._engine.model, result, found)
        self._held[number] = view
        if len(self._held) > HELD_VIEWS:
            self._held.popitem(last=False)
        prediction = (found or result).prediction
        scores = sorted(prediction.scores.items(), key=lambda entry: -entry[1])[:4]
        picture = data_url(view.crop, 92)
        return {"held": number, "picture": picture, "scores": scores, **described(prediction, prediction.box)}

    def correct(self, body: _Body) -> Json:
        request = _teach_request(body)
        self._engine.learn(request, [self._held_view(body)])
        return {"message": f"learned this view as {'background' if request.background else request.category}"}

    def explain(self, body: _Body) -> Json:
        return {"picture": data_url(explain_picture(self._engine.model, self._held_view(body).crop), 92)}

    def forget(self, body: _Body) -> Json:
        self._engine.forget(category := body.get("category", ""))
        return {"message": f"forgot {category}"}

    def rename(self, body: _Body) -> Json:
        self._engine.rename(old := body.get("old", ""), new := body.get("new", ""))
        return {"message": f"renamed {old} to {new}"}

    def remove_view(self, body: _Body) -> Json:
        self._engine.remove_view(body.get("id", ""))
        return {"message": "removed the view"}

    def undo(self, body: _Body) -> Json:
        return {"message": f"undid: {self._engine.undo()}"}

    def _held_view(self, body: _Body) -> MaskedCrop:
        if (view := self._held.get(body.get("held", 0))) is None:
            raise InputError("that view is gone; choose the object again")
        return view

    def _fetch_state(self) -> Json | None:
        if not self._fetch:
            return None
        goal, told = self._fetch
        if not goal.outcome.done():
            return {"running": True, "message": told[0].message if told else "waiting for the camera"}
        outcome = goal.outcome.result()
        best = outcome.matches[0].detection if outcome.matches else None
        state: Json = {"ok": best is not None, "message": outcome.message, "track": best and best.track}
        if best and best.placement:
            state.update(centre=best.placement.centre, frame=outcome.matches[0].result.pose_frame)
        return state

    def _teach_state(self) -> Json | None:
        if not self._teach:
            return None
        goal, told = self._teach
        if goal.outcome.done():
            outcome = goal.outcome.result()
            return {"ok": not outcome.code, "message": outcome.message}
        progress = asdict(told[0]) if told else {"views": 0, "wanted": 1, "hint": "waiting for the camera"}
        return {"running": True, "track": goal.request.track or 0, **progress}


def _keep_last(told: list[Any]) -> Callable[[Any], None]:
    def keep(feedback: Any) -> None:
        told[:] = [feedback]

    return keep


def _teach_request(body: _Body) -> TeachRequest:
    return TeachRequest(
        body.get("category", ""),
        track=body.get("track", 0),
        particular=body.get("particular", False),
        kind=body.get("kind", ""),
        background=body.get("background", False),
    )


def _posted(action: Callable[[_Body], Json], slow: bool) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        body = _Body(await request.read())
        return web.json_response(await asyncio.to_thread(action, body) if slow else action(body))

    return handler


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except LkcatError as error:
        return web.Response(status=400, body=str(error).encode(errors="replace"), content_type="text/plain")


def _file(name: str) -> Handler:
    async def handler(request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / name)

    return handler


def application(engine: Engine) -> web.Application:
    api = _Api(engine)
    quick = (api.fetch, api.teach, api.cancel, api.hold)
    slow = (api.correct, api.explain, api.forget, api.rename, api.remove_view, api.undo)
    app = web.Application(middlewares=[_errors], client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.get("/", _file("index.html"))])
    app.add_routes(web.get(f"/static/{name}", _file(name)) for name in ("console.css", "console.js"))
    app.add_routes(web.get(f"/api/{get.__name__}", get) for get in (api.live, api.model, api.view))
    app.add_routes(web.post(f"/api/{do.__name__}", _posted(do, do in slow)) for do in quick + slow)
    return app
