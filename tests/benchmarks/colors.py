"""graycolor's cases. OpenCV colours only bytes, so its time for 16 bits includes a conversion."""

import ctypes
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np


@cache
def _room(shape):
    return np.empty(shape, np.uint8)


def _opencv(conversion):
    def run(src, dst):
        if src.itemsize > 1:
            src = cv2.convertScaleAbs(src, _room(src.shape), 1 / 257)
        colors = cv2.applyColorMap(src, cv2.COLORMAP_VIRIDIS, _room((*src.shape, 3)))
        if conversion is not None:
            cv2.cvtColor(colors, conversion, dst)

    return run


def _npp(npp):
    import cupy

    major = cupy.cuda.runtime.runtimeGetVersion() // 1000
    library = ctypes.CDLL(f"libnppicc.so.{major}", ctypes.RTLD_GLOBAL)
    function = getattr(library, f"nppiLUTPalette_{npp.type}32u_C1R_Ctx")
    bits = 8 * npp.bench.image.itemsize
    table = npp.bench.upload(np.arange(1 << bits, dtype=np.uint32)[None])

    def run(src, dst):
        status = function(*src, *dst, npp.size, table, bits, npp.context)
        assert status >= 0, f"LUTPalette gave {status}"

    return [run]


def cases(base):
    @dataclass
    class Palette(base):
        floors: float = 1.15

        def traffic(self, image, result):
            return (image.nbytes + result.nbytes) / (2 * image.nbytes)

    def case(name, conversion, peers=None):
        element = f"graycolor @ mode=manual ! capsfilter caps=video/x-raw,format={name}"
        return Palette(f"color {name}", element, peers or {}, _opencv(conversion))

    return [
        case("BGR", None),
        case("BGRA", cv2.COLOR_BGR2BGRA, {"NPP": _npp}),
        case("NV12", cv2.COLOR_BGR2YUV_I420),
    ]
