"""Erosion by OpenCV, dilation and parabolas by SciPy, shapes by OpenCV and scikit-image."""

import cv2
import numpy as np
from scipy import ndimage
from skimage import morphology

import imagej

OPS = ["erode", "dilate", "open", "close", "gradient", "tophat", "blackhat"]
OPENCV_SHAPES = {"rect": cv2.MORPH_RECT, "cross": cv2.MORPH_CROSS, "ellipse": cv2.MORPH_ELLIPSE}
OPENCV_BORDERS = {
    "ignore": {},
    "replicate": {"borderType": cv2.BORDER_REPLICATE},
    "zero": {"borderType": cv2.BORDER_CONSTANT, "borderValue": 0},
}


def _compound(op, image, erode, dilate):
    return {
        "erode": lambda: erode(image),
        "dilate": lambda: dilate(image),
        "open": lambda: dilate(erode(image)),
        "close": lambda: erode(dilate(image)),
        "gradient": lambda: cv2.subtract(dilate(image), erode(image)),
        "tophat": lambda: cv2.subtract(image, dilate(erode(image))),
        "blackhat": lambda: cv2.subtract(erode(dilate(image)), image),
    }[op]()


def _random_shape(rng):
    name = rng.choice([*OPENCV_SHAPES, "disk", "diamond", "mask"])
    width, height = map(int, rng.integers(1, 22, 2))
    if name in OPENCV_SHAPES:
        mask = cv2.getStructuringElement(OPENCV_SHAPES[name], (width, height))
        return f"shape={name} size-x={width} size-y={height}", mask
    if name != "mask":
        return f"shape={name} size={width | 1}", getattr(morphology, name)(width // 2)
    mask = (rng.random((height, width)) < rng.random()).astype(np.uint8)
    mask[rng.integers(height), rng.integers(width)] = 1
    return "mask=" + "/".join("".join(map(str, row)) for row in mask), mask


def flat_morphology(image, rng):
    settings, mask = _random_shape(rng)
    op, border = rng.choice(OPS), rng.choice(list(OPENCV_BORDERS))
    iterations = int(rng.choice([1, 1, 2, 3]))

    def erode(frame):
        return cv2.erode(frame, mask, iterations=iterations, **OPENCV_BORDERS[border])

    def dilate(frame):
        for _ in range(iterations):
            mode = "nearest" if border == "replicate" else "constant"
            frame = ndimage.grey_dilation(frame, footprint=mask, mode=mode)
        return frame

    element = f"graymorph @ op={op} border={border} iterations={iterations} {settings}"
    return element, _compound(op, image, erode, dilate), 0


def parabola(image, rng):
    op, radius = rng.choice(OPS), int(10 ** rng.uniform(0, 4))

    def along_axes(function, outside, frame):
        levels = frame.astype(float)
        for axis, length in enumerate(frame.shape):
            offsets = np.arange(1 - length, length)
            heights = np.expand_dims((offsets**2 + radius) // (2 * radius), 1 - axis)
            levels = function(
                levels, structure=-heights.astype(float), mode="constant", cval=outside
            )
        return levels.astype(frame.dtype)

    expected = _compound(
        op,
        image,
        lambda frame: along_axes(ndimage.grey_erosion, 1e12, frame),
        lambda frame: along_axes(ndimage.grey_dilation, -1e12, frame),
    )
    return f"graymorph @ op={op} radius={radius}", expected, 0


def domes(image, rng):
    height = int(np.iinfo(image.dtype).max ** rng.random())
    lowered = image - np.minimum(image, height).astype(image.dtype)
    expected = image - morphology.reconstruction(lowered, image)
    return f"graymorph @ op=domes height={height}", expected, 0


def _background(method, image, rng):
    radius = rng.choice([50, 10, 30, 100, round(10 ** rng.uniform(-0.7, 2.5), 3)])
    if min(image.shape) <= 8:
        radius = min(radius, 10)  # ImageJ fails where its shrunken picture is one pixel across
    output = rng.choice(["subtract", "background"])
    light, smooth, corners = map(bool, rng.random(3) < (0.5, 0.7, 0.8))
    element = (
        f"graybackground @ method={method} radius={radius} output={output} "
        f"light-background={light} smooth={smooth} correct-corners={corners}"
    )
    expected, _ = imagej.subtract_background(image, method, radius, output, light, smooth, corners)
    return element, expected, 1


def imagej_ball(image, rng):
    return _background("ball", image, rng)


def imagej_paraboloid(image, rng):
    return _background("paraboloid", image, rng)


CHECKS = [flat_morphology, parabola, domes, imagej_ball, imagej_paraboloid]
