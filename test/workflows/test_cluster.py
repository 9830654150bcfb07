"""Many bags, on this machine's cores and on a real Dask cluster of two worker processes on loopback."""

import functools
import os
import shutil
import signal
import socket
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import LocalCluster
from support import bag_scenes as scenes
from support.bag_files import contents
from support.bag_scenes import parade, replayed, run

from lkcat.errors import SetupError
from lkcat.sources.recording import record
from lkcat.workflows import cluster
from lkcat.workflows.replay.batch import replay_many
from lkcat.workflows.replay.job import Job


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local:
        yield local.scheduler_address


@pytest.fixture
def bags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere, and must still find relative paths.
    shutil.copytree(parade(), "first")
    for name in "bottle", "box":
        record(name, scenes.frames(scenes.sure_views(name)))
    return ["first", "bottle", "box"]


def test_many_bags_give_what_each_gives_alone_here_and_on_the_cluster(bags, address):
    options = ["--fetch", "a bottle", "--set", "attention=centre"]
    alone = [{"bag": bag, **line} for bag in bags for line in replayed(bag, *options)]
    assert replayed(*bags, *options) == alone
    assert replayed(*bags, *options, "--cluster", address) == alone


def test_each_bag_has_its_own_expectations_and_a_bad_one_stops_no_other(bags, address, caplog):
    Path("box/metadata.yaml").unlink()
    for bag, category in zip([*bags, "lost"], ["bottle", "bottle", "box", "box"], strict=True):
        Path(f"{bag}.yaml").write_text(f"spans: {{see: {category}, where: centre}}")
    output, failure = run("replay", scenes.model_file(), "lost", *bags, "--expect", ".", "--cluster", address)
    assert failure == "1 of 4 bags could not be replayed, and 1 of 3 expectations failed"
    assert (output.count("  pass "), output.count("  FAIL ")) == (2, 1)
    assert caplog.text.count("box is damaged") == 1


def test_a_worker_that_dies_halfway_through_a_bag_changes_nothing(bags, address, tmp_path):
    def draw(grave, result):
        if result.prediction.category == "bottle" and result.frame.stamp > halfway and not grave.exists():
            grave.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return result.frame.pixels.image()

    halfway = scenes.START + 14 * 10**8
    fatal = functools.partial(draw, tmp_path / "died")
    jobs = [Job(Path(bag), output=Path("out", bag), draw=fatal) for bag in bags]
    done = [list(frames) for _, frames in replay_many(scenes.model_file(), jobs, address, frames=True)]
    assert (tmp_path / "died").exists()
    assert done == [replayed(bag, "--objects") for bag in bags]
    assert sum(topic == "/lkcat/category" for topic, _, _ in contents("out/first")) == 30


def test_large_arguments_outlive_the_worker_that_had_them(address, tmp_path):
    def total(array, index, grave):
        if index == 3 and not grave.exists():
            grave.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return array.sum() + index, os.getpid()

    array = np.ones(100_000)
    with cluster.workers(address):
        done = joblib.Parallel()(joblib.delayed(total)(array, index, tmp_path / "died") for index in range(8))
    assert [value for value, _ in done] == list(range(100_000, 100_008))
    assert (tmp_path / "died").exists() and os.getpid() not in {pid for _, pid in done}


def test_a_scheduler_that_does_not_answer_is_one_line(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with (
            pytest.raises(SetupError, match="no Dask scheduler answers"),
            cluster.workers(f"tcp://127.0.0.1:{closed.getsockname()[1]}"),
        ):
            pass
