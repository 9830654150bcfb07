"""From a camera's picture to that of a pinhole at the same place, by OpenCV's camera models."""

from __future__ import annotations

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lkcat.errors import InputError
from lkcat.pictures.box import Box
from lkcat.pictures.pixels import Image, Metres
from lkcat.scene.geometry.camera import FISHEYE, Camera, Lens

_COEFFICIENTS = {"plumb_bob": 14, "rational_polynomial": 14, FISHEYE: 4}
"""How many OpenCV's model has. Those that a CameraInfo leaves out are 0."""
_LEAST_ZOOM = 0.8
"""A wide lens loses its rim before the middle of its picture shrinks by more."""


def _lens(camera: Camera) -> Lens:
    return camera.lens or Lens("plumb_bob", (), camera)


def _arrays(lens: Lens) -> tuple[NDArray, NDArray, NDArray]:
    """K, D and R as OpenCV takes them."""
    if lens.model not in _COEFFICIENTS:
        raise InputError(
            f"camera_info has the distortion model {lens.model[:40]!r}, and not one of "
            f"{', '.join(_COEFFICIENTS)}; use a rectified topic"
        )
    count, rotation = _COEFFICIENTS[lens.model], np.reshape(lens.rotation, (3, 3))
    coefficients = np.array((lens.coefficients + (0.0,) * count)[:count])
    if not (np.isfinite(coefficients).all() and np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01)):
        raise InputError(
            "the distortion or rectification in camera_info makes no sense; calibrate the camera"
        )
    return lens.pinhole.matrix, coefficients, rotation


def rectified_points(pixels: NDArray, source: Camera, target: Camera) -> NDArray[np.float64]:
    """Where pixels [n, 2] of the source's picture lie in that of the pinhole `target`."""
    lens = _lens(source)
    k, d, r = _arrays(lens)
    undistort = cv2.fisheye.undistortPoints if lens.model == FISHEYE else cv2.undistortPoints
    return np.reshape(undistort(np.array([pixels], float), k, d, R=r, P=target.matrix), (-1, 2))


def pinhole_for(camera: Camera) -> Camera:
    """A pinhole with a picture of the same size, which takes in the middle of each edge of the raw one."""
    raw, (x, y) = _lens(camera).pinhole, ((camera.width - 1) / 2, (camera.height - 1) / 2)
    middle, *edges = rectified_points(np.array([(x, y), (0, y), (2 * x, y), (x, 0), (x, 2 * y)]), camera, raw)
    reach = np.abs(np.subtract(edges, middle)) / (max(x, 1), max(y, 1))
    zoom = float(np.clip(1 / np.nan_to_num(reach.max(), nan=np.inf), _LEAST_ZOOM, 1))
    cx, cy = ((x, y) + zoom * (np.array([raw.cx, raw.cy]) - middle)).tolist()
    return Camera(camera.width, camera.height, zoom * raw.fx, zoom * raw.fy, cx, cy, camera.frame_id)


def _source_pixels(source: Camera, target: Camera) -> tuple[NDArray, NDArray]:
    """For each pixel of the pinhole `target`, its column and its row in the source's picture."""
    lens = _lens(source)
    make = cv2.fisheye.initUndistortRectifyMap if lens.model == FISHEYE else cv2.initUndistortRectifyMap
    return make(*_arrays(lens), target.matrix, (target.width, target.height), cv2.CV_32FC1)


@lru_cache(4)
def nearest_pixels(source: Camera, target: Camera) -> NDArray[np.int16]:
    """The same as whole numbers, rows x columns x 2."""
    return np.rint(np.dstack(_source_pixels(source, target))).clip(-1, 2**15 - 1).astype(np.int16)


@lru_cache(16)
def _fixed_point(source: Camera, target: Camera) -> tuple[NDArray, NDArray]:
    """Tables with which OpenCV interpolates nearly twice as fast."""
    return cv2.convertMaps(*_source_pixels(source, target), cv2.CV_16SC2)


def rectify(image: Image, source: Camera, target: Camera, box: Box) -> Image:
    """A box of the picture that `target` would take. Beyond the source's picture its edge goes on."""
    whole, part = (table[box.slices] for table in _fixed_point(source, target))
    return np.asarray(
        cv2.remap(image, whole, part, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8
    )


def rectify_depth(depth_m: Metres, source: Camera, target: Camera) -> Metres:
    """Each pixel takes the nearest one, since a mean across an edge would float in the air."""
    pixels = nearest_pixels(source, target)
    rectified = cv2.remap(depth_m, pixels, np.empty(0), cv2.INTER_NEAREST, borderValue=np.nan)
    return np.asarray(rectified, np.float32)
