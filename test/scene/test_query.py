import random

import pytest

from lkcat.errors import MAX_QUERY_LENGTH
from lkcat.scene.world.grammar import NotUnderstoodError, UnknownCategoryError, parse_query
from lkcat.scene.world.query import Order

KNOWN = ("bottle", "box", "can", "cup", "laptop", "mouse", "orange", "scissors", "Küche", "<b>", "../x")


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("fetch a cup", "cup"),
        ("Bring me the mug, please", "cup"),
        ("cups", "cup"),
        ("coffee_cup", "cup"),
        ("\ufeff  CUP!\r\n", "cup"),
        ("hey robot, could you go and get me a coffee-mug? Thanks.", "cup"),
        ("I\u2019d like some boxes", "box"),
        ("mice", "mouse"),
        ("a pair of scissors", "scissors"),
        ("can you fetch a can", "can"),
        ("an orange", "orange"),
        ("the orange cup", "orange cup"),
        ("the gray cup", "grey cup"),
        ("a cup or a bottle", "cup or bottle"),
        ("a cup, a box, or a bottle", "cup or box or bottle"),
        ("a red or blue cup", "red cup or blue cup"),
        ("a red cup or a blue one", "red cup or blue cup"),
        ("a red cup or bottle", "red cup or red bottle"),
        ("a red cup or a bottle", "red cup or bottle"),
        ("get the KU\u0308CHE", "Küche"),
        ("fetch <b>", "<b>"),
        ("fetch ../x", "../x"),
    ],
)
def test_what_people_say(text, meaning):
    assert str(parse_query(text, KNOWN)) == meaning


@pytest.mark.parametrize(
    ("text", "order"),
    [("a cup", Order.BEST), ("the closest red cup", Order.NEAREST), ("the cup on the left", Order.LEFTMOST)],
)
def test_order(text, order):
    assert parse_query(text, KNOWN).order is order


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("not the cup", "not"),
        ("don't fetch a cup", "don't"),
        ("the cup above the laptop", "above"),
        ("the cup behind", "behind"),
        ("the cup next to me", "next to"),
        ("the cup in the box", "in"),
        ("bring the nearest cup to the laptop", "to"),
        ("the cup to the laptop", "to"),
        ("a cup of not water", "not"),
        ("a laptop of water", "water"),
        ("the cup next to two boxes", "number"),
        ("two cups or a box", "number"),
        ("the big nearest cup", "nearest"),
        ("the cup on the table on the floor", "floor"),
        ("0 cups", "0"),
        ("take the cup to the left", "to the left"),
        ("bring the cup closer to the laptop", "closer to"),
        ("the cup is off the table", "off"),
        ("the cup of water upstairs", "upstairs"),
        ("the big cup or the bottle", "only one"),
        ("a red cup or another bottle", "only one"),
        ("a red cup next to the laptop or a blue cup", "'or'"),
        ("my cup", "my"),
        ("two three cups", "3"),
        ("the empty cup", "empty"),
        ("cup holder", "holder"),
        ("a cup and a bottle", "and"),
        ("cup, bottle", "cup"),
        ("the red blue cup", "blue"),
        ("the nearest farthest cup", "farthest"),
        ("", "no object"),
        ("fetch the red one", "no object"),
        ("cup " * MAX_QUERY_LENGTH, "limit"),
    ],
)
def test_a_word_that_matters_is_refused_by_name(text, named):
    with pytest.raises(NotUnderstoodError, match=named):
        parse_query(text, KNOWN)


def meaning(query):
    parts = [
        query.count,
        "all" * query.every,
        "other" * query.another,
        query.order is not Order.BEST and query.order.value,
    ]
    parts += [query, query.contents and f"of {query.contents}", query.surface and f"@{query.surface}"]
    parts += [query.relation and f"{query.relation.value} [{meaning(query.landmark)}]"]
    return " ".join(str(part) for part in parts if part)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("all cups", "all cup"),
        ("Fetch all of the red cups and bottles", "all red cup or red bottle"),
        ("How many cups are on the table?", "all cup @table"),
        ("two cups", "2 cup"),
        ("bring me 3 boxes", "3 box"),
        ("both cups", "2 cup"),
        ("another cup", "other cup"),
        ("the big cup", "biggest cup"),
        ("the smaller cups", "all smallest cup"),
        ("a cup of water", "cup of water"),
        ("two bottles of orange juice from the desk", "2 bottle of orange juice @table"),
        ("a can of beans next to the mouse", "can of beans next to [mouse]"),
        ("the cup that is to the left of the big blue box", "cup left of [biggest blue box]"),
        ("the cup on the floor behind the box", "cup @floor behind [box]"),
        ("the cup on the box on the left", "cup on [leftmost box]"),
        ("the cup in front of the box beside the can", "cup in front of [box next to [can]]"),
        ("the cup closest to the laptop", "cup nearest to [laptop]"),
        ("bring me the nearest cup to the laptop", "cup nearest to [laptop]"),
        ("the nearest cup to me", "nearest cup"),
        ("a box bigger than the laptop", "box bigger than [laptop]"),
        ("What do you see?", "all object"),
        ("what's next to the laptop", "all object next to [laptop]"),
        ("something red", "red object"),
        ("all orange things", "all orange object"),
        ("an orange or blue cup", "orange cup or blue cup"),
        ("what is next to the orange", "all object next to [orange]"),
        ("something red or a cup", "red object or cup"),
        ("a pair of cups", "2 cup"),
        ("a pair of scissors", "scissors"),
        ("the cup a little left of the laptop", "cup left of [laptop]"),
        ("what is the biggest object", "biggest object"),
        ("the biggest one of the cups", "biggest cup"),
        ("where is the blue bottle", "blue bottle"),
    ],
)
def test_numbers_sizes_and_places(text, expected):
    assert meaning(parse_query(text, KNOWN)) == expected
    assert meaning(parse_query(text, KNOWN, listed=("stapler",))) == expected, (
        "also where any name is allowed"
    )


def test_a_category_that_is_named_after_the_contents_counts():
    assert parse_query("a bottle of water", ("bottle", "water bottle")).categories == {
        "bottle",
        "water bottle",
    }


def test_a_taught_name_wins_over_the_new_words_too():
    known = ("cup", "table", "big cup", "50", "desk phone")
    assert meaning(parse_query("the cup on the table", known)) == "cup on [table]"
    assert meaning(parse_query("the big cup on the desk phone", known)) == "big cup on [desk phone]"
    assert meaning(parse_query("two 50", known)) == "2 50"


def test_a_taught_name_wins_over_grammar_and_synonyms():
    known = ("cup", "mug", "red cup", "my cup", "salt or pepper", "glass", "glasses")
    for name in known:
        assert parse_query(f"bring me {name.upper()}, please", known).categories == {name}


def test_a_model_brings_its_own_synonyms():
    assert parse_query("two-wheelers", ["bike"], {"two wheeler": "bike"}).categories == {"bike"}


def test_a_particular_object_is_also_its_kind():
    known, kinds = ("cup", "my mug", "aspirin"), {"my mug": "cup", "aspirin": "box"}
    assert parse_query("a cup", known, kinds=kinds).categories == {"cup", "my mug"}
    assert parse_query("my mug", known, kinds=kinds).categories == {"my mug"}
    assert "aspirin" in parse_query("boxes", known, kinds=kinds).categories


@pytest.mark.parametrize("text", ["fetch a botle", "a cup or a botle"])
def test_an_unknown_category_lists_what_is_close_and_known(text):
    with pytest.raises(UnknownCategoryError, match=r"'botle'; did you mean bottle.*cup, laptop"):
        parse_query(text, KNOWN)


def test_random_requests_parse_or_are_refused_and_never_lose_a_word():
    rng = random.Random(0)
    harmless = [*KNOWN, "a", "the", "or", "red", "nearest", "please", "fetch", ",", "?", "_"]
    weighty = ["not", "my", "above", "zebra", "0", "\x00", "\ud800", "\U0001f600", "%s", "\\"]
    understood = 0
    for _ in range(1500):
        words = rng.choices(harmless * 3 + weighty, k=rng.randint(0, 5))
        try:
            query = parse_query(" ".join(words), KNOWN)
        except (NotUnderstoodError, UnknownCategoryError) as error:
            assert str(error).isprintable()
        else:
            understood += 1
            assert not set(words) & set(weighty)
            assert query.categories <= set(words)
            assert ("red" in words) <= ("red" in str(query))
    assert understood > 200
