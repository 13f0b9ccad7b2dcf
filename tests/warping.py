#!/usr/bin/env python3
"""Compares graycrop with NumPy, and graywarp with SciPy and OpenCV."""

import argparse
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

from bridge import Session, skip_without

DIRECTIONS = {
    "identity": np.asarray,
    "90r": lambda image: np.rot90(image, -1),
    "180": lambda image: np.rot90(image, 2),
    "90l": np.rot90,
    "horiz": np.fliplr,
    "vert": np.flipud,
    "ul-lr": np.transpose,
    "ur-ll": lambda image: np.rot90(image, 2).T,
}
BORDERS = {
    "zero": ("grid-constant", cv2.BORDER_CONSTANT),
    "replicate": ("nearest", cv2.BORDER_REPLICATE),
}


def run(description, image):
    with Session(description) as session:
        return session(image)


def listed(numbers):
    return ",".join(map(str, np.ravel(numbers).tolist()))


def check_crops(rng, backend, image):
    for name, turn in DIRECTIONS.items():
        y, x = rng.integers(0, image.shape)
        height, width = rng.integers(1, np.subtract(image.shape, (y, x)), endpoint=True)
        description = f"graycrop {backend} region={x},{y},{width},{height} video-direction={name}"
        expected = turn(image[y : y + height, x : x + width])
        np.testing.assert_array_equal(run(description, image), expected, description)


def projected(matrix, shape):
    y, x = np.indices(shape)
    x, y, w = np.tensordot(np.linalg.inv(matrix), [x, y, np.ones(shape)], 1)
    return x / w, y / w


def warps(rng, shape):
    """Each is settings, the source positions, how far off ours may be, and OpenCV's call."""
    size = np.array(shape[::-1])
    angle, scale = rng.uniform(-180, 180), rng.uniform(0.7, 1.4)
    turn = cv2.getRotationMatrix2D(tuple((size - 1) / 2), -angle, scale)
    for settings in f"angle={angle} scale={scale}", f"matrix={listed(turn)}":
        yield (
            settings,
            projected([*turn, [0, 0, 1]], shape),
            2**-16,
            lambda image, border: cv2.warpAffine(image, turn, size, borderMode=border),
        )
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]] * size)
    moved = np.float32(corners + rng.uniform(-0.2, 0.2, (4, 2)) * size)
    tilt = cv2.getPerspectiveTransform(corners, moved)
    yield (
        f"matrix={listed(tilt)}",
        projected(tilt, shape),
        0.002,
        lambda image, border: cv2.warpPerspective(image, tilt, size, borderMode=border),
    )
    focus, (cx, cy) = size.max() * rng.uniform(0.6, 1.5), size * rng.uniform(0.45, 0.55, 2)
    camera = np.array([[focus, 0, cx], [0, 1.01 * focus, cy], [0, 0, 1]])
    terms = np.array([-0.3, 0.1, 0.002, -0.003, -0.02, 0.1, -0.02, 0.01, 3e-3, 1e-3, -2e-3, 4e-3])
    for count in 5, 12:
        lens = terms[:count] * rng.uniform(0.5, 1.2, count)
        wider = cv2.getOptimalNewCameraMatrix(camera, lens, size, rng.random())[0]
        maps = cv2.initUndistortRectifyMap(camera, lens, None, wider, size, cv2.CV_32FC1)
        yield (
            f"camera={listed(camera)} distortion={listed(lens)} new-camera={listed(wider)}",
            maps,
            0.002,
            lambda image, border, maps=maps: cv2.remap(image, *maps, 1, borderMode=border),
        )


def check_warps(rng, backend, image):
    levels = image.astype(float)
    for settings, (x, y), distance, by_opencv in warps(rng, image.shape):
        border = rng.choice(list(BORDERS))
        mode, opencv_border = BORDERS[border]
        description = f"graywarp {backend} {settings} border={border}"
        result = run(description, image).astype(float)
        padded = np.pad(levels, 1, "edge" if border == "replicate" else "constant")
        slope = sum(abs(np.diff(padded, axis=axis)).max() for axis in (0, 1))
        exact = ndimage.map_coordinates(levels, [y, x], order=1, mode=mode)
        assert abs(result - exact).max() <= 0.5 + distance * slope, description
        rounded = by_opencv(image.astype(image.dtype.newbyteorder("=")), opencv_border)
        assert abs(result - rounded).max() <= 1 + slope / 56, description  # to 1/32 pixel


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="of gray PNG files to try as well")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    skip_without(options.backend)
    rng = np.random.default_rng(options.seed)
    images = [
        rng.integers(0, white, rng.integers(100, 400, 2), endpoint=True).astype(dtype)
        for dtype, white in (("u1", 255), ("<u2", 4095), ("<u2", 65535), (">u2", 65535))
    ]
    for path in sorted(options.folder.glob("*.png")) if options.folder else []:
        images.append(cv2.imread(str(path), cv2.IMREAD_ANYDEPTH))
    for image in images:
        check_crops(rng, f"backend={options.backend}", image)
        check_warps(rng, f"backend={options.backend}", image)


if __name__ == "__main__":
    main()
