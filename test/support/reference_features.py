"""The thesis's features by full-size OpenCV filters: slow, obvious, and the oracle for the tuned code."""

import math

import cv2
import numpy as np

SCALES = [2 ** (step / 2) for step in range(7)]
QUOTAS = [25, 18, 11, 9, 6, 5, 4]
ORDERS = [(1, 0), (0, 1), (2, 0), (1, 1), (0, 2), (3, 0), (2, 1), (1, 2), (0, 3)]
DIFFERENCES = [np.float32(taps) for taps in ([1], [-0.5, 0, 0.5], [1, -2, 1], [-0.5, 1, 0, -1, 0.5])]


def texture(seed, height=128, width=128):
    """A grey picture with structure at every scale."""
    rng = np.random.default_rng(seed)
    layers = sum(s * blur(rng.standard_normal((height, width), np.float32), s) for s in (1, 2, 4, 8))
    return cv2.normalize(layers, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def blur(image, sigma, reach=3):
    side = 2 * math.ceil(reach * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma)


def derivative(level, sigma, x, y):
    return cv2.sepFilter2D(level, -1, DIFFERENCES[x] * np.float32(sigma ** (x + y)), DIFFERENCES[y])


def harris(level, sigma):
    dx, dy = derivative(level, sigma, 1, 0), derivative(level, sigma, 0, 1)
    xx, xy, yy = (blur(product, 2 * sigma) for product in (dx * dx, dx * dy, dy * dy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def laplace(level, sigma):
    return np.abs(derivative(level, sigma, 2, 0) + derivative(level, sigma, 0, 2))


def maxima(response, count, floor=1e-14):
    """Rows of x and y, the strongest first."""
    peaks = (response == cv2.dilate(response, None)) & (response > floor)
    y, x = np.divmod(np.flatnonzero(peaks[1:-1, 1:-1]), response.shape[1] - 2)
    return np.stack([x + 1, y + 1], axis=1)[np.argsort(-response[y + 1, x + 1])[:count]]


def jets(level, sigma, points):
    return np.stack(
        [derivative(level, sigma, *order)[points[:, 1], points[:, 0]] for order in ORDERS], axis=1
    )


def extract(crop):
    """For each scale, its Harris points and their jets."""
    image, found = crop.astype(np.float32) / 255, []
    for sigma, count in zip(SCALES, QUOTAS, strict=True):
        level = blur(image, sigma, reach=4)
        points = maxima(harris(level, sigma), count)
        found.append((points, jets(level, sigma, points)))
    return found
