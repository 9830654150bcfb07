"""Which topics of a bag belong to one camera."""

from __future__ import annotations

import logging
import re
from dataclasses import dataclass
from os.path import commonpath
from typing import Any

from lkcat.errors import InputError
from lkcat.messages.cloud import CLOUD_TYPE
from lkcat.messages.decode import COSTMAP_TYPE, base_topic
from lkcat.messages.depth import DEPTH_KINDS
from lkcat.scene.geometry.transforms import frame_name
from lkcat.sources.bag import Bag

log = logging.getLogger(__name__)

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_OF_A_CAMERA = re.compile("optical|cam|depth|stereo|kinect|zed|oak")
_OF_A_LIDAR_OR_MAP = re.compile("lidar|laser|scan|velodyne|ouster|livox|map|odom|obstacle")


@dataclass(frozen=True)
class Topics:
    """Topic names. As a wish, empty means "choose" and "none" means "do without"."""

    image: str = ""
    depth: str = ""
    camera_info: str = ""
    boxes: str = ""
    """Only read when it is named: a bag may well hold lkcat's own detections."""
    transforms: tuple[str, ...] = ()
    depth_camera_info: str = ""
    costmap: str = ""

    @property
    def for_the_picture(self) -> Topics:
        """Only those that rectify it and turn it upright."""
        return Topics(self.image, camera_info=self.camera_info, transforms=self.transforms)


def of_type(bag: Bag, *types: str) -> list[str]:
    return sorted(name for name, topic in bag.topics.items() if topic.type in types)


def holds_depth(name: str, message: Any) -> bool:
    """16-bit grey is depth or infrared, and only the topic's name tells which."""
    encoding, name = _encoding(message), name.lower()
    if "compresseddepth" in encoding or any(kind in encoding for kind in DEPTH_KINDS if kind != "mono16"):
        return not re.search(r"(^|[/_])(ir|infra|infrared|thermal)\d?($|[/_])", name) or "depth" in name
    return "mono16" in encoding and bool(re.search(r"depth(?!.*/(ir|infra))", name))


def choose_topics(bag: Bag, wish: Topics | None = None) -> Topics:
    """Check the topics that were named and choose the others. A choice among cameras is announced."""
    wish = wish or Topics()
    images = of_type(bag, *IMAGE_TYPES)
    infos = of_type(bag, "sensor_msgs/msg/CameraInfo")
    clouds = of_type(bag, CLOUD_TYPE)
    firsts = {name: bag.first(name) for name in images + infos + clouds}
    depths = [name for name in images if holds_depth(name, firsts[name])]
    colours = [name for name in images if name not in depths]

    def likely_colour(name: str) -> tuple[Any, ...]:
        drawn = re.search(r"debug|overlay|annotated|mask|(^|/)depth/", name.lower())
        encoding = _encoding(firsts[name])
        return not drawn, "mono" not in encoding, "compressed" not in name, bag.counts[name]

    if not (wish.image or colours):
        found = ", ".join(f"{name} ({topic.type})" for name, topic in sorted(bag.topics.items())[:20])
        raise InputError(f"{bag.path} has no colour or grey image topic; it has {found}")
    image = _named(bag, wish.image, images, "image") if wish.image else max(colours, key=likely_colour)
    if not wish.image and (others := [name for name in colours if not name.startswith(image)]):
        log.warning("%s: reading %s; --topic chooses %s", bag.path, image, " or ".join(others))

    def nearness(name: str, to: str = image) -> tuple[Any, ...]:
        same_view = _frame_id(firsts[name]) == _frame_id(firsts[to])
        aligned = bool(re.search("aligned|registered", name))
        shared = len(commonpath([frame_name(name), frame_name(to)]))
        lossless = "jpeg" not in _encoding(firsts[name])
        is_image = name in depths
        return same_view, lossless, same_view and is_image, aligned and is_image, shared, is_image, -len(name)

    def pick(name: str, allowed: list[str], likely: list[str], what: str, to: str = image) -> str:
        if name.strip().lower() == "none":
            return ""
        chosen = max(likely, key=lambda other: nearness(other, to), default="")
        return _named(bag, name, allowed, what) if name else chosen

    def is_this_cameras(cloud: str) -> bool:
        words = f"{cloud} {_frame_id(firsts[cloud])}".lower()
        is_near = _OF_A_CAMERA.search(words) or commonpath([frame_name(cloud), frame_name(image)])
        return nearness(cloud)[0] or bool(is_near and not _OF_A_LIDAR_OR_MAP.search(words))

    likely = [*(name for name in depths if name != image), *filter(is_this_cameras, clouds)]
    depth = pick(wish.depth, images + clouds, likely, "image or cloud")
    # A calibration beside the depth topic is that of depth, unless the image lies there too.
    own = [name for name in infos if depth in images and _beside(name, depth) and not _beside(name, image)]
    camera_info = pick(wish.camera_info, infos, _of_colour(infos, own, firsts, image), "camera_info")
    if depth in images and _frame_id(firsts[depth]) != _frame_id(firsts[image]):
        own = own or [name for name in infos if nearness(name, depth)[0]]
    transforms = [name for name in of_type(bag, *TF_TYPES) if re.search(r"(^|/)tf(_static)?$", name)]
    return Topics(
        image,
        depth,
        camera_info,
        pick(wish.boxes, of_type(bag, "vision_msgs/msg/Detection2DArray"), [], "Detection2DArray"),
        tuple(_own_tree(transforms, image)),
        pick(wish.depth_camera_info, infos, [n for n in own if n != camera_info], "camera_info", depth),
        pick(wish.costmap, grids := of_type(bag, COSTMAP_TYPE), _best_grids(grids), "OccupancyGrid"),
    )


def _best_grids(names: list[str]) -> list[str]:
    """Nav2's global costmap, or else any costmap, or else the map."""
    endings = ("global_costmap/costmap", "/costmap", "/map")
    return next(filter(None, ([name for name in names if f"/{name}".endswith(end)] for end in endings)), [])


def _beside(info: str, image: str) -> bool:
    """As image_transport pairs them: /camera/depth/camera_info with /camera/depth/image_raw/compressed."""
    raw = frame_name(base_topic(image))
    return frame_name(info).rpartition("/")[0] in (raw.rpartition("/")[0], raw)


def _of_colour(infos: list[str], of_depth: list[str], firsts: dict[str, Any], image: str) -> list[str]:
    """Never that of an unaligned depth sensor, whose matrix would place everything wrongly."""
    return [n for n in infos if n not in of_depth or _frame_id(firsts[n]) in ("", _frame_id(firsts[image]))]


def _own_tree(transforms: list[str], image: str) -> list[str]:
    """Robots that each have their own /NAME/tf use the same frame names, and must not be mixed."""
    own = [
        name
        for name in transforms
        if frame_name(image).startswith(re.sub("tf(_static)?$", "", frame_name(name)))
    ]
    return own or transforms


def _named(bag: Bag, typed: str, allowed: list[str], what: str) -> str:
    """The topic as it is in the bag, also when it is typed without its first slash or its transport."""
    for ending in ("", "/compressedDepth", "/compressed"):
        for name in allowed:
            if frame_name(name) == frame_name(typed).rstrip("/") + ending:
                return name
    present = f"its {what} topics are {', '.join(allowed)}" if allowed else f"it has no {what} topic at all"
    raise InputError(f"{bag.path} has no {what} messages on {typed!r}; {present}")


def _encoding(message: Any) -> str:
    return str(getattr(message, "encoding", getattr(message, "format", ""))).lower()


def _frame_id(message: Any) -> str:
    return frame_name(message.header.frame_id) if message else ""
