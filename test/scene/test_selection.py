"""Requests against objects in view, with depth and without, and against the same objects in the map."""

from dataclasses import replace
from functools import cache

import pytest
from support.scenes import PaintModel, pipeline

from lkcat.scene.pipeline import find_objects
from lkcat.scene.sensors.frame import Boxes, Depth, Label
from lkcat.scene.world.grammar import parse_query
from lkcat.scene.world.selection import select, shortfall
from lkcat.sources.desk import START, Desk, Item, look_at, make_thing, photograph, stream

BOX = Item(make_thing("box", 1, colour="blue"), 0.0, 0.0, lying=True)
PLACES = {"left": (-0.18, 0.0), "far right": (0.42, 0.02), "behind": (0.0, 0.33), "front": (0.03, -0.33)}
CUPS = {name: Item(make_thing("cup", 1, colour="red", plain=True), *at) for name, at in PLACES.items()}
CUPS["on"] = replace(CUPS["left"], x=0.0, lift=BOX.size[2])
BALLS = {name: Item(make_thing("ball", seed), x, -0.25) for name, seed, x in (("a", 2, -0.35), ("b", 3, 0.3))}
ITEMS = {"box": BOX, **CUPS, **BALLS}
BIG, SMALL = sorted(BALLS, key=lambda name: -BALLS[name].size[0])
ANSWERS = {
    "the cup left of the box": ["left"],
    "the cup to the right of the box": ["far right"],
    "the cup behind the box": ["behind"],
    "the cup in front of the box": ["front"],
    "the cup on the box": ["on"],
    "what is under a cup": ["box"],
    "the cup next to the box": ["left"],
    "the cup nearest to the box": ["on"],
    "the cup farthest from the box": ["far right"],
    "the box next to the rightmost cup": [],
    "the big ball": [BIG],
    "the small ball": [SMALL],
    "a ball smaller than the big ball": [SMALL],
    "the two leftmost things": ["a", "left"],
    "six cups": [],
}


@cache
def seen(depth):
    """Each named by another node, as a result's detections and in the map."""
    desk, pose = Desk([*ITEMS.values()]), look_at(1.1, 50)
    truths, line = photograph(desk, pose).truths, pipeline()
    line.add(Boxes(START, tuple(t.box for t in truths), tuple(Label(t.category, 1.0) for t in truths)))
    (result,) = line.feed(m for m in stream(desk, 1, lambda _: pose) if depth or not isinstance(m, Depth))
    return result.detections, line.last_seen()


def answer(text, objects):
    return [
        list(ITEMS)[found.track - 1] for found in select(parse_query(text, ("cup", "box", "ball")), objects)
    ]


@pytest.mark.parametrize("text", ANSWERS)
def test_in_view_and_in_the_map_the_answers_are_the_same(text):
    assert [answer(text, objects) for objects in seen(depth=True)] == [ANSWERS[text]] * 2


@pytest.mark.parametrize("text", [text for text in ANSWERS if "next to the box" not in text])
def test_without_depth_the_picture_decides(text):
    found = answer(text, seen(depth=False)[0])
    assert found == ANSWERS[text] or ("behind" in text and found == ["on", "behind"]), "on looks like behind"


def test_the_reason_for_no_answer_is_that_of_the_first_thing_that_fails():
    def why(text):
        return shortfall(parse_query(text, ("cup", "box", "ball", "laptop")), seen(depth=True)[0])

    assert why("the ball on the box") == "saw two balls, but none on the box"
    assert why("the cup behind the laptop") == "saw five cups, but no laptop"
    assert why("two cups behind the box") == "saw five cups, of which one would do, but two were asked for"
    assert why("a laptop") == ""


@pytest.mark.parametrize("transforms", [True, False])
def test_the_table_and_the_floor_are_told_apart(transforms):
    desk = Desk([replace(CUPS["left"], x=0.5, y=-0.3), Item(BOX.thing, 1.0, -0.2, 30, lift=-0.75)])
    pose = look_at(0.9, 55, 0, (0.65, -0.3, 0.7))
    shot = photograph(desk, pose)
    if transforms:
        (result,) = pipeline().feed(stream(desk, 1, lambda _: pose))
    else:
        asked = ["what is on the table", "what is on the floor"]
        result = find_objects(PaintModel(), shot.image, shot.depth, shot.camera, names=asked)
    assert sorted((found.colours[0], found.surface) for found in result.detections if found.category) == [
        ("blue", "floor"),
        ("red", "table"),
    ]


def test_a_plane_that_fills_the_picture_is_not_guessed_to_be_a_table():
    shot = photograph(Desk([CUPS["left"]]), look_at(0.45, 70, 0, CUPS["left"].centre))
    names = ["the cup on the table", "a cup"]
    (cup,) = find_objects(PaintModel(), shot.image, shot.depth, shot.camera, names=names).detections
    assert (cup.category, cup.surface) == ("a cup", "")


def test_a_winner_that_is_much_less_sure_than_the_others_is_no_answer():
    objects = [
        replace(one, confidence=0.6) if [*ITEMS][one.track - 1] == BIG else one for one in seen(depth=True)[1]
    ]
    assert (answer("the big ball", objects), answer("the small ball", objects)) == ([], [SMALL])
    assert "not sure" in shortfall(parse_query("the big ball", ["ball"]), objects)
