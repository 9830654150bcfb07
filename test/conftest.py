import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("lkcat", deadline=None, derandomize=True, max_examples=25, database=None)
settings.load_profile("lkcat")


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
