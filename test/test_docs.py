"""The manual's commands and examples, run in a folder that has the files which they name."""

import re
import shlex
import shutil
from pathlib import Path

import click
import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from support.exports import export

import lkcat
from lkcat.cli import lkcat as cli
from lkcat.pictures.files import write_picture
from lkcat.sources import desk
from lkcat.sources.recording import record

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_ROS = ROOT / "docs/integration.md"  # test/ros/test_fetch.py runs its examples.
# These serve for ever, or need a cluster or a recording with a hand that turns an object.
# Their words are checked here, and the tests of each feature run them on what they set up.
ONLY_PARSED = re.compile(r"lkcat (console|teach-bag|prepare)|HOST|expectations/")


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [text for language, text in found if language in languages]


def commands(page):
    lines = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines()
    return [part.strip() for line in lines for part in line.split("&&") if part.strip().startswith("lkcat ")]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    views = desk.training_views(("cup", "bottle", "box"), objects=3, views=3)
    views["stapler"] = views.pop("box")
    for name, pictures in views.items():
        (folder / "photos" / name).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            write_picture(folder / "photos" / name / f"{number}.jpg", picture)
    for copy, original in (("test-photos", "photos"), ("signs", "photos"), ("stapler", "photos/stapler")):
        shutil.copytree(folder / original, folder / copy)
    lkcat.train(folder / "photos").save(folder / "desk.lkcat")
    scene = desk.Desk([desk.Item(desk.make_thing("cup", 2), 0, 0, 0)])
    shot = desk.photograph(scene, desk.look_at(0.5, 30, 0, scene.items[0].centre))
    export(folder / "export", "ultralytics", {"train": range(3), "val": [3]})
    write_picture(folder / "cup.jpg", views["cup"][0])
    write_picture(folder / "desk.jpg", shot.image)
    cv2.imwrite(str(folder / "desk-depth.png"), np.nan_to_num(shot.depth * 1000).astype(np.uint16))
    video = cv2.VideoWriter(str(folder / "webcam.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 10, (320, 240))
    for close_up in desk.close_ups(desk.make_thing("cup", 1), 10, 1, size=(320, 240), lying=0):
        video.write(close_up.image)
    video.release()
    for bag in ("kitchen", "my_bag"):
        record(folder / bag, desk.stream(scene, 12, desk.sway(0.45, 30, 0.1), (320, 240), rate=10))
    record(folder / "run", desk.stream(scene, 22, desk.sway(0.45, 30), (160, 120), rate=1))
    return folder


@pytest.fixture
def here(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "files"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.stem)
def test_commands_run(page, here, request):
    for line in commands(page):
        if re.search("office|accurate", line):
            request.getfixturevalue("weights")
        name, *words = shlex.split(line, comments=True)[1:]
        if ONLY_PARSED.search(line):
            command = cli.commands[name]
            assert command.make_parser(click.Context(command)).parse_args(words)[1] == []
        else:
            result = CliRunner().invoke(cli, [name, *words], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page != WITH_ROS],
    ids=lambda page: page.stem,
)
def test_examples_run(page, here, request, monkeypatch):
    """The webcam is a video of a cup."""
    capture = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda source: capture("webcam.avi" if source == 0 else source))
    paths = sorted(Path("photos").glob("*/*.jpg"))
    given = {
        "pictures": [cv2.imread(str(path)) for path in paths],
        "categories": [path.parent.name for path in paths],
        "objects": [int(path.stem) // 3 for path in paths],
    }
    for example in blocks(page, "python"):
        if '"office"' in example:
            request.getfixturevalue("weights")
        exec(compile(example, page.name, "exec"), names := dict(given))
        if "FetchGoal" in example:
            assert names["goal"].outcome.result(0).message.startswith("found cup")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


def test_the_model_card_lists_the_model():
    office = lkcat.load("office")
    for category in office.categories:
        words = ", ".join(word for word, name in office.synonyms.items() if name == category)
        assert f"| {category} | {words} |".replace("  ", " ") in (ROOT / "docs/office.md").read_text()
