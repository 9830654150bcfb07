"""`lkcat console`."""

from __future__ import annotations

import contextlib
import signal
from typing import Any

import click

from lkcat.cli.bag_options import topic_options
from lkcat.cli.options import model_argument, set_option, threads_option


@click.command("console")
@model_argument
@click.argument("source")
@click.option("--port", type=click.IntRange(0, 65535), default=8080, show_default=True, help="0: any.")
@click.option("--host", default="127.0.0.1", show_default=True, help="Any other address needs a token.")
@click.option("--token", default="", envvar="LKCAT_CONSOLE_TOKEN", show_envvar=True, help="The password.")
@click.option("--new", "create", is_flag=True, help="Start from nothing if MODEL does not exist.")
@click.option("--preset", default="fast", show_default=True, help="For a new MODEL.")
@topic_options
@set_option
@threads_option
def command(
    model_name: str,
    source: str,
    port: int,
    host: str,
    token: str,
    create: bool,
    preset: str,
    changes: dict[str, str],
    **topics: Any,
) -> None:
    """Serve a web page to watch, ask and teach MODEL, without ROS.

    SOURCE is a webcam (0 or /dev/video0), a video, a bag, or `desk` for the simulated desk.
    """
    from lkcat.engine import Engine, EngineSettings
    from lkcat.sources.topics import Topics
    from lkcat.teaching.store import ModelStore
    from lkcat.views.console import Console
    from lkcat.workflows.live import play

    engine = Engine(ModelStore(model_name, create, preset), EngineSettings().override(changes))
    console = Console(engine, host, port, token)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(engine):
        engine.keep_map()
        frames = play(source, engine, Topics(**topics))
        next(frames)  # a source that does not work is reported before anything is served
        engine.pipeline.warm_up()
        with console:
            click.echo(f"the console is at {console.url} (Ctrl-C ends it)")
            for _ in frames:
                pass
