"""Results drawn on their picture."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2

from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, as_bgr

if TYPE_CHECKING:
    from lkcat.model.prediction import Prediction
    from lkcat.scene.result import Detection, Result

_CROP, KNOWN, _UNKNOWN, _CHOSEN = (240, 200, 110), (110, 220, 90), (200, 200, 200), (40, 190, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_result(result: Result, chosen: int | None = None) -> Image:
    """The frame with its centre crop and its objects; the track `chosen` stands out."""
    return draw(result.frame.pixels.image(), result.prediction, result.detections, chosen)


def draw(
    image: Image,
    prediction: Prediction | None = None,
    detections: Sequence[Detection] = (),
    chosen: int | None = None,
) -> Image:
    """A BGR copy of the picture with a box, a name and a confidence for the crop and each object."""
    canvas = as_bgr(image).copy()
    marks = [(prediction.box, f"centre: {_name(prediction)}", _CROP)] if prediction else []
    for found in sorted(
        detections, key=lambda found: (found.track == chosen, bool(found.prediction.category))
    ):
        colour = _CHOSEN if found.track == chosen else KNOWN if found.prediction.category else _UNKNOWN
        marks.append((found.box, f"#{found.track} {_name(found.prediction)}", colour))
    scale = max(min(canvas.shape[:2]) / 480, 0.75)
    for (x, y, width, height), _, colour in marks:
        cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), colour, round(1.6 * scale))
    for box, text, colour in marks:
        caption(canvas, box, text, colour, scale)
    return canvas


def _name(prediction: Prediction) -> str:
    return f"{prediction.category} {prediction.confidence:.0%}" if prediction.category else "unknown"


def caption(canvas: Image, box: Box, text: str, colour: tuple[int, int, int], scale: float) -> None:
    """Above the box, or as near as the picture allows. OpenCV 4 has only ASCII letters, so accents go."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    text = letters.encode("ascii", "replace").decode()
    (width, height), below = cv2.getTextSize(text, _FONT, 0.45 * scale, round(scale))
    x, y = max(min(box.x, canvas.shape[1] - width - 4), 0), max(box.y, height + below + 3)
    cv2.rectangle(canvas, (x, y - height - below - 3), (x + width + 4, y), colour, cv2.FILLED)
    cv2.putText(
        canvas, text, (x + 2, y - below), _FONT, 0.45 * scale, (20, 20, 20), round(scale), cv2.LINE_AA
    )
