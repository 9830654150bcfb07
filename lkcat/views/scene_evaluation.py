"""An evaluation on labelled scenes as text, and as one self-contained HTML page."""

from __future__ import annotations

from pathlib import Path

from lkcat.pictures.cutout import reduced
from lkcat.pictures.files import encode_jpeg, open_picture
from lkcat.views.report import render_report
from lkcat.workflows.evaluate_scenes import LEAST_SIDE, SceneEvaluation

SHOWN_SCENES = 60
_SHOWN_PIXELS, _QUALITY = 640 * 480, 70


def scene_evaluation_text(evaluation: SceneEvaluation) -> str:
    width, total = max(map(len, ("category", *evaluation.names))), evaluation.figures
    lines = [f"{'category':{width}}  objects   AP50  named  false"]
    for name, own in evaluation.categories.items():
        precision, false = (
            f"{100 * own.average_precision:.1f}" if own.named.whole else "-",
            own.right.whole - own.right.part,
        )
        lines.append(f"{name:{width}}  {own.named.whole:7}  {precision:>5}  {own.named.part:5}  {false:5}")
    lines += ["", f"mAP50 {100 * total.average_precision:.1f} in {len(evaluation.answers)} scenes"]
    for title, share in (("objects named", total.named), ("named boxes that are right", total.right)):
        lines.append(f"{title}: {share} ({share.part} of {share.whole})")
    if evaluation.unknown:
        lines.append(f"unknown to the model, and left out: {', '.join(evaluation.unknown)}")
    if evaluation.skipped:
        lines.append(f"unreadable files, left out: {len(evaluation.skipped)}")
    return "\n".join(lines)


def scene_evaluation_report(evaluation: SceneEvaluation, model_name: str, source: Path) -> str:
    mistakes, shown = evaluation.mistakes(), []
    for answer, matching in mistakes[:SHOWN_SCENES]:
        pixels = open_picture(answer.path)
        jpeg = encode_jpeg(reduced(pixels, _SHOWN_PIXELS), _QUALITY)
        shown.append((answer.path, pixels.width, pixels.height, jpeg, matching))
    return render_report(
        "scenes.html",
        evaluation=evaluation,
        model_name=Path(model_name).name,
        source=source,
        least_side=LEAST_SIDE,
        shown=shown,
        others=mistakes[SHOWN_SCENES:],
    )
