#!/usr/bin/env python3
"""Counts generated nuclei by graymask op=split, beside ImageJ's Watershed and scikit-image."""

import unittest

import cv2
import numpy as np
from scipy import ndimage
from skimage import morphology

import imagej
from bridge import Session
from support.script import BackendTest, main

CORNERS = np.ones((3, 3))


def nuclei(radius, count, seed):
    """Ellipses that overlap a little, if at all."""
    rng = np.random.default_rng(seed)
    mask, centres = np.zeros((600, 700), np.uint8), np.empty((0, 2))
    while len(centres) < count:
        centre, width = rng.uniform(0, mask.shape[::-1]), 2 * radius * rng.uniform(0.85, 1.15)
        if (np.hypot(*(centres - centre).T) > 1.5 * radius).all():
            axes = width, width * rng.uniform(0.8, 1)
            cv2.ellipse(mask, (tuple(centre), axes, rng.uniform(0, 180)), 1, cv2.FILLED)
            centres = np.vstack([centres, centre])
    return mask


def count_of(mask):
    return ndimage.label(mask, CORNERS)[1]


class Split(BackendTest):
    def split(self, mask, settings=""):
        with Session(f"graymask backend={self.backend} op=split {settings}") as session:
            return session(mask) > 0

    def test_counts_and_gaps_are_imagejs(self):
        if self.backend == "cuda" and not imagej.JAR.exists():
            raise unittest.SkipTest("ImageJ is not installed")
        for radius, count in ((6, 900), (10, 500), (25, 100)):
            with self.subTest(radius=radius):
                mask = nuclei(radius, count, seed=radius)
                ours, theirs = self.split(mask), imagej.watershed(mask)[0] > 0
                self.assertLess(count_of(mask), 0.8 * count_of(theirs))
                self.assertLessEqual(abs(count_of(ours) / count_of(theirs) - 1), 0.03)
                gaps, their_gaps = (mask > 0) & ~ours, (mask > 0) & ~theirs
                self.assertLessEqual(gaps.sum(), 1.05 * their_gaps.sum())
                near = ndimage.distance_transform_edt(~their_gaps) <= max(radius / 8, 1.5)
                self.assertGreater(near[gaps].mean(), 0.9)

    def test_each_prominent_peak_has_an_object_of_its_own(self):
        noise = np.random.default_rng(1).normal(size=(300, 400))
        masks = [nuclei(8, 900, seed=1)]
        masks += [np.uint8(ndimage.gaussian_filter(noise, sigma) > 0) for sigma in (1.5, 3, 6)]
        for mask in masks:
            distance = ndimage.distance_transform_edt(mask)
            # Far below any peak, so that no flood leaves its own object.
            distance[mask == 0] = -100
            for prominence in (0.75, 2.1):
                flooded = morphology.reconstruction(
                    np.maximum(distance - prominence, -100), distance
                )
                peaks = morphology.local_maxima(flooded)
                result = self.split(mask, f"prominence={prominence}")
                self.assertFalse(result[mask == 0].any())
                labels, count = ndimage.label(result, CORNERS)
                self.assertEqual(len(set(labels[peaks & result])), count_of(peaks))
                # In a ragged mask a gap can also cut off a spur.
                self.assertLessEqual(count, count_of(peaks) * (1 if mask is masks[0] else 1.005))


if __name__ == "__main__":
    main(__doc__)
