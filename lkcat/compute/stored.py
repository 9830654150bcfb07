"""Arrays on their way to and from a file. A file is untrusted, and compiled loops check no bounds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def arrays_of(holder: object) -> Arrays:
    return {name: value for name, value in vars(holder).items() if isinstance(value, np.ndarray)}


def into_folder(folder: str, arrays: Arrays) -> Arrays:
    return {f"{folder}/{name}": array for name, array in arrays.items()}


def from_folder(folder: str, arrays: Arrays) -> Arrays:
    return {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{folder}/")}


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"wrong {what}")


def require_numbers(
    array: NDArray[Any], shape: tuple[int, ...], what: str, dtype: Any = np.float32, most: float = 1e6
) -> None:
    require(array.dtype == dtype and array.shape == shape, f"shape of {what}")
    require(np.abs(array.astype(np.float32, copy=False)).max(initial=0) <= most, f"values in {what}")


def require_indices(array: NDArray[Any], length: int, limit: int, what: str) -> None:
    require(array.dtype == np.int64 and array.shape == (length,), what)
    require(((array >= 0) & (array < limit)).all(), what)
