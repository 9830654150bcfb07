import os
import subprocess
import sys
from pathlib import Path

import pytest

from lkcat.errors import SetupError
from lkcat.networks.weights import DINOV2

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("script", ["lkcat", "play_bag"])
def test_an_unprepared_robot_is_told_what_to_run(script, tmp_path):
    result = subprocess.run(
        [sys.executable, "-S", ROOT / "scripts" / script, "info", "office"],  # -S: no installed packages
        env=os.environ | {"PYTHONPATH": str(ROOT), "LKCAT_PACKAGES": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "prepare_robot" in result.stderr
    assert len(result.stderr.splitlines()) == 1


INTERRUPT = """
import runpy, signal, sys

class Destructor:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(self, name, *more):
        if name == module:
            sys.meta_path.remove(self)
            try:
                Destructor() if how == "in a destructor" else signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if how == "in compiled code":
                    raise ImportError("numpy failed to import") from None
                raise

module, how, script, sys.argv[1:] = *sys.argv[1:4], sys.argv[4:]
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
runpy.run_path(script, run_name="__main__")
"""


@pytest.mark.parametrize("how", ["as it is", "in a destructor", "in compiled code"])
@pytest.mark.parametrize(
    ("script", "module"),
    [("lkcat/__main__.py", "click"), ("lkcat/__main__.py", "numba"), ("scripts/lkcat", "click")],
)
def test_ctrl_c_during_an_import_is_one_line(script, module, how):
    command = [sys.executable, "-c", INTERRUPT, module, how, ROOT / script, "info", "office"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert (result.returncode, result.stderr) == (130, "lkcat: interrupted\n")


def test_a_mistyped_home_is_a_mistyped_path(monkeypatch):
    monkeypatch.setenv("LKCAT_WEIGHTS", "~typo/weights")
    with pytest.raises(SetupError, match="~typo/weights"):
        DINOV2.path()
