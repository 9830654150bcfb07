import functools

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from support.shapes import shape, shapes

import lkcat
from lkcat.cli.explain import command
from lkcat.errors import InputError, ModelError
from lkcat.model.explain import explain
from lkcat.pictures.files import read_picture, write_picture
from lkcat.views.explanation import draw_explanation

VARIANTS = {
    "classic": ("classic", {}),
    "fast": ("fast", {}),
    "classic without crops": ("classic", {"keep_crops": False}),
    "fast without crops": ("fast", {"keep_crops": False}),
}


def marked(seed):
    """A square like any other, but for a chequered mark around (0.4, 0.4)."""
    picture = shape("square", seed)
    picture[42:60, 42:60] = np.kron(np.indices((3, 3)).sum(axis=0) % 2, np.full((6, 6), 255))[..., None]
    return picture


@functools.cache
def model(variant):
    pictures = {"marked": map(marked, range(6)), "plain": [shape("square", seed) for seed in range(6, 12)]}
    preset, changes = VARIANTS[variant]
    return lkcat.train(pictures, preset, changes | {"mirror": False})


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_mark_and_marked_views_explain_the_answer(variant):
    found = explain(model(variant), marked(20))
    assert (found.category, found.rival) == ("marked", "plain")
    assert found.supports[0].category == "marked"
    assert (found.supports[0].crop is None) == found.regions.by_covering == ("without" in variant)
    assert bool(len(found.supports[0].matches.first)) == (variant != "fast without crops")
    hottest = found.regions.positions[found.regions.values.argmax()]
    assert np.abs(hottest - 0.4).max() < 0.18
    drawn = draw_explanation(found)
    heat = drawn[26:346, 670:990].astype(int)
    assert (heat[..., 2] - heat[..., 0])[128, 128] > 40


def test_window_machines_are_explained_by_the_views_of_their_support_vectors():
    windows = lkcat.train(shapes(range(3)), "classic", {"solver": "windows", "most": 300})
    found = explain(windows, shape("triangle", 9))
    assert found.category == found.supports[0].category == "triangle"


def test_the_matches_shown_make_up_the_kernel_value():
    classic = model("classic")
    best = explain(classic, marked(20)).supports[0]
    assert np.isclose(classic.kernel_row(marked(20)), best.matches.shares.sum(), atol=1e-4).any()


@pytest.mark.parametrize("preset", ["classic", "fast"])
def test_a_model_of_one_category_explains_a_grey_picture(preset):
    single = lkcat.Model.empty(preset).teach("crème", [marked(0), marked(1)])
    found = explain(single, cv2.cvtColor(marked(2), cv2.COLOR_BGR2GRAY))
    assert (found.category, found.rival, found.supports[0].category) == ("crème", "", "crème")
    assert draw_explanation(found).ndim == 3


def test_what_cannot_be_explained_is_named():
    with pytest.raises(InputError, match="blank"):
        explain(model("classic"), np.zeros((50, 50), np.uint8))
    with pytest.raises(ModelError, match="no category 'cup'"):
        explain(model("classic"), marked(0), category="cup")
    with pytest.raises(ModelError, match="no categories"):
        explain(lkcat.Model.empty(), marked(0))


def test_command_writes_the_explanation_and_spares_its_input(tmp_path):
    saved, picture, output = (tmp_path / name for name in ("model.lkcat", "in.png", "out.png"))
    model("classic").save(saved)
    write_picture(picture, marked(20))
    arguments = [str(saved), str(picture), "--category", "PLAIN", "-o"]
    CliRunner().invoke(command, [*arguments, str(output)], catch_exceptions=False)
    expected = draw_explanation(explain(model("classic"), marked(20), category="plain"))
    np.testing.assert_array_equal(read_picture(output), expected)
    assert isinstance(CliRunner().invoke(command, [*arguments, str(picture)]).exception, InputError)
