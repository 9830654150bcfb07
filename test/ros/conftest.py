import os
import shutil

import pytest

if not os.environ.get("LKCAT_WITH_ROS"):
    pytest.skip("run the ROS tests with `make test` or tools/with-ros", allow_module_level=True)

from support.ros_rig import Rig

import lkcat
from lkcat.pictures.box import Box
from lkcat.sources import desk


@pytest.fixture(scope="session")
def model_file(tmp_path_factory, cup_shot, close_cup):
    """It has seen the very pictures of these tests, which are about the node and not about accuracy."""
    path = tmp_path_factory.mktemp("ros-model") / "desk.lkcat"
    views = desk.training_views(("cup", "bottle", "box"))
    crop = lkcat.Model.empty("fast").crop
    views["cup"].append(crop(close_cup.image))
    for truth in cup_shot.truths:
        x, y, width, height = truth.box
        boxes = [Box(x + inset, y + inset, width - 2 * inset, height - 2 * inset) for inset in (-3, 0, 3)]
        views[truth.category] += [crop(cup_shot.image, box) for box in boxes]
    lkcat.train(views, background=desk.background_views()).save(path)
    return path


@pytest.fixture
def own_model(model_file, tmp_path):
    return shutil.copy(model_file, tmp_path / "own.lkcat")


@pytest.fixture(scope="session")
def cup_shot():
    """A cup that the model knows, off the centre of a desk without a bottle."""
    items = [
        desk.Item(desk.make_thing("cup", 1001), x=0.17, y=0.02),
        desk.Item(desk.make_thing("box", 1001), x=-0.15),
    ]
    return desk.photograph(desk.Desk(items, 1001), desk.look_at(0.6, 40), (480, 360))


@pytest.fixture(scope="session")
def empty_shot():
    return desk.photograph(desk.Desk([], 1001), desk.look_at(0.6, 40), (480, 360))


@pytest.fixture(scope="session")
def close_cup():
    """A picture whose centre crop is a cup."""
    return desk.close_ups(desk.make_thing("cup", 1001), 1, 1001, size=(320, 240), lying=0)[0]


@pytest.fixture
def new_rig(tmp_path):
    """A namespace in which no node runs yet."""
    with Rig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="session")
def _shared_rig(model_file, tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("ros-node")) as rig:
        yield rig.start(model=model_file, silence_warning=1)


@pytest.fixture
def rig(_shared_rig):
    """The shared node, with a fresh pipeline. Its model must not be changed."""
    yield _shared_rig
    log = _shared_rig.log
    _shared_rig.reset()
    assert "Traceback" not in log
