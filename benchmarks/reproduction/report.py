"""Markdown tables and plots."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike


def spread(rates: ArrayLike) -> str:
    """Mean and sample standard deviation, as the thesis gives them."""
    return f"{np.mean(rates):.1f} ± {np.std(rates, ddof=1):.1f}"


def beside(rates: ArrayLike, published: tuple[float, float]) -> str:
    """Ours, then the published figure; bold where our mean is under the published spread."""
    mean, deviation = published
    ours = spread(rates) if np.mean(rates) >= mean - deviation else f"**{spread(rates)}**"
    return f"{ours} ({mean:.1f} ± {deviation:.1f})"


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def plot(
    path: Path,
    x: Sequence[float],
    axes: tuple[str, str],
    panels: Mapping[str, Mapping[str, tuple[ArrayLike, ArrayLike | None]]],
) -> None:
    """Each curve is our partitions x points, drawn with its spread, and the published means, dashed."""
    figure = Figure(figsize=(1 + 4.5 * len(panels), 3.8), layout="constrained")
    for panel, (title, curves) in zip(
        figure.subplots(1, len(panels), sharey=True, squeeze=False)[0], panels.items(), strict=True
    ):
        for name, (ours, published) in curves.items():
            bars = panel.errorbar(
                x, np.mean(ours, 0), np.std(ours, 0, ddof=1), marker=".", elinewidth=0.5, label=name
            )
            if published is not None:
                panel.plot(x, published, "--", color=bars[0].get_color(), linewidth=1)
        if any(published is not None for _, published in curves.values()):
            panel.plot([], "--", color="grey", linewidth=1, label="published")
        panel.set(title=title, xlabel=axes[0], ylabel=axes[1], xticks=x[:: 1 + len(x) // 10])
        panel.tick_params(labelsize=8)
        panel.label_outer()
        panel.grid(alpha=0.3)
        panel.legend(fontsize=8)
    figure.savefig(path, dpi=90)
