"""grayspots' cases. No GPU library finds spots to a fraction of a pixel."""

import time
import warnings
from functools import cache, partial

import numpy as np

import particles

LEAST_MASS = 200


@cache
def _particles(shape, dtype):
    """About 10,000 in a 4K frame, over a camera's noise."""
    rng = np.random.default_rng(1)
    places = particles.scatter(rng, shape, 28)
    levels = particles.draw(shape, places, rng.uniform(60, 200, len(places)))
    return (levels + rng.normal(20, 2, shape)).clip(0, 255).astype(dtype)


def _like(image):
    return _particles(image.shape, image.dtype)


def _trackpy(image):
    """Its fastest call, which leaves out the size and the signal. It uses numba if it can."""
    trackpy = particles.import_trackpy()
    if not trackpy:
        return None
    locate = partial(trackpy.locate, diameter=11, minmass=LEAST_MASS, characterize=False)
    frame = _like(image)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        locate(np.ascontiguousarray(frame[:100, :100]))  # numba compiles
        start = time.perf_counter()
        locate(frame)
    return (time.perf_counter() - start) * 1e6


def _pattern(rule, image):
    return (rule(*np.indices(image.shape)) * np.iinfo(image.dtype).max).astype(image.dtype)


def cases(case):
    stripes = partial(_pattern, lambda y, x: x % 8 == 0)
    checkerboard = partial(_pattern, lambda y, x: (x + y) % 2 / (1 + (y < 50)))
    return [
        case(
            "spots, 10,000",
            f"grayspots @ min-mass={LEAST_MASS}",
            picture=_like,
            limit=300,
            cpu_rivals={"trackpy": _trackpy},
            rival_gain=5,
        ),
        case("spots, with those of the noise", "grayspots @", picture=_like),
        case("spots, diameter 51", "grayspots @ diameter=51"),
        case("spots, stripes", "grayspots @", picture=stripes),
        case("spots, checkerboard", "grayspots @ percentile=0", picture=checkerboard),
    ]
