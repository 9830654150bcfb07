"""Frames from a video file or a webcam."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import cv2
import numpy as np

from lkcat.errors import InputError
from lkcat.pictures.pixels import ArrayPixels, check_size
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND

FRAME_ID = "camera"
USUAL_RATE = 30.0


class WebcamLostError(InputError):
    """A webcam has stopped, or is not there."""


def video_frames(source: int | str | PathLike[str]) -> Iterator[Frame]:
    """A file's frames as fast as they are taken, stamped with their time in it; a webcam's as they come.

    A webcam is a number or its device. A source that cannot be opened raises `InputError` at once.
    """
    device = re.fullmatch(r"(?:/dev/video)?(\d{1,3})", str(source))
    path = Path(str(source)).absolute()  # OpenCV would take some relative names for a URL or a pipeline.
    live = bool(device) or path.is_char_device() or path.is_relative_to("/dev/v4l")
    if not live and not path.exists():
        raise InputError(f"there is no video at {path}")
    capture = cv2.VideoCapture(int(device[1]) if device else str(path))
    if not capture.isOpened() and live:
        raise WebcamLostError(
            f"cannot open the webcam {source}; is it plugged in, free, and are you in the group video?"
        )
    if not capture.isOpened():
        raise InputError(f"cannot open the video {source}; convert it to MP4")
    check_size(*(int(capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)))
    return _read(capture, str(source), live)


def _read(capture: cv2.VideoCapture, name: str, live: bool) -> Iterator[Frame]:
    rate = capture.get(cv2.CAP_PROP_FPS)
    period = SECOND / (rate if 0 < rate <= 1000 else USUAL_RATE)
    try:
        for index in itertools.count():
            got, image = capture.read()
            if not got and live:
                raise WebcamLostError(f"the webcam {name} stopped")
            if not got and not index:
                raise InputError(f"the video {name} has no frames")
            if not got:
                return
            stamp = time.time_ns() if live else round(index * period)
            yield Frame(stamp, FRAME_ID, ArrayPixels(np.asarray(image, np.uint8)))
    finally:
        capture.release()
