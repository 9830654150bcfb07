import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from support.shapes import CORNERS, shape

from lkcat.errors import InputError, SettingError
from lkcat.features.extract import FeatureSettings
from lkcat.kernels.local import KernelSettings
from lkcat.learning.estimator import LocalFeatures, LocalKernelSVC

NAMES = np.repeat(list(CORNERS), 6)
PICTURES = [shape(name, seed) for seed, name in enumerate(NAMES)]


def test_the_parameters_are_the_settings():
    assert LocalKernelSVC().get_params().items() >= KernelSettings().as_dict().items()
    assert LocalFeatures().get_params().items() >= FeatureSettings().as_dict().items()


def test_pipeline_in_cross_validation():
    pipeline = make_pipeline(LocalFeatures(), LocalKernelSVC())
    assert cross_val_score(pipeline, np.array(PICTURES), NAMES, cv=3).mean() == 1


def test_grid_search_over_both_steps_gives_a_model_that_pickles():
    grid = {"localfeatures__points": [20, 78], "localkernelsvc__gamma": np.array([2.0, 5.0])}
    search = GridSearchCV(make_pipeline(LocalFeatures(), LocalKernelSVC()), grid, cv=GroupKFold(2))
    search.fit(PICTURES, NAMES, groups=np.arange(18) // 3 % 2)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert list(best.predict([shape(name, 99) for name in CORNERS])) == list(CORNERS)


def test_two_classes_give_one_margin_for_ranking_scores():
    sets = LocalFeatures().transform(PICTURES[:12])
    assert cross_val_score(LocalKernelSVC(), sets, NAMES[:12], cv=2, scoring="roc_auc").mean() == 1


def test_misuse_is_named():
    sets = LocalFeatures().transform(PICTURES)
    with pytest.raises(InputError, match="LocalFeatures"):
        LocalKernelSVC().fit(PICTURES, NAMES)
    with pytest.raises(SettingError, match="gamma"):
        LocalKernelSVC(gamma=-1).fit(sets, NAMES)
    with pytest.raises(NotFittedError):
        LocalKernelSVC().predict(sets)
