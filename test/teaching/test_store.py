import errno
import logging
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.taught import model_file, triangles, two_shapes

import lkcat
from lkcat.errors import ModelError
from lkcat.teaching import store as store_module
from lkcat.teaching.store import ModelStore, SaveError, current_path


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    (tmp_path / "models").mkdir()
    return model_file(tmp_path / "models")


def rename(store, old, new, **more):
    return store.change(f"rename {old}", lambda model: model.rename(old, new), **more)


def test_undo_survives_a_restart_and_goes_back_step_by_step(path):
    original = path.read_bytes()
    path.chmod(0o640)
    rename(ModelStore(path), "hexagon", "coin")
    rename(ModelStore(path), "square", "tile")
    assert ModelStore(path).undo() == "rename square"
    assert lkcat.load(path).categories == ("coin", "square")
    assert ModelStore(path).undo() == "rename hexagon"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (original, 0o640)
    with pytest.raises(ModelError, match="nothing to undo"):
        ModelStore(path).undo()


def test_the_history_is_bounded(path):
    store = ModelStore(path)
    for step in range(15):
        rename(store, store.model.categories[0], f"name {step}")
    assert len(list(path.parent.glob(".*/*.lkcat"))) == store_module.UNDO_STEPS


def test_a_model_trained_anew_is_not_undone_into_an_older_one(path):
    rename(ModelStore(path), "hexagon", "coin")
    two_shapes().rename("square", "tile").save(path)
    with pytest.raises(ModelError, match="nothing to undo"):
        ModelStore(path).undo()


def test_from_no_model_and_back(tmp_path):
    path = tmp_path / "new" / "model.lkcat"
    with pytest.raises(ModelError, match="no model at"):
        ModelStore(path)
    store = ModelStore(path, create=True)
    assert not path.parent.exists()
    store.change("teach", lambda model: model.teach("triangle", triangles(3)))
    assert ModelStore(path, create=True).model.categories == ("triangle",)
    store.undo()
    assert lkcat.load(path).categories == ()


def test_a_damaged_file_is_not_taken_for_no_model(path):
    path.write_bytes(b"half")
    with pytest.raises(ModelError, match="damaged"):
        ModelStore(path, create=True)


@pytest.mark.parametrize("protection", ["file", "folder", "shipped"])
def test_a_model_that_must_not_change_is_continued_in_the_data_folder(path, protection, monkeypatch, caplog):
    original = path.read_bytes()
    if protection == "shipped":
        monkeypatch.setattr(store_module, "SHIPPED", path.parent)
    else:
        (path if protection == "file" else path.parent).chmod(0o555)
    with caplog.at_level(logging.INFO):
        rename(ModelStore(path), "hexagon", "coin")
    restarted = ModelStore(path)
    assert restarted.model.categories == ("coin", "square")
    assert restarted.path == current_path(path)
    assert restarted.path.is_relative_to(os.environ["XDG_DATA_HOME"])
    assert str(restarted.path) in caplog.text
    assert (path.read_bytes(), list(path.parent.iterdir())) == (original, [path])
    restarted.undo()
    assert current_path(path) == path


def test_a_newer_original_is_not_passed_over_in_silence(path, caplog):
    path.chmod(0o444)
    rename(ModelStore(path), "hexagon", "coin")
    os.utime(current_path(path), (0, 0))
    assert "coin" in ModelStore(path).model.categories
    assert "is newer" in caplog.text


def test_a_link_stays_a_link(path):
    link = path.with_name("link.lkcat")
    link.symlink_to(path)
    rename(ModelStore(link), "hexagon", "coin")
    assert link.is_symlink()
    assert "coin" in lkcat.load(path).categories


def test_two_writers_add_up(path):
    jobs = [(ModelStore(path), "hexagon", "coin"), (ModelStore(path), "square", "tile")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda job: rename(*job), jobs))
    assert lkcat.load(path).categories == ("coin", "tile")


def test_a_writer_without_the_lock_is_not_overwritten(path):
    def edit(model):
        if "square" in model.categories:
            model.rename("square", "tile").save(path)
        return model.rename("hexagon", "coin")

    ModelStore(path).change("rename", edit)
    assert lkcat.load(path).categories == ("coin", "tile")


def test_a_change_that_is_called_off_leaves_nothing(path):
    store = ModelStore(path)
    assert not rename(store, "hexagon", "coin", proceed=lambda: False)
    assert store.model.categories == lkcat.load(path).categories == ("hexagon", "square")
    assert [file.name for file in path.parent.glob(".*/*")] in ([], ["lock"])


@pytest.mark.parametrize(("owner", "step"), [(os, "fsync"), (shutil, "copyfile"), (Path, "write_text")])
def test_a_full_disk_leaves_the_old_model_and_its_history(path, monkeypatch, owner, step):
    def full(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    store = ModelStore(path)
    rename(store, "hexagon", "coin")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, full)
        with pytest.raises(SaveError, match="No space left"):
            rename(store, "square", "tile")
    assert store.model.categories == lkcat.load(path).categories == ("coin", "square")
    assert store.undo() == "rename hexagon"


def test_the_model_loads_whole_after_kills_at_100_random_moments(path):
    script = Path(__file__).parents[1] / "support" / "killed_teacher.py"
    environment = {**os.environ, "LKCAT_THREADS": "1", "PYTHONPATH": str(script.parents[1])}
    run = subprocess.run(
        [sys.executable, script, path, "100"], env=environment, capture_output=True, text=True, timeout=240
    )
    assert run.returncode == 0, run.stderr
    found = run.stdout.split()
    assert len(found) == 100
    assert set(found) == {"old", "new"}


def test_a_data_folder_that_cannot_be_examined_does_not_stop_a_model(path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", "/" + "x" * 300)  # Unlike a lack of rights, this stops root too.
    assert current_path(path) == ModelStore(path).path == path
