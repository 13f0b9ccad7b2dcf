#!/usr/bin/env python3
"""Holds grayspots to trackpy's locate, and has trackpy link its CSV. Skipped without trackpy."""

import argparse
import re
import subprocess
import sys
import tempfile
import warnings

import numpy as np
from scipy.spatial import KDTree

import particles
import scenes
from bridge import Session, skip_without

EXIT_SKIPPED = 77
COLUMNS = ["x", "y", "mass", "size", "signal"]
TOLERANCE = 0.01  # in pixels
NAMES = {"min-mass": "minmass", "max-size": "maxsize", "smoothing-size": "smoothing_size"}
SETTINGS = [
    {"diameter": 11},
    {"diameter": 5, "percentile": 90.5},
    {"diameter": 7, "separation": 4.5, "threshold": 2.5},
    {"diameter": 9, "invert": True, "smoothing-size": 15},
    {"diameter": 13, "min-mass": 300, "max-size": 3},
    {"diameter": 27, "separation": 20},
]

trackpy = particles.import_trackpy()


def ours(frame, settings, backend):
    words = " ".join(f"{name}={value}" for name, value in settings.items())
    with Session(f"grayspots backend={backend} {words}") as session:
        session(frame)
        arrays = dict(re.findall(r"(\w+)=(?:\(\w+\))?<([^>]*)>", session.messages()[-1]))
    numbers = [re.findall(r"\d[\d.e+-]*", arrays[name]) for name in COLUMNS]
    return np.array(numbers, float).T


def theirs(frame, settings):
    keywords = {NAMES.get(name, name): value for name, value in settings.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return trackpy.locate(frame, **keywords)[COLUMNS].to_numpy(float)


def agreeing(found, expected, frame):
    """How many are the same spot, and the furthest of those from trackpy's."""
    if not len(found) or not len(expected):
        return 0, 0
    distances, nearest = KDTree(found[:, :2]).query(expected[:, :2])
    errors = np.abs(found[nearest] - expected)
    # Rounding can take a level over a step of the rescaled frame, the brightest most of all.
    step = 1.01 * expected[:, 4].max() / np.iinfo(frame.dtype).max
    same = (
        (distances <= TOLERANCE)
        & (errors[:, 2] <= 0.001 * expected[:, 2] + step)
        & (errors[:, 3] <= TOLERANCE)
        & (errors[:, 4] <= 0.001 * expected[:, 4] + step)
    )
    return same.sum(), distances[same].max(initial=0)


def check_scene(name, frame, backend, share):
    """Whether at least `share` of all spots, ours or trackpy's, are found alike by both."""
    total = alike = furthest = 0
    for settings in SETTINGS:
        shown = ~frame if settings.get("invert") else frame
        found, expected = ours(shown, settings, backend), theirs(shown, settings)
        count, distance = agreeing(found, expected, frame)
        total += max(len(found), len(expected))
        alike += count
        furthest = max(furthest, distance)
    passed = alike >= share * total > 0
    print(
        f"{'' if passed else 'FAIL: '}{name}, {frame.dtype}: {alike} of {total} spots agree,"
        f" within {furthest:.5f} pixel",
        flush=True,
    )
    return passed


def generated_scenes(rng):
    """Each with the share that must agree. In a crowd, a rounding can decide between neighbours."""
    shape = 200, 260
    for dtype, white in (np.uint8, 255), (np.uint16, 4095), (np.uint16, 65535):
        apart = particles.scatter(rng, shape, 30)
        crowd = rng.uniform(0, shape[::-1], (300, 2))
        for name, places, peak, noise, share in (
            ("isolated", apart, 0.8, 0, 1),
            ("saturated", apart, 6, 0, 1),
            ("noisy", apart, 0.3, 0.01, 0.995),
            ("crowded", crowd, 0.5, 0.01, 0.995),
        ):
            peaks = peak * rng.uniform(0.1, 1, len(places))
            levels = particles.draw(shape, places, peaks) + rng.normal(0.05, noise, shape)
            yield f"{name} to {white}", np.rint(levels.clip(0, 1) * white).astype(dtype), share


def check_linking(rng, backend):
    """Whether pandas reads the file, and trackpy follows each particle through it as it is."""
    import pandas as pd

    shape, frames = (120, 160), 8
    steps = rng.uniform(-1, 1, (frames, *particles.scatter(rng, shape, 40).shape))
    paths = particles.scatter(rng, shape, 40) + steps.cumsum(axis=0)
    stack = [particles.draw(shape, at, 3000) + rng.normal(200, 10, shape) for at in paths]
    with tempfile.TemporaryDirectory() as folder:
        np.array(stack, "<u2").tofile(f"{folder}/frames.raw")
        pipeline = (
            f"filesrc location={folder}/frames.raw blocksize={2 * stack[0].size}"
            f" ! video/x-raw,format=GRAY16_LE,width={shape[1]},height={shape[0]},framerate=30/1"
            f" ! grayspots backend={backend} min-mass=2000 location={folder}/spots.csv ! fakesink"
        )
        subprocess.run(["gst-launch-1.0", "-q", *pipeline.split()], check=True, timeout=60)
        table = pd.read_csv(f"{folder}/spots.csv")
    tracks = [track for _, track in trackpy.link(table, search_range=3).groupby("particle")]
    followed = {
        index
        for track in tracks
        for index, path in enumerate(paths.swapaxes(0, 1))
        if list(track["frame"]) == list(range(frames))
        and np.abs(track[["x", "y"]].to_numpy() - path).max() < 0.1
    }
    passed = list(table.columns) == ["frame", "time", "id", *COLUMNS]
    passed &= len(tracks) == len(followed) == paths.shape[1]
    print(f"{'' if passed else 'FAIL: '}{len(tracks)} tracks follow {len(followed)} particles")
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="of gray PNG files; default: generated scenes")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    skip_without(options.backend)
    if not trackpy:
        print("trackpy or pandas is missing: `scripts/setup test` installs them")
        return EXIT_SKIPPED
    trackpy.quiet()
    rng = np.random.default_rng(options.seed)
    if options.folder:
        loaded = scenes.load_folder(options.folder).items()
        chosen = [(name, frame, 0.99) for name, frame in loaded if min(frame.shape) >= 64]
    else:
        chosen = list(generated_scenes(rng))
    if not chosen:
        parser.error("there is nothing to check")
    passed = [check_scene(name, frame, options.backend, share) for name, frame, share in chosen]
    return not all([*passed, check_linking(rng, options.backend)])


if __name__ == "__main__":
    sys.exit(main())
