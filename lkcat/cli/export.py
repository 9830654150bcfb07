"""lkcat export"""

from __future__ import annotations

import re
from pathlib import Path

import click

from lkcat.cli.bag_options import bag_argument, span_options, topic_option, views_option
from lkcat.cli.options import set_option, threads_option
from lkcat.errors import InputError


@click.command("export")
@bag_argument
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@topic_option
@span_options
@views_option
@click.option("--box", metavar="X,Y,W,H", help="Save only this part of each frame.")
@set_option
@threads_option
def command(
    bag: Path,
    folder: Path,
    image: str,
    start: float,
    end: float,
    views: int,
    box: str | None,
    changes: dict[str, str],
) -> None:
    """Save a span of a bag as training pictures in FOLDER, such as photos/cup."""
    from lkcat.pictures.box import Box
    from lkcat.scene.settings import PipelineSettings
    from lkcat.sources.bag import Bag
    from lkcat.sources.playback import Playback
    from lkcat.sources.topics import Topics, choose_topics
    from lkcat.workflows.bag_views import export_views

    numbers = re.fullmatch(r"[\[( ]*" + r"[,; ]+".join([r"(\d{1,6})"] * 4) + r"[\]) ]*", box or "")
    part = Box(*map(int, numbers.groups())) if numbers else None
    if box and not (part and part.area):
        raise InputError(f"--box takes X,Y,WIDTH,HEIGHT in whole pixels, not {box!r}")
    settings = PipelineSettings().override(changes)
    with Bag(bag) as opened:
        playback = Playback(
            opened, choose_topics(opened, Topics(image)).for_the_picture, settings, start, end
        )
        written = export_views(playback, folder, views, part)
    click.echo(f"saved {len(written)} pictures in {folder}")
