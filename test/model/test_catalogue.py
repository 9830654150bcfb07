import subprocess
import sys
from dataclasses import replace

import pytest
from support.shapes import shape, shapes

import lkcat
from lkcat.errors import InputError, ModelError
from lkcat.model.explain import explain
from lkcat.model.rebuild import rebuild
from lkcat.model.search import search
from lkcat.model.summary import summary, summary_lines
from lkcat.model.view import View

SMALL = {"words": 16, "length": 16, "variations": 1}
UNCHANGED = {name: name for name in ("hexagon", "square", "triangle")}


def teach_shapes(model):
    for name, pictures in shapes(range(5)).items():
        model = model.teach(name, pictures)
    return model


@pytest.fixture(scope="module")
def model():
    return teach_shapes(lkcat.Model.empty(settings=SMALL))


@pytest.fixture(scope="module")
def prompted():
    """The category without views comes first, so that labels and the head's classes differ."""
    return teach_shapes(lkcat.Model.empty(settings=SMALL).with_prompt("bottle", "a bottle"))


def reloaded(model, folder):
    model.save(folder / "model.lkcat")
    return lkcat.load(folder / "model.lkcat")


def test_the_catalogue_imports_nothing_heavy():
    code = "import sys, lkcat.model.catalogue; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_category_without_views_scores_nothing_and_changes_no_other_score(model, prompted):
    expected, answer = (one.classify(shape("square", 99)) for one in (model, prompted))
    assert answer == replace(expected, scores={"bottle": 0.0, **expected.scores})
    assert prompted.decide({"bottle": 0.9, "square": 0.1}, answer.box).category is None


def test_a_category_with_a_prompt_survives_every_change(prompted, tmp_path):
    for changed in (
        reloaded(prompted, tmp_path),
        prompted.refitted(prompted.cues),
        prompted.forget("hexagon"),
        rebuild(prompted, "classic"),
    ):
        assert (changed.categories[0], changed.catalogue.prompts) == ("bottle", {"bottle": "a bottle"})
        assert changed.classify(shape("triangle", 99)).best == "triangle"
    assert prompted.rename("Bottle", "flask").catalogue.prompts == {"flask": "a bottle"}
    assert prompted.forget("bottle").catalogue.prompts == {}


def test_a_category_with_a_prompt_outlives_its_last_view(prompted):
    taught = prompted.teach("Bottle", [shape("square", 0)], particular=True)
    assert taught.taught == taught.categories == prompted.categories
    for emptied in (
        taught.remove_view(taught.views("bottle")[0].id),
        taught.teach("square", [shape("square", 0)]),
    ):
        assert (emptied.categories, emptied.taught) == (prompted.categories, prompted.taught)
        assert emptied.classify(shape("square", 0)).scores["bottle"] == 0


def test_a_model_of_prompts_alone_is_saved_and_names_nothing(tmp_path):
    loaded = reloaded(lkcat.Model.empty().with_prompt("bottle", "a bottle"), tmp_path)
    answer = loaded.classify(shape("square", 0))
    assert (answer.best, answer.scores) == (None, {"bottle": 0})
    assert summary_lines(loaded)


def test_reports_and_the_search_pass_over_a_category_without_views(model, prompted):
    assert summary(prompted)["validation"] == summary(model)["validation"]
    assert summary_lines(prompted)[1].split() == ["bottle", "0", "views"]
    for validation in (None, shapes([50])):
        ours, theirs = (search(one, {"ridge": [0.2]}, validation=validation)[1] for one in (prompted, model))
        assert ours == theirs
    ours, theirs = (explain(one, shape("square", 99), category="square") for one in (prompted, model))
    assert (ours.rival, ours.supports[0].category) == (theirs.rival, "square")
    assert ours.regions.values == pytest.approx(theirs.regions.values)
    with pytest.raises(ModelError, match="no views"):
        explain(prompted, shape("square", 99), category="bottle")


@pytest.mark.parametrize("prompt", ["", " ", "x" * 501, 7])
def test_what_is_no_prompt_is_refused(model, prompt):
    with pytest.raises(InputError, match="prompt"):
        model.with_prompt("bottle", prompt)


def test_names_follow_renames_swaps_and_their_undoing(model, tmp_path):
    bare = replace(model, examples=model.examples.revised(View.without_pixels))
    renamed = reloaded(bare.rename("square", "tile"), tmp_path)
    assert renamed.names_since(model) == {**UNCHANGED, "square": "tile"}
    assert model.names_since(renamed) == {"hexagon": "hexagon", "tile": "square", "triangle": "triangle"}
    swapped = renamed.rename("hexagon", "square").rename("tile", "hexagon")
    assert swapped.names_since(model) == {**UNCHANGED, "square": "hexagon", "hexagon": "square"}


def test_a_forgotten_category_has_no_present_name(model):
    forgotten = model.forget("square")
    assert forgotten.names_since(model) == {"hexagon": "hexagon", "triangle": "triangle"}
    taken_over = forgotten.rename("hexagon", "square")
    assert taken_over.names_since(model) == {"hexagon": "square", "triangle": "triangle"}
    merged = model.teach("hexagon", shapes(range(5))["square"])
    assert merged.names_since(model) == forgotten.names_since(model)


@pytest.mark.parametrize("taker", ["hexagon", "tile"])
def test_a_category_that_lost_most_of_its_views_keeps_its_name(model, taker):
    assert model.teach(taker, shapes(range(4))["square"]).names_since(model) == UNCHANGED


def test_names_without_common_views_follow_their_prompt_or_their_spelling(model, prompted):
    assert prompted.rename("bottle", "flask").names_since(prompted) == {**UNCHANGED, "bottle": "flask"}
    anew = lkcat.train({"Square": [shape("square", 70)]}, settings=SMALL)
    assert anew.names_since(model) == {"square": "Square"}
