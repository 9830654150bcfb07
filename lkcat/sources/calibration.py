"""A camera's calibration as a user gives it: four numbers, or a file."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import yaml

from lkcat.errors import InputError
from lkcat.scene.geometry.camera import Camera

_MAX_BYTES = 2**16
_MATRICES = {
    "k": "camera_matrix",
    "p": "projection_matrix",
    "d": "distortion_coefficients",
    "r": "rectification_matrix",
}
"""The fields of a CameraInfo, and their names in the files of camera_calibration."""


def read_camera(text: str) -> Camera:
    """From FX,FY,CX,CY, or the YAML of camera_calibration or of `ros2 topic echo --once camera_info`."""
    if Path(text).is_file():
        return _from_file(Path(text))
    try:
        fx, fy, cx, cy = map(float, re.split(r"[,\s]+", text.strip("[]() ")))
        if (camera := Camera(0, 0, fx, fy, cx, cy)).calibrated:
            return camera
    except ValueError:
        pass
    raise InputError(
        f"--camera must be FX,FY,CX,CY in pixels with positive focal lengths, or a YAML file, not {text!r}"
    )


def _from_file(path: Path) -> Camera:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it has over {_MAX_BYTES >> 10} kB")
        first: Any = next(filter(None, yaml.safe_load_all(path.read_bytes())), {})
        info = {str(key).lower(): value for key, value in first.items()}
        k, p, d, r = (_numbers(info.get(field, info.get(name, ()))) for field, name in _MATRICES.items())
        if len(k) != 9 or len(p) not in (0, 12) or len(r) not in (0, 9):
            raise ValueError("k or camera_matrix needs 9 numbers, p 12, and r 9")
        width, height = (int(info.get(side, info.get(f"image_{side}", 0))) for side in ("width", "height"))
        x, y, across, down = (
            int(info.get("roi", {}).get(n, 0)) for n in ("x_offset", "y_offset", "width", "height")
        )
        binning, model = (
            (info.get("binning_x", 0), info.get("binning_y", 0)),
            info.get("distortion_model") or "",
        )
        return Camera.from_info(
            width, height, k, p or [0] * 12, binning, (x, y, across, down), "", model, d, r
        )
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        reason = "it is no mapping" if isinstance(error, AttributeError) else " ".join(str(error).split())
        raise InputError(f"{path} is no calibration file of ROS: {reason}") from None


def _numbers(entry: Any) -> list[float]:
    return [float(number) for number in (entry["data"] if isinstance(entry, dict) else entry or ())]
