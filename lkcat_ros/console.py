"""The web console, switched by the node's parameters."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from lkcat.engine import Engine
from lkcat_ros.settings import NodeSettings

if TYPE_CHECKING:
    from lkcat.views.console import Console

log = logging.getLogger(__name__)


class ConsoleSwitch:
    def __init__(self) -> None:
        self._console: Console | None = None
        self._address = ("", 0, "")

    def set(self, engine: Engine, settings: NodeSettings) -> None:
        """Start, move or stop the console. When this raises, the one that ran before runs again."""
        address = settings.console_host, settings.console_port, settings.console_token
        if address != self._address:
            before = self._address
            self.off()
            try:
                self._start(engine, address)
            except Exception:
                self._start(engine, before)
                raise

    def off(self) -> None:
        if self._console:
            self._console.stop()
        self._console, self._address = None, ("", 0, "")

    def _start(self, engine: Engine, address: tuple[str, int, str]) -> None:
        host, port, token = address
        if port:
            from lkcat.views.console import Console  # Its web server is slow to import.

            console = Console(engine, host, port, token)
            console.start()
            self._console = console
            log.info("the console is on port %d of %s", port, host)
        self._address = address
