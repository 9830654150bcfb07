"""The map over a tour, through jumps of its frame, and on disk."""

import json
import math
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import office_room as office
from support.scenes import PaintModel

from lkcat.engine import Engine, EngineSettings
from lkcat.pictures.box import Box
from lkcat.pictures.files import decode_picture
from lkcat.scene.geometry.transforms import Transform, TransformError
from lkcat.scene.stamps import SECOND
from lkcat.sources.desk import START, Item, make_thing

SIZE = (480, 360)
KINDS = {"cup": "red", "box": "blue", "bottle": "green"}
"""As the model that goes by colour calls them."""


def item(kind, x, y=-0.15, seed=1):
    return Item(make_thing(kind, seed, colour=KINDS[kind], plain=True), x, y, 20)


CUP, BOX, BOTTLE, TWIN = item("cup", -2.3), item("box", -2.0), item("bottle", -1.75, 0.1), item("cup", 0.1)
ROOM = office.Room((CUP, BOX, BOTTLE, TWIN))


def drive(engine, room, start, end, at=0, seconds=None, **options):
    """From one x to another, from the second `at` on."""
    seconds = seconds or abs(end - start) / 0.5

    def path(time):
        return office.shifted(start + (end - start) * time / seconds, -1.05, np.pi / 2)

    messages = office.tour(room, 2, SIZE, START + round(at * SECOND), seconds, path, **options)
    return list(engine.feed(messages))


def ids(engine, items):
    """The id of each item, which must be in the map once, within 3 cm, and with nothing else."""
    near, strays = office.matched(items, engine.list_objects().objects)
    assert ([len(own) for own in near], strays) == ([1] * len(items), [])
    assert max(office.error_of(seen, one) for (seen,), one in zip(near, items, strict=True)) < 0.03
    return [seen.track for (seen,) in near]


def kept_in(path):
    engine = Engine(PaintModel(), EngineSettings(map_file=str(path)))
    engine.keep_map()
    return engine


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    engine = kept_in(path := tmp_path_factory.mktemp("map") / "objects.json")
    drive(engine, ROOM, -3.2, 1.0)
    engine.close()
    return path, engine.list_objects().objects


@pytest.fixture
def file(saved, tmp_path):
    return Path(shutil.copy(saved[0], tmp_path))


def test_a_restart_keeps_all_that_is_known_of_each_object(saved, file):
    engine = kept_in(file)
    ids(engine, ROOM.items)
    for before, after in zip(saved[1], engine.list_objects().objects, strict=True):
        assert replace(after, placement=before.placement) == before
        assert after.placement.pose == pytest.approx(before.placement.pose)
    (bottle,) = (answer := engine.list_objects("where is the green bottle")).objects
    assert (answer.message, bottle.frame_id, bottle.surface) == ("remembers one bottle", "map", "table")
    assert decode_picture(bottle.picture).image()[32, 32].argmax() == 1
    assert engine.list_objects("the cup next to the box").objects[0].placement.centre[0] < -2
    assert engine.list_objects("a blue cup").message == "no blue cup: saw cup, but it is red"
    assert (len((few := engine.list_objects(limit=3)).objects), few.total) == (3, 4)
    with pytest.raises(TransformError, match="'mars'"):
        engine.list_objects(target_frame="mars")
    engine.close()


def test_a_map_of_format_1_opens(tmp_path):
    engine = kept_in(shutil.copy(Path(__file__).with_name("map-1.json"), tmp_path))
    ids(engine, ROOM.items)
    engine.close()


@pytest.mark.parametrize(("start", "end"), [(-3.2, 1.4), (1.4, -3.2)])
@pytest.mark.parametrize("at", [100, -5000], ids=["later", "on a clock that began anew"])
def test_a_moved_object_keeps_its_id_whichever_place_is_seen_first_and_a_gone_one_leaves(
    file, start, end, at
):
    engine = kept_in(file)
    cup, box, _, twin = ids(engine, ROOM.items)
    now = (replace(CUP, x=-2.6, y=0.1), replace(BOX, x=0.4), TWIN)
    drive(engine, office.Room(now), start, end, at)
    assert ids(engine, now) == [cup, box, twin]
    engine.close()
    assert len(json.loads(file.read_text())["objects"]) == 3


def test_what_was_seen_just_before_the_robot_found_its_place_is_put_right():
    engine = Engine(PaintModel())
    drive(
        engine,
        ROOM,
        -3.2,
        1.0,
        error=lambda seconds: office.shifted(*(2.0, 0.5, 0.8) if seconds < 5.5 else [0]),
    )
    ids(engine, ROOM.items)


@pytest.mark.parametrize("error", [(0.07, 0.04), (0.5, -0.3, 0.2)])
def test_a_passing_error_of_localisation_doubles_nothing(error):
    engine = Engine(PaintModel())
    drive(engine, ROOM, -3.2, 1.0)
    before = ids(engine, ROOM.items)
    drive(engine, ROOM, 1.0, -3.2, 50, error=lambda seconds: office.shifted(*error if seconds < 6 else [0]))
    assert ids(engine, ROOM.items) == before


def test_a_robot_that_starts_in_the_wrong_place_forgets_nothing(file):
    engine = kept_in(file)
    before = ids(engine, ROOM.items)
    drive(engine, office.Room(()), -1.1, -1.1, 100, 4, error=lambda _: office.shifted(1.2))
    assert ids(engine, ROOM.items) == before
    engine.close()


def without_localisation(messages):
    return (m for m in messages if not (isinstance(m, Transform) and m.parent == "map"))


def test_a_kept_map_waits_for_its_frame_and_one_in_odom_is_not_saved(file, tmp_path):
    for path in (file, tmp_path / "new.json"):
        engine, before = kept_in(path), path.exists() and path.read_bytes()
        list(engine.feed(without_localisation(office.tour(ROOM, 2, SIZE, seconds=4))))
        engine.close()
        assert (path.exists() and path.read_bytes()) == before
        assert (
            ("until transforms" in engine.pipeline.map.trouble)
            if before
            else "'odom'" in engine.map_file.trouble
        )


def test_what_was_seen_in_odom_goes_over_into_the_map():
    engine = Engine(PaintModel())
    list(engine.feed(without_localisation(office.tour(ROOM, 2, SIZE, seconds=8))))
    assert engine.pipeline.map.frame == "odom"
    drive(engine, ROOM, -0.8, 1.0, 8)
    ids(engine, ROOM.items)


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: bytes(len(data)),
        lambda data: data.replace(b'"size": [', b'"size": [-', 1),
        lambda data: data.replace(b'"centre": [', b'"centre": [NaN, ', 1),
    ],
)
def test_a_damaged_file_is_named_and_kept(file, damage, caplog):
    file.write_bytes(data := damage(file.read_bytes()))
    engine = kept_in(file)
    drive(engine, ROOM, -0.5, 0.7)
    engine.close()
    (kept,) = file.parent.glob("objects.json.damaged-*")
    assert (kept.read_bytes(), kept.name in caplog.text, kept.name in engine.map_file.trouble) == (
        data,
        True,
        True,
    )
    ids(kept_in(file), [TWIN])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"image: office.pgm\n", "no map of lkcat"),
        (b'{"a": 1}', "no map of lkcat"),
        (b'{"lkcat_map": 2}', "upgrade"),
    ],
)
def test_another_file_or_a_newer_one_is_left_alone(file, content, words):
    file.write_bytes(content)
    engine = kept_in(file)
    drive(engine, ROOM, -0.5, 0.7)
    engine.close()
    assert (file.read_bytes(), words in engine.map_file.trouble) == (content, True)
    ids(engine, [TWIN])


def test_a_file_as_an_editor_saves_it_opens(file):
    text = json.dumps(json.loads(file.read_text()), indent=2, sort_keys=True).replace("\n", "\r\n")
    file.write_bytes(text.encode("utf-8-sig"))
    ids(kept_in(file), ROOM.items)


def test_two_engines_do_not_share_a_file(file):
    first, second = kept_in(file), kept_in(file)
    assert (first.map_file.trouble, "another lkcat" in second.map_file.trouble) == ("", True)
    first.close()


def test_nearest_counts_from_where_the_robot_is_now():
    engine = Engine(PaintModel())
    drive(engine, ROOM, -3.2, 1.0)
    for items, end in (((TWIN, CUP), 1.0), ((CUP, TWIN), -3.0)):
        drive(engine, ROOM, end, end, 100 - end, 0.5)
        found = engine.list_objects("the nearest cup").objects
        assert all(math.dist(s.placement.centre, i.centre) < 0.03 for s, i in zip(found, items, strict=True))


def test_a_model_that_lacks_a_name_hides_its_objects_and_loses_none(file):
    engine = kept_in(file)
    before, stranger = ids(engine, ROOM.items), PaintModel(categories=("screw", "nut", "bolt"))
    stranger.names_since = engine.model.names_since = lambda earlier: {}
    stranger.classify = lambda pixels, box=None: stranger.decide({"screw": 0.0}, box or Box(0, 0, 1, 1))
    first, engine.pipeline.model = engine.model, stranger
    drive(engine, ROOM, -3.2, 1.0, 100)
    assert not engine.list_objects().objects
    engine.pipeline.model = first
    assert ids(engine, ROOM.items) == before
    engine.close()
    assert ids(again := kept_in(file), ROOM.items) == before
    assert again.list_objects("the nearest cup").objects[0].track == before[3], "from where it last looked"


def test_a_map_in_a_frame_that_moves_with_the_robot_is_not_saved(tmp_path):
    engine = kept_in(tmp_path / "objects.json")
    tour = office.tour(ROOM, 2, SIZE, seconds=4)
    list(engine.feed(m for m in tour if not isinstance(m, Transform) or m.static))
    engine.close()
    assert ((tmp_path / "objects.json").exists(), "'base_link'" in engine.map_file.trouble) == (False, True)
