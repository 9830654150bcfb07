"""Goals with `office` on bags of the `tabletop` scenes that have an upright cup, by the node and by replay.

tools/with-ros python benchmarks/node/tabletop.py DATA
"""

import math
import tempfile
from pathlib import Path

import click
from measuring import row
from support.parity import through_node, through_replay
from support.ros_rig import Rig
from support.tabletop import scene_bag, upright_cups

GOALS = [("fetch a cup", 2.5), ("the nearest cup", 2.5), ("a green cup", 2), ("a laptop", 2)]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data):
    placed, same, apart = [], [], []
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        rig.start(model="office")
        for name, cups in upright_cups(data).items():
            bag = scene_bag(data, name, Path(folder))
            live, replayed = through_node(rig, bag, GOALS), through_replay("office", bag, GOALS)
            rig.reset()
            error = min(math.dist(live[0].position, cup) for cup in cups) if live[0].position else math.inf
            placed.append(error < 0.03)
            same += [a.code == b.code for a, b in zip(live, replayed, strict=True)]
            apart += [
                math.dist(a.position, b.position)
                for a, b in zip(live, replayed, strict=True)
                if a.position and b.position
            ]
            row(
                f"{name}: codes of the node and of replay",
                f"{[a.code for a in live]} {[b.code for b in replayed]}",
                f"{100 * error:.1f} cm from a cup",
            )
    row("Fetch a cup: a pose within 3 cm of one", f"{sum(placed)} of {len(placed)}")
    row(
        "Goals with the same outcome", f"{sum(same)} of {len(same)}, at most {1000 * max(apart):.1f} mm apart"
    )


if __name__ == "__main__":
    main()
