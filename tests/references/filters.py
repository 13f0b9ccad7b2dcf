"""Resizing, smoothing, thresholds and levels, by OpenCV, SciPy, scikit-image and NumPy."""

import cv2


def bilinear(image, rng):
    width, height = (int(side * 3 ** rng.uniform(-1.5, 1)) + 1 for side in image.shape[::-1])
    element = f"grayresize @ ! capsfilter caps=video/x-raw,width={width},height={height}"
    return element, cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR_EXACT), 0


CHECKS = [bilinear]
