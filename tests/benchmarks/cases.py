"""Each operation that is timed, with its peers and its targets."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import imagej
from benchmarks import (
    alignment,
    arithmetic,
    colors,
    convolution,
    equalization,
    floods,
    geometry,
    libraries,
    masks,
    measures,
    npp,
    peers,
    sensor,
    spots,
    stats,
    temporal,
)

_FOLDER = tempfile.TemporaryDirectory()
KERNELS = Path(__file__).resolve().parents[2] / "pipelines" / "kernels"
LEVEL = 0.97  # with a peer that is also at the memory's limit, within the spread of a measurement


@dataclass
class Case:
    name: str
    element: str  # "@" marks where the backend is chosen
    gpu_peers: dict = field(default_factory=dict)  # by library: from it to its ways of doing this
    cpu_peer: Callable | None = None  # from input and output arrays
    floors: float | None = None  # at most this many times the copy floor
    gpu_gain: float | None = None  # at least this many times as fast as NPP
    cpu_gain: float | None = 1
    limit: float | None = None  # microseconds
    cpu_rivals: dict = field(default_factory=dict)  # others, by name, from a frame to its time
    rival_gain: float | None = None  # over each of those
    twice: str | None = None  # at most twice this case's time
    shrink: float = 1  # of each side

    picture: Callable = np.asarray  # from the scene to the frame that is timed
    references: bool = False  # whether it reads a whole dark and flat frame, as floats

    def traffic(self, image, result):
        """The bytes that it must move, as a multiple of a copy's."""
        if not self.floors or self.floors > 1.1:
            return 1
        return (image.nbytes + result.nbytes + self.references * 8 * image.size) / (
            2 * image.nbytes
        )

    def describe(self, backend, image):
        height, width = (round(side / self.shrink) for side in image.shape)
        size = f" ! capsfilter caps=video/x-raw,width={width},height={height}"
        if self.references:
            for name, level in (("dark", 3), ("flat", 200)):
                cv2.imwrite(path := f"{_FOLDER.name}/{name}.png", np.full_like(image, level))
                backend += f" {name}={path}"
        return self.element.replace("@", backend) + size * (self.shrink != 1)


def _half(image):
    return np.iinfo(image.dtype).max // 2


def _erode(mask, src, dst):
    cv2.erode(src, mask, dst)


def _sized(size, by_npp, by_cvcuda):
    return {"NPP": partial(by_npp, size=size), "CV-CUDA": partial(by_cvcuda, size=size)}


def square(size):
    return Case(
        f"erode square {size}",
        f"grayfilter @ size={size}",
        {"NPP": partial(npp.square, size=size)}
        | ({"CV-CUDA": partial(libraries.cvcuda_square, size=size)} if size <= 31 else {}),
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
        {"NPP": partial(npp.masked, mask=mask)} if size <= 101 else {},
        partial(_erode, mask) if size <= 101 else None,
        gpu_gain={15: 15, 31: 30, 101: 80}.get(size),
        cpu_gain=5 if size > 15 else 1,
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
        twice=f"erode {shape} {size}" if op == "open" or size <= 15 else None,
    )


def parabola(radius):
    return Case(
        f"parabolic tophat {radius}",
        f"graymorph @ op=tophat radius={radius}",
        {"CuPy": libraries.cupy_parabolic_tophat} if radius == 50 else {},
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
        rival_gain=10 if method == "ball" else None,
    )


def resize(method, flag, ratio, **targets):
    return Case(
        f"resize {method} ÷ {ratio}",
        f"grayresize @ method={method}",
        {"CV-CUDA": partial(libraries.cvcuda_resize, method=method)}
        | ({"NPP": npp.bilinear} if method == "bilinear" else {}),
        lambda src, dst: cv2.resize(src, dst.shape[::-1], dst, interpolation=flag),
        shrink=ratio,
        **targets,
    )


def median(size):
    return Case(
        f"median {size}",
        f"graysmooth @ size={size}",
        _sized(size, npp.median, libraries.cvcuda_median),
        lambda src, dst: cv2.medianBlur(src, size, dst),
        gpu_gain=2,
        cpu_gain=2 if size == 5 else 1,
    )


def gaussian(size):
    return Case(
        f"Gaussian {size}",
        f"graysmooth @ method=gaussian size={size}",
        _sized(size, npp.gaussian, libraries.cvcuda_gaussian),
        lambda src, dst: cv2.GaussianBlur(src, (size, size), 0, dst),
        gpu_gain=2,
    )


def box(size):
    return Case(
        f"box {size}",
        f"graysmooth @ method=box size={size}",
        _sized(size, npp.box, libraries.cvcuda_box),
        lambda src, dst: cv2.blur(src, (size, size), dst),
    )


def regions(name, mask):
    return Case(
        f"regions, {name}",
        "grayblobs @",
        {"NPP": npp.regions, "CV-CUDA": libraries.cvcuda_regions, "cuCIM": libraries.cucim_regions},
        lambda src, dst: cv2.connectedComponentsWithStats(src),
        gpu_gain=2,
        picture=lambda image: mask(image).astype(image.dtype),
    )


def _rings(image):
    """A one-pixel spiral."""
    y, x = np.indices(image.shape)
    ring = np.minimum(np.minimum(x, y), np.minimum(x[:, ::-1], y[::-1]))
    return (ring % 2 == 0) != ((x == ring) & (y == ring + 1))


CASES = [
    Case(
        "threshold",
        "grayfilter @ kernel=threshold",
        {"NPP": npp.threshold, "CV-CUDA": libraries.cvcuda_threshold},
        lambda src, dst: cv2.threshold(src, _half(src), 2 * _half(src) + 1, cv2.THRESH_BINARY, dst),
        floors=1.1,
        cpu_gain=LEVEL,
    ),
    Case(
        "fill",
        "grayfilter @ fill-value=7",
        {"NPP": npp.fill},
        lambda src, dst: dst.fill(7),
        gpu_gain=LEVEL,
        cpu_gain=LEVEL,
    ),
    Case(
        "copy",
        "grayfilter @",
        cpu_peer=lambda src, dst: cv2.copyTo(src, None, dst),
        floors=1.3,
        cpu_gain=LEVEL,
    ),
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
    Case("background, divided", "graybackground @ output=divide"),
    resize("bilinear", cv2.INTER_LINEAR_EXACT, 1.5, gpu_gain=1.5),
    resize("nearest", cv2.INTER_NEAREST, 1.5),
    resize("area", cv2.INTER_AREA, 1.5),
    resize("area", cv2.INTER_AREA, 2),
    Case(
        "levels, manual",
        "graylevels @ black-level=9 white-level=200",
        cpu_peer=lambda src, dst: cv2.convertScaleAbs(src, dst, 1.3, -12),
        floors=1.1,
    ),
    Case("levels, auto", "graylevels @", floors=3),
    Case(
        "Otsu",
        "graythreshold @",
        {
            "NPP": npp.histogram_and_threshold,
            "CV-CUDA": partial(libraries.cvcuda_threshold, otsu=True),
            "cuCIM": libraries.cucim_otsu,
        },
        lambda src, dst: cv2.threshold(src, 0, 255, cv2.THRESH_OTSU, dst),
        floors=3,
        cpu_gain=None,
    ),
    *arithmetic.cases(Case, LEVEL),
    *colors.cases(Case),
    Case("flat-field", "grayflatfield @", floors=1.1, references=True),
    Case(
        "adaptive mean 31",
        "graythreshold @ method=mean window=31",
        _sized(31, npp.adaptive, libraries.cvcuda_adaptive),
        lambda src, dst: cv2.adaptiveThreshold(src, 255, 0, cv2.THRESH_BINARY, 31, 0, dst),
        gpu_gain=30,
    ),
    Case(
        "Sauvola 25",
        "graythreshold @ method=sauvola window=25",
        {"cuCIM": partial(libraries.cucim_sauvola, size=25)},
    ),
    Case("Sauvola 25, truncated", "graythreshold @ method=sauvola window=25 mode=truncate"),
    *alignment.cases(Case),
    *equalization.cases(Case),
    *floods.cases(Case),
    *geometry.cases(Case, LEVEL),
    *spots.cases(Case),
    *map(median, (3, 5, 7, 9, 15, 31)),
    *map(gaussian, (5, 7, 15)),
    *map(box, (3, 31)),
    *(Case(**fields) for fields in convolution.CASES),
    *temporal.cases(Case),
    *stats.cases(Case),
    regions("brightest 2%", lambda image: image > np.quantile(image[::9], 0.98)),
    regions("half on", lambda image: image > np.median(image[::9])),
    regions("checkerboard", lambda image: np.indices(image.shape).sum(0) % 2),
    regions("spiral", _rings),
    *measures.cases(Case),
    *sensor.cases(Case),
    *masks.cases(Case, _rings),
    Case("custom threshold", 'graycustom @ expression="in(x, y) > 60 ? white : 0"', floors=1.5),
    Case("custom Sobel", f'graycustom @ location="{KERNELS}/sobel.cu"'),
]
