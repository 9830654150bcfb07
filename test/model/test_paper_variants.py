"""Each variant of the two papers is a setting that trains, and survives the model file."""

import pytest
from support.shapes import CORNERS, shape, shapes

import lkcat
from lkcat.errors import SettingError

WINDOWS = "solver=windows detector=grid descriptor=window windows=15 most=300"


@pytest.mark.parametrize(
    "variant",
    [
        "detector=harris scheme=dag",
        "detector=harris matching=optimal points=12 scheme=dag",
        "detector=laplace constraint=histogram scheme=one_against_all",
        "detector=multiscale_laplace constraint=profile matching=best_match",
        "detector=harris_laplace constraint=none",
        "detector=sift descriptor=sift",
        "matching=optimal points=8",
        "points=156 train.scales=true",
        "detector=grid descriptor=window windows=15",
        "detector=grid descriptor=window windows=153",
        f"{WINDOWS} regions.kernel=linear",
        f"{WINDOWS} regions.kernel=polynomial",
        f"{WINDOWS} regions.kernel=rbf",
    ],
)
def test_a_saved_variant_recognises_new_shapes(variant, tmp_path):
    changes = dict(pair.split("=") for pair in variant.split())
    model = lkcat.train(shapes(range(6)), "classic", changes)
    model.save(tmp_path / "variant.lkcat")
    loaded = lkcat.load(tmp_path / "variant.lkcat")
    assert loaded.settings == model.settings != lkcat.Model.empty("classic").settings
    tests = [(name, shape(name, seed)) for name in CORNERS for seed in range(50, 53)]
    assert sum(loaded.classify(picture).best == name for name, picture in tests) >= 7
    assert loaded.classify(tests[0][1]).scores == pytest.approx(model.classify(tests[0][1]).scores)


def test_the_window_solver_needs_the_features_of_the_papers():
    with pytest.raises(SettingError, match="preset classic"):
        lkcat.Model.empty("fast", {"solver": "windows"})
