import errno
import json
import logging
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from support.shapes import shape
from support.taught import model_file, triangles, two_shapes

import lkcat
from lkcat.errors import ModelError, SaveError, StaleError
from lkcat.model.history import STEPS
from lkcat.teaching import store as store_module
from lkcat.teaching.store import ModelStore, current_path, move

DOT = cv2.circle(np.zeros((128, 128, 3), np.uint8), (64, 64), 30, (200, 200, 200), -1)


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
    assert ModelStore(path).move("undo") == "rename square"
    assert lkcat.load(path).categories == ("coin", "square")
    assert ModelStore(path).move("undo") == "rename hexagon"
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (original, 0o640)
    with pytest.raises(ModelError, match="nothing to undo"):
        ModelStore(path).move("undo")


def test_the_history_is_bounded(path):
    store = ModelStore(path)
    for step in range(15):
        rename(store, store.model.categories[0], f"name {step}")
    assert len(list(path.parent.glob(".*/*.lkcat"))) == STEPS


def test_redo_makes_again_what_undo_took_back_until_something_else_changes(path):
    store = ModelStore(path)
    rename(store, "hexagon", "coin")
    rename(store, "square", "tile")
    newest = path.read_bytes()
    for _ in range(2):
        assert [move(path, "undo")[0] for _ in range(2)] == ["rename square", "rename hexagon"]
        assert [move(path, "redo")[0] for _ in range(2)] == ["rename hexagon", "rename square"]
        assert path.read_bytes() == newest
    store.move("undo")
    assert (store.snapshot.undo, store.snapshot.redo) == ("rename hexagon", "rename square")
    rename(store, "coin", "nut")
    with pytest.raises(ModelError, match="nothing to redo"):
        store.move("redo")


def test_a_model_copied_over_is_not_undone_into_an_older_one_and_erases_no_history(path):
    rename(ModelStore(path), "hexagon", "coin")
    two_shapes().rename("square", "tile").write(path)
    with pytest.raises(ModelError, match="nothing to undo"):
        ModelStore(path).move("undo")
    assert [lkcat.load(step).categories for step in path.parent.glob(".*/*.lkcat")] == [("hexagon", "square")]


def flipped(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize("damage", [lambda data: data[:1000], lambda data: b"", flipped, None])
def test_undo_brings_back_a_whole_copy_of_a_damaged_or_deleted_model(path, damage):
    rename(ModelStore(path), "hexagon", "coin")
    rename(ModelStore(path), "square", "tile")
    if damage:
        path.write_bytes(damage(path.read_bytes()))
        with pytest.raises(ModelError, match="lkcat undo"):
            ModelStore(path)
    else:
        path.unlink()
    assert move(path, "undo") == ("rename square", path)
    assert lkcat.load(path).categories == ("coin", "square")
    assert move(path, "undo")[0] == "rename hexagon"


def test_undo_passes_over_a_damaged_step(path):
    rename(ModelStore(path), "hexagon", "coin")
    rename(ModelStore(path), "square", "tile")
    max(path.parent.glob(".*/*.lkcat")).write_bytes(b"PK")
    assert move(path, "undo")[0] == "rename square, and rename hexagon"
    assert lkcat.load(path).categories == ("hexagon", "square")


def test_a_request_from_an_earlier_state_changes_nothing(path):
    store = ModelStore(path)
    rename(store, "hexagon", "coin")
    shown = store.snapshot.state
    rename(ModelStore(path), "square", "tile")
    with pytest.raises(StaleError):
        store.move("undo", shown)
    with pytest.raises(StaleError):
        rename(store, "coin", "nut", state=shown)
    assert store.model.categories == lkcat.load(path).categories == ("coin", "tile")
    assert store.move("undo", store.snapshot.state) == "rename square"


def test_the_history_of_the_first_release_is_undone_and_redone(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "history-1", tmp_path / "kept")
    path = folder / "shapes.lkcat"
    assert lkcat.load(path).categories == ("coin",)
    assert move(path, "undo")[0] == "rename hexagon to coin"
    assert lkcat.load(path).categories == ("hexagon",)
    move(path, "redo")
    assert lkcat.load(path).categories == ("coin",)


def test_from_no_model_and_back(tmp_path):
    path = tmp_path / "new" / "model.lkcat"
    with pytest.raises(ModelError, match="no model at"):
        ModelStore(path)
    store = ModelStore(path, create=True)
    assert not path.parent.exists()
    store.change("teach", lambda model: model.teach("triangle", triangles(3)))
    assert ModelStore(path, create=True).model.categories == ("triangle",)
    store.move("undo")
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
    restarted.move("undo")
    assert current_path(path) == path


@pytest.mark.parametrize("has_copy", [True, False], ids=["", "as the first release left it"])
@pytest.mark.parametrize("running", [False, True])
def test_a_new_original_is_used_whatever_its_date_with_all_that_was_taught(path, has_copy, running):
    release = path.with_name("release.lkcat")
    two_shapes().rename("square", "tile").teach("dot", [DOT]).save(release)
    os.utime(release, (0, 0))
    path.chmod(0o444)
    store = ModelStore(path)
    store.change("teach", lambda model: model.teach("triangle", triangles(3), kind="wedge"))
    store.change("teach", lambda model: model.teach("square", [shape("square", 70)]))
    store.change("remove", lambda model: model.remove_view(model.views("hexagon")[0].id))
    rename(store, "hexagon", "coin")
    if not has_copy:
        next(store.path.parent.glob(".*/original.lkcat")).unlink()
    path.unlink()
    shutil.copy2(release, path)
    if running:
        store.refresh()
    model = store.model if running else lkcat.load(current_path(path))
    counts = {name: len(model.views(name)) for name in model.categories}
    assert (counts, model.kinds) == ({"coin": 7, "tile": 9, "dot": 1, "triangle": 3}, {"triangle": "wedge"})
    assert move(path, "undo")[0] == "take in the new shapes.lkcat"
    assert ModelStore(path).model.categories == ("coin", "square", "triangle")


def test_an_original_that_was_only_touched_changes_nothing(path):
    path.chmod(0o444)
    ModelStore(path).change("forget", lambda model: model.forget("square"))
    os.utime(path, (2e9, 2e9))
    assert (ModelStore(path).snapshot.undo, ModelStore(path).model.categories) == ("forget", ("hexagon",))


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
            model.rename("square", "tile").write(path)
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
    assert store.move("undo") == "rename hexagon"


def test_the_model_loads_whole_after_kills_at_100_random_moments(path):
    script = Path(__file__).parents[1] / "support" / "killed_teacher.py"
    environment = {**os.environ, "LKCAT_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run(
        [sys.executable, script, path, "100"], env=environment, capture_output=True, text=True, timeout=240
    )
    assert run.returncode == 0, run.stderr
    found = run.stdout.split()
    assert len(found) == 100
    assert set(found) == {"old", "new"}


@pytest.mark.parametrize("seed", range(3))
def test_random_writers_kills_and_undos_lose_no_acknowledged_change(path, seed):
    script = Path(__file__).parents[1] / "support" / "random_writers.py"
    environment = {**os.environ, "LKCAT_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    run = subprocess.run(
        [sys.executable, script, path, str(seed), "40"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr
    counts = json.loads(run.stdout)
    assert all(counts.get(event) for event in ("change", "save", "undo", "redo", "killed")), counts


def test_a_data_folder_that_cannot_be_examined_does_not_stop_a_model(path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", "/" + "x" * 300)  # Unlike a lack of rights, this stops root too.
    assert current_path(path) == ModelStore(path).path == path


def test_a_change_that_lands_while_another_is_read_is_not_offered_for_undo_yet(tmp_path, monkeypatch):
    reader, writer = ModelStore(path := model_file(tmp_path)), ModelStore(path)
    writer.change("first", lambda model: model.rename("hexagon", "coin"))

    def load_slowly(path):
        model = lkcat.load(path)
        monkeypatch.undo()
        writer.change("second", lambda model: model.rename("square", "tile"))
        return model

    monkeypatch.setattr(store_module, "load", load_slowly)
    reader.refresh()
    assert (reader.model.categories, reader.snapshot.undo) == (("coin", "square"), "first")
    reader.refresh()
    assert (reader.model.categories, reader.snapshot.undo) == (("coin", "tile"), "second")
