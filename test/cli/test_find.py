import json

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from support.scenes import PaintModel, apart, shot

from lkcat.cli import find, lkcat
from lkcat.errors import InputError

CAMERA = "262.5,262.5,159.5,119.5"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(find, "open_model", lambda name: PaintModel())
    cv2.imwrite("desk.png", shot().image)
    cv2.imwrite("depth.png", np.round(shot().depth * 1000).astype(np.uint16))
    return lambda *words: (
        CliRunner().invoke(lkcat, ["find", "model", "desk.png", *words], catch_exceptions=False).stdout
    )


def test_objects_have_positions_with_depth(run):
    objects = json.loads(run("--depth", "depth.png", "--camera", CAMERA, "--json", "-o", "out.png"))[
        "objects"
    ]
    (cup,) = [found for found in objects if found["category"] == "cup"]
    assert apart(cup["position"], shot().truths[0].position) < 0.01
    assert cv2.imread("out.png").shape == shot().image.shape


def test_without_depth_the_position_is_null(run):
    assert {found["position"] for found in json.loads(run("--json"))["objects"]} == {None}
    assert "cup (" in run()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--depth", "depth.png"], "--camera"),
        (["--depth", "desk.png", "--camera", CAMERA], "16-bit"),
        (["--depth", "none.png", "--camera", CAMERA], "none.png"),
        (["--camera", "0,0,1,1"], "positive"),
        (["--camera", "525,525"], "FX,FY,CX,CY"),
        (["-o", "./desk.png"], "is an input"),
    ],
)
def test_bad_input_is_named(run, words, cause):
    with pytest.raises(InputError, match=cause):
        run(*words)
