"""What the node answers before its model is ready."""

import signal

import pytest
from action_msgs.msg import GoalStatus
from filelock import FileLock
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from lkcat_ros.action import Fetch, Teach
from lkcat_ros.srv import ListCategories
from support.ros_rig import DeskCamera

HELD_UP = """
import sys, filelock, lkcat.scene.pipeline as pipeline
warm_up = pipeline.Pipeline.warm_up
def slowly(self):
    with filelock.FileLock({path!r}):
        warm_up(self)
pipeline.Pipeline.warm_up = slowly
"""


@pytest.fixture
def slow_start(new_rig, model_file, tmp_path):
    """Starts a node whose loading lasts until the lock that this returns is released."""
    lock, program = FileLock(path := str(tmp_path / "gate")), tmp_path / "node.py"
    blocked = "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, {2, 10, 15})"
    program.write_text(blocked + HELD_UP.format(path=path) + "from lkcat_ros.process import main; main()")

    def start(**parameters):
        lock.acquire()
        new_rig.start(command=["python", program], model=model_file, ready="", **parameters)
        return lock

    yield start
    lock.release()


def test_goals_and_requests_wait_for_the_model_and_can_be_canceled(new_rig, slow_start, close_cup):
    rig, lock = new_rig, slow_start()
    fetch, teach = rig.send(Fetch, query="a cup", timeout=40.0), rig.send(Teach, category="pen")
    listed = rig.ask(ListCategories, "list_categories")
    assert (fetch.handle.accepted, teach.handle.accepted) == (True, True)
    assert rig.diagnostic("recognition").message == "loading the model"
    teach.handle.cancel_goal_async()
    canceled = rig.outcome(teach.answer)
    assert (canceled.status, canceled.result.error_code) == (
        GoalStatus.STATUS_CANCELED,
        Teach.Result.CANCELED,
    )
    assert not (fetch.answer.done() or listed.done())
    lock.release()
    with DeskCamera(rig, [close_cup], depth=False):
        assert rig.outcome(fetch.answer).result.error_code == Fetch.Result.FOUND
    assert "cup" in rig.outcome(listed).categories


def test_a_signal_during_loading_ends_the_waiting_goal(new_rig, slow_start):
    slow_start()
    goal = new_rig.send(Fetch, query="a cup")
    new_rig.call(
        ChangeState, "change_state", transition=Transition(label="no such")
    )  # The result is asked for.
    assert new_rig.stop(signal.SIGTERM) == 0
    assert new_rig.until(goal.answer.result, alive=False).result.error_code == Fetch.Result.INACTIVE


def test_under_a_lifecycle_manager_the_servers_are_there_and_answer_throughout(new_rig, slow_start):
    rig, lock = new_rig, slow_start(autostart=False)
    assert not rig.send(Fetch, query="a cup").handle.accepted
    assert "unconfigured" in rig.call(ListCategories, "list_categories").message
    configured = rig.ask(ChangeState, "change_state", transition=Transition(label="configure"))
    rig.until(lambda: "loaded" in rig.log)
    assert "loading" in rig.call(ListCategories, "list_categories").message
    assert not rig.send(Fetch, query="a cup").handle.accepted
    assert not (rig.transition("configure") or rig.set("model", "office").successful)
    lock.release()
    assert rig.outcome(configured).success
    assert rig.transition("activate")
