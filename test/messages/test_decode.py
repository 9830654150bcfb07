import math
from types import SimpleNamespace as Fields

import numpy as np

from lkcat.messages.decode import decode_boxes, decode_camera, decode_transforms
from lkcat.messages.typestore import make
from lkcat.pictures.box import Box
from lkcat.scene.geometry.camera import Camera
from lkcat.scene.geometry.transforms import Transform
from lkcat.sources.recording import header, transforms_message

K = [600, 0, 320, 0, 600, 240, 0, 0, 1]


def test_camera_info_with_only_k_binning_and_a_window():
    roi = make("sensor_msgs/msg/RegionOfInterest", x_offset=100, y_offset=40, width=400, height=300)
    fields = {
        "width": 640,
        "height": 480,
        "distortion_model": "",
        "binning_x": 2,
        "binning_y": 2,
        "roi": roi,
        "header": header(1, "eye"),
    }
    expected = Camera(200, 150, 300, 300, 110, 100, "eye", window=(100 / 640, 40 / 480, 400 / 640, 300 / 480))
    assert decode_camera(make("sensor_msgs/msg/CameraInfo", k=K, **fields)) == expected
    assert decode_camera(Fields(K=K, P=np.zeros(12), D=[], R=np.zeros(9), **fields)) == expected
    assert not decode_camera(make("sensor_msgs/msg/CameraInfo")).calibrated


def test_transforms_keep_their_own_stamps():
    links = [
        Transform(stamp, "a", f"b{stamp}", (1, 2, 3), (0, 0.6, 0, 0.8), True) for stamp in (5, 2 * 10**18)
    ]
    assert decode_transforms(transforms_message(links), static=True) == links


def test_boxes_of_old_and_new_vision_msgs_turned_and_invalid():
    def found(centre, width=40, height=20):
        return Fields(bbox=Fields(center=centre, size_x=width, size_y=height), results=[])

    new = Fields(position=Fields(x=100, y=50), theta=0)
    old, turned = Fields(x=100, y=50, theta=0), Fields(x=100, y=50, theta=math.pi / 2)
    detections = [found(new), found(old), found(turned), found(new, 0), found(new, math.nan)]
    boxes = decode_boxes(Fields(header=header(7, ""), detections=detections))
    assert boxes.stamp == 7
    assert boxes.boxes == (Box(80, 40, 40, 20), Box(80, 40, 40, 20), Box(90, 30, 20, 40))


def test_a_box_keeps_its_likeliest_label_that_is_a_name():
    def found(**scores):
        results = [Fields(hypothesis=Fields(class_id=name, score=score)) for name, score in scores.items()]
        return Fields(bbox=Fields(center=Fields(x=9, y=9, theta=0), size_x=4, size_y=4), results=results)

    detections = [
        found(cup=0.2, bowl=0.7),
        found(**{"41": 0.9, "": 1}),
        found(Unknown=1),
        found(pen=math.nan),
    ]
    assert decode_boxes(Fields(header=header(7, ""), detections=detections)).labels == (
        ("bowl", 0.7),
        None,
        None,
        ("pen", 1),
    )
