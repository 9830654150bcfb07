"""Checks of this machine. Nothing is imported at the top, because any import may be what is broken."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from lkcat import __version__
from lkcat.compute.threads import VARIABLE, thread_count
from lkcat.errors import SettingError
from lkcat.workflows.doctor.finding import Finding

PACKAGES = {
    "numpy": "numpy",
    "cv2": "opencv-python-headless",
    "numba": "numba",
    "scipy.spatial": "scipy",
    "sklearn": "scikit-learn",
    "PIL.Image": "pillow",
    "pillow_heif": "pillow-heif",
    "rosbags.typesys": "rosbags",
    "yaml": "pyyaml",
    **{name: name for name in ("aiohttp", "filelock", "jinja2", "joblib", "lz4", "mcap", "platformdirs")},
    **{name: name for name in ("pydantic", "threadpoolctl", "tqdm", "zstandard")},
}
EXTRAS = {"learned": ("onnxruntime", "the accurate preset"), "cluster": ("distributed", "--cluster")}
SHARED_MEMORY_MB = 128  # free in /dev/shm, under which large images may be lost between nodes
_REASON_LENGTH = 200  # characters of an import error that are shown


def check_installation() -> Iterator[Finding]:
    yield Finding(
        "ok", "python", f"lkcat {__version__} on Python {platform.python_version()} ({sys.executable})"
    )
    broken = list(_packages())
    yield from broken
    if not any(finding.level == "error" for finding in broken):
        shown = (f"{name} {sys.modules[name].__version__}" for name in ("numpy", "cv2", "numba", "sklearn"))
        yield Finding("ok", "packages", ", ".join(shown))
        yield from _compiler()
        yield from _data_folder()
    for extra, (module, use) in EXTRAS.items():
        if not _is_installed(module):
            yield Finding(
                "note",
                "packages",
                f"no {module}, which {use} needs",
                f"pip install '.[{extra}]' in lkcat's source folder",
            )
    try:
        yield Finding("ok", "threads", f"at most {thread_count()}")
    except SettingError as error:
        yield Finding("error", "threads", str(error), f"unset {VARIABLE}, or set it to a number")
    yield from _ros()


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ImportError:
        return False


def _install_advice(what: str) -> str:
    return f"{sys.executable} -m pip install {what}; on a robot, `ros2 run lkcat_ros prepare_robot` instead"


def _packages() -> Iterator[Finding]:
    for module, package in PACKAGES.items():
        try:
            importlib.import_module(module)
        except Exception as error:  # A binary for another NumPy fails in many ways.
            reason = " ".join(str(error).split())[:_REASON_LENGTH]
            remedy = _install_advice(f"--upgrade {package}")
            yield Finding("error", "packages", f"{module} cannot be imported ({reason})", remedy)
    installed = {
        (dist.name or "").lower().replace("_", "-"): dist for dist in importlib.metadata.distributions()
    }
    for requirement in (installed["lkcat"].requires or ()) if "lkcat" in installed else ():
        if (bound := re.fullmatch(r"([\w-]+)>=([\d.]+)", requirement)) and bound[1] in installed:
            have = importlib.metadata.version(bound[1])
            if _version_numbers(have) < _version_numbers(bound[2]):
                remedy = _install_advice(f"'{requirement}'")
                yield Finding("error", "packages", f"{bound[1]} {have} is too old", remedy)
    if len(builds := sorted(name for name in installed if re.fullmatch(r"opencv-.*python.*", name))) > 1:
        remedy = f"pip uninstall {' '.join(builds)}, and install one of them again"
        yield Finding("warning", "packages", f"{' and '.join(builds)} overwrite each other's cv2", remedy)


def _version_numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _compiler() -> Iterator[Finding]:
    from lkcat.messages import decode, rvl

    if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
        yield Finding("error", "compiler", "numba is switched off", "unset NUMBA_DISABLE_JIT")
        return
    decode.warm_up()
    if folder := rvl.unpack.stats.cache_path:  # type: ignore[attr-defined]
        yield Finding("ok", "compiler", f"compiled code is kept, for example in {folder}")
    else:
        message = "no cache can be written, so every start compiles anew"
        yield Finding("warning", "compiler", message, "set NUMBA_CACHE_DIR to a writable folder")


def _data_folder() -> Iterator[Finding]:
    import platformdirs

    folder = platformdirs.user_data_path("lkcat")
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        message = f"{folder} cannot be written, so a shipped model cannot be taught"
        yield Finding("warning", "data", message, "set XDG_DATA_HOME to a writable folder")


def _ros() -> Iterator[Finding]:
    if not _is_installed("rclpy"):
        remedy = "source /opt/ros/DISTRO/setup.bash, with the Python that it was built for"
        yield Finding("note", "ros", "rclpy is not found; only the node needs it", remedy)
        return
    distro = os.environ.get("ROS_DISTRO", "")
    yield Finding("ok", "ros", f"rclpy is found{f' ({distro})' * bool(distro)}")
    if not _is_installed("lkcat_ros.msg"):
        remedy = "run `colcon build` in the workspace, and source its install/setup.bash"
        yield Finding("warning", "ros", "the package lkcat_ros is not built or not sourced", remedy)
    for package in "vision_msgs", "tf2_msgs":
        if not _is_installed(package):
            remedy = f"sudo apt install ros-{distro or 'DISTRO'}-{package.replace('_', '-')}"
            yield Finding("warning", "ros", f"the node needs {package}, which is missing", remedy)
    if Path("/dev/shm").is_dir() and (free := shutil.disk_usage("/dev/shm").free >> 20) < SHARED_MEMORY_MB:
        message = f"only {free} MB of shared memory are free, so large images may be lost"
        yield Finding("warning", "ros", message, "start the container with --shm-size=512m or --ipc=host")
