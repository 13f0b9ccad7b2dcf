"""The cases of graymorph op=domes and graymask op=split, and their peers."""

import timeit
from functools import partial

import cv2
import numpy as np
from scipy import ndimage
from skimage import morphology, segmentation

HEIGHT = 20


def _cucim_domes(cucim):
    """It leaves out both subtractions."""
    from cucim.skimage.morphology import reconstruction

    frame = cucim.upload(cucim.bench.image)
    lowered = cucim.upload(cv2.subtract(cucim.bench.image, HEIGHT))
    return [lambda src, dst: reconstruction(lowered, frame)]


def _skimage_domes(image):
    lowered = cv2.subtract(image, HEIGHT)
    return timeit.timeit(lambda: morphology.reconstruction(lowered, image), number=1) * 1e6


def _skimage_split(image):
    """It leaves out the prominence and the gaps."""
    mask = _objects(image) > 0

    def split():
        distance = ndimage.distance_transform_edt(mask)
        peaks = mask & (cv2.dilate(distance, np.ones((7, 7), np.uint8)) == distance)
        segmentation.watershed(-distance, ndimage.label(peaks)[0], mask=mask)

    return timeit.timeit(split, number=1) * 1e6


def _objects(image):
    smooth = cv2.GaussianBlur(image, (5, 5), 1)
    return (smooth > np.quantile(smooth[::9], 0.8)).astype(image.dtype)


def _noise(image):
    white = np.iinfo(image.dtype).max
    return np.random.default_rng(1).integers(0, white, image.shape, image.dtype, endpoint=True)


def _serpentine(image):
    """One path, a pixel wide, from a disc down and up every other column."""
    frame = np.zeros_like(image)
    frame[:, ::2] = frame[-1, 1::4] = frame[0, 3::4] = 200
    return cv2.circle(frame, (12, 12), 9, 255, cv2.FILLED)


def _disc(image):
    height, width = image.shape
    return cv2.circle(np.zeros_like(image), (width // 2, height // 2), height // 2, 200, cv2.FILLED)


def _checkerboard(image):
    return (np.indices(image.shape).sum(0) % 2 * 200).astype(image.dtype)


def _specks(image):
    return (np.random.default_rng(1).random(image.shape) < 0.9).astype(image.dtype)


def cases(case):
    hard = {"serpentine": _serpentine, "one disc": _disc, "checkerboard": _checkerboard}
    # A fiftieth of cuCIM's time on an H100, at 8 bits.
    domes = partial(case, element=f"graymorph @ op=domes height={HEIGHT}", limit=2180, rival_gain=5)
    split = partial(case, element="graymask @ op=split", limit=2000, rival_gain=5)
    return [
        domes(
            f"domes {HEIGHT}",
            gpu_peers={"cuCIM": _cucim_domes},
            cpu_rivals={"scikit-image": _skimage_domes},
        ),
        *(domes(f"domes {HEIGHT}, {name}", picture=frame) for name, frame in hard.items()),
        domes("domes 200, noise", element="graymorph @ op=domes height=200", picture=_noise),
        split("split", picture=_objects, cpu_rivals={"scikit-image": _skimage_split}),
        *(split(f"split, {name}", picture=frame) for name, frame in hard.items()),
        split("split, specks", picture=_specks),
    ]
