"""The fields of the message types that lkcat uses and that a machine without ROS does not know."""

DEFINITIONS = {
    "lkcat_ros/msg/Category": (
        "std_msgs/Header header",
        "string category",
        "string best",
        "float32 confidence",
        "string[] categories",
        "float32[] scores",
        "sensor_msgs/RegionOfInterest box",
    ),
    "tf2_msgs/msg/TFMessage": ("geometry_msgs/TransformStamped[] transforms",),
    "vision_msgs/msg/Point2D": ("float64 x", "float64 y"),
    "vision_msgs/msg/Pose2D": ("vision_msgs/Point2D position", "float64 theta"),
    "vision_msgs/msg/BoundingBox2D": ("vision_msgs/Pose2D center", "float64 size_x", "float64 size_y"),
    "vision_msgs/msg/BoundingBox3D": ("geometry_msgs/Pose center", "geometry_msgs/Vector3 size"),
    "vision_msgs/msg/ObjectHypothesis": ("string class_id", "float64 score"),
    "vision_msgs/msg/ObjectHypothesisWithPose": (
        "vision_msgs/ObjectHypothesis hypothesis",
        "geometry_msgs/PoseWithCovariance pose",
    ),
}
for _space in ("2D", "3D"):
    DEFINITIONS[f"vision_msgs/msg/Detection{_space}"] = (
        "std_msgs/Header header",
        "vision_msgs/ObjectHypothesisWithPose[] results",
        f"vision_msgs/BoundingBox{_space} bbox",
        "string id",
    )
    DEFINITIONS[f"vision_msgs/msg/Detection{_space}Array"] = (
        "std_msgs/Header header",
        f"vision_msgs/Detection{_space}[] detections",
    )
