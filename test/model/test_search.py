import functools

import numpy as np
import pytest
from click.testing import CliRunner
from support.shapes import CORNERS, shape, shapes

import lkcat
from lkcat.cli.train import command
from lkcat.errors import InputError, SettingError
from lkcat.model.presets import preset_settings
from lkcat.model.search import search, search_grid
from lkcat.pictures.files import write_picture
from lkcat.pictures.surfaces import clutter
from lkcat.workflows.cluster import workers


@functools.cache
def classic():
    return lkcat.train(shapes(range(6)), "classic", {"gamma": 1000})


def write_objects(folder, picture):
    for name in CORNERS:
        for number, view in np.ndindex(3, 3):
            (folder / name / str(number)).mkdir(parents=True, exist_ok=True)
            write_picture(folder / name / str(number) / f"{view}.png", picture(name, number, view))
    return folder


@pytest.mark.parametrize(
    ("distortion", "views"), [("plain", 18), ("scaled", 54), ("occluded", 36), ("cluttered", 18)]
)
def test_every_view_is_validated_in_each_distortion(distortion, views):
    _, trials = search(classic(), {"gamma": [1000, 5]}, distortion)
    assert [trial.views for trial in trials] == [views, views]
    assert trials[0].right >= trials[1].right


def test_the_model_is_trained_again_with_the_best_trial():
    model, trials = search(classic(), {"gamma": [1000, 5], "c": [100, 10]}, "scaled")
    assert len(trials) == 4 and trials[0].right > trials[-1].right
    assert model.settings.kernel.gamma == trials[0].changes["kernel.gamma"] == 5
    direct = lkcat.train(shapes(range(6)), "classic", trials[0].changes)
    np.testing.assert_allclose(
        model.margins(shape("hexagon", 9)), direct.margins(shape("hexagon", 9)), atol=0.02
    )


def test_a_particular_object_keeps_its_colour_through_a_search():
    start = lkcat.train({name: shapes(range(4))[name] for name in ("hexagon", "square")})
    taught = start.teach("my triangle", shapes(range(4))["triangle"], particular=True)
    searched, _ = search(taught, {"ridge": [0.5]})
    assert (searched.settings.train.ridge, searched.fitted.coloured) == (0.5, (2,))


def test_views_of_one_object_never_validate_one_another(tmp_path):
    """Each object is a picture of its own, so only a leak between its views could beat chance."""

    def picture(name, number, view):
        return np.roll(clutter(128, np.random.default_rng([CORNERS[name], number])), view, axis=1)

    _, trials = search(lkcat.train(write_objects(tmp_path, picture), "classic"), {"gamma": [5]})
    assert trials[0].right <= 0.7 * trials[0].views


def test_a_dask_cluster_gives_the_same_trials():
    distributed, grid = pytest.importorskip("distributed"), {"sigma": [5, 25]}
    local = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, **local) as cluster, workers(cluster.scheduler_address):
        elsewhere = search(classic(), grid)[1]
    assert elsewhere == search(classic(), grid)[1]


def test_validation_pictures_replace_held_out_objects():
    assert search(classic(), {"gamma": [5]}, validation={"Hexagon": [shape("hexagon", 20)]})[1][0].views == 1
    with pytest.raises(InputError, match="not trained: star"):
        search(classic(), validation={"star": [shape("hexagon", 20)]})
    with pytest.raises(InputError, match="not among the training"):
        search(classic(), validation=shapes(range(2)))


def test_the_default_grid_has_what_matters_and_is_not_fixed():
    def names(preset, fixed=(), **changes):
        return {name.partition(".")[2] for name in search_grid(preset_settings(preset, changes), fixed=fixed)}

    assert names("classic") == {"c", "gamma", "sigma", "matches"}
    assert names("classic", ["GAMMA"], constraint="profile") == {"c", "profile_sigma", "matches"}
    assert names("classic", solver="windows") == {"width", "cost"}
    assert names("fast") == {"falloff", "ridge"}


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"points": [10]}, "cannot be searched"),
        ({"ridge": [1]}, "cannot be searched"),
        ({"gamma": ["much"]}, "must be a number"),
        ({"gamma": range(1, 99), "sigma": range(1, 99)}, "at most"),
    ],
)
def test_bad_grids_are_refused(grid, message):
    with pytest.raises(SettingError, match=message):
        search(classic(), grid)


def test_one_view_of_each_category_leaves_nothing_to_validate_on():
    with pytest.raises(InputError, match="nothing to validate on"):
        search(lkcat.train(shapes([0]), "classic"))


@pytest.mark.parametrize(
    "options",
    [
        "--grid falloff=0.7,3 --validate Scaled",
        "--preset classic --set solver=windows --set most=200 --search",
    ],
)
def test_command_saves_the_best_trial(options, tmp_path):
    folder = write_objects(tmp_path / "shapes", lambda name, number, view: shape(name, 3 * number + view))
    arguments = [str(folder), "-o", str(tmp_path / "best.lkcat"), *options.split()]
    best = CliRunner().invoke(command, arguments, catch_exceptions=False).stdout.splitlines()[1]
    settings = lkcat.load(tmp_path / "best.lkcat").settings.as_dict()
    changes = dict(pair.split("=") for pair in best.partition(") ")[2].split())
    assert changes and all(settings[name] == float(value) for name, value in changes.items())
