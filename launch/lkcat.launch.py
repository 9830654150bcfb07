"""The node: `ros2 launch lkcat_ros lkcat.launch.py model:=office params_file:=realsense`."""

import inspect
import os
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

# Argument: parameter, type, description. An empty argument leaves the parameter to the file.
OVERRIDES = {
    "model": ("model", str, "The model's file, or office."),
    "create_model": ("create_model", bool, "Start with no categories when that file does not exist yet."),
    "image": ("image_topic", str, "The colour or grey camera topic."),
    "depth": ("depth_topic", str, "The topic of a depth image or a PointCloud2."),
    "camera_info": ("camera_info_topic", str, "The topic of the image's calibration."),
    "depth_camera_info": ("depth_camera_info_topic", str, "That of depth; by default the one beside it."),
    "tf": ("tf_topic", str, "The topic of transforms; by default the nearest tf in the namespace."),
    "boxes": ("boxes_topic", str, "The topic of another node's Detection2DArray."),
    "costmap": ("costmap_topic", str, "The topic of an OccupancyGrid; by default Nav2's."),
    "map_file": ("map_file", str, "Where the map of objects is kept between runs."),
    "target_frame": ("scene.target_frame", str, "The frame of the poses."),
    "console_port": ("console_port", int, "The port of the web console."),
    "autostart": ("autostart", bool, "With false, a lifecycle manager configures and activates the node."),
    "use_sim_time": ("use_sim_time", bool, "Follow /clock."),
}

NEVER_INHERITED = ("params_file", "autostart", "namespace")
"""Nav2 and camera drivers have arguments of these names, which mean their own nodes."""


class Enclosed(LaunchDescription):
    """Keeps its arguments apart from those of a launch file that includes it.

    launch has one set of arguments for all files. A group could confine the defaults, but an include sets
    what it passes before any action of this file runs. Just before that it asks for the declared arguments,
    which is the only moment to see what it will overwrite.
    """

    outside = passed = None

    def get_launch_arguments_with_include_launch_description_actions(self, *arguments, **options):
        caller = inspect.currentframe().f_back.f_locals
        include, context = caller.get("self"), caller.get("context")
        if isinstance(include, IncludeLaunchDescription) and isinstance(context, LaunchContext):
            self.outside = dict(context.launch_configurations)
            names = (normalize_to_list_of_substitutions(name) for name, _ in include.launch_arguments)
            self.passed = {perform_substitutions(context, name) for name in names}
        return super().get_launch_arguments_with_include_launch_description_actions(*arguments, **options)

    def enter(self, context):
        for name in () if self.passed is None else set(NEVER_INHERITED) - self.passed:
            context.launch_configurations.pop(name, None)

    def leave(self, context):
        if self.outside is not None:
            context.launch_configurations.clear()
            context.launch_configurations.update(self.outside)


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
    description = Enclosed()
    enter, start, leave = (OpaqueFunction(function=f) for f in (description.enter, node, description.leave))
    for action in (enter, *declared, start, leave):
        description.add_action(action)
    return description
