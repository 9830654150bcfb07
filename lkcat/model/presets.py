"""All settings of a model, and the presets that name useful choices of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

from lkcat.errors import SettingError
from lkcat.features.extract import FeatureSettings
from lkcat.features.learned import LearnedSettings
from lkcat.features.pooled import PooledSettings
from lkcat.kernels.local import KernelSettings
from lkcat.learning.hinge import Hinge
from lkcat.learning.least_squares import LeastSquares
from lkcat.learning.regions import RegionSettings, Windows
from lkcat.learning.solver import Solver
from lkcat.learning.svm import SvmSettings
from lkcat.learning.vocabulary import VocabularySettings
from lkcat.model.jets import Jets, PaperJets, PooledJets
from lkcat.pictures.crop import CropRule
from lkcat.settings import Settings, setting

VARIANTS: dict[str, dict[str, tuple[Any, ...]]] = {
    "cues.jets": {
        "pooled": (PooledJets, "pooled", "vocabulary", "cues.falloff"),
        "papers": (PaperJets, "features", "kernel"),
    },
    "train.solver": {
        "least_squares": (LeastSquares, "train.ridge", "train.landmarks"),
        "hinge": (Hinge, "svm"),
        "windows": (Windows, "regions"),
    },
}
"""For each value of two settings: its class, and the settings that it is made from and alone reads."""


@dataclass(frozen=True)
class CueSettings(Settings):
    jets: str = setting(
        "pooled",
        "Pooled jets matched through a vocabulary, or the papers' features matched view by view.",
        choices=tuple(VARIANTS["cues.jets"]),
    )
    falloff: float = setting(1.5, "How quickly the kernel falls as two signatures differ.", 0.01, 20)
    learned: float = setting(0.0, "Share of the learned cue in the kernel; the jets have the rest.", 0, 0.99)
    colour: float = setting(
        -1.0, "Share of the kernel that depends on colour; -1 lets validation choose.", -1, 1
    )


@dataclass(frozen=True)
class TrainSettings(Settings):
    solver: str = setting(
        "least_squares",
        "The SVM: least squares, the thesis's hinge loss, or Guillamet and Vitrià's on single windows.",
        choices=tuple(VARIANTS["train.solver"]),
    )
    ridge: float = setting(0.2, "How smooth the least-squares SVMs are.", 1e-3, 100)
    landmarks: int = setting(
        1536, "Views that the least-squares SVMs compare with; up to thrice in a large set.", 16, 4096
    )
    variations: int = setting(7, "Mirrored, turned and scaled copies that each view adds.", 0, 31)
    covered: int = setting(4, "Partly covered copies that each view adds.", 0, 15)
    mirror: bool = setting(True, "Mirror copies, except where that gives another category.")
    scales: bool = setting(False, "Add each view larger and smaller by the root of two.")
    scenes: int = setting(
        120, "Made-up scenes from which a category is learned in clutter; 0 for none.", 0, 2000
    )
    keep_crops: bool = setting(True, "Keep the training crops in the model.")
    false_accepts: float = setting(0.05, "Share of never-taught things that may be given a name.", 0.001, 1)


@dataclass(frozen=True)
class ModelSettings(Settings):
    crop: CropRule = field(default_factory=CropRule)
    cues: CueSettings = field(default_factory=CueSettings)
    train: TrainSettings = field(default_factory=TrainSettings)
    pooled: PooledSettings = field(default_factory=PooledSettings)
    vocabulary: VocabularySettings = field(default_factory=VocabularySettings)
    features: FeatureSettings = field(default_factory=FeatureSettings)
    kernel: KernelSettings = field(default_factory=KernelSettings)
    svm: SvmSettings = field(default_factory=SvmSettings)
    learned: LearnedSettings = field(default_factory=LearnedSettings)
    regions: RegionSettings = field(default_factory=RegionSettings)

    def __post_init__(self) -> None:
        if not self.solver.uses_kernel and (
            not self.jets.keeps_features or self.cues.learned or self.cues.colour
        ):
            raise SettingError(
                f"train.solver={self.train.solver} uses the papers' features alone: choose the preset classic"
            )

    @cached_property
    def jets(self) -> Jets:
        return self._variant("cues.jets")

    @cached_property
    def solver(self) -> Solver:
        return self._variant("train.solver")

    def _variant(self, choice: str) -> Any:
        make, *names = VARIANTS[choice][attrgetter(choice)(self)]
        return make(*(attrgetter(name)(self) for name in names))

    def idle(self) -> dict[str, str]:
        """The groups and settings that have no effect, each with the choice that would give it one."""
        idle = {} if self.cues.learned else {"learned": "cues.learned above 0"}
        for choice, variants in VARIANTS.items():
            for value, (_, *names) in variants.items():
                if value != attrgetter(choice)(self):
                    idle.update(dict.fromkeys(names, f"{choice}={value}"))
        return idle

    def in_effect(self) -> dict[str, Any]:
        idle = self.idle()
        return {k: v for k, v in self.as_dict().items() if k not in idle and k.partition(".")[0] not in idle}


PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "accurate": {
        "crop.size": 224,
        "cues.learned": 0.85,
        "train.variations": 1,
        "train.covered": 0,
        "train.ridge": 0.07,
        "train.landmarks": 2048,
    },
    "classic": {
        "cues.jets": "papers",
        "cues.colour": 0,
        "train.solver": "hinge",
        "train.variations": 0,
        "train.covered": 0,
        "train.scenes": 0,
    },
}


def preset_settings(preset: str, changes: Mapping[str, Any] | None = None) -> ModelSettings:
    """The settings of a preset with some changed. A change that would do nothing is an error."""
    if preset not in PRESETS:
        raise SettingError(f"there is no preset {preset!r}; choose {', '.join(PRESETS)}")
    unchanged = ModelSettings().override(PRESETS[preset])
    settings = unchanged.override(changes or {})
    idle, before = settings.idle(), unchanged.as_dict()
    for name, value in settings.as_dict().items():
        if value != before[name] and (choice := idle.get(name) or idle.get(name.partition(".")[0])):
            raise SettingError(f"{name} has no effect in the preset {preset}: it needs {choice}")
    return settings
