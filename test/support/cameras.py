"""One RGB-D picture of a pinhole camera, as other cameras would have delivered it.

The lenses are written out here and inverted by iteration, so that the tests do not rest on OpenCV's.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from lkcat.messages import decode
from lkcat.messages.typestore import make
from lkcat.scene.geometry.camera import Camera, Lens
from lkcat.scene.geometry.rigid import move, rigid
from lkcat.scene.geometry.transforms import Transform
from lkcat.scene.sensors.frame import DepthCamera
from lkcat.scene.stamps import SECOND
from lkcat.sources.recording import BagWriter, camera_message, header, image_message, transforms_message

OPTICAL, DEPTH_OPTICAL, START = "color_optical", "depth_optical", 1000 * SECOND
LENSES = {
    "plumb_bob": (-0.28, 0.08, 0.002, -0.001, 0.0),
    "rational_polynomial": (0.5, -0.2, 0.001, 0.001, 0.05, 0.8, -0.1, 0.04),
    "equidistant": (-0.02, 0.01, 0.0, 0.0),
}
BESIDE = rigid((0.05, 0.01, 0.0), (0.004, -0.01, 0.006, 1))
"""The pose of an unaligned sensor in the optical frame."""


def distorted(x, y, model, d):
    if model == "equidistant":
        radius = np.maximum(np.hypot(x, y), 1e-9)
        angle = np.arctan(radius)
        gain = angle * (1 + sum(k * angle ** (2 * power) for power, k in enumerate(d, 1))) / radius
        return x * gain, y * gain
    (k1, k2, p1, p2, k3, k4, k5, k6), r = (*d, 0, 0, 0)[:8], x * x + y * y
    gain = (1 + r * (k1 + r * (k2 + r * k3))) / (1 + r * (k4 + r * (k5 + r * k6)))
    return x * gain + 2 * p1 * x * y + p2 * (r + 2 * x * x), y * gain + p1 * (r + 2 * y * y) + 2 * p2 * x * y


def through_lens(array, camera, model, interpolation=cv2.INTER_LINEAR):
    v, u = np.indices(array.shape[:2])
    wanted = np.array([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy])
    ray = wanted.copy()
    for _ in range(25):
        ray = np.clip(ray + wanted - distorted(*ray, model, LENSES[model]), -3, 3)
    x, y = np.float32([ray[0] * camera.fx + camera.cx, ray[1] * camera.fy + camera.cy])
    return cv2.remap(array, x, y, interpolation)


def points_of(depth, camera):
    v, u = np.indices(depth.shape)
    return camera.lift(u, v, depth).astype(np.float32)


@dataclass(frozen=True)
class Capture:
    """What a driver publishes of a still scene. `pose` is that of the optical frame in `map`."""

    image: np.ndarray
    depth: np.ndarray
    """Metres, or points."""
    camera: Camera
    pose: np.ndarray
    depth_camera: Camera | None = None
    depth_frame: str = OPTICAL
    image_name: str = "image_raw"
    depth_name: str = "image_raw"

    def with_lens(self, model):
        depth = through_lens(self.depth, self.camera, model, cv2.INTER_NEAREST)
        camera = replace(self.camera, lens=Lens(model, LENSES[model], self.camera))
        return replace(self, image=through_lens(self.image, self.camera, model), depth=depth, camera=camera)

    def like_oak_d(self):
        """The picture is raw and its depth rectified, under one frame and both as image_raw."""
        return replace(self.with_lens("rational_polynomial"), depth=self.depth, depth_camera=self.camera)

    def rectified_by_image_proc(self):
        """The camera_info still has the lens."""
        camera = replace(self.camera, lens=Lens("plumb_bob", LENSES["plumb_bob"], self.camera))
        return replace(self, camera=camera, image_name="image_rect_color", depth_name="image_rect")

    def binned(self):
        """A window of the sensor at half the resolution."""
        part = np.s_[self.camera.height // 20 :, self.camera.width // 10 :]
        image = cv2.resize(self.image[part], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return replace(self, image=image, depth=self.depth[part][::2, ::2])

    def unaligned(self, model=None):
        """From a sensor beside it, with a wider view of another shape."""
        c = self.camera
        own = Camera(c.width * 53 // 40, c.height, 0.85 * c.fx, 0.85 * c.fy, c.cx * 53 / 40 + 3, c.cy - 2)
        fine = cv2.resize(self.depth, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        points = move(np.linalg.inv(BESIDE), points_of(fine, c.resized(*fine.shape[::-1]))[fine > 0])
        u, v = np.rint(own.project(points)).astype(int).T
        inside, depth = (
            (u >= 0) & (u < own.width) & (v >= 0) & (v < own.height),
            np.full(own.height * own.width, np.inf),
        )
        np.minimum.at(depth, (v * own.width + u)[inside], points[inside, 2])
        depth = np.float32(np.where(np.isfinite(depth), depth, np.nan)).reshape(own.height, own.width)
        if model:
            depth = through_lens(depth, own, model, cv2.INTER_NEAREST)
            own = replace(own, lens=Lens(model, LENSES[model], own))
        return replace(self, depth=depth, depth_camera=own, depth_frame=DEPTH_OPTICAL)

    def as_cloud(self, organised=True, voxel=0.0):
        """An unorganised one is shuffled, and given in the other sensor's frame."""
        points = points_of(self.depth, self.camera)
        if organised:
            return replace(self, depth=points, depth_name="points")
        points = np.random.default_rng(0).permutation(move(np.linalg.inv(BESIDE), points[self.depth > 0]))
        if voxel:
            _, cell = np.unique(np.floor(points / voxel).astype(int) @ (1, 2**12, 2**24), return_inverse=True)
            points = np.transpose([np.bincount(cell, axis) / np.bincount(cell) for axis in points.T])
        return replace(self, depth=np.float32(points)[None], depth_frame=DEPTH_OPTICAL, depth_name="points")

    def rolled(self, degrees):
        """The camera is rolled to the right, so its picture turns anticlockwise."""
        capture, c = self, self.camera
        for _ in range(degrees // 90):
            c = Camera(c.height, c.width, c.fy, c.fx, c.cy, c.width - 1 - c.cx)
            image, depth = (np.ascontiguousarray(np.rot90(a)) for a in (capture.image, capture.depth))
            pose = capture.pose @ rigid((0, 0, 0), (0, 0, 1, 1))
            capture = replace(capture, image=image, depth=depth, camera=c, pose=pose)
        return capture

    def topics(self, stamp, noise=None):
        """The messages of one frame, by topic."""
        links = [
            Transform.from_matrix(stamp, "map", OPTICAL, self.pose, static=True),
            Transform.from_matrix(stamp, OPTICAL, DEPTH_OPTICAL, BESIDE, static=True),
        ]
        info = camera_message(replace(self.camera, frame_id=OPTICAL), stamp)
        if self.image.shape[1] != self.camera.width:
            info.binning_x = info.binning_y = 2
            info.roi.x_offset, info.roi.y_offset = self.camera.width // 10, self.camera.height // 20
            info.roi.height, info.roi.width = (2 * side for side in self.image.shape[:2])
        messages = {"/tf_static": transforms_message(links), "/camera/color/camera_info": info}
        if self.depth_camera:
            own = replace(self.depth_camera, frame_id=self.depth_frame)
            messages["/camera/depth/camera_info"] = camera_message(own, stamp)
        if self.depth.ndim == 3:
            depth = cloud_message(self.depth, stamp, self.depth_frame)
        else:
            millimetres = np.rint(np.nan_to_num(self.depth) * 1000).astype(np.uint16)
            depth = image_message(millimetres, "16UC1", stamp, self.depth_frame)
        image = (
            self.image
            if noise is None
            else np.uint8(np.clip(self.image + noise.integers(-2, 3, self.image.shape), 0, 255))
        )
        return messages | {
            f"/camera/depth/{self.depth_name}": depth,
            f"/camera/color/{self.image_name}": image_message(image, "bgr8", stamp, OPTICAL),
        }

    def bag(self, path, frames=20, rate=10):
        noise = np.random.default_rng(0)
        with BagWriter(path) as writer:
            for stamp in range(START, START + frames * SECOND // rate, SECOND // rate):
                for order, (topic, message) in enumerate(self.topics(stamp, noise).items()):
                    writer.write(topic, message, stamp + order)
        return path

    def messages(self, stamp=START):
        return decoded(self.topics(stamp))


def decoded(topics):
    """As a pipeline takes them."""
    tf, info, *own, depth, image = topics.items()
    return [
        *decode.decode_transforms(tf[1], static=True),
        decode.decode_camera(info[1]),
        *(DepthCamera(decode.decode_camera(message)) for _, message in own),
        decode.decode_depth(depth[1], topic=depth[0]),
        decode.decode_frame(image[1], topic=image[0]),
    ]


def cloud_message(points, stamp=0, frame_id="", layout=None, padding=0):
    """By default as the RealSense driver lays a point out: x, y, z, a gap, and its colour."""
    layout = np.dtype(layout or [("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("gap", "<f4"), ("rgb", "<f4")])
    packed = np.zeros(points.shape[:2], layout)
    for name, axis in zip("xyz", np.moveaxis(points, -1, 0), strict=True):
        packed[name] = axis
    data = np.pad(packed.view(np.uint8), ((0, 0), (0, padding)))
    datatypes = {"u1": 2, "i2": 3, "f4": 7, "f8": 8}
    fields = [
        make(
            "sensor_msgs/msg/PointField", name=name, offset=offset, datatype=datatypes[kind.str[1:]], count=1
        )
        for name, (kind, offset) in layout.fields.items()
    ]
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header(stamp, frame_id),
        height=len(packed),
        width=packed.shape[1],
        fields=fields,
        is_bigendian=layout["x"].byteorder == ">",
        point_step=layout.itemsize,
        row_step=data.shape[1],
        data=data.ravel(),
    )


VARIANTS = {
    **{model: lambda capture, model=model: capture.with_lens(model) for model in LENSES},
    "already rectified": Capture.rectified_by_image_proc,
    "rectified depth, raw colour": Capture.like_oak_d,
    "binning and ROI, with a lens": lambda capture: capture.with_lens("plumb_bob").binned(),
    "unaligned": Capture.unaligned,
    "unaligned, with a lens": lambda capture: capture.unaligned("rational_polynomial"),
    "organised cloud": Capture.as_cloud,
    "unorganised cloud": lambda capture: capture.as_cloud(organised=False),
    "cloud of 5 mm voxels": lambda capture: capture.as_cloud(organised=False, voxel=0.005),
    **{f"rolled by {d}": lambda capture, d=d: capture.rolled(d) for d in (90, 180, 270)},
    "rolled, fisheye, unaligned": lambda capture: replace(
        capture.rolled(90).unaligned(),
        **{name: getattr(capture.rolled(90).with_lens("equidistant"), name) for name in ("image", "camera")},
    ),
}
