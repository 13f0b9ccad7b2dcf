"""graystats' cases. The peers do less: NPP has no moments, and neither counts saturated pixels."""

import ctypes

import cv2
import numpy as np

from benchmarks.npp import _room

WELLS = [(8 + 15 * (i % 40), 8 + 15 * (i // 40), 12, 12) for i in range(1000)]


def _npp(npp):
    """The mean, the deviation and the extremes, without their places."""
    start = npp.bench.upload(np.zeros(32)).value
    mean, deviation, lowest, highest = (ctypes.c_void_p(start + 64 * i) for i in range(4))
    for_mean, for_extremes = (
        _room(npp, name + "GetBufferHostSize_{}_C1R_Ctx", npp.size, None, npp.context)
        for name in ("MeanStdDev", "MinMax")
    )

    def way(src, dst):
        npp.call("Mean_StdDev_{}_C1R", *src, npp.size, for_mean, mean, deviation)
        npp.call("MinMax_{}_C1R", *src, npp.size, lowest, highest, for_extremes)

    return [way]


def _columns(src, dst=None):
    cv2.meanStdDev(src)
    cv2.minMaxLoc(src)
    cv2.moments(src)


def _focus(src, dst):
    _columns(src)
    cv2.meanStdDev(cv2.Laplacian(src, cv2.CV_16S if src.itemsize == 1 else cv2.CV_32F))


def _histogram(src, dst):
    _columns(src)
    levels = 256**src.itemsize
    cv2.calcHist([src], [0], None, [levels], [0, levels])


def _profiles(src, dst):
    _columns(src)
    for axis in 0, 1:
        cv2.reduce(src, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S if src.itemsize == 1 else cv2.CV_64F)


def _wells(src, dst):
    for x, y, width, height in WELLS:
        _columns(src[y : y + height, x : x + width])


def cases(case):
    plain = "graystats @ focus=false"
    wells = ";".join(",".join(map(str, well)) for well in WELLS)
    return [
        case("statistics", plain, {"NPP": _npp}, _columns, gpu_gain=3),
        case("statistics and focus", "graystats @", cpu_peer=_focus),
        case("statistics and histogram", plain + " histogram=true", cpu_peer=_histogram),
        case("statistics and profiles", plain + " profiles=true", cpu_peer=_profiles),
        case("statistics of 1,000 regions", f'{plain} regions="{wells}"', cpu_peer=_wells),
    ]
