"""The same real cup through each lens, sensor and mounting, with `office`, by replay and by the node.

tools/with-ros python benchmarks/node/cameras.py DATA [SCENE...]
"""

import math
import tempfile
from pathlib import Path

import click
from measuring import row
from support.cameras import VARIANTS
from support.parity import through_node, through_replay
from support.ros_rig import Rig
from support.tabletop import capture

GOAL = [("a cup", 15)]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("scenes", nargs=-1)
def main(data, scenes):
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        rig.start(model="office", scene__target_frame="map")
        for scene in scenes or ["test32"]:
            plain, usual = capture(data, scene), None
            for number, (name, vary) in enumerate({"pinhole": lambda same: same, **VARIANTS}.items()):
                bag = vary(plain).bag(Path(folder, f"{scene}-{number}"))
                endings = [
                    *through_replay("office", bag, GOAL, "--set", "target_frame=map"),
                    *through_node(rig, bag, GOAL),
                ]
                rig.reset()
                usual = usual or endings[0].position
                apart = [
                    f"{100 * math.dist(e.position, usual):.2f} cm" if e.position else f"code {e.code}"
                    for e in endings
                ]
                row(f"{scene}, {name}: replay, node", ", ".join(apart), "<= 1 cm")


if __name__ == "__main__":
    main()
