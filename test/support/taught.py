"""A small model of drawn shapes, and an engine on it that a test feeds frame by frame."""

from functools import cache

import cv2
import numpy as np
from support.shapes import shape

import lkcat
from lkcat.engine import Engine, EngineSettings
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.teaching.store import ModelStore


@cache
def two_shapes():
    """Knows hexagons and squares, and is quick to teach."""
    pictures = {name: [shape(name, seed) for seed in range(8)] for name in ("hexagon", "square")}
    return lkcat.train(pictures, settings={"train.variations": 1})


def model_file(folder):
    two_shapes().write(folder / "shapes.lkcat")
    return folder / "shapes.lkcat"


def triangles(count=6):
    return [shape("triangle", seed) for seed in range(count)]


def blurred(picture):
    return cv2.GaussianBlur(picture, (0, 0), 5)


BLANK = np.full((128, 128, 3), 90, np.uint8)


class Rig:
    """An engine whose clock moves by 0.4 s with each picture."""

    def __init__(self, path, **options):
        self.now = 0.0
        settings = EngineSettings().override({"attention": "centre"})
        self.engine = Engine(ModelStore(path, **options), settings, clock=lambda: self.now)

    def show(self, pictures):
        for picture in pictures:
            self.now += 0.4
            result = self.engine.process(Frame(round(self.now * SECOND), "camera", ArrayPixels(picture)))
        return result

    def wait(self, seconds):
        self.now += seconds
        self.engine.tick()
