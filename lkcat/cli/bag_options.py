"""Options that the commands on bags share."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


class Seconds(click.FloatRange):
    name = "seconds"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if math.isnan(seconds := super().convert(value, param, ctx)):
            self.fail("nan is no number of seconds", param, ctx)
        return seconds


def _together(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def decorate(function: Any) -> Any:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


bag_argument = click.argument("bag", type=click.Path(path_type=Path))
topic_option = click.option(
    "--topic", "image", default="", metavar="T", help="The image topic (default: the likeliest camera)."
)
topic_options = _together(
    topic_option,
    click.option(
        "--depth-topic", "depth", default="", metavar="T", help="The depth image or cloud, or none."
    ),
    click.option(
        "--camera-info-topic", "camera_info", default="", metavar="T", help="The calibration topic."
    ),
    click.option(
        "--depth-camera-info-topic",
        "depth_camera_info",
        default="",
        metavar="T",
        help="That of depth, or none.",
    ),
    click.option("--costmap-topic", "costmap", default="", metavar="T", help="An OccupancyGrid, or none."),
    click.option("--boxes-topic", "boxes", default="", metavar="T", help="Another node's Detection2DArray."),
)
"""They arrive as the fields of `lkcat.sources.topics.Topics`."""
span_options = _together(
    click.option(
        "--from", "--start", "start", type=Seconds(0), default=0.0, help="Begin this far into the bag."
    ),
    click.option(
        "--to", "--end", "end", type=Seconds(0), default=math.inf, help="Stop this far into the bag."
    ),
)
fetch_options = _together(
    click.option("--fetch", "queries", multiple=True, metavar="QUERY", help="Send this goal at the start."),
    click.option("--timeout", type=Seconds(0, 3600), default=0.0, help="Of that goal, in the bag's time."),
)
views_option = click.option(
    "--views", type=click.IntRange(1, 10_000), default=20, show_default=True, help="At most this many views."
)
