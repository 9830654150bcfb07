"""The pinhole camera and its lens. Points are in the optical frame: x right, y down, z forward, in metres."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lkcat.errors import InputError

ASPECT_TOLERANCE = 0.01
FISHEYE = "equidistant"
_NO_DISTORTION = 1e-4
"""Coefficients under this move no pixel. Simulators send such ones in place of 0."""
_WIDEST = 6.0
"""Focal lengths from the middle of a picture to its edge, at most: a field of view of 161 degrees."""
_UNTURNED = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


class Lens(NamedTuple):
    """What makes the raw picture differ from the rectified one: D, K and R of a CameraInfo."""

    model: str
    coefficients: tuple[float, ...]
    pinhole: Camera
    rotation: tuple[float, ...] = _UNTURNED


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
    lens: Lens | None = None
    window: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)
    """The part of the sensor that the picture shows: x, y, width and height, as shares."""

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
        model: str = "",
        d: Sequence[float] = (),
        r: Sequence[float] = (),
    ) -> Camera:
        """From the fields of a CameraInfo; `roi` is x_offset, y_offset, width, height."""
        bin_x, bin_y = (max(int(factor), 1) for factor in binning)
        left, top, across, down = map(int, roi)
        across, down = across or int(width), down or int(height)

        def pinhole(*numbers: float) -> Camera:
            fx, fy, cx, cy = map(float, numbers)
            centre = (cx - left) / bin_x, (cy - top) / bin_y
            return cls(across // bin_x, down // bin_y, fx / bin_x, fy / bin_y, *centre)

        raw = pinhole(k[0], k[4], k[2], k[5])
        model, lens = model.strip().lower() or "plumb_bob", None
        # A fisheye without coefficients is still no pinhole.
        if k[0] > 0 and (model == FISHEYE or not all(abs(number) < _NO_DISTORTION for number in d)):
            lens = Lens(model, tuple(map(float, d)), raw, tuple(map(float, r)) if any(r) else _UNTURNED)
        window = (
            (left / width, top / height, across / width, down / height) if width and height else cls.window
        )
        rectified = pinhole(p[0], p[5], p[2], p[6]) if p[0] > 0 else raw
        return replace(rectified, frame_id=frame_id, lens=lens, window=window)

    @property
    def calibrated(self) -> bool:
        return self.fx > 0 and self.fy > 0 and math.isfinite(self.fx + self.fy + self.cx + self.cy)

    @property
    def matrix(self) -> NDArray[np.float64]:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def resized(self, width: int, height: int) -> Camera:
        """The same view at another resolution. Another aspect ratio is an `InputError`."""
        is_same = (width, height) == (self.width, self.height) or not self.width or not self.height
        x, y = (1.0, 1.0) if is_same else (width / self.width, height / self.height)
        if abs(x / y - 1) > ASPECT_TOLERANCE:
            raise InputError(
                f"camera_info is for {self.width}x{self.height}, which does not scale to {width}x{height}; "
                "use the camera_info of this image"
            )
        return self.scaled(x, y, width, height)

    def scaled(self, x: float, y: float, width: int, height: int) -> Camera:
        """For a picture that is stretched by these factors, and then has this size."""
        cx, cy = self.cx * x + (x - 1) / 2, self.cy * y + (y - 1) / 2
        lens = self.lens and self.lens._replace(pinhole=self.lens.pinhole.scaled(x, y, width, height))
        return Camera(width, height, self.fx * x, self.fy * y, cx, cy, self.frame_id, lens, self.window)

    def turned(self, turns: int) -> Camera:
        """For the rectified picture after so many quarter turns clockwise."""
        c = self
        for _ in range(turns):
            c = Camera(c.height, c.width, c.fy, c.fx, c.height - 1 - c.cy, c.cx, c.frame_id)
        return c

    def check(self, centre_tolerance: float) -> None:
        """Refuse a matrix that cannot be this picture's, such as one for another resolution.

        That moves the principal point the same way along both axes, so half the tolerance then tells.
        """
        if not self.calibrated:
            raise InputError("the camera is uncalibrated: camera_info has no focal length")
        own, (left, top, across, down) = self.lens.pinhole if self.lens else self, self.window
        x = left + across * (own.cx + 0.5) / self.width - 0.5
        y = top + down * (own.cy + 0.5) / self.height - 0.5
        is_scaled = x * y > 0 and min(abs(x), abs(y)) > centre_tolerance / 2
        if is_scaled or not max(abs(x), abs(y)) <= centre_tolerance:
            raise InputError(
                f"camera_info has its centre at ({own.cx:.0f}, {own.cy:.0f}) in a picture of "
                f"{self.width}x{self.height}, so its matrix is for another resolution; calibrate at this "
                "one, or raise centre_tolerance for a picture that is cropped off centre"
            )
        if not (_WIDEST * own.fx > self.width / 2 and _WIDEST * own.fy > self.height / 2):
            raise InputError(f"camera_info has a focal length of {own.fx:.3g}, which is not in pixels")

    def lift(self, u: ArrayLike, v: ArrayLike, depth_m: ArrayLike) -> NDArray[np.float64]:
        """The points [..., 3] seen at columns `u` and rows `v`."""
        x, y = (np.asarray(u) - self.cx) / self.fx, (np.asarray(v) - self.cy) / self.fy
        return np.stack(np.broadcast_arrays(x * depth_m, y * depth_m, depth_m), axis=-1)

    def project(self, points: ArrayLike) -> NDArray[np.float64]:
        """The pixels [..., 2] of points in front of the camera."""
        xyz = np.asarray(points)
        return xyz[..., :2] / xyz[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)
