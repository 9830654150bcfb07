"""The node through goals, cancels, teaching, lifecycle cycles, drop-outs, a looping bag and bad frames.

tools/with-ros python benchmarks/node/soak.py --minutes 20

It exits non-zero on a crash, a goal without its one result, or 50 MB of growth after the warm-up.
"""

import random
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import click
import psutil
from action_msgs.msg import GoalStatus
from lkcat_ros.action import Fetch, Teach
from lkcat_ros.msg import Category
from lkcat_ros.srv import Classify, Forget, Undo
from measuring import desk_model, eight_objects, row
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image
from support.ros_rig import Rig
from vision_msgs.msg import Detection3DArray

from lkcat.sources import desk
from lkcat.sources.bag import Bag
from lkcat.sources.recording import IMAGE_TOPIC, record
from lkcat.sources.topics import choose_topics
from lkcat_ros.bag_player import BagPlayer


class FaultyPlayer(BagPlayer):
    """Loops the bag from a thread, cuts 1% of its images short, and can drop out."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.on, self.ended, self.frames, self.spoiled = threading.Event(), False, 0, 0
        self.on.set()
        self._random = random.Random(1)

    def loop(self):
        while not self.ended:
            self.play()
            time.sleep(1 / 30)

    def serialised(self, record):
        self.on.wait()
        data = super().serialised(record)
        if record.topic.name != IMAGE_TOPIC:
            return data
        self.frames += 1
        if self._random.random() >= 0.01:
            return data
        self.spoiled += 1
        image = deserialize_message(data, Image)
        image.data = image.data[: self._random.randrange(len(image.data))]
        return serialize_message(image)


class Soak:
    """Each step leaves the node active and the camera on."""

    def __init__(self, rig, player):
        self.rig, self.player, self.random = rig, player, random.Random(0)
        self.goals, self.endings, self.cycles, self.drop_outs = 0, Counter(), 0, 0
        self.may_clean_up = True
        """Only in the first quarter: a clean-up would hide a leak in the pipeline."""

    def send(self, action, **fields):
        self.goals += 1
        return self.rig.send(action, **fields)

    def finish(self, *goals):
        for goal in goals:
            answer = self.rig.outcome(goal.answer)
            code = answer.result.error_code
            statuses = {0: GoalStatus.STATUS_SUCCEEDED, answer.result.CANCELED: GoalStatus.STATUS_CANCELED}
            assert answer.status == statuses.get(code, GoalStatus.STATUS_ABORTED), answer
            assert answer.result.message, answer
            self.endings[f"{type(answer.result).__name__.split('_')[0]} {code}"] += 1
        return answer.result

    def fetch(self):
        for query in ("fetch a cup", "the nearest can", "a giraffe", "a pink bowl"):
            self.finish(self.send(Fetch, query=query, target_frame="map", timeout=1.0))

    def cancel(self):
        goals = []
        for _ in range(6):
            goals.append(self.send(Fetch, query="a cup", timeout=2.0))
            self.rig.spin(self.random.uniform(0, 0.25))
            if self.random.random() < 0.6:
                goals[-1].handle.cancel_goal_async()
        self.finish(*goals)

    def teach(self):
        canceled = self.send(Teach, category="never", views=100)
        self.rig.spin(0.2)
        canceled.handle.cancel_goal_async()
        taught = self.finish(canceled, self.send(Teach, category="thing", views=5, timeout=3.0))
        if taught.error_code == taught.TAUGHT:
            change = self.random.choice([(Undo, "undo", {}), (Forget, "forget", {"category": "thing"})])
            assert self.rig.call(*change[:2], **change[2]).success

    def cycle(self):
        goal = self.send(Fetch, query="a pink bowl")
        middle = ("cleanup", "configure") if self.may_clean_up and self.cycles % 2 else ()
        assert self.rig.transition("deactivate", *middle, "activate")
        self.cycles += 1
        self.finish(goal)

    def drop_out(self):
        self.player.on.clear()
        self.rig.spin(0.3)
        self.finish(self.send(Fetch, query="a cup", timeout=0.7))
        self.player.on.set()
        self.drop_outs += 1
        assert self.rig.call(Classify, "classify", timeout=30.0).success

    def watch(self):
        topics = {"debug_image": Image, "detections_3d": Detection3DArray}
        held = [
            self.rig.node.create_subscription(k, f"lkcat/{t}", lambda _: None, 1) for t, k in topics.items()
        ]
        self.rig.spin(2)
        for subscription in held:
            self.rig.node.destroy_subscription(subscription)


def private_megabytes(process):
    """Without shared memory, whose fixed DDS segments are touched bit by bit."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


@click.command(help=__doc__)
@click.option("--minutes", default=20.0)
def main(minutes):
    with tempfile.TemporaryDirectory() as folder, Rig(folder) as rig:
        table = eight_objects(1)[0].desk
        path = record(Path(folder, "lap"), desk.stream(table, 120, desk.sway(1.0, 50), noise=True))
        rig.start(model=desk_model(folder))
        results = rig.collect(Category, "lkcat/category", lambda _: None)
        with Bag(path) as bag:
            player = FaultyPlayer(rig.node, bag, choose_topics(bag))
            thread = threading.Thread(target=player.loop, daemon=True)
            thread.start()
            soak, process, memory = Soak(rig, player), psutil.Process(rig.process.pid), []
            end = time.monotonic() + 60 * minutes
            while time.monotonic() < end:
                soak.may_clean_up = end - time.monotonic() > 45 * minutes
                for step in (soak.cycle, soak.drop_out, soak.fetch, soak.cancel, soak.teach, soak.watch):
                    step()
                memory.append(private_megabytes(process))
                click.echo(
                    f"round {len(memory)}: {memory[-1]:.0f} MB, {process.num_threads()} threads", err=True
                )
            player.ended = True
            thread.join()
        clean = rig.stop() == 0 and "Traceback" not in rig.log
        warm = memory[min(max(len(memory) // 10, 1), len(memory) - 1) :]
        growth = max(warm) - warm[0]
        row(
            f"{minutes:g} minutes: frames, corrupt ones, results",
            f"{player.frames}, {player.spoiled}, {len(results)}",
        )
        row("Lifecycle cycles, drop-outs", f"{soak.cycles}, {soak.drop_outs}")
        row("Crash or traceback", "none" if clean else rig.log, "none")
        row("Results of goals", f"{soak.endings.total()} of {soak.goals}", "one each")
        row("By error code", ", ".join(f"{name}: {count}" for name, count in sorted(soak.endings.items())))
        row("Peak growth after the first tenth", f"{growth:.1f} MB from {warm[0]:.0f} MB", "< 50 MB")
    sys.exit(not clean or growth >= 50 or soak.endings.total() != soak.goals)


if __name__ == "__main__":
    main()
