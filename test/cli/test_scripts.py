import os
import subprocess
import sys
from pathlib import Path

import pytest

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
