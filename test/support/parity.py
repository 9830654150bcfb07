"""The same goals through the real node and through `lkcat replay`."""

import json
import subprocess
from typing import NamedTuple

from lkcat_ros.msg import Category
from support.ros_rig import executable


class Ending(NamedTuple):
    code: int
    position: tuple | None


def through_node(rig, bag, goals):
    """Each goal is a query and its timeout."""
    results, player = rig.collect(Category, "lkcat/category"), rig.program("play_bag", bag, "--loop")
    try:
        rig.until(lambda: len(results) > 3)
        answers = [rig.fetch(*goal) for goal in goals]
    finally:
        player.terminate()
        player.wait()
    return [
        Ending(a.error_code, (a.position.x, a.position.y, a.position.z) if a.has_pose else None)
        for a in answers
    ]


def through_replay(model, bag, goals, *options):
    endings = []
    for query, timeout in goals:
        command = [
            executable("lkcat"),
            "replay",
            model,
            bag,
            "--json",
            "--fetch",
            query,
            "--timeout",
            str(timeout),
            *options,
        ]
        answer = json.loads(subprocess.check_output(command).splitlines()[-1])["fetch"]
        endings.append(
            Ending(answer["error_code"], tuple(answer["position"]) if answer["has_pose"] else None)
        )
    return endings
