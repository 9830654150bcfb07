"""Arguments, options and output that several commands share."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lkcat.compute.threads import cap_threads

if TYPE_CHECKING:
    from lkcat.model.model import Model


def _pairs(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    if wrong := [text for text in texts if "=" not in text]:
        raise click.BadParameter(f"write KEY=VALUE, not {wrong[0]!r}")
    return {key.strip(): value.strip() for key, _, value in (text.partition("=") for text in texts)}


model_argument = click.argument("model_name", metavar="MODEL")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
set_option = click.option(
    "--set", "changes", multiple=True, callback=_pairs, metavar="KEY=VALUE", help="Change a setting."
)
taken_option = click.option(
    "--taken", type=Path, metavar="FILE.jpg", help="Draw what was taken for the object in each picture."
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    expose_value=False,
    callback=lambda context, option, count: cap_threads(count),
    help="Use at most N threads (default: LKCAT_THREADS, or all cores).",
)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, allow_nan=False))


def open_model(name: str) -> Model:
    """The model of a name, as far as the user has taught it."""
    from lkcat.model.file import load
    from lkcat.teaching.store import current_path

    return load(current_path(name))
