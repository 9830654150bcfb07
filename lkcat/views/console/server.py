"""The console's web server, on a thread of its own."""

from __future__ import annotations

import asyncio
import os
import threading
from concurrent.futures import Future

from aiohttp import web

from lkcat.engine import Engine
from lkcat.errors import SettingError, SetupError
from lkcat.views.console.access import guard, is_loopback
from lkcat.views.console.api import application

MIN_TOKEN_LENGTH = 8
TICK_SECONDS = 0.2


class Console:
    """Serves the page for an engine that somebody else feeds. Port 0 takes any free one."""

    def __init__(self, engine: Engine, host: str = "127.0.0.1", port: int = 8080, token: str = "") -> None:
        if not is_loopback(host) and len(token) < MIN_TOKEN_LENGTH:
            raise SettingError(
                f"a console on {host!r} can be reached from other machines: "
                f"give it a token of {MIN_TOKEN_LENGTH} characters or more"
            )
        self.host, self.port = host, port
        self._engine, self._token = engine, token
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        """Without the token, so that it can be logged."""
        return (
            f"http://[{self.host}]:{self.port}/" if ":" in self.host else f"http://{self.host}:{self.port}/"
        )

    def start(self) -> None:
        listening: Future[int] = Future()
        self._stop.clear()
        self._engine.follow_file()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listening)), name="lkcat-console", daemon=True
        )
        self._thread.start()
        try:
            self.port = listening.result()
        except (OSError, OverflowError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            cause = os.strerror(number) if number > 0 else error
            raise SetupError(
                f"cannot serve the console at {self.url}: {cause}; choose another port"
            ) from None

    def stop(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join(1.0)

    def __enter__(self) -> Console:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    async def _serve(self, listening: Future[int]) -> None:
        app = application(self._engine)
        guard(app, self._token)
        runner = web.AppRunner(app, access_log=None)
        try:
            await runner.setup()
            await web.TCPSite(runner, self.host, self.port).start()
        except Exception as error:  # `start` raises it
            listening.set_exception(error)
        else:
            listening.set_result(runner.addresses[0][1])
            while not self._stop.is_set():
                self._engine.tick()
                await asyncio.sleep(TICK_SECONDS)
        await runner.cleanup()
