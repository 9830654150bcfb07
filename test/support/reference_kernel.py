"""The local kernel as the thesis writes it, one pair of features at a time."""

import itertools
import math

import numpy as np

from lkcat.features.feature_set import FeatureSet


def random_set(rng, size, length=9):
    descriptors = rng.standard_normal((size, length), np.float32) / np.float32(math.sqrt(length))
    return FeatureSet(rng.random((size, 2), np.float32), np.ones(size, np.float32), descriptors)


def descriptor_term(x, y, settings):
    if settings.metric == "gaussian" or (settings.metric == "auto" and len(x) != 9):
        return math.exp(-settings.gamma * np.sum((x - y) ** 2) / 2)
    x, y = x - x.mean(), y - y.mean()
    return math.exp(-settings.gamma * (1 - x @ y / math.sqrt((x @ x) * (y @ y))))


def place(features, index, settings):
    """What the constraint compares, in pixels of a 128 px crop."""
    points = features.positions.astype(float) * 128
    if settings.constraint in ("none", "distance"):
        return points[index]
    nearest = sorted(np.linalg.norm(np.delete(points, index, axis=0) - points[index], axis=1))
    nearest = nearest[: settings.neighbours]
    if settings.constraint == "profile":
        return np.array(nearest + (nearest[-1:] or [0]) * (settings.neighbours - len(nearest)))
    return np.histogram(np.minimum(nearest, 64), settings.bins, (0, 64))[0] / max(len(nearest), 1)


def position_term(p, q, settings):
    if settings.constraint == "distance":
        return math.exp(-np.sum((p - q) ** 2) / (2 * settings.sigma**2))
    if settings.constraint == "profile":
        return math.exp(-np.mean((p - q) ** 2) / (2 * settings.profile_sigma**2))
    if settings.constraint == "histogram":
        chi_squared = sum((x - y) ** 2 / (x + y) for x, y in zip(p, q, strict=True) if x + y)
        return math.exp(-settings.histogram_weight * chi_squared)
    return 1.0


def similarities(a, b, settings):
    first, second = ([(d, place(s, i, settings)) for i, d in enumerate(s.descriptors)] for s in (a, b))
    return np.array(
        [
            [descriptor_term(x, y, settings) * position_term(p, q, settings) for y, q in second]
            for x, p in first
        ]
    )


def kernel(a, b, settings):
    if not len(a) or not len(b):
        return 0.0
    table = similarities(a, b, settings)
    if settings.matching == "best_match":
        return (table.max(axis=0).mean() + table.max(axis=1).mean()) / 2
    count, total = min(settings.matches, *table.shape), 0.0
    if settings.matching == "optimal":
        choices = itertools.product(
            itertools.combinations(range(len(a)), count), itertools.permutations(range(len(b)), count)
        )
        total = max(table[rows, columns].sum() for rows, columns in choices)
    else:
        for _ in range(count):
            row, column = np.unravel_index(table.argmax(), table.shape)
            total += table[row, column]
            table[row], table[:, column] = -1, -1
    return total / math.sqrt(min(settings.matches, len(a)) * min(settings.matches, len(b)))
