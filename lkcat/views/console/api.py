"""What the page can ask for. Names travel as JSON text only, never as markup or as part of a path.

Each request says what it was made from: the server's `session`, the model's `state`, and for a goal the
`number` of the one that the page shows. If one that it relies on has moved on, it is refused.
"""

from __future__ import annotations

import asyncio
import itertools
import json
import secrets
from collections import OrderedDict
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from aiohttp import web

from lkcat.engine import Engine
from lkcat.errors import InputError, LkcatError, StaleError
from lkcat.model.model import Model
from lkcat.model.view import BACKGROUND
from lkcat.scene.fetch import FetchRequest
from lkcat.scene.stamps import SECOND
from lkcat.teaching.gather import MaskedCrop, view_of
from lkcat.teaching.goal import TeachRequest
from lkcat.views.console.access import STATIC, Handler
from lkcat.views.console.feed import Feed, data_url, described, jpeg_url
from lkcat.views.console.goals import ShownGoal
from lkcat.views.explanation import explain_picture

MAX_REQUEST_BYTES = 16_384
_SHOWN_OBJECTS = 60
HELD_VIEWS = 32
_SHOWN_SCORES, _QUALITY = 4, 92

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

    @property
    def state(self) -> str:
        if not (state := self.get("state", "")):
            raise InputError("the request must name the state of the model that it was made from")
        return state


@lru_cache(maxsize=1)
def _jpegs(model: Model) -> dict[str, bytes]:
    return {view.id: view.jpeg for view in model.examples.views}


class _Api:
    def __init__(self, engine: Engine) -> None:
        self.session = secrets.token_hex(8)
        self._engine, self._feed = engine, Feed(engine)
        self._goals = {"fetch": ShownGoal(), "teach": ShownGoal()}
        self._held: OrderedDict[int, MaskedCrop] = OrderedDict()
        self._numbers = itertools.count(1)

    async def live(self, request: web.Request) -> web.Response:
        after = request.query.get("after", "")
        is_own = request.query.get("session") == self.session and after.isdecimal() and len(after) < 18
        frame = await self._feed.after(int(after) if is_own else 0)
        goals = {kind: shown.as_json() for kind, shown in self._goals.items()}
        state = self._engine.store.snapshot.state
        return web.json_response({"session": self.session, "state": state, "frame": frame, **goals})

    async def model(self, request: web.Request) -> web.Response:
        now = self._engine.store.snapshot
        ids: dict[int, list[str]] = {}
        for view in now.model.examples.views:
            ids.setdefault(view.label, []).append(view.id)
        categories = [
            {"name": name, "kind": now.model.kinds.get(name), "views": ids.get(label, [])}
            for label, name in enumerate(now.model.categories)
        ]
        about = {
            "session": self.session,
            "state": now.state,
            "file": now.path.name,
            "preset": now.model.preset,
        }
        history = {"undo": now.undo, "redo": now.redo}
        return web.json_response(
            {**about, **history, "categories": categories, "background": ids.get(BACKGROUND, [])}
        )

    async def view(self, request: web.Request) -> web.Response:
        if not (jpeg := _jpegs(self._engine.model).get(request.query.get("id", ""))):
            raise web.HTTPNotFound(text="the model has no picture of that view")
        headers = {"Cache-Control": "private, max-age=86400"}  # an id is the hash of the picture
        return web.Response(body=jpeg, content_type="image/jpeg", headers=headers)

    async def map(self, request: web.Request) -> web.Response:
        """The first of the map's objects that answer `query`."""
        found, objects = (
            self._engine.list_objects(request.query.get("query", ""), limit=_SHOWN_OBJECTS),
            self._engine.pipeline.map,
        )
        now = self._engine.pipeline.stream.laps.current.latest
        listed = [
            seen.as_json()
            | {
                "picture": jpeg_url(seen.picture),
                "age": (now - seen.stamp) / SECOND if now >= seen.stamp else None,
            }
            for seen in found.objects
        ]
        about = {"message": found.message, "total": found.total, "trouble": self._engine.map_trouble}
        return web.json_response(
            {**about, "camera": objects.camera, "frame": objects.frame, "objects": listed}
        )

    def fetch(self, body: _Body) -> Json:
        earlier, shown = self._shown("fetch", body), ShownGoal(next(self._numbers))
        shown.goal = self._engine.fetch(FetchRequest(body.get("query", "")), shown.report)
        earlier.cancel()
        self._goals["fetch"] = shown
        return shown.as_json()

    def teach(self, body: _Body) -> Json:
        self._shown("teach", body)
        self._engine.store.snapshot.check(body.state)
        shown = ShownGoal(next(self._numbers))
        shown.goal = goal = self._engine.teach(_teach_request(body), shown.report)
        if goal.outcome.done() and not goal.frames:
            raise InputError(goal.outcome.result().message)
        self._goals["teach"] = shown
        return shown.as_json()

    def cancel(self, body: _Body) -> Json:
        (shown := self._shown(body.get("goal", ""), body)).cancel()
        return shown.as_json()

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
        scores = sorted(prediction.scores.items(), key=lambda entry: -entry[1])[:_SHOWN_SCORES]
        picture = data_url(view.crop, _QUALITY)
        return {"held": number, "picture": picture, "scores": scores, **described(prediction, prediction.box)}

    def correct(self, body: _Body) -> Json:
        request, view = _teach_request(body), self._held_view(body)
        self._engine.change(request.step, lambda model: request.taught(model, [view]), body.state)
        return self._done(f"learned the view as {'background' if request.background else request.category}")

    def explain(self, body: _Body) -> Json:
        return {
            "picture": data_url(explain_picture(self._engine.model, self._held_view(body).crop), _QUALITY)
        }

    def forget(self, body: _Body) -> Json:
        self._engine.forget(category := body.get("category", ""), body.state)
        return self._done(f"forgot {category}")

    def rename(self, body: _Body) -> Json:
        self._engine.rename(old := body.get("old", ""), new := body.get("new", ""), body.state)
        return self._done(f"renamed {old} to {new}")

    def remove_view(self, body: _Body) -> Json:
        self._engine.change("remove a view", lambda model: model.remove_view(body.get("id", "")), body.state)
        return self._done("removed the view")

    def undo(self, body: _Body) -> Json:
        return self._done(f"undid: {self._engine.move('undo', body.state)}")

    def redo(self, body: _Body) -> Json:
        return self._done(f"redid: {self._engine.move('redo', body.state)}")

    def _done(self, message: str) -> Json:
        return {"message": message, "state": self._engine.store.snapshot.state}

    def _shown(self, kind: str, body: _Body) -> ShownGoal:
        if (shown := self._goals.get(kind)) is None:
            raise InputError("goal must be fetch or teach")
        if shown.number != body.get("number", 0):
            raise StaleError("another goal was started meanwhile, so nothing was done")
        return shown

    def _held_view(self, body: _Body) -> MaskedCrop:
        if (view := self._held.get(body.get("held", 0))) is None:
            raise InputError("that view is gone; choose the object again")
        return view


def _teach_request(body: _Body) -> TeachRequest:
    return TeachRequest(
        body.get("category", ""),
        track=body.get("track", 0),
        particular=body.get("particular", False),
        kind=body.get("kind", ""),
        background=body.get("background", False),
    )


def _posted(action: Callable[[_Body], Json], session: str, slow: bool) -> Handler:
    async def handler(request: web.Request) -> web.Response:
        body = _Body(await request.read())
        if body.get("session", "") != session:
            raise StaleError("lkcat was restarted meanwhile, so nothing was done; look again, and repeat it")
        return web.json_response(await asyncio.to_thread(action, body) if slow else action(body))

    return handler


@web.middleware
async def _errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except LkcatError as error:
        status = 409 if isinstance(error, StaleError) else 400
        return web.Response(
            status=status, body=str(error).encode(errors="replace"), content_type="text/plain"
        )


def _file(name: str) -> Handler:
    async def handler(request: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / name)

    return handler


def application(engine: Engine) -> web.Application:
    api = _Api(engine)
    quick = (api.fetch, api.teach, api.cancel, api.hold)
    slow = (api.correct, api.explain, api.forget, api.rename, api.remove_view, api.undo, api.redo)
    app = web.Application(middlewares=[_errors], client_max_size=MAX_REQUEST_BYTES)
    app.add_routes([web.get("/", _file("index.html"))])
    app.add_routes(
        web.get(f"/static/{name}", _file(name))
        for name in ("console.css", "console.js", "elements.js", "map.js")
    )
    app.add_routes(web.get(f"/api/{get.__name__}", get) for get in (api.live, api.model, api.view, api.map))
    app.add_routes(
        web.post(f"/api/{do.__name__}", _posted(do, api.session, do in slow)) for do in quick + slow
    )
    return app
