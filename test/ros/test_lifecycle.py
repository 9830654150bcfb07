import shutil
import signal

import psutil
import pytest
from action_msgs.msg import GoalStatus
from lkcat_ros.action import Fetch, Teach
from lkcat_ros.msg import Category
from lkcat_ros.srv import Classify, ListCategories
from sensor_msgs.msg import Image
from support.ros_rig import DeskCamera, image_message, stamp_of

import lkcat
from lkcat.sources import desk


def test_twenty_cycles_under_a_live_stream(rig, close_cup):
    results, process = rig.collect(Category, "lkcat/category"), psutil.Process(rig.process.pid)
    with DeskCamera(rig, [close_cup], rate=60, depth=False):
        rig.until(lambda: results)
        threads = process.num_threads()
        for _ in range(20):
            assert rig.transition("deactivate", "cleanup", "configure", "activate")
            rig.spin(0.03)
        before = len(results)
        rig.until(lambda: len(results) > before + 10)
        rig.until(lambda: rig.node.count_subscribers(f"{rig.namespace}/image") == 1)
        rig.until(lambda: process.num_threads() <= threads)
    assert len(set(map(stamp_of, results))) == len(results)


def test_an_inactive_node_is_silent_and_survives_illegal_transitions(rig, close_cup):
    results = rig.collect(Category, "lkcat/category")
    with DeskCamera(rig, [close_cup], depth=False) as camera:
        running = rig.send(Fetch, query="a bottle", timeout=3000.0)
        assert not rig.transition("configure")
        assert rig.transition("deactivate")
        sent = len(camera.stamps)
        answer = rig.outcome(running.answer)
        assert (answer.status, answer.result.error_code) == (GoalStatus.STATUS_ABORTED, Fetch.Result.INACTIVE)
        assert not rig.send(Fetch, query="a cup").handle.accepted
        assert not rig.send(Teach, category="pen").handle.accepted
        assert "inactive" in rig.call(Classify, "classify").message
        assert not rig.transition("deactivate")
        rig.until(lambda: len(camera.stamps) > sent + 5)
        assert not set(camera.stamps[sent:]) & set(map(stamp_of, results))
    assert rig.transition("cleanup")
    assert "unconfigured" in rig.call(ListCategories, "list_categories").message


@pytest.mark.parametrize(
    ("doing", "how"), [("nothing", signal.SIGINT), ("fetching", signal.SIGTERM), ("learning", signal.SIGINT)]
)
def test_a_signal_ends_the_node_cleanly(new_rig, own_model, doing, how):
    rig = new_rig.start(model=own_model)
    with DeskCamera(rig, desk.close_ups(desk.make_thing("ball", 1), 8), depth=False) as camera:
        camera.paused = doing == "nothing"
        if doing == "fetching":
            goal = rig.send(Fetch, query="a red bottle", timeout=3000.0, target_frame="map")
            rig.until(lambda: goal.feedback)
        elif doing == "learning":
            goal = rig.send(Teach, category="ball", views=5, timeout=60.0)
            rig.until(lambda: goal.answer.done() or any(state.learning for state in goal.feedback))
        rig.process.send_signal(how)
        assert rig.stop(how) == 0, "also when `ros2 launch` repeats the terminal's signal"
    assert "Traceback" not in rig.log
    assert set(lkcat.load(own_model).categories) - {"ball"} == {"cup", "bottle", "box"}
    if doing == "fetching":
        assert rig.until(goal.answer.result, alive=False).result.error_code == Fetch.Result.INACTIVE


def test_a_missing_model_ends_the_process_with_one_line(new_rig, tmp_path):
    rig = new_rig.start(model=tmp_path / "absent.lkcat", ready="absent.lkcat")
    assert rig.process.wait(60) == 1
    assert len(rig.log.splitlines()) == 1
    assert str(tmp_path / "absent.lkcat") in rig.log


def test_configuring_succeeds_after_the_fix(new_rig, model_file, tmp_path):
    rig, path = new_rig.start(autostart=False, ready=""), tmp_path / "cut.lkcat"
    assert not rig.transition("configure")
    assert "model is not set" in rig.log
    path.write_bytes(model_file.read_bytes()[:5000])
    assert rig.set("model", str(path)).successful
    assert not rig.transition("configure")
    assert str(path) in rig.log
    shutil.copy(model_file, path)
    assert rig.transition("configure", "activate")
    assert "cup" in rig.call(ListCategories, "list_categories").categories
    assert rig.transition("active_shutdown")
    assert (rig.state, rig.stop(), "Traceback" in rig.log) == ("finalized", 0, False)


def test_it_serves_the_rest_without_vision_msgs_and_tf2_msgs(new_rig, model_file, close_cup, tmp_path):
    hide = "import sys; sys.modules.update(vision_msgs=None, tf2_msgs=None)"
    command = ["python", "-c", f"{hide}; from lkcat_ros.process import main; main()"]
    rig = new_rig.start(command=command, model=model_file, silence_warning=600)
    results = rig.collect(Category, "lkcat/category")
    assert (
        rig.result_of(rig.publisher(Image, "image"), image_message(close_cup.image), results).category
        == "cup"
    )
    warnings = [line for line in rig.log.splitlines() if "[INFO]" not in line]
    assert len(warnings) == 1
    assert "vision_msgs" in warnings[0]
    assert "tf2_msgs" in warnings[0]
