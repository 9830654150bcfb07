import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import huggingface_hub
import numpy as np
import onnx
import psutil
import pytest
from safetensors.numpy import load
from support.shapes import CORNERS, shape

from lkcat.errors import SettingError, SetupError
from lkcat.features.learned import LearnedSettings, embedder
from lkcat.networks import built
from lkcat.networks.dinov2 import LAYERS, Dinov2
from lkcat.networks.runtime import Network
from lkcat.networks.transformer import evened_out
from lkcat.networks.weights import DINOV2

pytestmark = pytest.mark.usefixtures("weights")

SMALL = LearnedSettings(size=56)
HEXAGON = shape("hexagon", 0)


@pytest.fixture(scope="module")
def published():
    return DINOV2.path().read_bytes()


@pytest.fixture(scope="module")
def embed():
    return embedder(LearnedSettings())


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Loads the cue as a new process would, on a machine whose cache is empty at first."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("LKCAT_WEIGHTS", raising=False)

    def start():
        monkeypatch.setattr(built, "_sessions", {})
        return embedder(SMALL)

    return start


@pytest.fixture
def no_network(monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError("no route\nto the hub")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *arguments: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", refuse)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)


def in_float32(weights, size):
    graph = Dinov2(weights, size)
    return Network(built.start_session(graph.serialise(graph.class_token())))


def test_shapes_lie_nearest_to_their_own_kind(embed):
    vectors = np.array([embed(shape(name, seed)) for name in CORNERS for seed in (0, 1)])
    assert vectors.shape == (6, 768) and vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)
    assert (vectors @ vectors.T - np.eye(6)).argmax(axis=1).tolist() == [1, 0, 3, 2, 5, 4]


def test_integers_stay_close_to_the_published_network(embed, published):
    """Flat drawings are the hard case, since all their patches round alike; photos give about 0.99."""
    exact = in_float32(load(published), embed.size)
    crops = [shape(name, 0) for name in CORNERS]
    products = np.array([embed(crop)[:384] * np.sqrt(2) for crop in crops]) @ np.array([*map(exact, crops)]).T
    assert products.diagonal().min() > 0.9
    assert products.argmax(axis=1).tolist() == [0, 1, 2]


def test_evening_out_changes_no_result(published):
    weights = load(published)
    assert np.allclose(
        in_float32(evened_out(weights, LAYERS), 56)(HEXAGON), in_float32(weights, 56)(HEXAGON), atol=1e-4
    )


def test_no_pair_of_products_saturates_a_processor_without_vnni(start):
    start()
    constants = onnx.load_from_string(SMALL.graph.kept()).graph.initializer
    matrices = [onnx.numpy_helper.to_array(c) for c in constants if c.data_type == onnx.TensorProto.INT8]
    assert len(matrices) == 4 * 12
    assert 2 * 255 * max(np.abs(matrix.astype(int)).max() for matrix in matrices) < 2**15


def test_grey_flat_and_read_only_crops(embed):
    grey = HEXAGON[::2, ::2, 0]
    grey.flags.writeable = False
    assert np.array_equal(embed(grey), embed(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)))
    assert np.isfinite(embed(np.zeros((8, 8, 3), np.uint8))).all()


def test_threads_share_one_network_and_get_their_own_answers(embed):
    crops = [shape("square", seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda crop: embedder(LearnedSettings())(crop), crops))
    assert np.array_equal(together, [embed(crop) for crop in crops])
    assert LearnedSettings().graph.session() is LearnedSettings().graph.session()


def test_the_network_starts_no_threads(embed, start):
    embed(HEXAGON)
    before = {thread.id for thread in psutil.Process().threads()}
    start()(HEXAGON)
    assert {thread.id for thread in psutil.Process().threads()} <= before


def test_a_later_start_needs_only_onnxruntime_and_sends_no_telemetry(start, tmp_path):
    start()
    program = """
import os, sys
sys.modules.update(onnx=None, safetensors=None, huggingface_hub=None)
import numpy
from lkcat.features.learned import LearnedSettings, embedder
assert "onnxruntime" not in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
print(len(embedder(LearnedSettings(size=56))(numpy.eye(56, dtype="u1"))))
"""
    environment = {**os.environ, "LKCAT_WEIGHTS": str(tmp_path / "gone")}
    del environment["ORT_DISABLE_TELEMETRY"]
    assert subprocess.check_output([sys.executable, "-c", program], env=environment) == b"768\n"


def test_a_damaged_cache_is_built_again(start):
    vector, path = start()(HEXAGON), SMALL.graph.path
    whole = path.read_bytes()
    path.write_bytes(whole[:1_000_000] + bytes(100) + whole[1_000_100:])
    assert np.array_equal(start()(HEXAGON), vector)
    assert path.read_bytes() == whole and list(path.parent.iterdir()) == [path]


def test_it_runs_where_no_cache_can_be_written(start, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert len(start()(HEXAGON)) == 768
    assert "every start builds it anew" in caplog.text


def test_a_named_folder_needs_no_network(published, start, no_network, tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_bytes(published)
    monkeypatch.setenv("LKCAT_WEIGHTS", str(tmp_path))
    assert len(start()(HEXAGON)) == 768


def test_missing_and_wrong_weights_are_refused(start, tmp_path, monkeypatch):
    monkeypatch.setenv("LKCAT_WEIGHTS", str(tmp_path))
    with pytest.raises(SetupError, match=r"has no model\.safetensors"):
        start()
    (tmp_path / "model.safetensors").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(SetupError, match="SHA-256 differs"):
        start()
    assert not SMALL.graph.path.exists()


def test_without_a_network_one_line_names_both_remedies(start, no_network):
    with pytest.raises(SetupError, match=r"\A.*lkcat prepare.*LKCAT_WEIGHTS.*\Z"):
        start()


@pytest.mark.parametrize("package", ["onnxruntime", "safetensors.numpy", "huggingface_hub"])
def test_without_the_extra_the_message_names_it(start, monkeypatch, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(SetupError, match=r"pip install '\.\[learned\]'"):
        start()


def test_the_size_is_whole_patches():
    with pytest.raises(SettingError, match="such as 196, not 200"):
        LearnedSettings(size=200)
