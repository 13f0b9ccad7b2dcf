"""The cases of graycrop and graywarp. A peer's map is made before it is timed."""

import ctypes
from functools import cache, partial

import cv2
import numpy as np

from benchmarks.npp import Rect

NPP_LINEAR = 2
LENS = -0.28, 0.09, 0.001, -0.002, -0.01


def _listed(numbers):
    return ",".join(map(str, np.ravel(numbers).tolist()))


def _turn(shape):
    return cv2.getRotationMatrix2D(((shape[1] - 1) / 2, (shape[0] - 1) / 2), -30, 1)


def _tilt(shape):
    return np.array([[1.05, 0.1, -20], [0.02, 1.1, -10], [0.05 / shape[1], 0.1 / shape[0], 1]])


def _camera(shape):
    height, width = shape
    return np.array([[0.7 * width, 0, width / 2], [0, 0.7 * width, height / 2], [0, 0, 1]])


@cache
def _maps(shape, kind):
    camera = _camera(shape)
    return cv2.initUndistortRectifyMap(camera, LENS, None, camera, shape[::-1], kind)


def _npp_mirror(npp, axis):
    return [lambda src, dst: npp.call("Mirror_{}_C1R", *src, *dst, npp.size, axis)]


def _npp_transpose(npp):
    return [lambda src, dst: npp.call("Transpose_{}_C1R", *src, *dst, npp.size)]


def _npp_warp(npp, name, matrix_of):
    numbers = matrix_of(npp.bench.image.shape).ravel()
    matrix, whole = (ctypes.c_double * len(numbers))(*numbers), Rect(size=npp.size)
    return [
        lambda src, dst: npp.call(
            name + "_{}_C1R", src[0], npp.size, src[1], whole, *dst, whole, matrix, NPP_LINEAR
        )
    ]


def _npp_remap(npp):
    x, y = (
        (npp.bench.upload(it), it.strides[0]) for it in _maps(npp.bench.image.shape, cv2.CV_32F)
    )
    whole = Rect(size=npp.size)
    return [
        lambda src, dst: npp.call(
            "Remap_{}_C1R", src[0], npp.size, src[1], whole, *x, *y, *dst, npp.size, NPP_LINEAR
        )
    ]


def _cvcuda_warp(cv, name, matrix_of):
    matrix = matrix_of(cv.bench.image.shape).astype(np.float32)
    border = {"border_mode": cv.api.Border.CONSTANT, "border_value": np.zeros(1, np.float32)}
    return cv.ways(name, matrix, int(cv.api.Interp.LINEAR), **border)


def _cvcuda_remap(cv):
    positions = cv.upload(np.dstack(_maps(cv.bench.image.shape, cv2.CV_32F)))
    linear, nearest = cv.api.Interp.LINEAR, cv.api.Interp.NEAREST
    return cv.ways("remap", cv.api.as_tensor(positions, "HWC"), linear, nearest)


def _opencv_remap(src, dst):
    """OpenCV 4 is fastest with whole numbers, and OpenCV 5 with floats."""
    kind = cv2.CV_16SC2 if cv2.__version__ < "5" else cv2.CV_32F
    cv2.remap(src, *_maps(src.shape, kind), cv2.INTER_LINEAR, dst)


def cases(case, level):
    def flip(name, direction, npp_axis, code):
        peers = {
            "NPP": partial(_npp_mirror, axis=npp_axis),
            "CV-CUDA": lambda cv: cv.ways("flip", code),
        }
        return case(
            f"crop, {name}",
            f"graycrop @ video-direction={direction}",
            peers,
            lambda src, dst: cv2.flip(src, code, dst),
            floors=1.15,
            cpu_gain=level,
        )

    def warps(by_npp, by_cvcuda, matrix_of):
        return {
            "NPP": partial(_npp_warp, name=by_npp, matrix_of=matrix_of),
            "CV-CUDA": partial(_cvcuda_warp, name=by_cvcuda, matrix_of=matrix_of),
        }

    class Tilt(case):
        def describe(self, backend, image):
            return super().describe(f"{backend} matrix={_listed(_tilt(image.shape))}", image)

    class Lens(case):
        def describe(self, backend, image):
            return super().describe(f"{backend} camera={_listed(_camera(image.shape))}", image)

    return [
        flip("mirror", "horiz", 1, 1),
        flip("upside down", "vert", 0, 0),
        flip("half turn", "180", 2, -1),
        case(
            "crop, quarter turn",
            "graycrop @ video-direction=90r",
            {"NPP": _npp_transpose},
            lambda src, dst: cv2.rotate(src, cv2.ROTATE_90_CLOCKWISE, dst),
            gpu_gain=2,
            limit=20,
        ),
        case(
            "warp by 30°",
            "graywarp @ angle=30",
            warps("WarpAffine", "warp_affine", _turn),
            lambda src, dst: cv2.warpAffine(src, _turn(src.shape), src.shape[::-1], dst),
            limit=20,
        ),
        Tilt(
            "warp in perspective",
            "graywarp @",
            warps("WarpPerspective", "warp_perspective", _tilt),
            lambda src, dst: cv2.warpPerspective(src, _tilt(src.shape), src.shape[::-1], dst),
            limit=26,
        ),
        Lens(
            "warp to undistort",
            f"graywarp @ distortion={_listed(LENS)}",
            {"NPP": _npp_remap, "CV-CUDA": _cvcuda_remap},
            _opencv_remap,
            gpu_gain=2,
            limit=26,
        ),
    ]
