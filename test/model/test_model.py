import graphlib
import itertools
import json
import re
from dataclasses import replace

import cv2
import grimp
import numpy as np
import pytest
from support.shapes import CORNERS, shape, shapes

import lkcat
from lkcat.errors import InputError, ModelError
from lkcat.model.rebuild import rebuild
from lkcat.model.view import View
from lkcat.pictures.box import Box
from lkcat.sources import desk
from lkcat.teaching.notes import teaching_notes

BLANK = np.full((90, 120, 3), 77, np.uint8)


@pytest.fixture(scope="module")
def model():
    return lkcat.train(shapes(range(10)))


def arrow(seed, left=False):
    rng = np.random.default_rng(seed)
    outline = np.array([(-40, -9), (5, -9), (5, -28), (44, 0), (5, 28), (5, 9), (-40, 9)]) * rng.uniform(
        0.9, 1.1, 2
    )
    corners = (64 + outline * (-1 if left else 1) + rng.uniform(-3, 3, 2)).astype(np.int32)
    return cv2.fillPoly(np.full((128, 128, 3), 30, np.uint8), [corners], (200, 200, 200), cv2.LINE_AA)


def views(category, seeds, count=4, **looks):
    things = ((desk.make_thing(category, seed, **looks), seed) for seed in seeds)
    return [shot.image for thing, seed in things for shot in desk.close_ups(thing, count, seed, lying=0)]


def test_unseen_pictures_get_their_category_and_probabilities(model):
    for name in CORNERS:
        answer = model.classify(shape(name, 99))
        assert (answer.category, answer.confidence) == (name, answer.scores[name])
        assert sum(answer.scores.values()) <= 1


def test_any_layout_of_a_picture_gives_the_same_answer(model):
    wide = np.pad(cv2.resize(shape("square", 50), (300, 300)), ((0, 0), (50, 50), (0, 0)))
    frozen, expected = wide.copy(), model.classify(wide)
    frozen.flags.writeable = False
    assert expected.box == (50, 0, 300, 300)
    assert model.classify(frozen) == model.classify(np.asfortranarray(wide)) == expected
    assert model.classify(wide[..., 1]).best == model.classify(wide, Box(75, 25, 250, 250)).best == "square"


def test_a_box_may_come_as_a_detector_gives_it(model):
    picture = shape("square", 50)
    for box in (np.array([12, 12, 104, 104]), [12.2, 11.8, 104.0, np.float32(104.3)]):
        answer = model.classify(picture, box)
        assert answer == model.classify(picture, Box(12, 12, 104, 104))
        assert json.loads(json.dumps(answer.as_json()))["box"] == [12, 12, 104, 104]


@pytest.mark.parametrize("box", [(1, 2, 3), (0, 0, np.nan, 9), (0, 0, np.inf, 9), "wide", 7])
def test_what_is_no_box_is_refused(model, box):
    with pytest.raises(InputError, match="x, y, width"):
        model.classify(shape("square", 50), box)


def test_the_box_of_a_ready_crop_is_all_of_it():
    narrow = lkcat.Model.empty(settings={"crop.share": 0.5})
    assert narrow.classify(arrow(0)).box == (0, 0, 128, 128)
    assert narrow.classify(arrow(0)[:100]).box == (39, 25, 50, 50)


@pytest.mark.parametrize(
    ("picture", "box"), [(BLANK, None), (BLANK[:1, :1], None), (arrow(0), Box(900, 0, 9, 9))]
)
def test_nothing_is_recognised_without_features(model, picture, box):
    answer = model.classify(picture, box)
    assert (answer.category, answer.best, set(answer.scores.values())) == (None, None, {0.0})


def test_a_blank_view_is_not_learned(model):
    with pytest.raises(InputError, match="blank"):
        model.teach("wall", [BLANK])


@pytest.mark.parametrize("picture", [None, BLANK.astype("f"), BLANK[:0], np.zeros((9, 9, 4), "B")])
def test_what_is_no_picture_is_refused(model, picture):
    with pytest.raises(InputError, match="picture"):
        model.classify(picture)


def test_noise_and_untaught_things_are_unknown(model):
    noise = np.random.default_rng(5).integers(0, 256, (10, 128, 128, 3), np.uint8)
    assert {model.classify(picture).category for picture in [*noise, *views("cup", range(3))]} == {None}


def test_teach_forget_and_rename_leave_the_model_as_it_was(model):
    before = model.classify(arrow(99))
    taught = model.teach("Arrow", [arrow(seed) for seed in range(6)]).teach("arrow", [arrow(7)])
    assert (taught.classify(arrow(99)).category, len(taught.views("ARROW"))) == ("Arrow", 7)
    assert taught.rename("arrow", "Küche").classify(arrow(99)).category == "Küche"
    assert taught.forget("square").classify(shape("triangle", 99)).category == "triangle"
    assert taught.forget("arrow").categories == model.categories
    assert model.classify(arrow(99)) == before
    with pytest.raises(ModelError, match="already has"):
        taught.rename("arrow", "Square")


def test_a_corrected_view_moves_and_a_category_goes_with_its_last_view(model):
    moved = model.teach("odd", [shape("square", 0)])
    assert (len(moved.views("square")), len(moved.views("odd"))) == (9, 1)
    assert moved.remove_view(moved.views("odd")[0].id).categories == model.categories


def test_a_model_grows_from_nothing_and_shrinks_back():
    single = lkcat.Model.empty().teach("arrow", [arrow(seed) for seed in range(5)])
    assert [single.classify(picture).category for picture in (arrow(0), shape("square", 0))] == [
        "arrow",
        None,
    ]
    assert single.forget("arrow").classify(arrow(0)).best is None


def test_background_takes_a_false_answer_away(model):
    rounded = [cv2.GaussianBlur(shape("square", seed), (0, 0), 1.6) for seed in range(20, 31)]
    wiser = model.teach_background(rounded[1:])
    assert wiser.classify(rounded[0]).scores["square"] < 0.5 < model.classify(rounded[0]).scores["square"]


def test_mirror_images_stay_apart(model):
    arrows = {side: [arrow(seed, side == "left") for seed in range(8)] for side in ("left", "right")}
    trained = lkcat.train({**arrows, **shapes(range(8))})
    assert trained.fitted.unmirrored == (0, 1)
    assert [trained.classify(arrow(99, left)).category for left in (True, False)] == ["left", "right"]
    assert model.fitted.unmirrored == ()


def test_validation_gives_colour_to_the_categories_that_need_it():
    cups = {colour: views("cup", range(6), colour=colour) for colour in ("red", "blue")}
    trained = lkcat.train({**cups, "box": views("box", range(6))})
    assert trained.fitted.coloured == (0, 1)
    for colour in cups:
        unseen = views("cup", range(20, 25), 2, colour=colour)
        assert sum(trained.classify(picture).best == colour for picture in unseen) >= 9


def test_a_particular_box_is_told_from_its_look_alike_which_stays_a_box():
    start = lkcat.train({name: views(name, range(5)) for name in ("box", "cup")})
    mine = desk.make_thing("box", 15)
    shots = desk.close_ups(mine, 30, 1)
    taught = start.teach("aspirin", [s.image for s in shots], masks=[s.labels > 0 for s in shots], kind="Box")
    assert taught.kinds == {"aspirin": "box"}
    assert sum(taught.classify(picture).category == "aspirin" for picture in views("box", [15], 10)) >= 8
    look_alikes = [
        taught.classify(picture) for picture in views("box", [15], 10, colour=mine.colour, print_seed=3)
    ]
    assert {answer.best for answer in look_alikes} == {"box"}


@pytest.mark.parametrize(("kind", "answer"), [("cup", "cup"), ("mug", "mug"), ("", None)])
def test_a_plain_particular_object_is_only_its_kind_and_teaching_says_so(kind, answer):
    start = lkcat.train({name: views(name, range(5)) for name in ("box", kind if kind == "cup" else "ball")})
    mine, others = (views("cup", seeds, 12, colour="white", plain=True) for seeds in ([50], [51, 52]))
    taught = start.teach("my mug", mine, particular=True, kind=kind)
    assert "my mug" not in {taught.classify(picture).category for picture in others}
    assert {taught.classify(picture).category for picture in mine} == {answer}
    assert f"look-alikes, so it {f'is called {kind}' if kind else 'stays unknown'}" in "".join(
        teaching_notes(start, taught, "my mug")
    )


def test_teaching_reports_the_category_that_it_harms_and_upholds_the_others():
    start = lkcat.train({name: views(name, range(6)) for name in desk.CATEGORIES}, settings={"scenes": 0})
    unrelated = start.teach("arrow", [arrow(seed) for seed in range(8)])
    before, after = (model.fitted.calibration for model in (start, unrelated))
    assert all(after.least_score(own) <= before.least_score(own) + 1e-4 for own in range(len(start.taught)))
    assert teaching_notes(start, unrelated, "arrow") == []
    rival = start.teach("marble", views("ball", range(6, 18)))
    assert re.match(
        r"fewer held-out views are now named of .*ball \(", teaching_notes(start, rival, "marble")[0]
    )


def test_a_light_in_the_dark_is_unknown():
    model = lkcat.train(desk.training_views(), settings={"scenes": 0})
    for radius, colour in itertools.product((25, 60, 120), ((255, 255, 255), (120, 200, 255))):
        lamp = cv2.circle(np.zeros((480, 640, 3), np.uint8), (320, 240), radius, colour, -1)
        assert model.classify(cv2.GaussianBlur(lamp, (0, 0), radius / 5)).category is None


def test_a_half_hidden_object_is_still_named():
    def right(covered):
        model = lkcat.train(shapes(range(12)), settings={"covered": covered, "scenes": 0})
        hidden = [
            (name, np.where(np.arange(128)[:, None] < 72, 30, one)) for name, own in unseen for one in own
        ]
        return sum(model.classify(picture.astype(np.uint8)).category == name for name, picture in hidden)

    unseen = shapes(range(50, 60)).items()
    assert right(4) >= 24 > right(0)


def test_a_kind_becomes_the_category_that_gets_its_name_later(model):
    mine = model.teach("my sign", [arrow(0)], kind="road sign")
    assert mine.teach("Road_Sign", [arrow(1)]).kinds == {"my sign": "Road_Sign"}
    assert mine.rename("square", "Road Sign").kinds == {"my sign": "Road Sign"}


def test_rebuilding_changes_the_settings_and_keeps_the_views(model):
    rebuilt = rebuild(model, "classic")
    assert rebuilt.settings.cues.jets == "papers"
    assert [view.id for view in rebuilt.views("square")] == [view.id for view in model.views("square")]
    assert rebuilt.classify(shape("triangle", 99)).best == "triangle"
    with pytest.raises(ModelError, match="no training crops"):
        rebuild(replace(model, examples=model.examples.revised(View.without_pixels)))


def test_another_preset_keeps_the_crop_rule_and_sees_the_views_at_its_own_size():
    settings = {"crop.size": 224, "crop.share": 0.9, "crop.margin": 0.2, "variations": 0}
    rebuilt = rebuild(lkcat.train(shapes(range(3)), settings=settings), "classic", {"margin": 0.3})
    assert rebuilt.settings.crop.as_dict() == {"size": 128, "share": 0.9, "margin": 0.3}
    assert {view.decoded()[0].shape for view in rebuilt.examples.views} == {(128, 128, 3)}


def test_a_new_base_takes_the_users_names(model, tmp_path):
    catalogue = replace(model.catalogue, synonyms={"nut": "hexagon"})
    bare = replace(model, catalogue=catalogue, examples=model.examples.revised(View.without_pixels))
    bare.save(tmp_path / "base.lkcat")
    based = replace(bare, base=str(tmp_path / "base.lkcat"))
    handed_on = based.rename("square", "tile").rename("hexagon", "square")
    taken_over = based.forget("square").rename("hexagon", "Square")
    for changed in (handed_on, taken_over):
        rebuilt = rebuild(changed)
        assert (rebuilt.categories, rebuilt.synonyms) == (changed.categories, changed.synonyms)
    relearned = rebuild(based.forget("square").teach("Square", [shape("square", 70)]))
    assert (relearned.categories, len(relearned.views("Square"))) == (("hexagon", "Square", "triangle"), 11)


def test_the_cost_follows_from_the_cues_and_not_from_the_presets_name():
    assert lkcat.Model.empty("fast").cost == pytest.approx(0.35)
    assert 3.0 <= lkcat.Model.empty("classic").cost <= 3.3
    assert 20 <= lkcat.Model.empty("accurate").cost == lkcat.load("office").cost <= 21
    assert lkcat.Model.empty("fast", {"cues.learned": 0.5}).cost == lkcat.load("office").cost
    assert lkcat.Model.empty("accurate", {"learned.size": 98}).cost < 6


def test_the_modules_of_a_model_import_one_another_in_no_cycle():
    graph = grimp.build_graph("lkcat", cache_dir=None)
    modules = graph.find_descendants("lkcat.model")
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    graphlib.TopologicalSorter(imports).prepare()


def test_office_ships_without_pixels_and_is_taught_further(weights):
    office = lkcat.load("office")
    assert (len(office.categories), office.synonyms["mug"], office.preset) == (12, "cup", "accurate")
    assert not any(view.jpeg for view in office.examples.views)
    assert [office.classify(picture).best for picture in views("cup", [1, 2], 1)] == ["cup", "cup"]
    taught = office.teach("arrow", [arrow(seed) for seed in range(4)]).rename("cup", "Tasse")
    rebuilt = rebuild(taught)
    assert rebuilt.categories == taught.categories
    assert rebuilt.classify(arrow(99)).category == "arrow"


def test_categories_whose_objects_came_with_masks_and_in_several_colours_are_still_named():
    model, shots = lkcat.Model.empty("fast", {"train.scenes": 0}), {}
    for seed, (kind, colour) in enumerate(
        itertools.product(("cup", "bottle", "box"), ("red", "blue", "green"))
    ):
        taught, shots[kind, colour] = (
            desk.close_ups(desk.make_thing(kind, seed, colour=colour), 10, s, lying=0) for s in (0, 1)
        )
        model = model.teach(
            kind, [shot.image for shot in taught], masks=[shot.truths[0].mask for shot in taught]
        )
    assert not model.fitted.coloured
    named = [model.classify(shot.image).category == kind for (kind, _), own in shots.items() for shot in own]
    assert np.mean(named) > 0.5, "by colour, the held-out objects fail, and then hardly any view is sure"
