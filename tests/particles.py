"""Frames of particles, and trackpy to find them."""

import sys

import numpy as np

from bridge import BUILD


def import_trackpy():
    """The system's, or else the one that scripts/setup puts in the build. None if it is missing."""
    sys.path.append(str(BUILD / "python-peers"))
    try:
        import trackpy
    except ModuleNotFoundError:
        return None
    return trackpy


def scatter(rng, shape, spacing):
    """The x and y of a point near the middle of each square of a grid."""
    corners = np.mgrid[: shape[1] // spacing, : shape[0] // spacing].reshape(2, -1).T
    return (corners + rng.uniform(0.4, 0.6, corners.shape)) * spacing


def draw(shape, places, peaks, sigma=1.8):
    """Gaussian spots on a background of 0, as floats."""
    levels = np.zeros(shape)
    reach = int(5 * sigma)
    for (x, y), peak in zip(places, np.broadcast_to(peaks, len(places))):
        rows, columns = np.ogrid[
            max(int(y) - reach, 0) : min(int(y) + reach + 1, shape[0]),
            max(int(x) - reach, 0) : min(int(x) + reach + 1, shape[1]),
        ]
        squares = (columns - x) ** 2 + (rows - y) ** 2
        levels[rows, columns] += peak * np.exp(-squares / (2 * sigma**2))
    return levels
