"""Each operation that is timed, with its peers and its targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from benchmarks import npp


@dataclass
class Case:
    name: str
    element: str  # "@" marks where the backend is chosen
    gpu_peer: Callable | None = None  # from an Npp to the ways of doing the job
    cpu_peer: Callable | None = None  # from input and output arrays
    floors: float | None = None  # at most this many times the copy floor
    gpu_gain: float | None = None  # at least this many times as fast as the peer
    cpu_gain: float = 1
    limit: float | None = None  # microseconds
    twice: str | None = None  # at most twice this case's time


def _half(image):
    return np.iinfo(image.dtype).max // 2


def _erode(mask, src, dst):
    cv2.erode(src, mask, dst)


def square(size):
    return Case(
        f"erode square {size}",
        f"grayfilter @ size={size}",
        partial(npp.square, size=size),
        partial(_erode, np.ones((size, size), np.uint8)),
        floors=1.25 if size <= 3 else 2 if size <= 15 else 4 if size <= 255 else None,
        gpu_gain=2 if 3 < size <= 15 else None,
        cpu_gain=2 if size >= 15 else 1,
    )


CASES = [
    Case(
        "threshold",
        "grayfilter @ kernel=threshold",
        npp.threshold,
        lambda src, dst: cv2.threshold(src, _half(src), 2 * _half(src) + 1, cv2.THRESH_BINARY, dst),
        floors=1.1,
    ),
    # "Level with NPP", within the spread of a measurement.
    Case("fill", "grayfilter @ fill-value=7", npp.fill, lambda src, dst: dst.fill(7), gpu_gain=0.97),
    Case("copy", "grayfilter @", cpu_peer=lambda src, dst: cv2.copyTo(src, None, dst), floors=1.3),
    *map(square, (3, 5, 7, 15, 31, 101, 255, 1023)),
]
