"""How long the node takes to learn twenty views, from the action's last view to its result.

tools/with-ros python benchmarks/node/teach.py

The simulated hand shows a thing at 15 Hz, in VGA with depth, and goes on while the node learns.
"""

import tempfile
import time
from pathlib import Path

from lkcat_ros.action import Teach
from measuring import desk_model, row
from support.ros_rig import DeskCamera, Rig

import lkcat
from lkcat.sources import desk
from lkcat.sources.desk.showing import showing

TARGETS = {"fast": 2, "accurate": 5, "office": 5}
VIEWS, SHOTS = 20, 60


def shots(kind, seed):
    scene, path = showing(desk.make_thing(kind, seed), seed)
    return [desk.photograph(scene(at / 8), path(at / 8), noise=True, seed=at) for at in range(SHOTS)]


def seconds_to_learn(rig, name):
    goal = rig.send(Teach, category=name, views=VIEWS, timeout=30.0)
    rig.until(lambda: goal.feedback and goal.feedback[-1].views >= VIEWS)
    start = time.perf_counter()
    result = rig.outcome(goal.answer).result
    assert (result.error_code, result.views) == (Teach.Result.TAUGHT, VIEWS), result.message
    return time.perf_counter() - start


def main():
    things = {kind: shots(kind, seed) for seed, kind in enumerate(("cup", "box", "bottle"), 11)}
    for start, target in TARGETS.items():
        with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
            if start == "office":
                lkcat.load(start).save(model := Path(folder, "mine.lkcat"))
            else:
                model = desk_model(folder, start)
            rig.start(model=model)
            spans = []
            for kind, shown in things.items():
                with DeskCamera(rig, shown):
                    spans.append(seconds_to_learn(rig, f"my {kind}"))
            row(
                f"{start}: three things in turn",
                ", ".join(f"{span:.2f}" for span in spans) + " s",
                f"<= {target} s",
            )


if __name__ == "__main__":
    main()
