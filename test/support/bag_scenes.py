"""A small model and bags of the simulated desk, made once for all tests of replay."""

import atexit
import functools
import json
import tempfile
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from support.cameras import Capture

import lkcat
from lkcat.cli import lkcat as commands
from lkcat.errors import LkcatError
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import (
    Desk,
    Item,
    background_views,
    make_thing,
    photograph,
    stream,
    sway,
    training_views,
)
from lkcat.sources.recording import record

START = 1_700_000_000 * SECOND
CUP = Item(make_thing("cup", 1001), x=0.18, y=0.0)
DESK = Desk([CUP, Item(make_thing("bottle", 1002), x=-0.2, y=0.05)], 1003)
PATH, SIZE = sway(0.75, 35, amount=0.3), (480, 360)


@functools.cache
def _folder():
    folder = tempfile.TemporaryDirectory(prefix="lkcat-test-")
    atexit.register(folder.cleanup)
    return Path(folder.name)


@functools.cache
def views():
    return training_views(["cup", "bottle", "box"], objects=4, views=8, lying=0)


@functools.cache
def model_file():
    """It has also seen the two things on the desk, from a path like the bag's."""
    pictures, crop = {name: list(images) for name, images in views().items()}, lkcat.Model.empty("fast").crop
    for seconds in np.linspace(-0.2, 0.7, 8):
        shot = photograph(DESK, PATH(seconds), SIZE)
        for truth in shot.truths:
            pictures[truth.category].append(crop(shot.image, truth.box))
    lkcat.train(pictures, background=background_views(12)).save(_folder() / "desk.lkcat")
    return _folder() / "desk.lkcat"


@functools.cache
def model():
    return lkcat.load(model_file())


def frames(pictures, rate=10):
    return [Frame(START + i * SECOND // rate, "eye", ArrayPixels(image)) for i, image in enumerate(pictures)]


@functools.cache
def sure_views(category):
    """Ten pictures that the model accepts, so that these tests do not depend on how good it is."""
    sure = [image for image in views()[category] if model().classify(image).category == category]
    return (sure * 10)[:10]


@functools.cache
def parade():
    """At 10 Hz: a cup from 0 to 0.9 s, a bottle from 1 to 1.9 s, and a covered lens from 2 to 2.9 s."""
    dark = [np.zeros_like(sure_views("cup")[0])] * 10
    return record(_folder() / "parade", frames(sure_views("cup") + sure_views("bottle") + dark))


@functools.cache
def desk_messages():
    """Half a second of a moving RGB-D camera with its transforms, in front of a cup and a bottle."""
    return list(stream(DESK, 15, PATH, size=SIZE, start=START))


@functools.cache
def desk_bag():
    return record(_folder() / "desk", desk_messages())


@functools.cache
def capture():
    shot = photograph(DESK, PATH(0), SIZE)
    return Capture(shot.image, shot.depth, shot.camera, shot.pose)


def run(*arguments):
    """What a command prints, and the line with which it fails (empty when it does not)."""
    result = CliRunner().invoke(commands, list(map(str, arguments)))
    if result.exception and not isinstance(result.exception, LkcatError):
        raise AssertionError(result.output) from result.exception
    return result.stdout, str(result.exception or "")


def replayed(*arguments):
    """The JSON lines of a replay that must succeed."""
    output, failure = run("replay", model_file(), *arguments, "--json")
    assert not failure
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]
