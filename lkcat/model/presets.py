"""All settings of a model, and the presets that name useful choices of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from lkcat.errors import SettingError
from lkcat.features.extract import FeatureSettings
from lkcat.features.learned import LearnedSettings
from lkcat.features.pooled import PooledSettings
from lkcat.kernels.local import KernelSettings
from lkcat.learning.regions import RegionSettings
from lkcat.learning.svm import SvmSettings
from lkcat.learning.vocabulary import VocabularySettings
from lkcat.pictures.crop import CropRule
from lkcat.settings import Settings, setting


@dataclass(frozen=True)
class CueSettings(Settings):
    jets: str = setting(
        "pooled",
        "Pooled jets matched through a vocabulary, or the papers' features matched view by view.",
        choices=("pooled", "papers"),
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
        choices=("least_squares", "hinge", "windows"),
    )
    ridge: float = setting(0.2, "How smooth the least-squares machines are.", 1e-3, 100)
    landmarks: int = setting(
        1536, "Views that the least-squares machines compare with; up to thrice in a large set.", 16, 4096
    )
    variations: int = setting(7, "Mirrored, turned and scaled copies that each view adds.", 0, 31)
    mirror: bool = setting(True, "Mirror copies, except where that gives another category.")
    scales: bool = setting(False, "Add each view larger and smaller by the root of two.")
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
        cues = self.cues
        if self.train.solver == "windows" and (cues.jets != "papers" or cues.learned or cues.colour):
            raise SettingError(
                "train.solver=windows uses the papers' features alone: choose the preset classic"
            )

    def idle(self) -> dict[str, str]:
        """The groups and settings that have no effect, each with the choice that would give it one."""
        conditions: dict[str, tuple[Any, ...]] = {
            "cues.jets=papers": (self.cues.jets == "papers", "features", "kernel"),
            "cues.jets=pooled": (self.cues.jets == "pooled", "pooled", "vocabulary"),
            "train.solver=hinge": (self.train.solver == "hinge", "svm"),
            "train.solver=windows": (self.train.solver == "windows", "regions"),
            "train.solver=least_squares": (
                self.train.solver == "least_squares",
                "train.ridge",
                "train.landmarks",
            ),
            "cues.learned above 0": (self.cues.learned > 0, "learned"),
        }
        return {name: choice for choice, (holds, *names) in conditions.items() if not holds for name in names}

    def in_effect(self) -> dict[str, Any]:
        idle = self.idle()
        return {k: v for k, v in self.as_dict().items() if k not in idle and k.partition(".")[0] not in idle}


PRESETS: dict[str, dict[str, Any]] = {
    "fast": {},
    "accurate": {
        "crop.size": 224,
        "cues.learned": 0.85,
        "train.variations": 1,
        "train.ridge": 0.07,
        "train.landmarks": 2048,
    },
    "classic": {"cues.jets": "papers", "cues.colour": 0, "train.solver": "hinge", "train.variations": 0},
}


def preset_settings(preset: str, changes: Mapping[str, Any] | None = None) -> ModelSettings:
    """The settings of a preset with some changed. A change that would do nothing is an error."""
    if preset not in PRESETS:
        raise SettingError(f"there is no preset {preset!r}; choose {', '.join(PRESETS)}")
    plain = ModelSettings().override(PRESETS[preset])
    settings = plain.override(changes or {})
    idle, before = settings.idle(), plain.as_dict()
    for name, value in settings.as_dict().items():
        if value != before[name] and (choice := idle.get(name) or idle.get(name.partition(".")[0])):
            raise SettingError(f"{name} has no effect in the preset {preset}: it needs {choice}")
    return settings
