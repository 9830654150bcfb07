"""The local features of one crop."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats


@dataclass(frozen=True, eq=False)
class FeatureSet:
    """Points with one descriptor each. Sets differ in size, and a blank crop gives an empty one."""

    positions: Floats
    """n x 2: x and y as shares of the crop's side, from 0 to 1."""
    scales: Floats
    """n: the Gaussian sigma at which each point was described, in pixels of the crop."""
    descriptors: Floats
    """n x d."""

    def __len__(self) -> int:
        return len(self.positions)

    def select(self, index: NDArray[np.bool_] | NDArray[np.intp]) -> FeatureSet:
        return FeatureSet(self.positions[index], self.scales[index], self.descriptors[index])
