"""Floors a little under what docs/results.md reports for real RGB-D scenes."""

import json
import math

from support import tabletop

import lkcat
from lkcat.pictures.box import Box
from lkcat.pictures.files import open_picture
from lkcat.scene.pipeline import find_objects


def test_depth_finds_and_places_the_objects_on_real_tables(data):
    model, errors, extra = lkcat.Model.empty(), [], 0
    for name, objects in tabletop.labels(data).items():
        found = find_objects(model, *tabletop.pictures(data, name), tabletop.KINECT).detections
        pairs = [(one, true) for one in found for true in objects if one.box.iou(Box(*true["box"])) >= 0.5]
        errors += [math.dist(one.placement.position, true["centroid"]) for one, true in pairs]
        extra += len(found) - len(pairs)
    assert sum(error < 0.015 for error in errors) >= 160  # Of 181.
    assert extra <= 18


def test_office_names_the_real_cups(data, weights):
    office, missed = lkcat.load("office"), []
    for name, cups in tabletop.upright_cups(data).items():
        found = find_objects(office, *tabletop.pictures(data, name), tabletop.KINECT).detections
        named = [one.placement.position for one in found if one.category == "cup"]
        missed += [name] * all(math.dist(place, cup) > 0.03 for place in named for cup in cups)
    assert missed == []


def test_office_finds_cups_on_cluttered_desks(data, weights):
    folder, right, false = data / "rgbd-desks", 0, 0
    for name, objects in json.loads((folder / "objects.json").read_text()).items():
        found = find_objects(lkcat.load("office"), open_picture(folder / name), names=["cup"]).detections
        cups = [Box(*one["box"]) for one in objects if one["category"] == "cup"]
        hits = sum(any(one.box.iou(cup) >= 0.5 for one in found) for cup in cups)
        right, false = right + hits, false + len(found) - hits
    assert right >= 14 and false <= 2  # Of 17, without depth.
