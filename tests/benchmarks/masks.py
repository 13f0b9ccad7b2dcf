"""graymask's cases and their peers."""

import pkgutil
import timeit
from functools import partial

import cv2
import numpy as np

from benchmarks import npp


def _npp_distance(library):
    room = npp._room(library, "DistanceTransformPBAGetBufferSize", library.size, None)
    stride = 2 * library.size.x
    result = library.bench.upload(np.zeros((library.size.y, stride), np.uint8))
    unwanted = (None, 0) * 3
    name = "DistanceTransformPBA_{}16u_C1R"
    return [
        lambda src, dst: library.call(
            name, *src, 0, 0, *unwanted, result, stride, library.size, room
        )
    ]


def _on_booleans(cucim, function):
    mask = cucim.upload(cucim.bench.image > 0)
    return [lambda src, dst: function(mask)]


def _cucim_distance(cucim):
    from cucim.core.operations.morphology import distance_transform_edt

    return _on_booleans(cucim, distance_transform_edt)


def _cucim_fill(cucim):
    from cucim.skimage._vendored.ndimage import binary_fill_holes

    return _on_booleans(cucim, binary_fill_holes)


def _cucim_clear(cucim):
    from cucim.skimage.segmentation import clear_border

    return _on_booleans(cucim, clear_border)


def _opencv_distance(src, dst):
    """It leaves out the conversion to levels."""
    cv2.distanceTransform(src, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _opencv_flood(src, dst, fills):
    """Floods from a rim around the frame, and keeps what that did not reach."""
    rim = 0 if fills else 1
    framed = cv2.copyMakeBorder(src, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=rim)
    cv2.floodFill(framed, None, (0, 0), 2 * fills, flags=4 if fills else 8)
    cv2.compare(framed[1:-1, 1:-1], 2 * fills, cv2.CMP_NE, dst)


def _rival(name, picture, image):
    function, mask = pkgutil.resolve_name(name), picture(image) > 0
    return min(timeit.repeat(lambda: function(mask), number=1, repeat=2)) * 1e6


def _blobs(image):
    """About a third is on, in shapes some 30 pixels across with holes."""
    noise = np.random.default_rng(1).random(image.shape, np.float32)
    smooth = cv2.GaussianBlur(noise, (0, 0), 10)
    low, high = np.quantile(smooth[::9], [0.6, 0.97])
    return (smooth > low) & (smooth < high)


def _disc(image):
    y, x = np.indices(image.shape)
    return np.hypot(x - x.mean(), y - y.mean()) < 0.49 * min(image.shape)


def _zeros(count, image):
    mask = np.ones(image.shape, bool)
    mask.flat[np.random.default_rng(1).integers(image.size, size=count)] = False
    return mask


def _halves(image):
    return image > np.median(image[::9])


def _checkerboard(image):
    return np.indices(image.shape).sum(0) % 2


def _as_levels(mask, image):
    return mask(image).astype(image.dtype)


def cases(case, spiral):
    usual = {"blobs": _blobs, "one disc": _disc, "half on": _halves}
    mazes = usual | {"checkerboard": _checkerboard, "spiral": spiral}

    def each(op, masks, rival, function, **fields):
        for title, mask in masks.items():
            yield case(
                f"mask {op}, {title}",
                f"graymask @ op={op}",
                picture=partial(_as_levels, mask),
                cpu_rivals={rival: partial(_rival, function, mask)} if title == "blobs" else {},
                rival_gain=5,
                **fields,
            )

    yield from each(
        "distance",
        usual | {f"{count} zeros": partial(_zeros, count) for count in (2, 1000)},
        rival="SciPy",
        function="scipy.ndimage:distance_transform_edt",
        gpu_peers={"NPP": _npp_distance, "cuCIM": _cucim_distance},
        cpu_peer=_opencv_distance,
        gpu_gain=10,
        limit=186,  # a tenth of NPP's time on an H100
    )
    yield from each(
        "fill-holes",
        mazes,
        rival="SciPy",
        function="scipy.ndimage:binary_fill_holes",
        gpu_peers={"cuCIM": _cucim_fill},
        cpu_peer=partial(_opencv_flood, fills=True),
        limit=200,  # a tenth of cuCIM's time on an H100
    )
    yield from each(
        "clear-border",
        mazes,
        rival="scikit-image",
        function="skimage.segmentation:clear_border",
        gpu_peers={"cuCIM": _cucim_clear},
        cpu_peer=partial(_opencv_flood, fills=False),
        limit=200,
    )
