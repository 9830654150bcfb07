import numpy as np
import pytest

from lkcat.errors import InputError
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.sensors.frame import to_metres

K = [600, 0, 320, 0, 600, 240, 0, 0, 1]
P = [500, 0, 320, 0, 0, 500, 240, 0, 0, 0, 1, 0]


def test_the_unit_follows_the_type():
    assert to_metres(np.array([[1500]], np.uint16)) == pytest.approx(1.5)
    assert to_metres(np.array([[1.5]], np.float32), 0.0002) == pytest.approx(1.5)
    assert to_metres(np.array([[7500]], np.uint16), 0.0002) == pytest.approx(1.5)
    assert np.isnan(to_metres(np.array([[0, -1, np.inf, -np.inf, np.nan]], np.float32))).all()


def test_k_serves_when_p_is_zero():
    assert Camera.from_info(640, 480, K, P).fx == 500
    assert Camera.from_info(640, 480, K, [0] * 12).fx == 600
    assert not Camera.from_info(640, 480, [0] * 9, [0] * 12).calibrated


def test_the_offset_goes_before_the_binning():
    camera = Camera.from_info(640, 480, K, [0] * 12, (2, 2), (100, 0, 400, 480))
    assert (camera.fx, camera.cx, camera.width, camera.height) == (300, 110, 200, 240)


def test_only_the_same_aspect_ratio_is_rescaled():
    camera = Camera(640, 480, 500, 500, 319.5, 239.5)
    assert camera.resized(320, 240) == Camera(320, 240, 250, 250, 159.5, 119.5)
    with pytest.raises(InputError, match=r"640x480.*640x360"):
        camera.resized(640, 360)


def test_points_are_in_the_optical_frame():
    camera = Camera.from_info(640, 480, K, P)
    assert camera.lift(420, 240, 2.0) == pytest.approx([0.4, 0, 2])
    assert camera.project([0.4, 0, 2]) == pytest.approx([420, 240])
