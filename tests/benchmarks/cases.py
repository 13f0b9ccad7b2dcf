"""Each operation that is timed, with its peers and its targets."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import imagej
from benchmarks import npp, peers

KERNELS = Path(__file__).resolve().parents[2] / "pipelines" / "kernels"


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
    cpu_rivals: dict = field(default_factory=dict)  # others, by name, from a frame to its time
    twice: str | None = None  # at most twice this case's time
    shrink: float = 1  # of each side

    def describe(self, backend, image):
        height, width = (round(side / self.shrink) for side in image.shape)
        size = f" ! capsfilter caps=video/x-raw,width={width},height={height}"
        return self.element.replace("@", backend) + size * (self.shrink != 1)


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


def disk(size):
    y, x = np.ogrid[-(size // 2) : size // 2 + 1, -(size // 2) : size // 2 + 1]
    mask = (x * x + y * y <= (size // 2) ** 2).astype(np.uint8)
    return Case(
        f"erode disk {size}",
        f"graymorph @ shape=disk size={size}",
        partial(npp.masked, mask=mask) if size <= 101 else None,
        partial(_erode, mask) if size <= 101 else None,
        gpu_gain={15: 15, 31: 30, 101: 80}.get(size),
        cpu_gain=5 if size >= 15 else 1,
        cpu_rivals={
            "FFmpeg": partial(peers.ffmpeg_morpho, mask),
            "DIPlib": partial(peers.diplib_erosion, mask),
        },
    )


def compound(op, shape, size):
    mask = np.ones((size, size), np.uint8)
    code = getattr(cv2, f"MORPH_{op.upper()}")
    return Case(
        f"{op} {shape} {size}",
        f"graymorph @ op={op} size={size}" + " shape=disk" * (shape == "disk"),
        cpu_peer=(lambda src, dst: cv2.morphologyEx(src, code, mask, dst))
        if shape == "square"
        else None,
        twice=f"erode {shape} {size}",
    )


def parabola(radius):
    return Case(
        f"parabolic tophat {radius}",
        f"graymorph @ op=tophat radius={radius}",
        peers.cupy_parabolic_tophat if radius == 50 else None,
        gpu_gain=20 if radius == 50 else None,
        limit=1000,
    )


def background(method, radius):
    def reference(image):
        return min(imagej.subtract_background(image, method, radius)[1] for _ in range(3))

    return Case(
        f"background {method} {radius}",
        f"graybackground @ method={method} radius={radius}",
        limit=1000,
        cpu_rivals={"ImageJ": reference} if method != "disk" and imagej.JAR.exists() else {},
    )


def resize(method, flag, ratio, **targets):
    return Case(
        f"resize {method} ÷ {ratio}",
        f"grayresize @ method={method}",
        npp.bilinear if method == "bilinear" else None,
        lambda src, dst: cv2.resize(src, dst.shape[::-1], dst, interpolation=flag),
        shrink=ratio,
        **targets,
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
    Case(
        "fill", "grayfilter @ fill-value=7", npp.fill, lambda src, dst: dst.fill(7), gpu_gain=0.97
    ),
    Case("copy", "grayfilter @", cpu_peer=lambda src, dst: cv2.copyTo(src, None, dst), floors=1.3),
    *map(square, (3, 5, 7, 15, 31, 101, 255, 1023)),
    *map(disk, (5, 15, 31, 101, 255, 1023)),
    *(
        compound(op, *shape)
        for shape in [("square", 3), ("square", 15), ("square", 101), ("disk", 31)]
        for op in ("open", "gradient", "tophat")
    ),
    *map(parabola, (1, 50, 5000, 1_000_000)),
    *(background("ball", radius) for radius in (10, 30, 50, 100, 500)),
    *(background("paraboloid", radius) for radius in (1, 50, 5000)),
    background("disk", 50),
    resize("bilinear", cv2.INTER_LINEAR_EXACT, 1.5, gpu_gain=1.5),
    resize("nearest", cv2.INTER_NEAREST, 1.5),
    resize("area", cv2.INTER_AREA, 1.5),
    resize("area", cv2.INTER_AREA, 2),
    Case("custom threshold", 'graycustom @ expression="in(x, y) > 60 ? white : 0"', floors=1.5),
    Case("custom Sobel", f'graycustom @ location="{KERNELS}/sobel.cu"'),
]
