import os
from pathlib import Path

import pytest
from hypothesis import settings
from support.browser import browser, page  # noqa: F401

settings.register_profile("lkcat", deadline=None, derandomize=True, max_examples=25, database=None)
settings.load_profile("lkcat")

# Tests move XDG_CACHE_HOME about, and the hub's cache must not follow it.
os.environ.setdefault(
    "HF_HOME", str(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "huggingface")
)


@pytest.fixture(scope="session")
def weights():
    """For tests of the networks. They download nothing, and in CI they never skip."""
    from lkcat.networks.weights import DETR, DINOV2, OWLVIT, OWLVIT_MERGES

    if not os.environ.get("CI") and any(
        file.needs_download for file in (DINOV2, OWLVIT, OWLVIT_MERGES, DETR)
    ):
        pytest.skip("run `lkcat prepare` once to fetch the networks' weights")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets that docs/results.md describes."""
    folder = Path(os.environ.get("LKCAT_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("set LKCAT_DATA to the folder of public data sets to run this test")
    return folder


@pytest.fixture(scope="session", autouse=True)
def _own_data_folder(tmp_path_factory):
    """Keep models that tests teach out of the user's own data folder."""
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("user-data"))
