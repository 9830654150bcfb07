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
from lkcat.workflows.replay.timeline import Timeline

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
        "boxes_topic": topics.boxes,
        "settings": {key: value for key, value in job.settings.as_dict().items() if value != defaults[key]},
        "spans": list(_spans(summary.timeline, categories)),
        "fetch": [_fetch(answer, job.start) for answer in summary.answers],
    }
    filled = {key: value for key, value in content.items() if value}
    return _HEAD + yaml.safe_dump(
        filled, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110
    )


def _spans(timeline: Timeline, categories: Sequence[str]) -> Iterator[dict[str, Any]]:
    stretches = [(stretch, name) for name, found in timeline.stretches.items() for stretch in found]
    for stretch, name in sorted(stretches, key=lambda entry: entry[0].start):
        share = math.floor(10 * _SHARE_MARGIN * stretch.seen / stretch.frames) / 10
        if share and (stretch.end - stretch.start >= MIN_STRETCH or stretch.seen > timeline.frames / 2):
            span = {
                "from": math.floor(stretch.start * 1000) / 1000,
                "to": math.ceil(stretch.end * 1000) / 1000,
            }
            yield span | {"see": [name]} | ({"share": share} if share < SEE_SHARE else {})
    if never := [name for name in categories if name not in timeline.stretches]:
        yield {"from": 0, "to": "end", "not_see": never}


def _fetch(answer: Answer, at: float) -> dict[str, Any]:
    fetch, outcome = answer.request, answer.outcome
    entry: dict[str, Any] = {"query": fetch.query, "at": at, "outcome": outcome["error"].lower()}
    if not outcome["found"]:
        return entry | ({"within": fetch.timeout} if fetch.timeout else {})
    entry["within"] = min(math.ceil(_TIME_MARGIN * (answer.seconds - at) + _SPARE_SECONDS), MAX_TIMEOUT)
    if outcome["has_pose"]:
        entry["position"] = [round(value, 3) for value in outcome["pose"]["position"]]
        entry |= {"tolerance": TOLERANCE, "frame": outcome["pose_frame"]}
    return entry
