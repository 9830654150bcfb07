import json

import pytest
from click.testing import CliRunner
from support.clutter import THINGS, model
from support.exports import coco, export, put

import lkcat
from lkcat.cli import lkcat as command
from lkcat.errors import InputError
from lkcat.model.prediction import Prediction
from lkcat.pictures.box import Box
from lkcat.pictures.files import read_picture
from lkcat.workflows.evaluate_scenes import SceneAnswer, Truth, category_figures


def run(*words):
    return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False).stdout


@pytest.mark.parametrize("tool", ["roboflow coco", "ultralytics"])
def test_an_export_trains_on_one_split_and_is_scored_on_the_other(tool, tmp_path):
    folder = export(tmp_path / "export", tool, {"train": range(6), "val": range(6, 9)})
    said = run("train", folder, "-o", path := tmp_path / "m.lkcat")
    assert f"lkcat info {path} --taken" in said
    assert {name: len(lkcat.load(path).views(name)) for name in THINGS} == dict.fromkeys(THINGS, 6)
    figures = json.loads(run("evaluate", path, folder, "--json"))
    assert (figures["pictures"], figures["objects"], figures["false"]) == (3, 6, 0)
    assert figures["map50"] > 0.9


def test_the_report_shows_the_scenes_that_went_wrong_and_keeps_text_as_text(tmp_path):
    model().rename("red cup", "<cup>").save(path := tmp_path / "m.lkcat")
    labels = json.loads(coco([0, 1, 2]).replace("red cup", "<cup>"))
    labels["annotations"][2]["bbox"] = [0, 0, 80, 80]
    labels["annotations"].append({"image_id": 0, "category_id": 0, "bbox": [0, 0, 90, 90]})
    for name, content in {
        "labels.json": json.dumps(labels),
        "0.jpg": 0,
        "1.jpg": 1,
        "2.jpg": b"broken",
    }.items():
        put(tmp_path / "scenes" / name, content)
    said = run("evaluate", path, tmp_path / "scenes", "--report", tmp_path / "report.html")
    assert "objects named: 75.0% (3 of 4)" in said
    assert "left out: things" in said
    page = (tmp_path / "report.html").read_text()
    assert "1.jpg: 1 false, 1 missed" in page
    assert ("0.jpg" in page, "2.jpg" in page, "<cup>" in page, "&lt;cup&gt;" in page) == (
        False,
        True,
        False,
        True,
    )
    assert "named: 0.0%" in run("evaluate", path, tmp_path / "scenes", "--set", "min_confidence=1")


def test_labels_that_the_model_does_not_know_are_an_error(tmp_path):
    model().rename("red cup", "widget").forget("green bottle").save(path := tmp_path / "m.lkcat")
    with pytest.raises(InputError, match="knows none of the labels' names: green bottle, red cup"):
        run("evaluate", path, export(tmp_path / "export", "labelimg", {"": [0]}))


def test_average_precision_counts_each_object_once_and_passes_over_crowds_and_specks():
    def found(score, x, side=50):
        return Prediction("cup" if score > 0.6 else None, "cup", score, {"cup": score}, Box(x, 0, side, side))

    truths = [Truth("cup", Box(x, 0, 50, 50), x == 300) for x in (0, 100, 200, 300)]
    answers = [found(0.9, 0), found(0.8, 5), found(0.75, 300), found(0.7, 500, 20), found(0.5, 100)]
    figures = category_figures([SceneAnswer(None, truths, answers)], "cup")
    assert figures == (pytest.approx((1 + 2 / 3) / 3), (1, 3), (1, 2))


def test_what_was_taken_is_drawn_and_overwrites_nothing(tmp_path):
    model().save(path := tmp_path / "m.lkcat")
    run("info", path, "--taken", sheet := tmp_path / "taken.png")
    assert read_picture(sheet).shape == (2 * 136, 664, 3)
    with pytest.raises(InputError, match="would overwrite"):
        run("teach", path, "cup", sheet, "--taken", sheet)
    assert lkcat.load(path).categories == tuple(THINGS)
