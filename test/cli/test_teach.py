import signal
import subprocess
import sys
from urllib.request import ProxyHandler, build_opener

import cv2
import pytest
from click.testing import CliRunner
from support.shapes import shape
from support.taught import BLANK, model_file, triangles

import lkcat
from lkcat.cli import lkcat as command
from lkcat.engine import Engine
from lkcat.errors import InputError, LkcatError
from lkcat.pictures.files import read_picture, write_picture
from lkcat.sources.desk import Desk, stream
from lkcat.sources.recording import record
from lkcat.teaching.store import ModelStore
from lkcat.workflows.live import play


def run(*words):
    return CliRunner().invoke(command, list(map(str, words)), catch_exceptions=False).output


@pytest.fixture
def path(tmp_path):
    return model_file(tmp_path)


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    for index, picture in enumerate(triangles(4)):
        write_picture(folder / f"{index}.png", picture)
    (folder / "Thumbs.db").write_bytes(b"stray")
    return folder


def test_a_forgotten_category_does_not_name_one_after_the_first_picture(path, photos):
    with pytest.raises(InputError, match="name the category"):
        run("teach", path, *photos.glob("*.png"))


def test_background_has_no_kind(path, photos):
    with pytest.raises(InputError, match="leave out"):
        run("teach", path, "--background", "--kind", "square", photos)


def test_a_category_that_loses_all_its_pictures_is_named(path, photos):
    assert "is gone" not in run("teach", path, "roof", photos)
    assert "roof had only these pictures" in run("teach", path, "tent", photos)


def test_teach_rename_forget_undo(path, photos):
    assert str(path) in run("teach", path, "Küche", *photos.glob("*.png"))
    assert lkcat.load(path).classify(shape("triangle", 9)).category == "Küche"
    run("rename", path, "küche", "../x")
    run("forget", path, "square")
    assert lkcat.load(path).categories == ("hexagon", "../x")
    assert "forget square" in run("undo", path)
    assert lkcat.load(path).categories == ("hexagon", "square", "../x")


def test_a_folder_starts_a_new_model_as_a_particular_object(tmp_path, photos):
    run("teach", tmp_path / "new.lkcat", "my wedge", photos, "--kind", "wedge")
    assert lkcat.load(tmp_path / "new.lkcat").kinds == {"my wedge": "wedge"}


def test_background_needs_no_category(path, photos):
    run("teach", path, "--background", photos)
    assert lkcat.load(path).classify(triangles(1)[0]).category is None


def test_bad_input_changes_nothing(path, photos, tmp_path):
    before = path.read_bytes()
    write_picture(tmp_path / "blank.png", BLANK)
    for words, cause in [
        (["teach", path, "x", photos, photos / "Thumbs.db"], "Thumbs.db"),
        (["teach", path, "x", tmp_path / "blank.png"], "features"),
        (["teach", path, "x"], "pictures"),
        (["forget", path, "zebra"], "zebra"),
        (["forget", tmp_path / "typo.lkcat", "square"], "no model"),
        (["rename", path, "square", "hexagon"], "already"),
        (["undo", path], "nothing to undo"),
    ]:
        with pytest.raises(LkcatError, match=cause):
            run(*words)
    assert path.read_bytes() == before


def test_the_demo_finds_its_cup_and_leaves_a_picture(tmp_path):
    said = run("demo", "-o", tmp_path / "answer.png")
    assert "simulated" in said
    assert "found cup" in said
    x, y, _ = map(float, said.partition("centre is at (")[2].partition(")")[0].split(","))
    assert (x, y) == pytest.approx((0.2, -0.12), abs=0.02)
    assert read_picture(tmp_path / "answer.png").shape == (480, 640, 3)


@pytest.mark.parametrize("kind", ["bag", "video"])
def test_a_recording_plays_over_and_over(path, tmp_path, kind):
    source, engine = tmp_path / {"bag": "bag", "video": "film.avi"}[kind], Engine(ModelStore(path))
    if kind == "bag":
        record(source, stream(Desk(), 3, size=(160, 120)))
    else:
        film = cv2.VideoWriter(str(source), cv2.VideoWriter_fourcc(*"MJPG"), 30, (128, 128))
        for picture in triangles(3):
            film.write(picture)
        film.release()
    frames, stamps = play(str(source), engine), []
    for _ in range(6):
        engine.watch()
        next(frames)
        stamps.append(engine.latest.frame.stamp)
    assert stamps[:3] == stamps[3:] == sorted(set(stamps))
    with pytest.raises(InputError, match="no video"):
        next(play(str(tmp_path / "nothing.mp4"), engine))


def test_the_console_serves_the_desk_and_ends_quietly(path):
    words = [sys.executable, "-m", "lkcat", "console", path, "desk", "--port", "0"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(word for word in process.stdout.readline().split() if word.startswith("http"))
            with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
                assert b"<title>lkcat" in response.read()
        finally:
            process.send_signal(signal.SIGTERM)
        assert (process.communicate(timeout=30)[1], process.returncode) == ("", 0)
