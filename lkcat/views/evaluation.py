"""An evaluation as text, and as one self-contained HTML page."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from lkcat.model.model import Model
from lkcat.pictures.files import encode_jpeg, open_picture
from lkcat.views.report import render_report
from lkcat.workflows.evaluate import Evaluation

MATRIX_SIDE = 40
"""The most rows of a confusion matrix that can still be read."""
MISTAKES = 24

_TITLES = {
    "accuracy": "accuracy",
    "right_and_accepted": "right and accepted",
    "wrong_and_accepted": "wrong and accepted",
    "false_accepts": "unknowns accepted",
}


def evaluation_text(evaluation: Evaluation) -> str:
    width = max(len(name) for name in ("category", *evaluation.categories))
    lines = []
    if evaluation.confusion:
        lines.append(f"{'category':{width}}  pictures  accuracy  right and accepted")
        for name in evaluation.confusion:
            own = evaluation.categories[name]
            lines.append(
                f"{name:{width}}  {own.accuracy.whole:8}  {own.accuracy!s:>8}  {own.right_and_accepted!s:>18}"
            )
        lines.append("")
    for key, title in _TITLES.items():
        if (share := getattr(evaluation.figures, key)).whole:
            interval = "95% interval {:.1%} to {:.1%}".format(*share.interval)
            lines.append(f"{title:18}  {share!s:>6}  ({share.part} of {share.whole}; {interval})")
    if unknown := [name for name in evaluation.categories if name not in evaluation.confusion]:
        lines.append(f"unknown to the model: {', '.join(unknown)}")
    if evaluation.skipped:
        lines.append(f"unreadable files, left out: {evaluation.skipped}")
    return "\n".join(lines)


def _matrix_axes(evaluation: Evaluation) -> tuple[list[str], list[str | None]]:
    """The rows with the most mistakes, and as columns the same, then the commonest other answers."""
    confusion = evaluation.confusion
    worst = sorted(confusion, key=lambda name: confusion[name].get(name, 0) - sum(confusion[name].values()))
    rows = [name for name in confusion if name in worst[:MATRIX_SIDE]]
    others: Counter[str | None] = Counter()
    for name in rows:
        others.update({best: count for best, count in confusion[name].items() if best not in rows})
    return rows, [*rows, *(best for best, _ in others.most_common(MATRIX_SIDE))]


def evaluation_report(evaluation: Evaluation, model: Model, model_name: str, folder: Path) -> str:
    rows, columns = _matrix_axes(evaluation)
    thresholds = [step / 100 for step in range(101)]
    mistakes = evaluation.mistakes()
    return render_report(
        "evaluation.html",
        evaluation=evaluation,
        model_name=Path(model_name).name,
        preset=model.preset,
        folder=folder,
        titles=_TITLES,
        rows=rows,
        columns=columns,
        rejection=list(zip(thresholds, evaluation.rejection(thresholds), strict=True)),
        mistakes=len(mistakes),
        worst=[(a, encode_jpeg(model.crop(open_picture(a.path)), 80)) for a in mistakes[:MISTAKES]],
    )
