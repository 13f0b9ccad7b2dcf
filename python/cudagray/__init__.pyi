# Made by `meson compile -C build reference`.
import os
from typing import Any, Literal, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from ._chain import Chain as Chain
from ._functions import clear_cache as clear_cache
from ._native import CudaError as CudaError
from ._progress import Progress as _Progress
from ._results import Results as Results
from ._warnings import GrayWarning as GrayWarning

__version__: str

_Array = TypeVar("_Array")
_Int: TypeAlias = int | np.integer[Any]
_Real: TypeAlias = float | np.integer[Any] | np.floating[Any]
_Flag: TypeAlias = bool | np.bool_
_Path: TypeAlias = str | bytes | os.PathLike[Any]

def background(
    frames: _Array,
    /,
    *,
    method: Literal["ball", "paraboloid", "disk"] | None = "ball",
    radius: _Real | None = 50.0,
    smooth: _Flag | None = True,
    light_background: _Flag | None = False,
    correct_corners: _Flag | None = True,
    output: Literal["subtract", "background", "divide"] | None = "subtract",
    target: _Int | None = -1,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Removes an uneven background with a rolling ball, a paraboloid or a disk."""

@overload
def blobs(
    frames: object,
    other: object = None,
    /,
    *,
    connectivity: _Int | None = 8,
    min_area: _Int | None = 1,
    max_area: _Int | None = 0,
    max_blobs: _Int | None = 1000,
    measures: str | list[str] | tuple[str, ...] | set[str] | None = "auto",
    select: _Path | ArrayLike | None = None,
    output: Literal["input"] | None = "input",
    continuous: _Flag | None = False,
    location: _Path | ArrayLike | None = None,
    overwrite: _Flag | None = False,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    progress: _Progress = None,
) -> Results:
    """Counts and measures the connected regions of non-zero pixels."""

@overload
def blobs(
    frames: _Array,
    other: object = None,
    /,
    *,
    connectivity: _Int | None = 8,
    min_area: _Int | None = 1,
    max_area: _Int | None = 0,
    max_blobs: _Int | None = 1000,
    measures: str | list[str] | tuple[str, ...] | set[str] | None = "auto",
    select: _Path | ArrayLike | None = None,
    output: Literal["selected"],
    continuous: _Flag | None = False,
    location: _Path | ArrayLike | None = None,
    overwrite: _Flag | None = False,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    progress: _Progress = None,
) -> tuple[_Array, Results]:
    """Counts and measures the connected regions of non-zero pixels."""

def custom(
    frames: _Array,
    other: object = None,
    /,
    *,
    expression: _Path | ArrayLike | None = None,
    source: _Path | ArrayLike | None = None,
    location: _Path | None = None,
    image: _Path | ArrayLike | None = None,
    matrix: _Path | ArrayLike | None = None,
    param0: _Real | None = 0.0,
    param1: _Real | None = 0.0,
    param2: _Real | None = 0.0,
    param3: _Real | None = 0.0,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    width: _Int | None = None,
    height: _Int | None = None,
    dtype: Any = None,
    channels: _Int | None = None,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Runs your own CUDA C on gray video."""

def filter(
    frames: _Array,
    /,
    *,
    kernel: Literal["copy", "fill", "threshold", "erode"] | None = "copy",
    fill_value: _Int | None = 0,
    threshold: _Int | None = -1,
    max_value: _Int | None = -1,
    size: _Int | None = 3,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Copies, fills, thresholds or erodes gray video."""

@overload
def flatfield(
    frames: _Array,
    /,
    *,
    dark: _Path | ArrayLike | None = None,
    flat: _Path | ArrayLike | None = None,
    gain: _Path | ArrayLike | None = None,
    target: _Int | None = -1,
    pedestal: _Int | None = 0,
    capture_dark: _Int | None = 0,
    capture_flat: _Int | None = 0,
    save_dark: _Path | ArrayLike | None = None,
    save_flat: _Path | ArrayLike | None = None,
    overwrite: _Flag | None = False,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    results: Literal[False] = False,
    progress: _Progress = None,
) -> _Array:
    """Corrects each pixel's offset and gain from a dark and a flat reference."""

@overload
def flatfield(
    frames: _Array,
    /,
    *,
    dark: _Path | ArrayLike | None = None,
    flat: _Path | ArrayLike | None = None,
    gain: _Path | ArrayLike | None = None,
    target: _Int | None = -1,
    pedestal: _Int | None = 0,
    capture_dark: _Int | None = 0,
    capture_flat: _Int | None = 0,
    save_dark: _Path | ArrayLike | None = None,
    save_flat: _Path | ArrayLike | None = None,
    overwrite: _Flag | None = False,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    results: Literal[True],
    progress: _Progress = None,
) -> tuple[_Array, Results]:
    """Corrects each pixel's offset and gain from a dark and a flat reference."""

@overload
def levels(
    frames: _Array,
    /,
    *,
    mode: Literal["auto", "manual"] | None = "auto",
    black_level: _Int | None = 0,
    white_level: _Int | None = -1,
    clip: _Real | None = 0.5,
    smoothing: _Real | None = 0.0,
    min_span: _Int | None = 1,
    region: _Path | ArrayLike | None = None,
    ignore_zero: _Flag | None = False,
    gamma: _Real | None = 1.0,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    dtype: Any = None,
    out: Any = None,
    results: Literal[False] = False,
    progress: _Progress = None,
) -> _Array:
    """Stretches a fixed or automatic window of levels over the output's range."""

@overload
def levels(
    frames: _Array,
    /,
    *,
    mode: Literal["auto", "manual"] | None = "auto",
    black_level: _Int | None = 0,
    white_level: _Int | None = -1,
    clip: _Real | None = 0.5,
    smoothing: _Real | None = 0.0,
    min_span: _Int | None = 1,
    region: _Path | ArrayLike | None = None,
    ignore_zero: _Flag | None = False,
    gamma: _Real | None = 1.0,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    dtype: Any = None,
    out: Any = None,
    results: Literal[True],
    progress: _Progress = None,
) -> tuple[_Array, Results]:
    """Stretches a fixed or automatic window of levels over the output's range."""

@overload
def align(
    frames: _Array,
    /,
    *,
    reference: Literal["first", "previous", "image"] | None = "first",
    image: _Path | ArrayLike | None = None,
    range: _Int | None = 32,
    min_score: _Real | None = 0.25,
    correct: _Flag | None = True,
    border: Literal["zero", "replicate"] | None = "zero",
    location: _Path | ArrayLike | None = None,
    overwrite: _Flag | None = False,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    results: Literal[False] = False,
    progress: _Progress = None,
) -> _Array:
    """Measures each frame's shift from a reference, and moves the frame back."""

@overload
def align(
    frames: _Array,
    /,
    *,
    reference: Literal["first", "previous", "image"] | None = "first",
    image: _Path | ArrayLike | None = None,
    range: _Int | None = 32,
    min_score: _Real | None = 0.25,
    correct: _Flag | None = True,
    border: Literal["zero", "replicate"] | None = "zero",
    location: _Path | ArrayLike | None = None,
    overwrite: _Flag | None = False,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    results: Literal[True],
    progress: _Progress = None,
) -> tuple[_Array, Results]:
    """Measures each frame's shift from a reference, and moves the frame back."""

@overload
def color(
    frames: _Array,
    /,
    *,
    palette: _Path | None = "viridis",
    draw: str | list[str] | tuple[str, ...] | set[str] | None = "none",
    draw_color: _Path | ArrayLike | None = None,
    mode: Literal["auto", "manual"] | None = "auto",
    black_level: _Int | None = 0,
    white_level: _Int | None = -1,
    clip: _Real | None = 0.5,
    smoothing: _Real | None = 0.0,
    min_span: _Int | None = 1,
    region: _Path | ArrayLike | None = None,
    ignore_zero: _Flag | None = False,
    gamma: _Real | None = 1.0,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    format: str | None = None,
    out: Any = None,
    results: Literal[False] = False,
    progress: _Progress = None,
) -> _Array:
    """Colours the levels with a palette, and draws what has been measured."""

@overload
def color(
    frames: _Array,
    /,
    *,
    palette: _Path | None = "viridis",
    draw: str | list[str] | tuple[str, ...] | set[str] | None = "none",
    draw_color: _Path | ArrayLike | None = None,
    mode: Literal["auto", "manual"] | None = "auto",
    black_level: _Int | None = 0,
    white_level: _Int | None = -1,
    clip: _Real | None = 0.5,
    smoothing: _Real | None = 0.0,
    min_span: _Int | None = 1,
    region: _Path | ArrayLike | None = None,
    ignore_zero: _Flag | None = False,
    gamma: _Real | None = 1.0,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    format: str | None = None,
    out: Any = None,
    results: Literal[True],
    progress: _Progress = None,
) -> tuple[_Array, Results]:
    """Colours the levels with a palette, and draws what has been measured."""

def convolve(
    frames: _Array,
    /,
    *,
    method: Literal["matrix", "sobel", "laplacian", "dog", "unsharp", "canny"] | None = "sobel",
    matrix: _Path | ArrayLike | None = None,
    divisor: _Real | None = 0.0,
    scale: _Real | None = 1.0,
    absolute: _Flag | None = False,
    offset: _Real | None = 0.0,
    sigma: _Real | None = 1.0,
    sigma2: _Real | None = 0.0,
    amount: _Real | None = 1.0,
    low: _Int | None = -1,
    high: _Int | None = -1,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Filters gray video with a matrix, sharpens it, or finds its gradients and edges."""

def crop(
    frames: _Array,
    /,
    *,
    region: _Path | ArrayLike | None = None,
    video_direction: Literal["identity", "90r", "180", "90l", "horiz", "vert", "ul-lr", "ur-ll", "auto"] | None = "identity",
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Cuts a region out of gray video, and flips or turns it."""

def warp(
    frames: _Array,
    /,
    *,
    method: Literal["rotate", "matrix", "undistort"] | None = "rotate",
    angle: _Real | None = 0.0,
    scale: _Real | None = 1.0,
    matrix: _Path | ArrayLike | None = None,
    inverse: _Flag | None = False,
    camera: _Path | ArrayLike | None = None,
    distortion: _Path | ArrayLike | None = None,
    new_camera: _Path | ArrayLike | None = None,
    size: _Path | ArrayLike | None = None,
    border: Literal["zero", "replicate"] | None = "zero",
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Turns gray video by any angle, applies a matrix to it, or undoes a lens."""

def equalize(
    frames: _Array,
    /,
    *,
    method: Literal["clahe", "global", "plateau"] | None = "clahe",
    clip: _Real | None = 2.0,
    tiles: _Int | None = 8,
    tile_rows: _Int | None = 0,
    outliers: _Real | None = -1.0,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    dtype: Any = None,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Brings out local or global contrast by equalising histograms."""

def stats(
    frames: object,
    /,
    *,
    regions: _Path | ArrayLike | None = None,
    background: _Int | None = 0,
    scale: _Real | None = 1.0,
    offset: _Real | None = 0.0,
    focus: _Flag | None = True,
    histogram: _Flag | None = False,
    bins: _Int | None = 0,
    profiles: _Flag | None = False,
    bit_depth: _Int | None = 0,
    location: _Path | ArrayLike | None = None,
    overwrite: _Flag | None = False,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    progress: _Progress = None,
) -> Results:
    """Measures the levels, the centroid and the focus of a frame or of rectangles in it."""

def defects(
    frames: _Array,
    /,
    *,
    map: _Path | ArrayLike | None = None,
    pixels: _Path | ArrayLike | None = None,
    threshold: _Int | None = 0,
    kind: Literal["both", "hot", "dead"] | None = "both",
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Replaces hot and dead pixels with the median of their neighbours."""

def unpack(
    frames: _Array,
    /,
    *,
    packing: Literal["auto", "mono10p", "mono12p", "mono10packed", "mono12packed", "raw10", "raw12", "msb"] | None = "auto",
    bit_depth: _Int | None = 0,
    width: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Unpacks a camera's 10- and 12-bit formats to 16-bit counts."""

def spots(
    frames: object,
    /,
    *,
    diameter: _Int | None = 11,
    separation: _Real | None = 0.0,
    min_mass: _Real | None = 0.0,
    max_size: _Real | None = 0.0,
    percentile: _Real | None = 64.0,
    invert: _Flag | None = False,
    smoothing_size: _Int | None = 0,
    threshold: _Real | None = 1.0,
    location: _Path | ArrayLike | None = None,
    overwrite: _Flag | None = False,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    progress: _Progress = None,
) -> Results:
    """Finds spots to a fraction of a pixel, as trackpy's locate does."""

def mask(
    frames: _Array,
    /,
    *,
    op: Literal["fill-holes", "clear-border", "distance", "split"] | None = "fill-holes",
    connectivity: _Int | None = 8,
    scale: _Real | None = 1.0,
    prominence: _Real | None = 0.75,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    dtype: Any = None,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Fills a mask's holes, clears its border, splits its objects, or measures distances within it."""

def math(
    frames: _Array,
    other: object = None,
    /,
    *,
    op: Literal["subtract", "add", "absdiff", "multiply", "divide", "min", "max", "and", "or", "xor", "mask", "invert"] | None = "subtract",
    value: _Real | None = 0.0,
    image: _Path | ArrayLike | None = None,
    swap: _Flag | None = False,
    scale: _Real | None = 1.0,
    offset: _Real | None = 0.0,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Combines each pixel with a number, a picture or a kept frame."""

def morph(
    frames: _Array,
    /,
    *,
    op: Literal["erode", "dilate", "open", "close", "gradient", "tophat", "blackhat", "domes"] | None = "erode",
    shape: Literal["rect", "cross", "ellipse", "disk", "diamond", "parabola", "mask"] | None = "rect",
    size: _Int | None = 3,
    size_x: _Int | None = 0,
    size_y: _Int | None = 0,
    mask: _Path | ArrayLike | None = None,
    radius: _Int | None = 50,
    iterations: _Int | None = 1,
    border: Literal["ignore", "replicate", "zero"] | None = "ignore",
    height: _Int | None = 20,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Erodes, dilates, opens and closes gray video by any flat shape or a parabola."""

def resize(
    frames: _Array,
    /,
    *,
    method: Literal["bilinear", "nearest", "area"] | None = "bilinear",
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    width: _Int | None = None,
    height: _Int | None = None,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Resizes gray video exactly, so that a flat field stays flat."""

def smooth(
    frames: _Array,
    /,
    *,
    method: Literal["median", "gaussian", "box"] | None = "median",
    size: _Int | None = 0,
    sigma: _Real | None = 0.0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Smooths gray video with a median, Gaussian or box filter."""

def temporal(
    stack: _Array,
    /,
    *,
    op: Literal["mean", "sum", "min", "max", "median", "running"] | None = "mean",
    frames: _Int | None = 8,
    step: _Int | None = 1,
    output: Literal["result", "difference", "brighter", "darker", "ratio"] | None = "result",
    target: _Int | None = 1000,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    out: Any = None,
    progress: _Progress = None,
) -> _Array:
    """Takes each pixel's mean, sum, extreme or median over time, or compares it with that."""

@overload
def threshold(
    frames: _Array,
    /,
    *,
    method: Literal["otsu", "fixed", "range", "triangle", "sigma", "mean", "sauvola"] | None = "otsu",
    threshold: _Int | None = -1,
    low: _Int | None = 0,
    high: _Int | None = 65535,
    sigmas: _Real | None = 3.0,
    window: _Int | None = 15,
    offset: _Real | None = 0.0,
    k: _Real | None = 0.2,
    invert: _Flag | None = False,
    mode: Literal["binary", "to-zero", "truncate"] | None = "binary",
    max_value: _Int | None = -1,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    dtype: Any = None,
    out: Any = None,
    results: Literal[False] = False,
    progress: _Progress = None,
) -> _Array:
    """Thresholds gray video at a fixed, automatic or local level."""

@overload
def threshold(
    frames: _Array,
    /,
    *,
    method: Literal["otsu", "fixed", "range", "triangle", "sigma", "mean", "sauvola"] | None = "otsu",
    threshold: _Int | None = -1,
    low: _Int | None = 0,
    high: _Int | None = 65535,
    sigmas: _Real | None = 3.0,
    window: _Int | None = 15,
    offset: _Real | None = 0.0,
    k: _Real | None = 0.2,
    invert: _Flag | None = False,
    mode: Literal["binary", "to-zero", "truncate"] | None = "binary",
    max_value: _Int | None = -1,
    bit_depth: _Int | None = 0,
    backend: Literal["auto", "cuda", "cpu"] | None = "auto",
    cuda_device_id: _Int | None = -1,
    n_threads: _Int | None = 0,
    dtype: Any = None,
    out: Any = None,
    results: Literal[True],
    progress: _Progress = None,
) -> tuple[_Array, Results]:
    """Thresholds gray video at a fixed, automatic or local level."""
