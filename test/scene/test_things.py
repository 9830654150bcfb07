from collections import Counter

import pytest

import lkcat
from lkcat.model.prediction import Prediction
from lkcat.networks.common_objects import CLASSES
from lkcat.pictures.box import Box
from lkcat.scene.detection.detector import Candidate
from lkcat.scene.detection.learned.things import thing_called, thing_vectors, things
from lkcat.scene.detection.learned.words import Word, words_for
from lkcat.scene.naming.verdict import verdict
from lkcat.scene.settings import PipelineSettings
from lkcat.scene.world.grammar import NotUnderstoodError, NoWordError, parse_query

BOX = Box(0, 0, 9, 9)


def test_each_name_means_one_thing_that_has_a_vector():
    assert max(Counter(name for thing in things() for name in thing.names).values()) == 1
    assert len(thing_vectors()) == len(things()) > 900
    assert all(map(thing_called, [*CLASSES, *PipelineSettings().listed_names]))


def test_a_thing_is_looked_for_once_under_the_models_own_name():
    words = words_for(lkcat.load("office"), ["cell phone", "Bottles"], {"tv", "bottle", "abacus"})
    assert list(words)[12:] == ["Bottles", "abacus"]
    assert words["abacus"] == Word(None, "abacus")


def test_two_categories_of_one_thing_are_left_to_their_views():
    model = lkcat.Model.empty().with_prompt("left", "cup").with_prompt("right", "mug")
    assert words_for(model, [], []) == {}


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("fetch a roll of tape", "roll of tape"),
        ("hand me the hole punch, please", "hole punch"),
        ("a hand mixer", "hand mixer"),
        ("the tv", "monitor"),
        ("red staplers", "red stapler"),
        ("an orange", "orange"),
        ("an orange abacus or a mug", "orange abacus or cup"),
        ("a cup holder", "cup holder"),
        ("a cable tester", "cable tester"),
        ("can you get a can", "can"),
    ],
)
def test_any_name_is_understood(text, meaning):
    assert str(parse_query(text, ["cup", "monitor"], listed=[])) == meaning


@pytest.mark.parametrize("text", ["not the abacus", "the cup above the laptop", "an empty cup", "my abacus"])
def test_what_cannot_be_honoured_is_still_refused(text):
    with pytest.raises(NotUnderstoodError):
        parse_query(text, ["cup"], listed=[])


def test_a_typo_is_refused_with_a_hint():
    with pytest.raises(NoWordError, match="did you mean stapler"):
        parse_query("a stapeler", ["cup"], listed=[], is_word=lambda word: False)


@pytest.mark.parametrize(
    ("chances", "objectness", "category"),
    [
        ({"cup": 0.05, "can": 0.1}, 0, "cup"),
        ({"cup": 0.05, "can": 0.1}, 0.4, None),
        ({"cup": 0.35, "can": 0.1}, 0.4, "cup"),
        ({"cup": 0.001, "can": 0.1}, 0, None),
        ({"cup": 0.05, "can": 0.9}, 0, "can"),
    ],
)
def test_a_shipped_models_opinion_is_weighed_with_the_detectors(chances, objectness, category):
    seen, candidate = (
        Prediction("cup", "cup", 0.9, {"cup": 0.9}, BOX),
        Candidate(BOX, objectness=objectness, chances=chances),
    )
    assert verdict(candidate, seen, lkcat.load("office"), (), 0.6).category == category


def test_of_two_names_that_hold_the_one_that_is_asked_for_is_given():
    candidate, model = Candidate(BOX, chances={"bottle": 0.9, "thermos": 0.7}), lkcat.Model.empty()
    assert [verdict(candidate, None, model, asked, 0.6).category for asked in ([], ["thermos"])] == [
        "bottle",
        "thermos",
    ]
