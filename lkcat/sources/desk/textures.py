"""Generated prints for things, and surfaces for the room."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.random import Generator

from lkcat.pictures.pixels import Image

PAINTS = {
    "black": (34, 32, 32),
    "white": (240, 242, 242),
    "grey": (135, 133, 130),
    "red": (40, 35, 200),
    "orange": (25, 125, 240),
    "yellow": (40, 210, 235),
    "green": (70, 155, 45),
    "blue": (190, 90, 35),
    "purple": (155, 50, 115),
    "pink": (185, 145, 245),
    "brown": (40, 72, 115),
}
"""BGR."""

_SURFACES = [
    (120, 165, 205),
    (70, 100, 145),
    (215, 218, 220),
    (140, 140, 138),
    (62, 58, 56),
    (150, 185, 200),
    (135, 150, 120),
]
_LETTERS = list("ABCDEFGHKLMNOPRSTUVXZ2345789")


def paint(name: str, rng: Generator) -> tuple[int, ...]:
    """A shade of a named colour."""
    shade = np.multiply(PAINTS[name], rng.uniform(0.9, 1.04)) + rng.uniform(-4, 4, 3)
    return tuple(shade.clip(0, 255).astype(int).tolist())


def label(width: int, height: int, ground: tuple[int, ...], rng: Generator, plain: bool = False) -> Image:
    """Stripes, marks and words on a ground colour, which keeps most of the area and all the top row."""
    picture = np.full((height, width, 3), ground, np.uint8)
    if plain:
        return picture
    inks = [paint(name, rng) for name in PAINTS if np.abs(np.subtract(PAINTS[name], ground)).sum() > 180]

    def ink() -> tuple[int, ...]:
        return inks[rng.integers(len(inks))]

    def spot() -> tuple[int, int]:
        return int(rng.uniform(0.05, 0.95) * width), int(rng.uniform(0.2, 0.85) * height)

    for _ in range(rng.integers(0, 3)):
        row = spot()[1]
        cv2.line(picture, (0, row), (width, row), ink(), int(rng.integers(2, 7)))
    for _ in range(rng.integers(2, 5) * width // height):
        centre, radius = spot(), int(rng.uniform(0.06, 0.15) * height)
        if rng.random() < 0.35:
            cv2.circle(picture, centre, radius, ink(), int(rng.choice([-1, 3])), cv2.LINE_AA)
        else:
            corners = cv2.ellipse2Poly(
                centre, (radius + 4, radius), int(rng.integers(180)), 0, 360, int(rng.choice([72, 90, 120]))
            )
            cv2.fillPoly(picture, [np.asarray(corners)], ink(), cv2.LINE_AA)
    for _ in range(rng.integers(1, 3) * width // height):
        word, (x, y) = "".join(rng.choice(_LETTERS, rng.integers(3, 6))), spot()
        scale = rng.uniform(0.6, 1.0)
        cv2.putText(
            picture, word, (max(x - 70, 4), y + 8), cv2.FONT_HERSHEY_DUPLEX, scale, ink(), 2, cv2.LINE_AA
        )
    picture[:3] = ground
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), 0.7), np.uint8)


def surface(width: int, height: int, rng: Generator, contrast: float = 1.0) -> Image:
    """Wood grain or a mottled finish."""
    stretch = int(rng.choice([1, 12, 30]))
    grain = sum(
        cv2.resize(
            rng.standard_normal((height // cell + 2, width // (cell * stretch) + 2), np.float32),
            (width, height),
        )
        for cell in (3, 9, 40)
    )
    colour = np.float32(_SURFACES[rng.integers(len(_SURFACES))] + rng.uniform(-10, 10, 3))
    gain = 1 + contrast * rng.uniform(0.01, 0.045) * np.asarray(grain)
    return cv2.merge([cv2.convertScaleAbs(gain, alpha=float(channel)) for channel in np.ravel(colour)])
