"""The live picture. Browsers ask for each frame, so a slow one only gets fewer and holds nobody up."""

from __future__ import annotations

import asyncio
import base64
import time
from collections import deque
from dataclasses import dataclass
from typing import Any

from lkcat.engine import Engine
from lkcat.errors import InputError
from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.pictures.files import encode_jpeg
from lkcat.pictures.pixels import Image
from lkcat.pictures.resize import resize
from lkcat.scene.result import Result

MAX_RATE = 12.0
MAX_WIDTH = 960
WAIT_SECONDS = 0.5
KEPT_FRAMES = 24


def jpeg_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()


def data_url(image: Image, quality: int = 80) -> str:
    return jpeg_url(encode_jpeg(image, quality))


def described(prediction: Prediction, box: Box) -> dict[str, Any]:
    return {"category": prediction.category, "confidence": prediction.confidence, "box": list(box)}


@dataclass(frozen=True)
class _Shown:
    number: int
    result: Result
    content: dict[str, Any]


def _content(number: int, result: Result) -> dict[str, Any]:
    pixels = result.frame.pixels
    scale = min(MAX_WIDTH / max(pixels.width, pixels.height), 1.0)
    width, height = max(round(pixels.width * scale), 1), max(round(pixels.height * scale), 1)
    picture = resize(pixels.region(Box(0, 0, pixels.width, pixels.height), min(width, height)), width, height)
    return {
        "number": number,
        "picture": data_url(picture),
        "size": [pixels.width, pixels.height],
        "crop": {"track": 0, **described(result.prediction, result.prediction.box)},
        "objects": [
            {"track": found.track, "distance": found.distance, **described(found.prediction, found.box)}
            for found in result.detections
        ],
    }


class Feed:
    """Encodes a frame once for all browsers, and keeps the last few so that a click can refer to one."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._shown: deque[_Shown] = deque(maxlen=KEPT_FRAMES)
        self._taken: Result | None = None
        self._taken_at = 0.0
        self._encoding = asyncio.Lock()

    async def after(self, number: int) -> dict[str, Any] | None:
        """The newest frame unless it is `number`, or None when no other comes for a while."""
        deadline = time.monotonic() + WAIT_SECONDS
        self._engine.watch()
        while time.monotonic() < deadline:
            await self._refresh()
            if self._shown and self._shown[-1].number != number:
                return self._shown[-1].content
            await asyncio.sleep(0.02)
        return None

    def result(self, number: int) -> Result:
        for shown in self._shown:
            if shown.number == number:
                return shown.result
        raise InputError("that picture is gone; choose the object again")

    async def _refresh(self) -> None:
        async with self._encoding:
            result, now = self._engine.latest and self._engine.latest.upright, time.monotonic()
            if result is None or result is self._taken or now - self._taken_at < 1 / MAX_RATE:
                return
            self._taken, self._taken_at = result, now
            number = self._shown[-1].number + 1 if self._shown else 1
            self._shown.append(_Shown(number, result, await asyncio.to_thread(_content, number, result)))
