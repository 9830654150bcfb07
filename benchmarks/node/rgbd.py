"""Rates and goal latencies of the node on VGA RGB-D at 30 Hz, with eight objects on the simulated desk.

tools/with-ros python benchmarks/node/rgbd.py [PRESET...]
"""

import tempfile
import time

import click
import numpy as np
from lkcat_ros.action import Fetch
from measuring import cpu_share, desk_model, eight_objects, row
from support.ros_rig import DeskCamera, Rig, stamp_of
from vision_msgs.msg import Detection3DArray

TARGETS = {"fast": ("every frame", 0.3), "accurate": (">= 15 Hz", 1.0)}


def goals(rig, count):
    """Seconds until acceptance and until the cup, of the goals that found one."""
    spans = []
    for _ in range(count):
        start = time.perf_counter()
        goal = rig.send(Fetch, query="fetch a cup", target_frame="map", timeout=2.0)
        accepted = time.perf_counter() - start
        if rig.outcome(goal.answer).result.error_code == Fetch.Result.FOUND:
            spans.append((accepted, time.perf_counter() - start))
        rig.spin(0.11)
    return np.array(spans).reshape(-1, 2)


def report_goals(name, spans, count, target):
    if not len(spans):
        return row(f"{name}: cup returned", f"0 of {count}", f"<= {target} s")
    (accepted, found), (slowest_accepted, slowest) = np.median(spans, axis=0), spans.max(axis=0)
    row(
        f"{name}: goal accepted",
        f"{1000 * accepted:.1f} ms, at most {1000 * slowest_accepted:.1f}",
        "<= 20 ms",
    )
    row(
        f"{name}: cup returned",
        f"{len(spans)} of {count}, {found:.2f} s, at most {slowest:.2f}",
        f"<= {target} s",
    )


@click.command(help=__doc__)
@click.argument("presets", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option(
    "--model", type=click.Path(exists=True), help="For one preset; default: trained on the simulated desk."
)
@click.option("--seconds", default=5.0, help="For the rate.")
def main(presets, model, seconds):
    shots = eight_objects()
    for preset in presets or TARGETS:
        rate_target, goal_target = TARGETS[preset]
        with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
            rig.start(model=model or desk_model(folder, preset), scene__target_frame="map")
            rig.fetch("a giraffe")  # Connects the client.
            with DeskCamera(rig, shots, rate=30) as camera:
                rig.spin(1.5)
                report_goals(f"{preset}, no subscriber", goals(rig, 6), 6, goal_target)
                seen = rig.collect(
                    Detection3DArray, "lkcat/detections_3d", lambda m: (stamp_of(m), len(m.detections))
                )
                rig.spin(1.5)
                first = len(camera.stamps)
                with cpu_share(rig) as cpu:
                    rig.spin(seconds)
                stamps = set(camera.stamps[first:])
                rig.spin(0.3)
                counts = [objects for stamp, objects in seen if stamp in stamps]
                figure = f"{len(counts)} of {len(stamps)}, {len(counts) / seconds:.1f} Hz, {cpu[0]:.0f}% CPU"
                row(f"{preset}: frames with results ({np.median(counts):.0f} objects)", figure, rate_target)
                report_goals(f"{preset}, detections subscribed", goals(rig, 6), 6, goal_target)


if __name__ == "__main__":
    main()
