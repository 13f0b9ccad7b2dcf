"""grayequalize's cases. The GPU peer takes only 8 bits, as OpenCV's equalizeHist does."""

from functools import cache

import cv2
import numpy as np

_CLAHE = cv2.createCLAHE(2, (8, 8))
_like = cache(np.empty)  # OpenCV keeps the depth, where we give GRAY8


def _cvcuda_clahe(cv):
    return cv.ways("clahe", 2.0, (8, 8)) if cv.bench.image.itemsize == 1 else []


def _cvcuda_global(cv):
    return cv.ways("histogrameq") if cv.bench.image.itemsize == 1 else []


def _clahe(src, dst):
    _CLAHE.apply(src, dst if dst.dtype == src.dtype else _like(src.shape, src.dtype))


def _global(src, dst):
    if src.itemsize == 1:
        cv2.equalizeHist(src, dst)
        return
    counts = cv2.calcHist([src], [0], None, [65536], [0, 65536]).cumsum(dtype=float)
    np.take((counts * 255 / src.size).astype(np.uint8), src, out=dst, mode="clip")


def _twelve_bits(image):
    return image >> 4 if image.max() > 4095 else image


def cases(case):
    class AtTwelveBits(case):
        def describe(self, backend, image):
            return super().describe(backend + " bit-depth=12" * (image.itemsize == 2), image)

    peers = {"CV-CUDA": _cvcuda_clahe}
    return [
        case("CLAHE", "grayequalize @", peers, _clahe, limit=200),
        AtTwelveBits(
            "CLAHE, 12 bits", "grayequalize @", {}, _clahe, limit=100, picture=_twelve_bits
        ),
        case("CLAHE, one tile", "grayequalize @ tiles=1", limit=200),
        case("equalise", "grayequalize @ method=global", {"CV-CUDA": _cvcuda_global}, _global),
        case("equalise, plateau", "grayequalize @ method=plateau"),
    ]
