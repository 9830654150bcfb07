"""Ask lkcat for an object, and say where the robot could stand to reach it. Made to be copied."""

from __future__ import annotations

import argparse
import math
import sys

import rclpy
from lkcat_ros.action import Fetch
from rclpy.action import ActionClient
from rclpy.utilities import remove_ros_args


def fetch(goal: Fetch.Goal, action: str) -> Fetch.Result:
    node = rclpy.create_node("fetch")
    client = ActionClient(node, Fetch, action)
    if not client.wait_for_server(timeout_sec=10.0):
        sys.exit(f"no action {action}; start the node, or name its action with --action")
    sent = client.send_goal_async(goal)
    rclpy.spin_until_future_complete(node, sent, timeout_sec=10.0)
    if not sent.done() or not sent.result().accepted:
        sys.exit("the goal was not accepted; is the node active?")
    answer = sent.result().get_result_async()
    while not answer.done():
        rclpy.spin_once(node, timeout_sec=0.5)
        if not answer.done() and not client.wait_for_server(timeout_sec=2.0):
            sys.exit("the node has gone")
    return answer.result().result


def main() -> None:
    parser = argparse.ArgumentParser(prog="fetch", description=__doc__)
    parser.add_argument("query", nargs="+", help='such as "a cup"')
    parser.add_argument("--frame", default="", help="of the object's pose, such as map")
    parser.add_argument("--timeout", type=float, default=0.0, help="seconds; 0 for the node's default")
    parser.add_argument("--action", default="lkcat/fetch")
    options = parser.parse_args(remove_ros_args()[1:])
    rclpy.init()
    goal = Fetch.Goal(query=" ".join(options.query), timeout=options.timeout, target_frame=options.frame)
    try:
        found = fetch(goal, options.action)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        rclpy.try_shutdown()
    if found.error_code != Fetch.Result.FOUND:
        sys.exit(f"error {found.error_code}: {found.message}")
    print(f"{found.message} (confidence {found.confidence:.2f}, track {found.track_id})")
    if found.has_pose:
        centre = found.pose.pose.position
        print(f"centre in {found.pose.header.frame_id}: x {centre.x:.3f}, y {centre.y:.3f}, z {centre.z:.3f}")
    if found.has_approach:
        pose, frame = found.approach.pose, found.approach.header.frame_id
        yaw = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
        print(f"approach pose in {frame}: x {pose.position.x:.3f}, y {pose.position.y:.3f}, yaw {yaw:.3f}")
    elif options.frame:
        print(f"no approach pose: {found.matches[0].no_approach_reason}")
