"""The node's own settings, beside the engine's groups. Each of them is a ROS parameter."""

from __future__ import annotations

from dataclasses import dataclass, fields

from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.validate_full_topic_name import validate_full_topic_name

from lkcat.engine import EngineSettings
from lkcat.errors import SettingError
from lkcat.settings import setting

AUTO = "auto"
_TRANSPORTS = ("auto", "raw", "compressed")


@dataclass(frozen=True)
class NodeSettings(EngineSettings):
    model: str = setting("", "The model's file, or office. Required.")
    create_model: bool = setting(False, "Start with no categories when that file does not exist yet.")
    autostart: bool = setting(True, "Configure and activate at start, and exit if that fails.")
    image_topic: str = setting("image", "The colour or grey camera topic.")
    depth_topic: str = setting("depth", "A depth image or a PointCloud2; empty for none.")
    camera_info_topic: str = setting("camera_info", "The calibration of the image; empty for none.")
    depth_camera_info_topic: str = setting(
        AUTO, "The calibration of the depth image; auto for the one beside it, empty for none."
    )
    tf_topic: str = setting(
        AUTO,
        "Transforms, with TOPIC_static; auto for the tf that is nearest in the namespace, empty for none.",
    )
    costmap_topic: str = setting(
        AUTO,
        "An OccupancyGrid for approach poses; auto for global_costmap/costmap or else map, empty for none.",
    )
    boxes_topic: str = setting("boxes", "A Detection2DArray from another node; empty for none.")
    image_transport: str = setting(
        "auto", "With auto, TOPIC/compressed is used while TOPIC has no publisher.", choices=_TRANSPORTS
    )
    depth_transport: str = setting("auto", "The same for TOPIC/compressedDepth.", choices=_TRANSPORTS)
    reliability: str = setting(
        "auto",
        "QoS of the camera's topics; auto is reliable while all their publishers are.",
        choices=("auto", "reliable", "best_effort"),
    )
    silence_warning: float = setting(5.0, "Seconds without a message before the node says why.", 0.5, 3600)
    on_demand: bool = setting(False, "Recognise only for a goal, a request or the console.")
    threads: int = setting(0, "Most threads for recognition; 0 for LKCAT_THREADS or all cores.", 0, 1024)
    console_port: int = setting(0, "Port of the web console; 0 for none.", 0, 65535)
    console_host: str = setting("127.0.0.1", "Address of the console; beyond loopback it needs a token.")
    console_token: str = setting("", "The console's secret.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in (field.name for field in fields(self) if field.name.endswith("_topic")):
            topic = getattr(self, name)
            try:
                if topic or name == "image_topic":
                    validate_full_topic_name(expand_topic_name(topic, "node", "/"))
            except (NameValidationException, ValueError):
                raise SettingError(
                    f"{name} must be a topic name such as /camera/image, not {topic!r}"
                ) from None


READ_AT_CONFIGURE = ("model", "create_model", "autostart", "map_file")
"""All other settings take effect at once."""
