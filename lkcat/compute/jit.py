"""The one way in which hot loops are compiled."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered and fused, which vector instructions need. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "afn"}
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def jit(function: F) -> F:
    """Compile on first use, without the GIL and without bounds checks, and keep the result on disk."""
    try:
        return cast(F, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # A read-only installation without a writable home has no place for a cache.
        return cast(F, numba.njit(**_OPTIONS)(function))


def inline(function: F) -> F:
    """A small helper that only compiled code calls, and that becomes part of its caller."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


class _FirstCompilation(event.Listener):
    """Says once why the program waits."""

    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told:
            self.told = True
            logging.getLogger(__name__).info("compiling for this processor, which a first run has to do")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
