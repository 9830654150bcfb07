"""A cue turns a crop into an array, and compares such arrays. Most cues are vectors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from lkcat.compute.linear import Floats, apply
from lkcat.compute.stored import require, require_numbers
from lkcat.pictures.pixels import Image

_STEPS = 32_000  # Of a compact vector's int16, from 0 to 1.


class Cue(Protocol):
    dtype: ClassVar[type]
    """That its rows are stored in."""
    threaded: ClassVar[bool]
    """Whether `gram` spreads its work over threads itself."""

    @property
    def cost(self) -> float:
        """Its nominal milliseconds in one `classify`."""

    def describe(self, crop: Image) -> Floats | None:
        """The row of a crop, or None when it has no features."""

    def pack(self, rows: NDArray[Any]) -> Any:
        """Stored rows in the form that `gram` reads."""

    def compact(self, rows: NDArray[Any]) -> Any:
        """Stored rows in the form that `row` reads most quickly."""

    def row(self, described: Floats, compact: Any) -> Floats: ...

    def gram(self, a: Any, b: Any) -> Floats: ...

    def check(self, rows: NDArray[Any], count: int, name: str) -> None:
        """Raise `ValueError` unless an array from a file holds `count` rows of this cue."""


@dataclass(frozen=True)
class VectorCue:
    """Vectors no longer than one, under a Gaussian kernel."""

    describe: Callable[[Image], Floats | None]
    falloff: float
    cost: float
    length: int | None = None
    """None where only a network knows it."""
    dtype: ClassVar[type] = np.float16
    threaded: ClassVar[bool] = False

    def pack(self, rows: NDArray[Any]) -> Floats:
        return rows.astype(np.float32)

    def compact(self, rows: NDArray[Any]) -> NDArray[np.int16]:
        return np.rint(self.pack(rows) * _STEPS).astype(np.int16)

    def row(self, described: Floats, compact: NDArray[np.int16]) -> Floats:
        return self._gaussian(apply(compact, described / np.float32(_STEPS)))

    def gram(self, a: Floats, b: Floats) -> Floats:
        return self._gaussian(a @ b.T)

    def check(self, rows: NDArray[Any], count: int, name: str) -> None:
        require_numbers(rows, (count, self.length or rows.shape[-1]), f"the cue {name}", self.dtype)
        require(np.square(rows, dtype=np.float32).sum(axis=1).max() < 1.01, f"lengths in {name}")

    def _gaussian(self, products: Floats) -> Floats:
        products -= 1
        products *= self.falloff
        return np.exp(products, out=products)
