import pytest
from click.testing import CliRunner
from lkcat.networks.cache import graph_path, read_graph
from support.shapes import shapes

import lkcat
from lkcat.cli import lkcat as commands
from lkcat.errors import SettingError, SetupError
from lkcat.features import learned


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Runs the command as a new process would, with an empty cache of networks."""

    def prepare(*arguments):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setattr(learned, "_embedders", {})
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
    assert read_graph(graph_path(learned.LearnedSettings().size))


def test_a_model_gets_the_network_of_its_own_size(prepare, small_model):
    assert prepare(small_model).exit_code == 0
    assert list(graph_path(56).parent.iterdir()) == [graph_path(56)]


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
