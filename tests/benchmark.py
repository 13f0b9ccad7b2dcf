#!/usr/bin/env python3
"""Times the elements beside the copy floor and their peers, or another build, as Markdown."""

import argparse
import itertools
import os
import re
import sys
import traceback
from pathlib import Path

from benchmarks import chains, compare, corners, files, jobs, kernels, pipelines, report, sweep
from benchmarks.cases import CASES
from bridge import cuda_is_usable

PARTS = ["gpu", "cpu", "chains", "pipelines", "cameras", "jobs", "files", "sweep", "corners"]
GPU_SIZE, CPU_SIZE = (3840, 2160), (1920, 1080)


def run_part(part, cases, backend, options):
    """Returns False if it found a kernel slower than the other build's, or a chain failed."""
    scenes = options.scene or ["noise"]
    if part in ("gpu", "cpu"):
        size = options.size or (GPU_SIZE if part == "gpu" else CPU_SIZE)
        runs = list(itertools.product(scenes, options.threads if part == "cpu" else [1]))
        if options.against:
            backend = "cuda" if part == "gpu" else "cpu"
            results = [compare.run(options.against, cases, backend, s, size, n) for s, n in runs]
            return all(results)
        for scene, threads in runs:
            if part == "gpu":
                kernels.gpu(cases, scene, size)
            else:
                kernels.cpu(cases, scene, size, threads)
    elif part == "chains":
        return chains.run(backend, options.only, options.scene or ["microscope"], options.threads)
    elif part == "pipelines":
        pipelines.single(backend)
    elif part == "cameras":
        pipelines.cameras(backend)
    elif part == "jobs":
        jobs.run(backend)
    elif part == "files":
        for scene in options.scene or ["microscope"]:
            files.run(scene, options.size, options.threads)
    elif part == "corners":
        corners.run(backend, options.only, scenes, options.size)
    else:
        sweep.run(options.plot)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {PARTS}; default: all but the last two")
    parser.add_argument("--only", default="", help="a pattern that picks rows by name")
    parser.add_argument(
        "--scene",
        nargs="+",
        help="generated scenes or image files; default: noise, or for chains and files microscope",
    )
    parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--plot", default="docs/sweep.png", help="where the sweep goes")
    parser.add_argument("--backend", choices=["cuda", "cpu"], help="default: cuda, if usable")
    parser.add_argument(
        "--against",
        type=Path,
        metavar="BUILD",
        help="time the gpu and cpu parts beside this build, and fail if any is over 5%% slower",
    )
    options = parser.parse_args()
    backend = options.backend or ("cuda" if cuda_is_usable() else "cpu")
    cases = [case for case in CASES if re.search(options.only, case.name)]
    offered = PARTS[:2] if options.against else PARTS
    parts = options.parts or offered[backend != "cuda" : len(PARTS) - 2]
    if not set(parts) <= set(offered):
        parser.error(f"the parts are {', '.join(offered)}")
    if not cases and {"gpu", "cpu"} & set(parts):
        parser.error(f"no operation matches {options.only}")
    if options.against and not (options.against / "tests/libbridge.so").exists():
        parser.error(f"{options.against} is not a build with its tests")

    passed = True
    for part in parts:
        try:
            passed &= run_part(part, cases, backend, options)
        except Exception:  # the other parts are still worth having
            traceback.print_exc()
            passed = False
        finally:
            report.print_notes()
    return not passed


if __name__ == "__main__":
    sys.exit(main())
