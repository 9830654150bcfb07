"""glibc's allocator and Python's collector, for a process that is lkcat's own."""

from __future__ import annotations

import ctypes
import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # malloc.h
_LARGEST_FRAME = 32 * 2**20 - 1
"""Bytes. glibc allows no more."""


def _call(function: str, *arguments: int) -> None:
    """Other C libraries lack these functions, and need none."""
    if sys.platform == "linux" and (call := getattr(ctypes.CDLL(None), function, None)):
        call(*arguments)


def reuse_large_blocks() -> None:
    """Let frames reuse the memory of earlier ones, instead of faulting in thousands of fresh pages each."""
    _call("mallopt", _M_MMAP_THRESHOLD, _LARGEST_FRAME)
    _call("mallopt", _M_TRIM_THRESHOLD, 2 * _LARGEST_FRAME)


def share_one_heap() -> None:
    """Call this before any thread starts. Each would get its own heap, which keeps its peak for ever."""
    _call("mallopt", _M_ARENA_MAX, 1)


def release_memory() -> None:
    """Collect what refers to itself in circles, and give free pages back to the system."""
    gc.collect()
    _call("malloc_trim", 0)
