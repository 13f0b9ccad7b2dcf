"""Generated frames, and real ones from a folder, for the checks and benchmarks."""

from pathlib import Path

import cv2
import numpy as np


def _grid(width, height):
    return np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))


def noise(width, height, rng):
    return rng.random((height, width))


def flat(width, height, rng):
    return np.full((height, width), 0.5)


def ramp(width, height, rng):
    x, y = _grid(width, height)
    return (3 * x + y + 4) / 8


def dark_pixel(width, height, rng):
    frame = np.ones((height, width))
    frame[height // 3, width // 3] = 0
    return frame


def microscope(width, height, rng):
    """Bright spots on a vignetted background, with sensor noise."""
    x, y = _grid(width, height)
    spots = cv2.GaussianBlur((rng.random((height, width)) < 0.001) * 25.0, (0, 0), 3)
    return 0.4 - 0.12 * (x * x + y * y) + 0.05 * x + spots + rng.normal(0, 0.005, (height, width))


SCENES = {scene.__name__: scene for scene in (noise, flat, ramp, dark_pixel, microscope)}


def generate(name, width, height, dtype, seed=1):
    levels = SCENES[name](width, height, np.random.default_rng(seed))
    return np.rint(np.clip(levels, 0, 1) * np.iinfo(dtype).max).astype(dtype)


def load_folder(folder):
    return {
        path.stem: cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        for path in sorted(Path(folder).glob("*.png"))
    }


def make(name, width, height, dtype):
    """A generated scene, or an image file mirrored out to the size."""
    if name in SCENES:
        return generate(name, width, height, dtype)
    image = cv2.imread(name, cv2.IMREAD_UNCHANGED)
    if image.itemsize > np.dtype(dtype).itemsize:
        image = cv2.normalize(image, None, 0, 255, cv2.NORM_MINMAX)
    return np.pad(image, ((0, height), (0, width)), "symmetric")[:height, :width].astype(dtype)
