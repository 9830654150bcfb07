"""lkcat teach-bag"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from lkcat.cli.bag_options import bag_argument, span_options, topic_options, views_option
from lkcat.cli.options import model_argument, set_option, threads_option


@click.command("teach-bag")
@model_argument
@click.argument("category")
@bag_argument
@topic_options
@span_options
@views_option
@click.option(
    "--track", type=click.IntRange(1), help="This object of `replay --objects`, not the centre crop."
)
@click.option("--particular", is_flag=True, help="This very object, and not others of its kind.")
@click.option("--kind", default="", metavar="CATEGORY", help="What a particular object is found as, too.")
@set_option
@threads_option
def command(
    model_name: str,
    category: str,
    bag: Path,
    start: float,
    end: float,
    views: int,
    track: int | None,
    particular: bool,
    kind: str,
    changes: dict[str, str],
    **topics: Any,
) -> None:
    """Teach MODEL the object that a span of a bag shows."""
    from lkcat.engine import EngineSettings
    from lkcat.pictures.folders import category_name
    from lkcat.sources.bag import Bag
    from lkcat.sources.playback import Playback
    from lkcat.sources.topics import Topics, choose_topics
    from lkcat.teaching.goal import TeachRequest
    from lkcat.teaching.notes import teaching_notes
    from lkcat.teaching.store import ModelStore
    from lkcat.workflows.bag_views import gather_views

    request = TeachRequest(category_name(category), particular=particular, kind=kind)
    store, settings = ModelStore(model_name), EngineSettings().override(changes)
    with Bag(bag) as opened:
        playback = Playback(opened, choose_topics(opened, Topics(**topics)), settings.scene, start, end)
        gathered = gather_views(playback, store.model, views, min(settings.teach.min_views, views), track)
    before = store.model
    store.change(request.step, lambda model: request.taught(model, gathered.views()))
    for note in teaching_notes(before, store.model, request.category):
        click.echo(f"lkcat: {note}", err=True)
    click.echo(f"taught {request.category} from {len(gathered)} views; saved in {store.path}")
