from pathlib import Path

import pytest
from click.testing import CliRunner
from support.taught import model_file

from lkcat.cli import lkcat as command
from lkcat.cli.outputs import check_replaceable, model_output
from lkcat.errors import InputError


@pytest.mark.parametrize(
    "line",
    [
        "train photos -o mine",
        "rebuild office -o mine",
        "demo --save-model mine",
        "evaluate office photos --report mine",
        "replay office mine --report mine",
        "replay office mine --junit mine",
    ],
)
def test_an_output_never_replaces_a_file_of_another_kind(tmp_path, monkeypatch, line):
    monkeypatch.chdir(tmp_path)
    Path("mine").write_text("#ROSBAG V2.0")
    with pytest.raises(InputError, match="would overwrite"):
        CliRunner().invoke(command, line, catch_exceptions=False)
    assert Path("mine").read_text() == "#ROSBAG V2.0"


def test_an_earlier_output_may_be_replaced_whatever_its_name(tmp_path):
    model_output(model := model_file(tmp_path).rename(tmp_path / "model.bin"))
    (report := tmp_path / "report.htm").write_text("<!DOCTYPE html>")
    check_replaceable(report, ".html")
    with pytest.raises(InputError, match=r"ends in \.html"):
        check_replaceable(model, ".html")


def test_a_model_that_a_shipped_name_would_hide_is_pointed_out(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    model_output(Path("office.lkcat"))
    assert not caplog.text
    model_output(Path("office"))
    assert "./office" in caplog.text
