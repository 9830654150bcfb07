import shutil

import cv2
import numpy as np
import pytest
from support import bag_scenes as scenes
from support.bag_files import contents, ros2
from support.bag_scenes import desk_bag, parade, replayed, run

import lkcat
from lkcat.pictures.files import read_picture
from lkcat.sources.desk import close_ups, make_thing
from lkcat.sources.recording import record


@pytest.fixture
def model(tmp_path):
    return shutil.copy(scenes.model_file(), tmp_path)


def test_export_saves_the_sharpest_frame_of_each_part_of_the_span(tmp_path):
    sharp = scenes.sure_views("cup")[:3]
    pictures = [
        cv2.GaussianBlur(image, (0, 0), 2) if step != 1 else image for image in sharp for step in range(3)
    ]
    bag = record(tmp_path / "run", scenes.frames(pictures))
    assert run("export", bag, tmp_path / "photos/cup", "--views", 3) == (
        f"saved 3 pictures in {tmp_path}/photos/cup\n",
        "",
    )
    np.testing.assert_array_equal(
        [read_picture(file) for file in sorted(tmp_path.glob("photos/cup/*"))], sharp
    )


def test_export_takes_a_span_and_a_box(tmp_path):
    run("export", parade(), tmp_path, "--from", 1, "--to", 1.05, "--box", "10, 20, 130, 120")
    (file,) = tmp_path.iterdir()
    np.testing.assert_array_equal(read_picture(file), scenes.sure_views("bottle")[0][20:140, 10:140])
    assert "not inside the 160x160 image" in run("export", parade(), tmp_path, "--box", "100,0,100,100")[1]
    assert "X,Y,WIDTH,HEIGHT" in run("export", parade(), tmp_path, "--box", "1,2,3")[1]


def test_a_span_is_taught_and_other_views_are_then_recognised(model, tmp_path):
    ball = [shot.image for shot in close_ups(make_thing("ball", 5), 20)]
    bag = record(tmp_path / "run", scenes.frames(scenes.sure_views("cup") + ball[:14]))
    assert not run("teach-bag", model, "ball", bag, "--from", 1)[1]
    taught = lkcat.load(model)
    assert sum(taught.classify(image).best == "ball" for image in ball[14:]) >= 4
    assert sum(taught.classify(image).best == "cup" for image in scenes.sure_views("cup")) >= 9


def test_a_track_is_taught(model):
    cup = max(replayed(desk_bag(), "--objects")[-1]["objects"], key=lambda found: found["box"][0])
    assert not run(
        "teach-bag", model, "my mug", desk_bag(), "--track", cup["id"], "--kind", "cup", "--views", 2
    )[1]
    assert lkcat.load(model).kinds["my mug"] == "cup"
    assert "track 99 is not in" in run("teach-bag", model, "other", desk_bag(), "--track", 99, "--to", 0.1)[1]


def test_fewer_views_than_a_teach_goal_needs_are_refused(model):
    words = "teach-bag", model, "flask", parade(), "--from", 1, "--to", 1.25
    assert "of the 5 views that teach.min_views" in run(*words)[1]
    assert "flask" not in lkcat.load(model).categories
    assert not run(*words, "--set", "min_views=1")[1]


@pytest.mark.parametrize("time", [0, 1, 90 * 10**9])
def test_a_message_from_before_the_clock_was_set_does_not_stretch_the_bag(tmp_path, time):
    (topic, _, static), *others = contents(desk_bag())
    bag = ros2(tmp_path / "run", [(topic, time, static), *others])
    clean = ros2(tmp_path / "clean", [(topic, others[0][1], static), *others])
    options = "--fetch", "a cup", "--set", "target_frame=map"
    assert replayed(bag, *options) == replayed(clean, *options)
    assert run("export", bag, tmp_path / "out", "--views", 10)[0].startswith("saved 10 pictures")


def test_a_blank_span_is_refused_and_nothing_changes(model, tmp_path):
    assert "featureless" in run("teach-bag", model, "dark", parade(), "--from", 2)[1]
    assert (tmp_path / "desk.lkcat").read_bytes() == scenes.model_file().read_bytes()
    assert "blank" in run("export", parade(), tmp_path / "dark", "--from", 2)[1]
    assert not (tmp_path / "dark").exists()
