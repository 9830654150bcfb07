import re

import huggingface_hub
import pytest
from click.testing import CliRunner
from support.shapes import shapes

import lkcat
from lkcat.cli import lkcat as commands
from lkcat.errors import SettingError, SetupError
from lkcat.features.learned import LearnedSettings
from lkcat.model.finder import description
from lkcat.networks import built, byte_pairs, common_objects, open_vocabulary


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Runs the command as a new process would, with an empty cache of networks."""

    def prepare(*arguments):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setattr(built, "_sessions", {})
        return CliRunner().invoke(commands, ["prepare", *map(str, arguments)])

    return prepare


@pytest.fixture(scope="module")
def small_model(tmp_path_factory, weights):
    path = tmp_path_factory.mktemp("models") / "small.lkcat"
    lkcat.train(shapes(range(2)), "accurate", {"learned.size": 56}).save(path)
    return path


def test_all_presets_by_default(prepare, weights):
    result = prepare()
    assert result.exit_code == 0
    assert [line.split()[1] for line in result.stdout.splitlines()] == ["fast", "classic", "accurate"]
    graphs = LearnedSettings().graph, open_vocabulary.VISION, open_vocabulary.TEXT, common_objects.GRAPH
    assert all(graph.kept() for graph in (*graphs, byte_pairs.MERGES))
    assert "to download" not in result.stderr


def test_a_model_gets_the_network_of_its_own_size(prepare, small_model):
    assert prepare(small_model, "--set", "detector=never").exit_code == 0
    path = LearnedSettings(size=56).graph.path
    assert set(path.parent.iterdir()) == {path, description.LEARNED.graph.path}


def test_the_size_of_a_download_comes_first_and_its_failure_is_one_line(prepare, monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError("no route\nto the hub")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)
    result = prepare("office")
    assert result.stderr.startswith("869 MB to download")
    assert re.fullmatch("cannot download .*", str(result.exception))


def test_missing_weights_fail_after_the_other_presets_are_ready(prepare, tmp_path, monkeypatch):
    monkeypatch.setenv("LKCAT_WEIGHTS", str(tmp_path))
    result = prepare("--preset", "accurate", "--preset", "fast")
    assert isinstance(result.exception, SetupError)
    assert result.stdout == "preset fast is ready\n"


def test_a_cache_that_cannot_be_written_is_a_failure(prepare, small_model, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert "XDG_CACHE_HOME" in str(prepare(small_model).exception)


def test_an_unknown_preset(prepare):
    assert isinstance(prepare("--preset", "best").exception, SettingError)
