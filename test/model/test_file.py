import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support.shapes import shape, shapes

import lkcat
from lkcat.errors import LkcatError, ModelError
from lkcat.model.summary import summary_lines

PICTURE = shape("square", 99)
SMALL = {"fast": {"words": 16, "length": 16}, "classic": {}}


@pytest.fixture(scope="module", params=SMALL)
def saved(request, tmp_path_factory):
    model = lkcat.train(shapes(range(5)), request.param, {"crop.share": 0.9, **SMALL[request.param]})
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


@pytest.mark.parametrize("preset", SMALL)
def test_a_model_of_format_1_opens_whole(preset):
    folder = Path(__file__).parent / "format-1"
    model = lkcat.load(folder / f"{preset}.lkcat")
    expected = json.loads((folder / "scores.json").read_text())[preset]
    assert model.classify(shape("square", 99)).scores == pytest.approx(expected, abs=0.02)
    assert len(model.teach("square", [shape("square", 7)]).views("square")) == 6


def test_a_newer_format_is_refused_by_name(saved, tmp_path):
    with pytest.raises(ModelError, match=r"format 3.*upgrade"):
        lkcat.load(rewritten(saved[1], tmp_path / "new.lkcat", {"manifest.json": '{"format": 3}'}))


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
    rng, outcomes = np.random.default_rng(0), set()
    with zipfile.ZipFile(saved[1]) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(400):
        name = "manifest.json" if rng.random() < 0.5 else rng.choice(list(members))
        mutate = mutated_array if name.endswith(".npy") else mutated_manifest
        try:
            model = lkcat.load(
                rewritten(saved[1], tmp_path / "fuzzed.lkcat", {name: mutate(members[name], rng)})
            )
            assert 0 <= model.classify(PICTURE).confidence <= 1
            assert summary_lines(model)
            outcomes.add("works")
        except LkcatError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
    assert outcomes == {"works", "refused"}
