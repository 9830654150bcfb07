import json

import numpy as np
import pytest
from support.clutter import THINGS, model, photos, pictures, scene

import lkcat
from lkcat.model.summary import summary_lines
from lkcat.pictures.box import as_box
from lkcat.pictures.files import open_picture
from lkcat.pictures.pixels import ArrayPixels
from lkcat.scene.detection.learned import searches
from lkcat.scene.pipeline import Pipeline, PipelineSettings, find_objects
from lkcat.scene.sensors.frame import Frame
from lkcat.scene.stamps import SECOND
from lkcat.sources import desk


def named(result):
    return [found for found in result.detections if found.category]


def names_at(shot, found):
    """The name of each true object, and then those of boxes that show none."""
    own = [
        next((one.category for one in found if one.box.iou(truth.box) > 0.5), None) for truth in shot.truths
    ]
    return own + [one.category for one in found if all(one.box.iou(t.box) <= 0.5 for t in shot.truths)]


EXPECTED = [*THINGS, None, None]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("with_depth", [False, True])
def test_five_whole_photos_find_the_object_on_another_desk_and_nothing_else(seed, with_depth):
    shot = scene(seed)
    found = named(find_objects(model(), shot.image, *(shot.depth, shot.camera) * with_depth))
    assert names_at(shot, found) == EXPECTED
    assert {(one.prediction.basis, one.placement is not None) for one in found} == {("views", with_depth)}


def test_catalogue_pictures_on_white_do_too_and_training_points_to_accurate():
    on_white = {
        name: [np.where(shot.labels[..., None] > 0, shot.image, np.uint8(255)) for shot in photos(name)]
        for name in THINGS
    }
    trained = lkcat.train(on_white)
    assert names_at(scene(1), named(find_objects(trained, scene(1).image))) == EXPECTED
    advice = ["use --preset accurate for" in "".join(summary_lines(one)) for one in (trained, model())]
    assert advice == [True, False]


def test_several_objects_of_one_category_are_all_found():
    shot = scene(0, ("red cup",) * 3)
    assert names_at(shot, named(find_objects(model(), shot.image))) == ["red cup"] * 3 + [None] * 2


def test_the_least_confidence_and_the_rate_of_false_accepts_hold_for_the_finder():
    assert not named(find_objects(model(), scene(0).image, settings=PipelineSettings(min_confidence=1)))
    scores = np.array([[0.5]])
    assert model().finder.chances(scores, 0.005) < 0.5 < model().finder.chances(scores, 0.05)


@pytest.mark.parametrize("shape", [(1, 1), (12, 700, 3), (30, 30), (480, 640, 3)])
def test_a_blank_or_tiny_picture_has_no_object(shape):
    assert not named(find_objects(model(), np.full(shape, 128, np.uint8), weak=True))


def test_a_saved_model_finds_the_same(tmp_path):
    model().save(tmp_path / "m.lkcat")
    before, after = (
        find_objects(one, scene(0).image, weak=True) for one in (model(), lkcat.load(tmp_path / "m.lkcat"))
    )
    assert [one.prediction for one in before.detections] == [one.prediction for one in after.detections]


def test_a_change_makes_only_its_own_categorys_lesson_anew():
    cup, bottle = model().lessons
    assert model().rename("red cup", "mug").lessons == (cup, bottle)
    assert model().forget("red cup").lessons == (bottle,)
    fewer = model().remove_view(gone := cup.views[0]).lessons
    assert fewer[1] is bottle
    assert fewer[0].views == tuple(key for key in cup.views if key != gone)
    moved = model().teach_background(pictures()["red cup"])
    assert (moved.findable, moved.lessons[1].right.any()) == ({"green bottle"}, False)


def test_one_scene_of_a_held_object_still_gives_a_model_that_opens(tmp_path):
    for shot in photos("red cup"):
        start = lkcat.Model.empty("fast", {"scenes": 1, "words": 16, "length": 16})
        start.teach("cup", [shot.image], masks=[shot.labels > 0]).write(tmp_path / "m.lkcat")
        assert lkcat.load(tmp_path / "m.lkcat").lessons[0].discriminant


def test_views_that_move_to_the_background_without_a_cutout_leave_no_lesson_behind():
    moved = model().teach_background(
        pictures()["red cup"], [model().views("red cup")[0].decoded_cutout(), *[None] * 4]
    )
    assert [bool(lesson.right.any()) for lesson in moved.lessons] == [True, False]


def test_a_model_without_pictures_finds_and_goes_on_learning():
    bare = lkcat.train({"red cup": pictures()["red cup"]}, settings={"keep_crops": False})
    bare = bare.teach("green bottle", pictures()["green bottle"][:3]).teach(
        "green bottle", pictures()["green bottle"][3:]
    )
    assert not any(any(view.files) for view in bare.examples.views)
    assert names_at(scene(0), named(find_objects(bare, scene(0).image))) == EXPECTED
    gone = bare.views("red cup")[0].id
    assert len(bare.remove_view(gone).lessons[0].rows) < len(bare.lessons[0].rows)


def test_a_look_alike_that_is_taught_as_background_loses_its_chance():
    item = desk.Item(desk.make_thing("cup", 5, colour="red", plain=True))
    shots = [
        desk.photograph(desk.Desk([item], room), desk.look_at(0.5, 30, 0, item.centre)) for room in range(4)
    ]
    chances = [
        max(
            one.prediction.scores["red cup"]
            for one in find_objects(own, shots[0].image, weak=True).detections
        )
        for own in (model(), model().teach_background([shot.image for shot in shots[1:]]))
    ]
    assert chances[1] < chances[0] / 2


def test_a_still_scene_is_searched_once_and_again_after_teaching_while_names_follow(monkeypatch):
    runs, findings = [], searches.findings
    monkeypatch.setattr(searches, "findings", lambda *given: runs.append(1) or findings(*given))
    pipeline, stamps = Pipeline(model().forget("green bottle")), iter(range(0, 9 * SECOND, SECOND // 10))

    def see(frames):
        results = [
            pipeline.process(Frame(next(stamps), "eye", ArrayPixels(scene(0).image))) for _ in range(frames)
        ]
        return [{one.category for one in named(result)} for result in results]

    assert (see(8), len(runs)) == ([{"red cup"}] * 8, 1)
    pipeline.model = pipeline.model.rename("red cup", "mug")
    assert (see(2), len(runs)) == ([{"mug"}] * 2, 1)
    pipeline.model = pipeline.model.teach("green bottle", pictures()["green bottle"])
    assert (see(5), len(runs)) == ([{"mug"}] * 3 + [{"mug", "green bottle"}] * 2, 2)


@pytest.mark.parametrize("kind", ["box", ""])
def test_in_a_scene_a_particular_object_is_named_by_its_print_and_its_look_alike_by_its_kind(kind):
    mine = desk.make_thing("box", 15)
    taught = lkcat.Model.empty().teach(
        "aspirin", [shot.image for shot in desk.close_ups(mine, 30, 1)], particular=True, kind=kind
    )

    def names(thing):
        shots = (
            desk.photograph(desk.Desk([desk.Item(thing, yaw=60 * at)], 20), desk.look_at(0.5))
            for at in range(6)
        )
        return [one.category for shot in shots for one in named(find_objects(taught, shot.image))]

    assert names(mine).count("aspirin") >= 4
    assert set(names(desk.make_thing("box", 15, colour=mine.colour, print_seed=3))) == {kind} - {""}


def test_office_finds_what_it_is_taught_under_that_name(weights):
    taught = lkcat.load("office").teach("red cup", pictures()["red cup"])
    assert names_at(scene(2), named(find_objects(taught, scene(2).image)))[:2] == ["red cup", "bottle"]


def test_drinks_from_phone_photos_are_found_around_a_lab(data):
    trained, folder, outcomes = lkcat.train(data / "lab-drinks/teach"), data / "lab-drinks/scenes", []
    for name, truths in [*json.loads((folder / "objects.json").read_text()).items()][::3]:
        for one in named(find_objects(trained, open_picture(folder / name))):
            outcomes.append(
                any(t["category"] == one.category and one.box.iou(as_box(t["box"])) >= 0.5 for t in truths)
            )
    assert sum(outcomes) >= 20
    assert np.mean(outcomes) >= 0.9
