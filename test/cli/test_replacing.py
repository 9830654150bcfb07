"""Commands and calls that put a whole new model over a file."""

import re

import pytest
from support.bag_scenes import run
from support.shapes import shapes
from support.taught import model_file, triangles, two_shapes

import lkcat
from lkcat.errors import SaveError
from lkcat.model import train as training
from lkcat.model.history import STEPS
from lkcat.pictures.files import write_picture
from lkcat.teaching.store import ModelStore


def teach(path):
    ModelStore(path).change("teach wedge", lambda model: model.teach("wedge", triangles(3)))


@pytest.fixture
def path(tmp_path):
    return model_file(tmp_path)


@pytest.fixture
def photos(tmp_path):
    for name, pictures in list(shapes(range(2)).items())[:2]:
        (tmp_path / "photos" / name).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            write_picture(tmp_path / "photos" / name / f"{number}.png", picture)
    return tmp_path / "photos"


@pytest.mark.parametrize("how", ["train", "rebuild", "demo", "save"])
def test_a_replacement_says_what_it_dropped_and_is_undone(path, photos, tmp_path, how, caplog, monkeypatch):
    monkeypatch.setattr("lkcat.workflows.demo.train_demo_model", lambda progress: two_shapes())
    two_shapes().save(other := tmp_path / "other.lkcat")
    teach(path)
    taught = path.read_bytes()
    if how == "save":
        lkcat.load(other).save(path)
    else:
        run(
            how,
            *{"train": [photos, "-o"], "rebuild": [other, "-o"], "demo": ["zebra", "--save-model"]}[how],
            path,
        )
    assert "wedge" not in lkcat.load(path).categories
    assert re.search(r"dropped from shapes.lkcat: 3 of wedge.*`lkcat undo \S+shapes.lkcat`", caplog.text)
    assert not run("undo", path)[1]
    assert path.read_bytes() == taught
    assert not run("redo", path)[1]
    assert "wedge" not in lkcat.load(path).categories


def test_taught_views_that_a_training_dropped_outlast_the_history(path, photos, caplog):
    teach(path)
    run("train", photos, "-o", path)
    for number in range(STEPS + 1):
        ModelStore(path).change(
            "rename", lambda model, new=f"name {number}": model.rename(model.categories[0], new)
        )
    assert "wedge" in lkcat.load(re.search(r"stays in (\S+)", caplog.text)[1]).categories


def test_a_training_does_not_overwrite_what_was_taught_while_it_ran(path, photos, monkeypatch):
    train = training.train
    monkeypatch.setattr(training, "train", lambda *given, **named: teach(path) or train(*given, **named))
    failure = run("train", photos, "-o", path)[1]
    assert "meanwhile (teach wedge)" in failure
    assert "wedge" in lkcat.load(path).categories
    assert len(lkcat.load(failure.rpartition(" as ")[2]).views("square")) == 2


def test_saving_an_edit_of_an_older_state_fails_with_both_files_whole(path):
    edited = lkcat.load(path).rename("square", "tile")
    teach(path)
    with pytest.raises(SaveError, match="another writer") as refusal:
        edited.save(path)
    assert lkcat.load(path).categories == ("hexagon", "square", "wedge")
    assert lkcat.load(str(refusal.value).rpartition(" as ")[2]).categories == ("hexagon", "tile")


def test_one_program_saves_over_its_own_file_again_and_again(path, caplog):
    model = lkcat.load(path)
    for name in "abc":
        (model := model.rename(model.categories[0], name)).save(path)
    assert (lkcat.load(path).categories, caplog.text) == (("c", "square"), "")
    assert ModelStore(path).move("undo") == "save from Python"
