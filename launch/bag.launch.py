"""A bag played into the node: `ros2 launch lkcat_ros bag.launch.py model:=office bag:=PATH`.

It also takes the arguments of lkcat.launch.py, and ends when the bag or the node does.
"""

from pathlib import Path

from launch.actions import (
    DeclareLaunchArgument,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.conditions import IfCondition
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

TOPICS = ("image", "depth", "camera_info")
# These reach the node whether given or not: a parameter file names a camera's topics, and not the player's.
PASSED_ON = {name: name for name in TOPICS} | {
    "depth_camera_info": "auto",
    "tf": "/tf",
    "use_sim_time": "false",
    "params_file": "lkcat",
    "autostart": "",
    "namespace": "",
}


def player(context):
    given = PASSED_ON | context.launch_configurations
    flags = {"--loop": given["loop"], "--clock": given["use_sim_time"] or "false"}
    arguments = [given["bag"], f"--topic={given['topic']}", f"--rate={given['rate']}"]
    remappings = [(name, given[name]) for name in TOPICS if given[name]]
    if given["tf"] not in ("", "auto"):
        remappings += [("/tf", given["tf"]), ("/tf_static", f"{given['tf']}_static")]
    return [
        Node(
            package="lkcat_ros",
            executable="play_bag",
            namespace=given["namespace"],
            arguments=arguments
            + [flag for flag, wanted in flags.items() if IfCondition(wanted).evaluate(context)],
            remappings=remappings,
            output="screen",
        )
    ]


def generate_launch_description():
    node = PythonLaunchDescriptionSource(str(Path(__file__).with_name("lkcat.launch.py")))
    passed = [(name, LaunchConfiguration(name, default=default)) for name, default in PASSED_ON.items()]
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A ROS 2 or ROS 1 bag."),
            DeclareLaunchArgument(
                "topic", default_value="", description="Its image topic, where it has several."
            ),
            DeclareLaunchArgument("rate", default_value="1.0", description="Times the recorded speed."),
            DeclareLaunchArgument("loop", default_value="false", description="Start again at the end."),
            RegisterEventHandler(
                OnProcessExit(on_exit=lambda _, context: None if context.is_shutdown else Shutdown())
            ),
            OpaqueFunction(function=player),
            IncludeLaunchDescription(node, launch_arguments=passed),
        ]
    )
