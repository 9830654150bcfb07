"""A folder of Python packages that only lkcat's executables see, so the distribution's stay as they are.

It imports little at first, since Ctrl-C gives a traceback until `launch` has begun.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

from lkcat.launching import launch


def packages_folder() -> Path:
    data = Path(os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share"))  # noqa: PTH111
    base = Path(os.environ.get("LKCAT_PACKAGES") or data / "lkcat")
    return base / f"lkcat-python{sys.version_info.major}.{sys.version_info.minor}"


def use_prepared_packages() -> None:
    if os.path.isdir(packages_folder()):  # noqa: PTH112  (pathlib raises on a home that cannot be entered)
        sys.path.insert(0, str(packages_folder()))


def run(module: str) -> None:
    use_prepared_packages()
    launch(module, "`ros2 run lkcat_ros prepare_robot` installs the Python packages")


def requirements(pyproject: str) -> list[str]:
    """The dependencies and the extra `learned`. Their TOML lists read as Python, and 3.10 has no tomllib."""
    import ast
    import re

    lists = re.findall(r"^(?:dependencies|learned) = (\[.*?\])$", pyproject, re.MULTILINE | re.DOTALL)
    return [requirement for text in lists for requirement in ast.literal_eval(text)]


def _wanted() -> list[str]:
    import importlib.util

    import numpy
    from ament_index_python.packages import get_package_share_directory

    wanted = requirements(Path(get_package_share_directory("lkcat_ros"), "pyproject.toml").read_text())
    if importlib.util.find_spec("cv2"):  # pip does not know apt's OpenCV by this name.
        wanted = [requirement for requirement in wanted if not requirement.startswith("opencv-python")]
    # The distribution's message libraries were compiled against its major version of NumPy.
    return [*map(as_installed, wanted), f"numpy=={numpy.__version__[0]}.*"]


def as_installed(requirement: str) -> str:
    """NAME>=VERSION held at the installed version if that will do, or pip may update it for another."""
    import contextlib
    import re
    from importlib.metadata import PackageNotFoundError, version

    def numbers(text: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", text)]

    name, least = requirement.split(">=")
    with contextlib.suppress(PackageNotFoundError):
        if numbers(version(name)) >= numbers(least):
            return f"{name}=={version(name)}"
    return requirement


def install_missing(wanted: list[str], folder: Path) -> bool:
    """Replace `folder` by one with the packages that this Python lacks, or has too old.

    pip's --target would ignore all that is installed. A passing virtual environment that sees this Python's
    packages does not, and pip cannot touch those from there.
    """
    import shutil
    import subprocess
    import tempfile
    import venv

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".lkcat-", dir=folder.parent) as aside:
        venv.create(aside, symlinks=True)
        (new,) = Path(aside).glob("lib/python*/site-packages")
        (seen := new / "installed.pth").write_text("\n".join(sys.path))
        pip = [
            f"{aside}/bin/python",
            "-m",
            "pip",
            "install",
            "--quiet",
            "--no-warn-conflicts",
            "--no-user",
        ]
        if subprocess.run([*pip, *wanted], check=False).returncode:
            return False
        seen.unlink()
        shutil.rmtree(folder, ignore_errors=True)
        new.rename(folder)
    return True


def main() -> None:
    """Install the packages and run `lkcat prepare`. A failed installation leaves the earlier one in place."""
    print(f"lkcat: installing the Python packages that are missing into {packages_folder()}", flush=True)
    if not install_missing(_wanted(), packages_folder()):
        sys.exit("lkcat: pip failed, and nothing was changed; it needs python3-pip and the network")
    command = Path(sys.argv[0]).with_name("lkcat")
    os.execv(sys.executable, [sys.executable, str(command), "prepare", *sys.argv[1:]])
