import itertools

import cv2
import numpy as np
import pytest
from support.scenes import PaintModel

from lkcat.engine import Engine
from lkcat.errors import InputError
from lkcat.scene.fetch import FetchRequest
from lkcat.workflows import live


def webcam(*sessions):
    """In the place of OpenCV's capture: each opening gives so many frames, or fails for None."""
    remaining = iter(sessions)

    class Capture:
        def __init__(self, device):
            self.frames = next(remaining)

        def isOpened(self):
            return self.frames is not None

        def get(self, what):
            return 64

        def read(self):
            self.frames -= 1
            return self.frames >= 0, np.zeros((64, 64, 3), np.uint8)

        def release(self):
            pass

    return Capture


def test_a_lost_webcam_is_waited_for_and_goals_keep_their_deadlines(monkeypatch, caplog):
    monkeypatch.setattr(cv2, "VideoCapture", webcam(2, None, None, 0, 3))
    monkeypatch.setattr(live, "RETRY_SECONDS", 0.1)
    frames = live.play("0", engine := Engine(PaintModel()))
    assert len(list(itertools.islice(frames, 2))) == 2
    goal = engine.fetch(FetchRequest("a cup", 0.1))
    assert len(list(itertools.islice(frames, 3))) == 3
    outcome = goal.outcome.result(0)
    assert (outcome.code.name, "webcam 0" in outcome.message) == ("NO_CAMERA", True)
    assert [record.message for record in caplog.records] == [
        "the webcam 0 stopped; waiting for it",
        "the webcam 0 is back",
    ]


def test_a_webcam_that_never_worked_is_an_error(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", webcam(None))
    with pytest.raises(InputError, match="cannot open the webcam"):
        next(live.play("0", Engine(PaintModel())))
