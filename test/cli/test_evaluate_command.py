import json
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from click.testing import CliRunner
from support.shapes import shape, shapes

import lkcat
from lkcat.cli import lkcat as commands
from lkcat.pictures.files import write_picture
from lkcat.views import evaluation

MARKUP = '<img src=x onerror="go()">&é'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


@pytest.fixture(scope="module")
def model():
    model = lkcat.train(shapes(range(8)))
    return replace(model, catalogue=replace(model.catalogue, synonyms={"nut": "hexagon"}))


@pytest.fixture
def fill(tmp_path):
    def fill(folder, kind, count=2):
        (place := tmp_path / "photos" / folder).mkdir(parents=True, exist_ok=True)
        for seed in range(count):
            picture = shape(kind, seed) if kind else np.full((64, 64), 90, np.uint8)
            write_picture(place / f"{kind}{seed}.png", picture)
        return place

    return fill


@pytest.fixture
def evaluate(model, tmp_path):
    def evaluate(*options, model=model):
        model.save(tmp_path / "shapes.lkcat")
        arguments = ["evaluate", tmp_path / "shapes.lkcat", tmp_path / "photos", *options]
        return CliRunner().invoke(commands, [str(argument) for argument in arguments])

    return evaluate


def test_known_mislabelled_blank_and_unknown_pictures(fill, evaluate):
    (
        fill("hexagon", "hexagon", 3),
        fill("square", "square"),
        fill("square", "triangle", 1),
        fill("square", "", 2),
    )
    fill("coin", "hexagon", 1), fill("wall", "", 3)
    figures = json.loads(evaluate("--json").stdout)
    assert (figures["accuracy"], figures["known"]) == (5 / 8, 8)
    assert (figures["false_accepts"], figures["unknown"]) == (1 / 4, 4)
    assert figures["confusion"]["square"] == {"square": 2, "triangle": 1, "": 2}
    assert "62.5%  (5 of 8;" in (text := evaluate().stdout) and "unknown to the model: coin, wall" in text


def test_folders_match_by_spelling_and_synonym(fill, evaluate):
    fill("HEXAGON/first", "hexagon"), fill("Nut", "hexagon")
    figures = json.loads(evaluate("--json").stdout)
    assert figures["confusion"] == {"hexagon": {"hexagon": 4}} and figures["false_accepts"] is None


def test_a_particular_object_is_right_for_its_kind(fill, evaluate, model):
    fill("coin", "hexagon")
    assert (
        json.loads(
            evaluate(
                "--json", model=replace(model, catalogue=model.catalogue.add("hexagon", kind="coin"))
            ).stdout
        )["accuracy"]
        == 1
    )


def test_unreadable_files_are_named_and_counted(fill, evaluate, caplog):
    place = fill("hexagon", "hexagon")
    (place / "broken.jpg").write_text("not a picture")
    (place / "notes.txt").write_text("stray")
    figures = json.loads(evaluate("--json").stdout)
    assert (figures["pictures"], figures["skipped"]) == (2, 1) and "broken.jpg" in caplog.text
    for picture in place.glob("*.png"):
        picture.unlink()
    assert "no picture that can be read" in str(evaluate().exception)
    shutil.rmtree(place)
    assert "no pictures in category folders" in str(evaluate().exception)


def test_only_unknowns_give_no_accuracy(fill, evaluate, tmp_path, caplog):
    fill("wall", "")
    figures = json.loads(evaluate("--json", "--report", tmp_path / "r.html").stdout)
    assert figures["accuracy"] is None and figures["false_accepts"] == 0
    assert "there is no accuracy" in caplog.text
    assert "Confusion" not in Page(tmp_path / "r.html").text


def test_the_report_stands_alone_and_names_stay_text(fill, evaluate, model, tmp_path):
    (
        fill(MARKUP, "hexagon"),
        fill(MARKUP, "square", 1),
        fill("square", "hexagon", 1),
        fill("<script>", "hexagon", 1),
    )
    report = tmp_path / "new" / "report.html"
    assert evaluate("--report", report, model=model.rename("hexagon", MARKUP)).exit_code == 0
    page = Page(report)
    assert MARKUP in page.text and "<script>" in page.text
    assert not page.all("script") and not page.all("link")
    assert [image["src"][:23] for image in page.all("img")] == ["data:image/jpeg;base64,"] * 3
    assert [chart["aria-label"] for chart in page.all("svg")] == ["Reliability curve", "Rejection curves"]
    assert f"square as {MARKUP}" in [cell.get("title") for cell in page.all("td")]


def test_a_large_matrix_keeps_the_rows_with_most_mistakes(fill, evaluate, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "MATRIX_SIDE", 1)
    fill("hexagon", "hexagon"), fill("square", "triangle")
    evaluate("--report", tmp_path / "r.html")
    titles = [cell["title"] for cell in Page(tmp_path / "r.html").all("td") if "title" in cell]
    assert titles == ["square as triangle"]


def test_the_report_does_not_overwrite_the_model(fill, evaluate, tmp_path):
    fill("hexagon", "hexagon")
    assert "would overwrite" in str(evaluate("--report", tmp_path / "shapes.lkcat").exception)
    assert lkcat.load(tmp_path / "shapes.lkcat").categories
