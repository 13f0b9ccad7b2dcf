"""Equalisation, by OpenCV."""

import cv2
import numpy as np


def _bytes(image):
    """The element that gives the frame's top eight bits, and those bits."""
    if image.itemsize == 1:
        return "grayequalize @", image
    narrowed = np.floor(image / 257 + 0.5).astype(np.uint8)
    return "graylevels @ mode=manual ! video/x-raw,format=GRAY8 ! grayequalize @", narrowed


def _settings(rng):
    clip = rng.choice([0, 2, 40, round(rng.uniform(0.1, 10), 1)])
    tiles = (8, 8) if rng.random() < 0.3 else tuple(rng.integers(1, 12, 2).tolist())
    return clip, tiles, f"clip={clip} tiles={tiles[0]} tile-rows={tiles[1]}"


def clahe(image, rng):
    element, image = _bytes(image)
    clip, tiles, words = _settings(rng)
    return f"{element} {words}", cv2.createCLAHE(clip, tiles).apply(image), 1


def clahe_of_12_bits(image, rng):
    """Before version 5.1 OpenCV has no such depth. With no limit, its empty bins change nothing."""
    if image.itemsize == 1:
        return clahe(image, rng)
    clip, tiles, words = _settings(rng)
    levels = np.minimum(image, 4095).astype(np.uint16)
    if hasattr(cv2.createCLAHE(), "setBitShift"):
        peer = cv2.createCLAHE(clip, tiles)
        peer.setBitShift(4)
        expected = (peer.apply(levels << 4) >> 4) * (65535 / 4095)
        tolerance = 65535 / 4095 + 3  # one of its levels, and our own rounding
    else:
        words = words.replace(f"clip={clip}", "clip=0")
        expected, tolerance = cv2.createCLAHE(0, tiles).apply(levels), 3
    element = f"grayequalize @ bit-depth=12 {words} ! video/x-raw,format=GRAY16_LE ! identity"
    return element, expected, tolerance


def equalize_hist(image, rng):
    element, image = _bytes(image)
    return f"{element} method=global", cv2.equalizeHist(image), 0


CHECKS = [clahe, clahe_of_12_bits, equalize_hist]
