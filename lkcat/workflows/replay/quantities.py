"""Times, lengths and shares as people type them. Each raises `ValueError` with advice."""

from __future__ import annotations

import math
import re

_LATEST = 1e7  # seconds; more is taken for a stamp of the clock, and not a time in a bag
_SECONDS = {"|s|secs?|seconds?": 1, "ms": 0.001, "min|minutes?": 60}
_METRES = {"|m|metres?|meters?": 1, "cm": 0.01, "mm": 0.001}


def seconds(text: str) -> float:
    """From the start of a bag; `end` is infinity."""
    if text.lower() in ("start", "end"):
        return 0.0 if text.lower() == "start" else math.inf
    if clock := re.fullmatch(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:[.,]\d+)?)", text):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    if not 0 <= (time := _quantity(text, _SECONDS, "2.5, 2.5 s, 500 ms or 1:30")) < _LATEST:
        raise ValueError(f"{text} is no time in a bag; count seconds from its start")
    return time


def metres(text: str) -> float:
    return _quantity(text, _METRES, "0.05, 0.05 m or 5 cm")


def share(text: str) -> float:
    if not 0 < (part := _quantity(text, {"": 1, "%": 0.01}, "90% or 0.9")) <= 1:
        raise ValueError(f"a share must be over 0 and at most 1, or like 90%, not {text}")
    return part


def _quantity(text: str, units: dict[str, float], example: str) -> float:
    """`units` gives the factor for each pattern of a unit's names."""
    typed = text.lower().replace("\u2212", "-")
    for unit, factor in units.items():
        if found := re.fullmatch(rf"([+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d+)?) ?(?:{unit})", typed):
            if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", found[1]):
                raise ValueError(f"the comma in {text!r} could be a decimal point or not; write it without")
            if math.isfinite(number := float(found[1].replace(",", "."))):
                return number * factor
    raise ValueError(f"cannot read {text!r}; write it like {example}")
