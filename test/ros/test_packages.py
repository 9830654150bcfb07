import zipfile
from importlib.metadata import version

from lkcat_ros.packages import as_installed, install_missing


def wheel(folder, name, requires):
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as file:
        file.writestr(f"{name}.py", "")
        about = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n"
        file.writestr(
            f"{name}-1.dist-info/METADATA", about + "".join(f"Requires-Dist: {r}\n" for r in requires)
        )
        file.writestr(
            f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        file.writestr(f"{name}-1.dist-info/RECORD", "")


def test_only_what_is_missing_is_installed_and_a_failure_changes_nothing(tmp_path, monkeypatch):
    wheel(tmp_path, "absent", ["numpy", "pyyaml"])
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    folder = tmp_path / "data/packages"
    assert install_missing(["absent", "click>=8"], folder)
    assert not install_missing(["nowhere"], folder)
    assert {path.name for path in folder.iterdir()} - {"__pycache__"} == {"absent.py", "absent-1.dist-info"}
    assert list(folder.parent.iterdir()) == [folder]


def test_an_installed_package_is_kept_unless_it_is_too_old():
    assert as_installed("numpy>=1.3") == f"numpy=={version('numpy')}"
    assert [as_installed(text) for text in ("numpy>=10.1", "absent>=1")] == ["numpy>=10.1", "absent>=1"]
