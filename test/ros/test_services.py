import socket
import urllib.request
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from lkcat_ros.action import Fetch, Teach
from lkcat_ros.srv import Classify, Forget, ListCategories, LoadModel, Redo, Rename, Undo
from sensor_msgs.msg import Image
from support.ros_rig import DeskCamera, image_message

import lkcat
from lkcat.sources import desk
from lkcat.teaching.store import ModelStore


def known(rig):
    return set(rig.call(ListCategories, "list_categories").categories)


def test_classify_gives_what_the_library_gives(rig, model_file, close_cup):
    answer = rig.call(Classify, "classify", image=image_message(close_cup.image, stamp=5)).category
    expected = lkcat.load(model_file).classify(close_cup.image)
    assert (answer.category, answer.header.stamp.nanosec) == ("cup", 5)
    assert dict(zip(answer.categories, answer.scores, strict=True)) == pytest.approx(
        expected.scores, abs=1e-5
    )
    assert (answer.box.x_offset, answer.box.y_offset, answer.box.width, answer.box.height) == expected.box


def test_classify_fails_in_words_on_a_bad_image_or_a_dead_camera(rig):
    requests = {
        "step": {"image": Image(width=9, height=9, encoding="bgr8", data=[1, 2, 3])},
        "no publisher": {"timeout": 0.3},
        "timeout must be": {"timeout": -1.0},
    }
    for cause, request in requests.items():
        answer = rig.call(Classify, "classify", **request)
        assert (answer.success, cause in answer.message) == (False, True), answer.message


def test_teaching_survives_a_restart_and_can_be_changed_and_undone(new_rig, own_model, model_file, tmp_path):
    rig, original = new_rig.start(model=own_model), {"cup", "bottle", "box"}
    with DeskCamera(rig, desk.close_ups(desk.make_thing("ball", 1), 16, size=(320, 240)), depth=False):
        canceled = rig.send(Teach, category="pen", views=100, timeout=600.0)
        rig.until(lambda: canceled.feedback)
        canceled.handle.cancel_goal_async()
        assert rig.outcome(canceled.answer).status == GoalStatus.STATUS_CANCELED
        assert rig.teach("").error_code == Teach.Result.INVALID_GOAL
        taught = rig.teach("Küche <b>", views=10, timeout=30.0)
        assert (taught.error_code, Path(taught.model)) == (Teach.Result.TAUGHT, own_model), taught.message
        assert rig.fetch("Küche <b>").error_code == Fetch.Result.FOUND
    assert rig.transition("deactivate", "cleanup", "configure", "activate")
    assert known(rig) == original | {"Küche <b>"}
    assert rig.call(Rename, "rename", category="Küche <b>", new_name="ball").success
    assert rig.call(Forget, "forget", category="box").success
    assert not rig.call(Forget, "forget", category="giraffe").success
    assert known(rig) == set(lkcat.load(own_model).categories) == {"cup", "bottle", "ball"}
    assert "box" in rig.call(Undo, "undo").message
    (tmp_path / "bad.lkcat").write_text("no model")
    assert not rig.call(LoadModel, "load_model", model=str(tmp_path / "bad.lkcat")).success
    assert known(rig) == original | {"ball"}
    assert rig.call(LoadModel, "load_model", model=str(model_file)).success
    assert known(rig) == original
    assert "Traceback" not in rig.log


def test_the_console_follows_its_parameters(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert not rig.set("console_port", port).successful
    assert rig.set("console_port", port).successful
    assert "token" in rig.set("console_host", "0.0.0.0").reason
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{port}/"
    ) as page:
        assert b"lkcat" in page.read()
    assert rig.transition("deactivate")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def test_a_node_takes_in_another_writers_change_and_redoes_what_it_undid(new_rig, own_model):
    rig = new_rig.start(model=own_model)
    assert rig.transition("deactivate")
    ModelStore(own_model).change("rename box", lambda model: model.rename("box", "carton"))
    rig.until(lambda: "carton" in rig.call(ListCategories, "list_categories").categories)
    assert rig.call(Undo, "undo").message == "took back: rename box"
    assert rig.call(Redo, "redo").message == "made again: rename box"
    assert "carton" in lkcat.load(own_model).categories
    assert "nothing to redo" in rig.call(Redo, "redo").message
