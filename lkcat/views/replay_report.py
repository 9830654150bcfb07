"""Replays as one self-contained HTML page."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lkcat.views.report import render_report
from lkcat.workflows.replay.job import Summary


def _ticks(length: float) -> list[float]:
    """Round times along the axis, about eight of them."""
    power = 10 ** math.floor(math.log10(length / 8))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= length / 8)
    return [round(index * step, 6) for index in range(math.ceil(0.97 * length / step))]


def replay_report(model: str, summaries: Sequence[Summary]) -> str:
    return render_report(
        "replay.html",
        model=model,
        summaries=summaries,
        verdicts=[verdict for summary in summaries for verdict in summary.verdicts],
        ticks=_ticks,
    )
