"""Object categories for robots without a GPU: `train`, `load`, and a `Model` to classify and teach."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lkcat.errors import LkcatError as LkcatError
    from lkcat.learning.estimator import LocalFeatures as LocalFeatures
    from lkcat.learning.estimator import LocalKernelSVC as LocalKernelSVC
    from lkcat.model.file import load as load
    from lkcat.model.model import Model as Model
    from lkcat.model.prediction import Prediction as Prediction
    from lkcat.model.train import train as train

__version__ = "0.1.0"

# Imported on first use, so that `lkcat --help` loads no numba and inference no scikit-learn.
_MODULES = {
    "LkcatError": "errors",
    "LocalFeatures": "learning.estimator",
    "LocalKernelSVC": "learning.estimator",
    "Model": "model.model",
    "Prediction": "model.prediction",
    "load": "model.file",
    "train": "model.train",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'lkcat' has no attribute {name!r}")
    return getattr(importlib.import_module(f"lkcat.{_MODULES[name]}"), name)
