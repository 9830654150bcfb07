"""Drawn hexagons, squares and triangles: three categories that every variant of the method can tell apart."""

import cv2
import numpy as np

CORNERS = {"hexagon": 6, "square": 4, "triangle": 3}


def shape(name, seed):
    rng = np.random.default_rng([CORNERS[name], seed])
    angles = (np.arange(CORNERS[name]) + 0.5) * 2 * np.pi / CORNERS[name] + rng.uniform(-0.1, 0.1)
    outline = 64 + rng.uniform(-4, 4, 2) + rng.uniform(36, 46) * np.stack([np.sin(angles), np.cos(angles)], 1)
    picture = np.full((128, 128, 3), 30, np.uint8)
    return cv2.fillPoly(picture, [outline.astype(np.int32)], rng.integers(150, 250, 3).tolist(), cv2.LINE_AA)


def shapes(seeds):
    return {name: [shape(name, seed) for seed in seeds] for name in CORNERS}
