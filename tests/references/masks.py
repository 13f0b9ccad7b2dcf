"""Holes, borders and distances, by SciPy, scikit-image and OpenCV."""

import cv2
import numpy as np
import skimage.segmentation
from scipy import ndimage


def _masked(image, rng):
    """An element that makes a mask with any share of zeros, and that mask."""
    level = int(np.quantile(image, rng.choice([0, 0.01, rng.uniform(0.2, 0.8)])))
    return f"grayfilter @ threshold={level} ! graymask @", image > level


def _white(image):
    return np.iinfo(image.dtype).max


def fill_holes(image, rng):
    element, mask = _masked(image, rng)
    if rng.random() < 0.5:
        return element, ndimage.binary_fill_holes(mask) * _white(image), 0
    filled = ndimage.binary_fill_holes(mask, np.ones((3, 3)))
    return f"{element} connectivity=4", filled * _white(image), 0


def clear_border(image, rng):
    element, mask = _masked(image, rng)
    return f"{element} op=clear-border", skimage.segmentation.clear_border(mask) * _white(image), 0


def _levels(image, mask, values):
    """Neither library defines a distance where there is no zero."""
    return np.minimum(np.where(mask.all(), np.inf, np.floor(values + 0.5)), _white(image))


def distance(image, rng):
    element, mask = _masked(image, rng)
    scale = rng.choice([1, 0.5, round(rng.uniform(0.01, 300), 2)])
    values = ndimage.distance_transform_edt(mask) * scale
    return f"{element} scale={scale}", _levels(image, mask, values), 0


def opencv_distance(image, rng):
    element, mask = _masked(image, rng)
    values = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return f"{element} op=distance", _levels(image, mask, values.astype(float)), 0


CHECKS = [fill_holes, clear_border, distance, opencv_distance]
