"""The cases of grayblobs with every measure."""

import timeit

import cv2
import numpy as np
import skimage.measure

from benchmarks import libraries

PROPERTIES = [
    *("area", "bbox", "centroid", "centroid_weighted", "perimeter_crofton"),
    *("intensity_mean", "intensity_min", "intensity_max"),
    *("axis_major_length", "axis_minor_length", "eccentricity", "orientation"),
]
LISTED = 1000


def _brightest(image):
    return image * (image > np.quantile(image[::9], 0.98))


def _half_on(image):
    return image * (image > np.median(image[::9]))


def _skimage(image):
    """It labels them all, and measures only as many as we list."""
    levels = _brightest(image)

    def table():
        labels = skimage.measure.label(levels > 0)
        labels[labels > LISTED] = 0
        skimage.measure.regionprops_table(labels, levels, PROPERTIES)

    return timeit.timeit(table, number=1) * 1e6


def cases(case):
    def measured(name, picture, settings="", **fields):
        return case(
            f"every measure, {name}",
            f"grayblobs @ measures=intensity+shape {settings}",
            {"CV-CUDA": libraries.cvcuda_regions},
            lambda src, dst: cv2.connectedComponentsWithStats(src),
            picture=picture,
            **fields,
        )

    rivals = {"scikit-image": _skimage}
    selected = 'select="circularity>0.5,mean>9" output=selected'
    return [
        measured("brightest 2%", _brightest, limit=220, cpu_rivals=rivals, rival_gain=5),
        measured("half on", _half_on, limit=220),
        measured("one region", lambda image: image | 1, limit=220),
        measured("brightest 2%, selected", _brightest, selected, cpu_gain=None),
        measured("half on, selected", _half_on, selected, cpu_gain=None),
    ]
