"""The pinhole camera. Points are in the optical frame: x right, y down, z forward, in metres."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lkcat.errors import InputError

ASPECT_TOLERANCE = 0.01


@dataclass(frozen=True)
class Camera:
    """Intrinsics, in the pixels of a rectified picture of `width` x `height` (0 when not stated)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    frame_id: str = ""

    @classmethod
    def from_info(
        cls,
        width: int,
        height: int,
        k: Sequence[float],
        p: Sequence[float],
        binning: tuple[int, int] = (0, 0),
        roi: tuple[int, int, int, int] = (0, 0, 0, 0),
        frame_id: str = "",
    ) -> Camera:
        """From the fields of a CameraInfo; `roi` is x_offset, y_offset, width, height."""
        fx, fy, cx, cy = map(float, (p[0], p[5], p[2], p[6]) if p[0] > 0 else (k[0], k[4], k[2], k[5]))
        bin_x, bin_y = (max(int(factor), 1) for factor in binning)
        left, top, roi_width, roi_height = map(int, roi)
        size = (roi_width or int(width)) // bin_x, (roi_height or int(height)) // bin_y
        return cls(*size, fx / bin_x, fy / bin_y, (cx - left) / bin_x, (cy - top) / bin_y, frame_id)

    @property
    def calibrated(self) -> bool:
        return self.fx > 0 and self.fy > 0 and math.isfinite(self.fx + self.fy + self.cx + self.cy)

    @property
    def matrix(self) -> NDArray[np.float64]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resized(self, width: int, height: int) -> Camera:
        """The same view at another resolution. Another aspect ratio is an `InputError`."""
        if (width, height) == (self.width, self.height) or not self.width or not self.height:
            return replace(self, width=width, height=height)
        x, y = width / self.width, height / self.height
        if abs(x / y - 1) > ASPECT_TOLERANCE:
            raise InputError(
                f"camera_info is for {self.width}x{self.height}, which does not scale to {width}x{height}; "
                "use the camera_info of this image"
            )
        cx, cy = (self.cx + 0.5) * x - 0.5, (self.cy + 0.5) * y - 0.5
        return Camera(width, height, self.fx * x, self.fy * y, cx, cy, self.frame_id)

    def lift(self, u: ArrayLike, v: ArrayLike, depth_m: ArrayLike) -> NDArray[np.float64]:
        """The points [..., 3] seen at columns `u` and rows `v`."""
        x, y = (np.asarray(u) - self.cx) / self.fx, (np.asarray(v) - self.cy) / self.fy
        return np.stack(np.broadcast_arrays(x * depth_m, y * depth_m, depth_m), axis=-1)

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """The pixels [..., 2] of points in front of the camera."""
        xyz = np.asarray(points)
        return xyz[..., :2] / xyz[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)
