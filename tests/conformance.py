#!/usr/bin/env python3
"""Compares the elements with OpenCV, SciPy, scikit-image and ImageJ, under random settings.

A check takes a frame and a random generator, and gives an element's description, the expected frame
and the levels by which the result may differ.
"""

import argparse
import re
import sys
import zlib

import numpy as np

import imagej
import scenes
from bridge import Session, skip_without
from references import convolution, equalization, filters, masks, morphology

CHECKS = morphology.CHECKS + filters.CHECKS
CHECKS += convolution.CHECKS
CHECKS += equalization.CHECKS
CHECKS += masks.CHECKS


def generated_frames(rng):
    for name in scenes.SCENES:
        for dtype in (np.uint8, np.uint16):
            # In a square frame the diagonals from opposite corners are one line.
            for size in (
                rng.integers(1, 20, 2),
                rng.integers(20, 200, 2),
                [rng.integers(20, 99)] * 2,
            ):
                yield name, scenes.generate(name, *size, dtype, seed=rng.integers(1 << 30))


def numbers_in(message):
    """The count and then each array of a grayblobs message."""
    values = re.findall(r"count=\(int\)(\d+)", message) + re.findall(r"<(.*?)>", message)
    return np.array([float(number) for number in re.findall(r"[-+.e\d]+", " ".join(values))])


def run_check(check, frames, options, rng):
    cases = failures = worst = 0
    for name, image in frames:
        for _ in range(options.rounds):
            element, expected, tolerance = check(image, rng)
            order = rng.choice(["<", ">"])
            with Session(element.replace("@", f"backend={options.backend}")) as session:
                result = session(image.astype(image.dtype.newbyteorder(order)))
                if "grayblobs" in element:
                    result = numbers_in(session.messages()[0])
            assert result.shape == expected.shape, element
            differences = np.abs(result.astype(float) - expected)
            difference = differences.max()
            cases, worst = cases + 1, max(worst, difference)
            if (differences > tolerance).any():
                failures += 1
                print(f"FAIL by {difference}: {element} on {name} {image.shape} {image.dtype}")
    print(
        f"{check.__name__}: {cases} cases, {failures} failed, largest difference {worst:.0f}",
        flush=True,
    )
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", help="of gray PNG files; default: generated frames")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--only", default="", help="a pattern that picks checks by name")
    parser.add_argument("--rounds", type=int, default=4, help="settings to try on each frame")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    skip_without(options.backend)
    checks = [check for check in CHECKS if re.search(options.only, check.__name__)]
    if options.backend == "cuda" and not imagej.JAR.exists():
        # GPU hosts often lack Java, and the background suite holds the GPU to the CPU's bytes.
        print("SKIPPED: the comparison with ImageJ, which is not installed")
        checks = [check for check in checks if not check.__name__.startswith("imagej")]
    real = list(scenes.load_folder(options.folder).items()) if options.folder else None
    if not checks or real == []:
        parser.error("there is nothing to check")

    failures = 0
    for check in checks:
        rng = np.random.default_rng([options.seed, zlib.crc32(check.__name__.encode())])
        failures += run_check(check, real or list(generated_frames(rng)), options, rng)
    return failures > 0


if __name__ == "__main__":
    sys.exit(main())
