"""A first expectations file, from what a replay saw."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from lkcat.engine import PerceptionSettings
from lkcat.scene.goal import MAX_TIMEOUT
from lkcat.workflows.replay.checks import SEE_SHARE
from lkcat.workflows.replay.expectations import TOLERANCE
from lkcat.workflows.replay.job import Answer, Job, Summary

MIN_STRETCH = 0.5
"""Seconds for which a category must be seen to be worth a span."""
_SHARE_MARGIN, _TIME_MARGIN, _SPARE_SECONDS = 0.9, 2, 0.5
"""Room for the next model: factors on what this one reached, and seconds more for a goal."""

_HEAD = """\
# Drafted from what the model saw, which need not be what is there. Check it against the bag, correct it,
# and run `lkcat replay MODEL BAG --expect FILE`. Times are seconds from the start of the bag.
"""


def draft(job: Job, summary: Summary, categories: Sequence[str]) -> str:
    """YAML that the same model passes, with some room for the next one."""
    topics, defaults = summary.topics, PerceptionSettings().as_dict()
    content = {
        "topic": topics.image,
        "depth_topic": topics.depth or job.topics.depth,
        "camera_info_topic": topics.camera_info or job.topics.camera_info,
        "depth_camera_info_topic": topics.depth_camera_info or job.topics.depth_camera_info,
        "boxes_topic": topics.boxes,
        "settings": {key: value for key, value in job.settings.as_dict().items() if value != defaults[key]},
        "spans": list(_spans(summary, categories)),
        "fetch": [_fetch(answer, job.start) for answer in summary.answers],
    }
    filled = {key: value for key, value in content.items() if value}
    return _HEAD + yaml.safe_dump(
        filled, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110
    )


def _spans(summary: Summary, categories: Sequence[str]) -> Iterator[dict[str, Any]]:
    timeline = summary.timeline
    stretches = [(stretch, name) for name, found in timeline.stretches.items() for stretch in found]
    for stretch, name in sorted(stretches, key=lambda entry: entry[0].start):
        frames = stretch.frames + timeline.missing_frames(stretch.start, stretch.end) + summary.dropped
        share = math.floor(10 * _SHARE_MARGIN * stretch.seen / frames) / 10
        if share and (stretch.end - stretch.start >= MIN_STRETCH or stretch.seen > timeline.frames / 2):
            yield (
                _times(stretch.start, stretch.end)
                | {"see": [name]}
                | ({"share": share} if share < SEE_SHARE else {})
            )
    if never := [name for name in categories if name not in timeline.stretches]:
        start, end = (timeline.first, timeline.last) if summary.damage else (0.0, math.inf)
        edges = [start, *(edge for gap in timeline.unexamined(start, end) for edge in gap), end]
        for begin, stop in zip(edges[::2], edges[1::2], strict=True):
            if begin <= timeline.last and stop >= timeline.first:
                yield (
                    _times(begin, stop)
                    | {"not_see": list(never)}
                    | ({"where": "centre"} if timeline.centre_only else {})
                )


def _times(start: float, end: float) -> dict[str, Any]:
    return {
        "from": math.floor(start * 1000) / 1000,
        "to": "end" if end == math.inf else math.ceil(end * 1000) / 1000,
    }


def _fetch(answer: Answer, at: float) -> dict[str, Any]:
    fetch, outcome = answer.request, answer.outcome
    entry: dict[str, Any] = {"query": fetch.query, "at": at, "outcome": outcome["error"].lower()}
    if not outcome["found"]:
        within = min(fetch.timeout, round(answer.seconds - at, 3))  # The bag may have ended first.
        return entry | ({"within": within} if within else {})
    entry["within"] = min(math.ceil(_TIME_MARGIN * (answer.seconds - at) + _SPARE_SECONDS), MAX_TIMEOUT)
    if outcome["has_pose"]:
        entry["position"] = [round(value, 3) for value in outcome["pose"]["position"]]
        entry |= {"tolerance": TOLERANCE, "frame": outcome["pose_frame"]}
    return entry
