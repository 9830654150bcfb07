"""The node: `ros2 launch lkcat_ros lkcat.launch.py model:=office params_file:=realsense`."""

import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

# Argument: parameter, type, description. An empty argument leaves the parameter to the file.
OVERRIDES = {
    "model": ("model", str, "The model's file, or office."),
    "create_model": ("create_model", bool, "Start with no categories when that file does not exist yet."),
    "image": ("image_topic", str, "The colour or grey camera topic."),
    "depth": ("depth_topic", str, "The topic of depth that is aligned to the image."),
    "camera_info": ("camera_info_topic", str, "The topic of the image's calibration."),
    "boxes": ("boxes_topic", str, "The topic of another node's Detection2DArray."),
    "target_frame": ("scene.target_frame", str, "The frame of the poses."),
    "console_port": ("console_port", int, "The port of the web console."),
    "autostart": ("autostart", bool, "With false, a lifecycle manager configures and activates the node."),
    "use_sim_time": ("use_sim_time", bool, "Follow /clock."),
}


def parameter_file(given):
    shipped = {
        file.stem: file for file in Path(get_package_share_directory("lkcat_ros"), "config").glob("*.yaml")
    }
    file = Path(os.path.expanduser(given))  # noqa: PTH111  pathlib's raises on a typo such as ~config/x.
    file = file if file.is_file() else shipped.get(given.lower().removesuffix(".yaml"))
    if file is None:  # launch_ros would only warn, and start the node without it.
        raise FileNotFoundError(f"params_file {given} is no file, nor one of {', '.join(sorted(shipped))}")
    return str(file)


def node(context):
    given = context.launch_configurations
    overrides = {
        parameter: ParameterValue(LaunchConfiguration(argument), value_type=kind)
        for argument, (parameter, kind, _) in OVERRIDES.items()
        if given[argument]
    }
    return [
        Node(
            package="lkcat_ros",
            executable="categorizer",
            name="lkcat",
            namespace=given["namespace"],
            parameters=[parameter_file(given["params_file"]), overrides],
            output="screen",
        )
    ]


def generate_launch_description():
    arguments = {name: ("", description) for name, (_, _, description) in OVERRIDES.items()} | {
        "namespace": ("", "The node's namespace."),
        "params_file": ("lkcat", "A parameter file, or realsense, oak_d, usb_cam or gazebo."),
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=node)])
