import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support.shapes import shape, shapes

import lkcat
from lkcat.errors import LkcatError, ModelError
from lkcat.model.finder.finder import Proposals
from lkcat.model.rebuild import rebuild
from lkcat.model.summary import summary_lines

HERE = Path(__file__).parent
PICTURE = shape("square", 99)
SMALL = {
    "fast": ("fast", {"words": 16, "length": 16, "scenes": 10}),
    "classic": ("classic", {}),
    "windows": ("classic", {"solver": "windows", "most": 100}),
}


@pytest.fixture(scope="module", params=SMALL)
def saved(request, tmp_path_factory):
    preset, changes = SMALL[request.param]
    model = lkcat.train(shapes(range(5)), preset, {"crop.share": 0.9, **changes}).with_prompt("cup", "a cup")
    model.save(path := tmp_path_factory.mktemp("saved") / "shapes.lkcat")
    return model, path


def rewritten(source, target, changes):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name) or old.read(name))
    return target


def test_a_saved_model_gives_the_same_scores_and_learns_the_same(saved):
    model, loaded = saved[0], lkcat.load(saved[1])
    assert (loaded.settings, loaded.examples.views) == (model.settings, model.examples.views)
    assert loaded.classify(PICTURE) == model.classify(PICTURE)
    assert loaded.forget("hexagon").classify(PICTURE) == model.forget("hexagon").classify(PICTURE)


@pytest.mark.parametrize("preset", ["fast", "classic"])
def test_a_model_of_format_1_opens_whole(preset, tmp_path):
    model = lkcat.load(HERE / "format-1" / f"{preset}.lkcat")
    expected = json.loads((HERE / "format-1/scores.json").read_text())[preset]
    assert model.classify(PICTURE).scores == pytest.approx(expected, abs=0.02)
    assert len(model.teach("square", [shape("square", 7)]).views("square")) == 6
    model.save(tmp_path / "migrated.lkcat")
    migrated = lkcat.load(tmp_path / "migrated.lkcat")
    assert migrated.settings.features.halved_harris == (preset == "classic")
    assert migrated.classify(PICTURE) == model.classify(PICTURE)


@pytest.mark.parametrize("variant", SMALL)
def test_a_model_of_format_2_opens_whole(variant):
    model = lkcat.load(HERE / "format-2" / f"{variant}.lkcat")
    expected = json.loads((HERE / "format-2/scores.json").read_text())[variant]
    assert model.classify(PICTURE).scores == pytest.approx(expected, abs=0.02)
    assert (model.categories[0], model.catalogue.prompts) == ("cup", {"cup": "a cup"})
    assert len(model.teach("square", [shape("square", 7)]).views("square")) == 6


def test_a_model_of_format_3_opens_whole_and_its_finder_finds_the_same():
    model = lkcat.load(HERE / "format-3/fast.lkcat")
    expected = json.loads((HERE / "format-3/scores.json").read_text())
    assert model.classify(PICTURE).scores == pytest.approx(expected["classify"], abs=0.02)
    box, chances = model.find(np.pad(PICTURE, ((60, 0), (0, 90), (0, 0)), "edge"), Proposals())[0]
    assert (box.tolist(), max(chances, key=chances.get)) == (pytest.approx(expected["box"], abs=6), "square")
    assert all(view.decoded_cutout().box.area for view in model.views("square"))
    assert model.teach("square", [shape("square", 7)]).findable == model.findable


def test_an_older_model_gets_a_finder_for_what_is_taught_or_rebuilt():
    model = lkcat.load(HERE / "format-1/fast.lkcat")
    assert not model.finder
    assert "lkcat rebuild" in "".join(summary_lines(model))
    taught = model.teach("square", [shape("square", 7)])
    assert (taught.findable, len(taught.lessons[0].views)) == ({"square"}, 6)
    assert rebuild(model).findable == set(model.categories)
    assert not lkcat.load(HERE / "format-1/classic.lkcat").teach("square", [shape("square", 7)]).finder


@pytest.mark.parametrize("prompts", [{}, {"cup": ""}, {"cup": 7}, {"cup": "a cup", "can": "a can"}])
def test_each_category_needs_views_or_a_prompt_and_each_prompt_a_category(prompts, tmp_path):
    with zipfile.ZipFile(source := HERE / "format-2/fast.lkcat") as archive:
        manifest = json.dumps({**json.loads(archive.read("manifest.json")), "prompts": prompts})
    with pytest.raises(ModelError, match="wrong categories"):
        lkcat.load(rewritten(source, tmp_path / "wrong.lkcat", {"manifest.json": manifest}))


def test_a_newer_format_is_refused_by_name(saved, tmp_path):
    with pytest.raises(ModelError, match=r"format 4.*upgrade"):
        lkcat.load(rewritten(saved[1], tmp_path / "new.lkcat", {"manifest.json": '{"format": 4}'}))


def test_a_missing_or_cut_off_model_is_named(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match=f"no model at {tmp_path}/cut.lkcat"):
        lkcat.load("cut.lkcat")
    Path("cut.lkcat").write_bytes(saved[1].read_bytes()[:-100])
    with pytest.raises(ModelError, match="cut off"):
        lkcat.load("cut.lkcat")


def test_a_tilde_without_its_slash_is_a_mistyped_path(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match=f"no model at {tmp_path}/~models/desk.lkcat"):
        lkcat.load("~models/desk.lkcat")
    with pytest.raises(ModelError, match="cannot write"):
        saved[0].save("~models/desk.lkcat")


def test_a_failed_save_leaves_nothing_behind(saved, tmp_path):
    (tmp_path / "folder.lkcat").mkdir()
    with pytest.raises(ModelError, match="cannot write"):
        saved[0].save(tmp_path / "folder.lkcat")
    assert [path.name for path in tmp_path.iterdir()] == ["folder.lkcat"]


def mutated_manifest(data, rng):
    node = manifest = json.loads(data)
    while True:
        key = list(node)[rng.integers(len(node))] if isinstance(node, dict) else rng.integers(len(node))
        if not isinstance(node[key], dict | list) or not node[key] or rng.random() < 0.2:
            node[key] = [None, -1, 0, 7, 10**12, 0.5, float("nan"), "x", [], [[]], {}, True][rng.integers(12)]
            return json.dumps(manifest)
        node = node[key]


def mutated_array(data, rng):
    array, stream = np.load(io.BytesIO(data)), io.BytesIO()
    forms = [
        array[:-1],
        array[..., :-1],
        array[:0],
        array[None],
        array.T,
        array.astype(float),
        array * 0,
        array + 99,
    ]
    np.save(stream, [*forms, np.full(array.shape, np.nan, "f"), -array][rng.integers(10)])
    return stream.getvalue()


def test_a_fuzzed_model_is_refused_or_works(saved, tmp_path):
    fuzz(saved[1], tmp_path)


def test_a_fuzzed_model_of_format_1_is_refused_or_works(tmp_path):
    fuzz(HERE / "format-1/classic.lkcat", tmp_path)


def fuzz(path, tmp_path):
    rng, outcomes = np.random.default_rng(0), set()
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(400):
        name = "manifest.json" if rng.random() < 0.5 else rng.choice(list(members))
        mutate = mutated_array if name.endswith(".npy") else mutated_manifest
        try:
            model = lkcat.load(rewritten(path, tmp_path / "fuzzed.lkcat", {name: mutate(members[name], rng)}))
            assert 0 <= model.classify(PICTURE).confidence <= 1
            assert summary_lines(model)
            if name.startswith("lesson"):
                assert all(0 <= p <= 1 for _, own in model.find(PICTURE, Proposals()) for p in own.values())
            outcomes.add("works")
        except LkcatError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
    assert outcomes == {"works", "refused"}
