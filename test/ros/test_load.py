import itertools
import sys

import cv2
import psutil
import pytest
from lkcat_ros.action import Fetch
from lkcat_ros.msg import Category
from lkcat_ros.srv import Undo
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from support import probed_node
from support.ros_rig import DeskCamera, Rig, header, image_message, stamp_of


@pytest.fixture(scope="module")
def _probed(model_file, tmp_path_factory):
    homeless = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"), "/proc/nowhere")
    with Rig(tmp_path_factory.mktemp("probed")) as rig:
        yield rig.start(
            command=[sys.executable, probed_node.__file__], environment=homeless, model=model_file
        )


@pytest.fixture
def probed(_probed):
    yield _probed
    _probed.reset()


def test_without_a_home_it_compiles_everything_before_it_is_ready(probed, cup_shot):
    before, _ = probed.log.split("ready, with")
    assert "probe: compiles" in before
    results, camera = probed.collect(Category, "lkcat/category"), probed.publisher(Image, "image")
    for code, encoding in ((cv2.COLOR_BGR2GRAY, "mono8"), (cv2.COLOR_BGR2RGBA, "rgba8")):
        probed.result_of(camera, image_message(cv2.cvtColor(cup_shot.image, code), encoding), results)
    probed.collect(Image, "lkcat/debug_image")
    probed.result_of(camera, image_message(cup_shot.image), results)
    with DeskCamera(probed, [cup_shot]):
        assert probed.fetch("a cup", target_frame="map").has_pose
    assert "probe: compiles" not in probed.log.split("ready, with")[1]


def test_a_service_that_meets_a_bug_still_answers(probed):
    answer = probed.call(Undo, "undo")
    assert (answer.success, "ZeroDivisionError" in answer.message) == (False, True)


def test_a_goal_that_meets_a_bug_is_an_internal_error(probed):
    answer = probed.teach("pen")
    assert (answer.error_code, "ZeroDivisionError" in answer.message) == (answer.INTERNAL_ERROR, True)


def test_a_slow_node_takes_the_newest_frame_and_counts_the_rest(probed, close_cup):
    results = probed.collect(Category, "lkcat/category")
    with DeskCamera(probed, [close_cup], rate=60, depth=False) as camera:
        status = probed.diagnostic("recognition", lambda status: "skipped" in status.message)
        camera.paused = True
        sent = probed.log.count("probe: processes")
        probed.until(lambda: results and stamp_of(results[-1]) == camera.stamps[-1])
    assert probed.log.count("probe: processes") <= sent + 2, "no queue of old frames"
    assert int(next(pair.value for pair in status.values if pair.key == "skipped frames")) > 0


def test_the_debug_image_is_drawn_only_for_a_subscriber(probed, close_cup):
    results, camera = probed.collect(Category, "lkcat/category"), probed.publisher(Image, "image")
    probed.result_of(camera, image_message(close_cup.image), results)
    assert "probe: draws" not in probed.log
    probed.result_of(camera, image_message(close_cup.image), probed.collect(Image, "lkcat/debug_image"))
    assert "probe: draws" in probed.log


def test_a_fast_clock_is_followed_without_reading_every_tick(probed):
    assert probed.set("use_sim_time", True).successful
    clock = probed.publisher(Clock, "/clock")
    probed.spin(1.5)
    before = probed.log.count("probe: turns")
    for tick in range(1, 1001):
        clock.publish(Clock(clock=header(tick * 10**6).stamp))
        probed.spin(0.001)
    assert probed.log.count("probe: turns") - before < 500
    goals = (probed.send(Fetch, query="a giraffe").handle.stamp for _ in itertools.count())
    probed.until(lambda: next(goals).sec == 1)


def test_frames_and_goals_leave_nothing_behind(rig, close_cup):
    """A kept frame would add 0.9 MB and a kept goal holds one; benchmarks/node/soak.py runs for longer."""
    results, camera = rig.collect(Category, "lkcat/category"), rig.publisher(Image, "image")
    frame, process = image_message(cv2.resize(close_cup.image, (640, 480))), psutil.Process(rig.process.pid)
    assert rig.set("fetch.frames", 1).successful
    assert rig.set("scene.attention", "centre").successful

    def memory_after(goals):
        for _ in range(goals):
            goal = rig.send(Fetch, query="a cup", timeout=30.0)
            while not goal.answer.done():
                rig.result_of(camera, frame, results)
                results.clear()
        memory = process.memory_info()
        return memory.rss - memory.shared

    warm = memory_after(20)
    assert memory_after(500) - warm < 50e6
