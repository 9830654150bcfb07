"""Rectangles in a picture."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from lkcat.errors import InputError


class Box(NamedTuple):
    """A rectangle in pixels, from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def slices(self) -> tuple[slice, slice]:
        """The index of this box in an array that contains it."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def intersection(self, other: Box) -> Box:
        """The common part, which has no area when the boxes are apart."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        right = min(self.x + self.width, other.x + other.width)
        bottom = min(self.y + self.height, other.y + other.height)
        return Box(x, y, max(right - x, 0), max(bottom - y, 0))

    def iou(self, other: Box) -> float:
        common = self.intersection(other).area
        return common / max(self.area + other.area - common, 1)


def as_box(numbers: Iterable[float]) -> Box:
    """Accept what callers pass as a box, such as a detector's array of floats, or say what is wrong."""
    try:
        return Box(*(round(float(number)) for number in numbers))
    except (TypeError, ValueError, OverflowError):
        raise InputError("a box must be four finite numbers: x, y, width and height in pixels") from None
