"""A robot tours three desks with twenty objects through the node, is restarted, and tours them changed.

tools/with-ros python benchmarks/node/tour.py [--model FILE | --preset P]
"""

import math
import tempfile
import time
from pathlib import Path

import click
from lkcat_ros.srv import ListObjects
from measuring import row
from support import office_room as office
from support.room_node import Robot, centre_of
from support.ros_rig import Rig

from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import START

FRAME_PAUSE = 0.4
"""Seconds, so that the tour takes about its real time and the searches beside the frames keep their pace."""


def report(rig, name, items):
    objects = rig.call(ListObjects, "list_objects").objects
    errors = [
        [math.dist(centre_of(seen), item.centre) for seen in objects if seen.category == item.thing.category]
        for item in items
    ]
    once = [min(own) for own in errors if sum(error < 0.1 for error in own) == 1]
    figure = (
        f"{len(once)} of {len(items)}, within {100 * max(once):.1f} cm; {len(objects) - len(once)} others"
    )
    row(f"{name}: objects that are there once", figure, "all, 3 cm")


@click.command(help=__doc__)
@click.option("--preset", default="fast")
@click.option("--model", help="One that was taught the room's things, to save the teaching.")
def main(preset, model):
    things = office.belongings()
    room = office.Room.furnished(things)
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        if not model:
            office.knowing(things, preset).save(model := Path(folder, "room.lkcat"))
        parameters = {"model": model, "map_file": Path(folder, "objects.json")}
        Robot(rig.start(**parameters)).play(office.tour(room), FRAME_PAUSE)
        report(rig, "first tour", room.items)
        rig.stop()
        robot = Robot(rig.start(**parameters))
        robot.publish_costmap(office.costmap())
        rig.call(ListObjects, "list_objects")
        began = time.perf_counter()
        answer = rig.call(ListObjects, "list_objects", query="where is the blue bottle")
        took = 1000 * (time.perf_counter() - began)
        (bottle,) = [
            item for item in room.items if (item.thing.colour, item.thing.category) == ("blue", "bottle")
        ]
        off = ", ".join(
            f"{100 * math.dist(centre_of(seen), bottle.centre):.1f} cm off" for seen in answer.objects
        )
        row("after a restart, 'where is the blue bottle'", f"{off or answer.message}, in {took:.0f} ms")
        robot.play(office.tour(room := room.changed(), start=START + 100 * SECOND), FRAME_PAUSE)
        report(rig, "two moved and one removed", room.items)


if __name__ == "__main__":
    main()
