"""What all solvers have in common: the samples that they read, and the head that they train."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

from lkcat.compute.linear import Floats
from lkcat.compute.stored import Arrays, arrays_of
from lkcat.features.feature_set import FeatureSet
from lkcat.learning.calibration import Prior
from lkcat.learning.sampling import Index


class Samples(NamedTuple):
    """Crops to train on or to score, in two forms. Only the one that is asked for is computed."""

    kernel: Callable[[Index | None], Floats]
    """Gives the kernel between each sample and some training samples, or with None all of them."""
    features: Callable[[], list[FeatureSet]]


@dataclass(frozen=True, eq=False)
class Head(ABC):
    """Trained SVMs as plain arrays. The class after the last category is the background."""

    support: Index
    """The training samples that a crop is compared with."""
    weights: Floats
    """Classes x support."""

    def similarities(self, samples: Samples) -> Floats:
        """Samples x support."""
        return samples.kernel(self.support)

    @abstractmethod
    def scores(self, rows: Floats) -> Floats:
        """n x classes, from rows of `similarities`."""

    def contrast(self, label: int, rival: int) -> Floats:
        """What a unit of similarity with each support adds to the class `label` against `rival`."""
        return self.weights[label] - (self.weights[rival] if rival < len(self.weights) else 0)

    @abstractmethod
    def prior(self, learned: bool) -> Prior:
        """What the scores usually mean, with or without the learned cue."""

    def arrays(self) -> Arrays:
        return arrays_of(self)

    @abstractmethod
    def check(self, categories: int, descriptor_length: int) -> None:
        """Raise `ValueError` unless arrays from a file fit `support` and these sizes."""


class Fit(NamedTuple):
    head: Head
    held_out: Callable[[Index], Floats]
    """Given each sample's group, its scores by SVMs trained without that group. Negative groups stay in."""


class Solver(Protocol):
    uses_kernel: ClassVar[bool]
    """Whether it compares whole crops by the model's kernel, or else single features by its own."""
    separable: ClassVar[bool]
    """Whether each category's SVM stands alone, so that it can have a kernel of its own."""

    def fit(self, samples: Samples, labels: Index, categories: int, landmarks: Index | None = None) -> Fit:
        """Train. A negative label is background. A solver that bounds its support takes the `landmarks`."""

    def load(self, arrays: Arrays) -> Head:
        """The head of `Head.arrays`, not yet checked."""
