"""Keeping the process small over weeks, with glibc's allocator and Python's collector."""

from __future__ import annotations

import ctypes
import gc

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # malloc.h

_libc = ctypes.CDLL(None)


def tune_allocator() -> None:
    """Call this before any thread starts."""
    # By default new threads get new heaps, up to eight a core, each of which keeps its own peak for ever.
    _libc.mallopt(_M_ARENA_MAX, 1)
    # Frames reuse the memory of earlier ones, instead of faulting in thousands of fresh pages each.
    _libc.mallopt(_M_MMAP_THRESHOLD, 16 * 2**20)
    _libc.mallopt(_M_TRIM_THRESHOLD, 32 * 2**20)


def release_memory() -> None:
    """Free an earlier activation. Its callbacks refer to it in circles, and it holds frames and a model."""
    gc.collect()
    _libc.malloc_trim(0)
