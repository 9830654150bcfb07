import json
import shutil
import subprocess
import sys

import pytest
from support.shapes import shapes

from lkcat.pictures.files import write_picture


def run(*words, flags=()):
    return subprocess.run(
        [sys.executable, *flags, "-m", "lkcat", *map(str, words)], capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    for name, pictures in shapes(range(6)).items():
        (folder / "photos" / name).mkdir(parents=True)
        for index, picture in enumerate(pictures):
            write_picture(folder / "photos" / name / f"{index}.png", picture)
    (folder / "photos" / "square" / "broken.jpg").write_text("no picture")
    return folder, run("train", folder / "photos", "-o", folder / "m.lkcat", "--set", "ridge=0.3")


def test_training_names_what_it_skips_and_reports_its_validation(trained):
    folder, result = trained
    assert result.returncode == 0
    assert "broken.jpg" in result.stderr
    assert "cross-validated accuracy: 100.0% of 18 held-out views" in result.stdout
    assert "does not show what is found in a room" in result.stdout
    assert "would help: give --background" in result.stdout
    facts = json.loads(run("info", folder / "m.lkcat", "--json").stdout)
    assert (facts["categories"], facts["settings"]["train.ridge"]) == (["hexagon", "square", "triangle"], 0.3)


def test_a_picture_in_two_categories_is_named(trained, tmp_path):
    photos = shutil.copytree(trained[0] / "photos", tmp_path / "photos")
    shutil.copy(photos / "square" / "0.png", photos / "hexagon" / "copy.png")
    assert "copy.png is also in square" in run("train", photos, "-o", tmp_path / "m.lkcat").stderr
    assert "is also in" not in trained[1].stderr


def test_classify_keeps_the_order_goes_on_after_a_bad_picture_and_imports_no_scikit_learn(trained):
    folder = trained[0]
    paths = [folder / "photos" / name for name in ("triangle/0.png", "square/broken.jpg", "square/1.png")]
    result = run("classify", folder / "m.lkcat", *paths, "--json", flags=["-X", "importtime"])
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["image"], line["category"]) for line in lines] == [
        (str(paths[0]), "triangle"),
        (str(paths[2]), "square"),
    ]
    assert lines[0].keys() == {"image", "category", "best", "confidence", "scores", "box"}
    assert result.returncode == 1
    assert "broken.jpg" in result.stderr
    assert "sklearn" not in result.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("train", "{}/photos/square", "-o", "{}/x.lkcat"), "no pictures in category folders"),
        (("train", "{}/photos", "-o", "{}/none/x.lkcat"), "folder that exists"),
        (("train", "{}/photos", "-o", "{}/x.lkcat", "--preset", "best"), "no preset"),
        (("train", "{}/photos"), "--output"),
        (("info", "{}/photos/square/1.png"), "no model"),
    ],
)
def test_a_failure_is_one_line(trained, words, cause):
    result = run(*(word.format(trained[0]) for word in words))
    assert result.returncode != 0
    assert cause in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_help_imports_nothing_heavy():
    result = run("--help", flags=["-X", "importtime"])
    assert "classify" in result.stdout
    assert "numpy" not in result.stderr
