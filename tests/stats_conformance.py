#!/usr/bin/env python3
"""Compares graystats with NumPy and OpenCV, under random regions and settings."""

import argparse
import re

import cv2
import numpy as np

import scenes
from bridge import Session, skip_without


def columns_in(message):
    """Each column of a message, as a list of numbers or of lists of them."""
    columns = {}
    plain = re.sub(r"\(\w+\)", "", message)
    for name, cells in re.findall(r"([-\w]+)=<([^=]*)>", plain):
        rows = re.findall("<(.*?)>", cells) or cells.split(",")
        columns[name] = [np.array(row.split(","), float).squeeze() for row in rows]
    return columns


def moments_of(weights, left, top):
    moments = cv2.moments(weights)
    if not moments["m00"]:
        return dict.fromkeys(["centroid-x", "centroid-y", "sigma-x", "sigma-y", "angle"], np.nan)
    xx, xy, yy = (moments[name] / moments["m00"] for name in ("mu20", "mu11", "mu02"))
    columns = {
        "centroid-x": left + moments["m10"] / moments["m00"],
        "centroid-y": top + moments["m01"] / moments["m00"],
        "sigma-x": np.sqrt(max(xx, 0)),
        "sigma-y": np.sqrt(max(yy, 0)),
    }
    if abs(xy) > 1e-6 * (1 + xx + yy):  # or else OpenCV's rounding picks between 90 and -90
        columns["angle"] = np.degrees(np.arctan2(2 * xy, xx - yy)) / 2
    return columns


def expected_row(image, region, background, scale, offset, bins):
    left, top, width, height = region
    part = np.s_[top : top + height, left : left + width]
    everything = image.astype(float) * scale + offset
    levels, values = image[part], everything[part]
    white = np.iinfo(image.dtype).max
    row = {
        "pixels": values.size,
        "sum": values.sum(),
        "mean": values.mean(),
        "sd": values.std(),
        "saturated": np.count_nonzero(levels == white),
        "focus": cv2.Laplacian(everything, cv2.CV_64F)[part].var(),
        "histogram": np.histogram(levels, bins, (0, white + 1))[0],
        "profile-x": values.mean(axis=0),
        "profile-y": values.mean(axis=1),
    }
    for name, index in ("min", values.argmin()), ("max", values.argmax()):
        y, x = divmod(index, width)
        row |= {name: values[y, x], f"{name}-x": left + x, f"{name}-y": top + y}
    # OpenCV takes a matrix of two columns for a list of points.
    weights = np.pad(np.maximum(levels.astype(float) - background, 0), ((0, 2), (0, 2)))
    return row | moments_of(weights, left, top)


def check(rng, backend, name, image):
    size = np.array(image.shape[::-1])
    sides = [rng.integers(1, size + 1) for _ in range(3)]
    regions = [(0, 0, *size), *((*rng.integers(size - side + 1), *side) for side in sides)]
    settings = {
        "background": rng.choice([0, int(np.median(image))]),
        "scale": rng.choice([1, 0.04, -2.5]),
        "offset": rng.choice([0, -273.15]),
        "bins": rng.choice([1, 10, 100, 256]),
    }
    words = " ".join(f"{word}={value}" for word, value in settings.items())
    listed = ";".join(",".join(map(str, region)) for region in regions)
    element = f'graystats backend={backend} histogram=true profiles=true {words} regions="{listed}"'
    with Session(element) as session:
        session(image.astype(image.dtype.newbyteorder(rng.choice(["<", ">"]))))
        columns = columns_in(session.messages()[0])
    for i, region in enumerate(regions):
        for column, value in expected_row(image, region, **settings).items():
            context = f"{column} of region {i} on {name} {image.shape} {image.dtype}: {element}"
            slack = (
                1e-3 if column in ("sigma-x", "sigma-y") else 1e-6
            )  # OpenCV rounds, then subtracts
            np.testing.assert_allclose(columns[column][i], value, 1e-9, slack, err_msg=context)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="of gray PNG files; default: generated frames")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    skip_without(options.backend)
    rng = np.random.default_rng(options.seed)
    generated = (
        (name, scenes.generate(name, *rng.integers(1, most, 2), dtype, seed=rng.integers(1 << 30)))
        for name in scenes.SCENES
        for dtype in (np.uint8, np.uint16)
        for most in (20, 200, 700)
    )
    for name, image in scenes.load_folder(options.folder).items() if options.folder else generated:
        check(rng, options.backend, name, image)


if __name__ == "__main__":
    main()
