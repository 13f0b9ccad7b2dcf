#!/usr/bin/env python3
"""Compares every measure of grayblobs with scikit-image's regionprops."""

import argparse
import re
import sys

import numpy as np
import skimage.measure

import scenes
from bridge import Session, skip_without

MOST_BLOBS = 150  # scikit-image takes a millisecond for each


def expected_row(region, shape):
    top, left, bottom, right = region.bbox
    levels = region.image_intensity[region.image].astype(float)
    peak = region.coords[levels.argmax()]
    with np.errstate(invalid="ignore"):
        weighted = region.centroid_weighted
    return {
        "area": region.area,
        "x": left,
        "y": top,
        "width": right - left,
        "height": bottom - top,
        "centroid-x": region.centroid[1],
        "centroid-y": region.centroid[0],
        "sum": levels.sum(),
        "mean": region.intensity_mean,
        "sd": levels.std(),
        "min": region.intensity_min,
        "max": region.intensity_max,
        "max-x": peak[1],
        "max-y": peak[0],
        "weighted-x": weighted[1],
        "weighted-y": weighted[0],
        "major": region.axis_major_length,
        "minor": region.axis_minor_length,
        "eccentricity": region.eccentricity,
        "angle": 90 - np.degrees(region.orientation),
        "perimeter": region.perimeter_crofton,
        "circularity": 4 * np.pi * region.area / region.perimeter_crofton**2,
        "touches-border": 0 in (top, left, shape[0] - bottom, shape[1] - right),
    }


def columns_in(message):
    arrays = re.findall(r"([\w-]+)=\(\w+\)<(.*?)>", message)
    return {name: [float(it) for it in text.split(",") if it.strip()] for name, text in arrays}


def agrees(name, ours, theirs, region):
    if name == "angle":
        # Where the two variances are equal, some releases of scikit-image have the wrong sign.
        tensor = region.inertia_tensor
        is_tie = np.isclose(tensor[0, 0], tensor[1, 1], rtol=1e-9)
        return is_tie or abs((ours - theirs + 90) % 180 - 90) < 1e-6
    # It takes the roots of differences that it has rounded.
    margin = 1e-5 if name in ("minor", "eccentricity") else 1e-9
    return np.isclose(ours, theirs, rtol=1e-9, atol=margin, equal_nan=True)


def faults_in(image, backend, rng):
    """Gives how many regions were compared, and what differed."""
    level, connectivity = int(np.quantile(image, rng.uniform(0.3, 0.95))), int(rng.choice([4, 8]))
    labels = skimage.measure.label(image > level, connectivity=connectivity // 4)
    found = skimage.measure.regionprops(labels, image)
    areas = np.bincount(labels.ravel())[1:]
    listed = [found[i] for i in sorted(np.argsort(-areas, kind="stable")[:MOST_BLOBS])]
    elements = (
        f"graykeep @ ! graythreshold @ threshold={level} "
        f"! grayblobs @ connectivity={connectivity} max-blobs={MOST_BLOBS}"
    )
    with Session(elements.replace("@", f"backend={backend}")) as session:
        session(image)
        columns = columns_in(session.messages()[-1])
    assert len(columns.get("area", [])) == len(listed), elements
    return len(listed), [
        f"{elements}: {name} of region {row} is {columns[name][row]}, not {value}"
        for row, region in enumerate(listed)
        for name, value in expected_row(region, image.shape).items()
        if not agrees(name, columns[name][row], value, region)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="of gray PNG files; default: generated frames")
    parser.add_argument("--backend", default="auto")
    options = parser.parse_args()
    skip_without(options.backend)
    rng = np.random.default_rng(1)
    frames = (
        scenes.load_folder(options.folder).values()
        if options.folder
        else [
            scenes.generate(name, *rng.integers(40, 300, 2), dtype, seed=rng.integers(1 << 30))
            for name in scenes.SCENES
            for dtype in (np.uint8, np.uint16)
        ]
    )
    counts, faults = zip(*(faults_in(image, options.backend, rng) for image in frames))
    faults = [fault for some in faults for fault in some]
    print(*faults[:20], f"{sum(counts)} regions, {len(faults)} differences", sep="\n")
    return bool(faults) or sum(counts) == 0


if __name__ == "__main__":
    sys.exit(main())
