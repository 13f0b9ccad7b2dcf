#!/usr/bin/env python3
"""Times the elements beside the copy floor, NPP and OpenCV, and prints Markdown tables."""

import argparse
import itertools
import os
import re

from benchmarks import corners, jobs, kernels, pipelines, sweep
from benchmarks.cases import CASES
from bridge import cuda_is_usable


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        help="gpu, cpu, pipelines, cameras, jobs, sweep or corners; default: all but the last two",
    )
    parser.add_argument("--only", default="", help="a pattern that picks operations by name")
    parser.add_argument(
        "--scene", nargs="+", default=["noise"], help="generated scenes' names or image files"
    )
    parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--plot", default="docs/sweep.png", help="where the sweep goes")
    parser.add_argument("--backend", choices=["cuda", "cpu"], help="default: cuda, if usable")
    options = parser.parse_args()
    backend = options.backend or ("cuda" if cuda_is_usable() else "cpu")
    cases = [case for case in CASES if re.search(options.only, case.name)]

    for part in options.parts or ["gpu"] * (backend == "cuda") + [
        "cpu",
        "pipelines",
        "cameras",
        "jobs",
    ]:
        if part == "gpu":
            for scene in options.scene:
                kernels.gpu(cases, scene, options.size or (3840, 2160))
        elif part == "cpu":
            for scene, threads in itertools.product(options.scene, options.threads):
                kernels.cpu(cases, scene, options.size or (1920, 1080), threads)
        elif part == "pipelines":
            pipelines.single(backend)
        elif part == "cameras":
            pipelines.cameras(backend)
        elif part == "jobs":
            jobs.run(backend)
        elif part == "corners":
            corners.run(backend, options.only, options.scene, options.size)
        elif part == "sweep":
            sweep.run(options.plot)
        else:
            parser.error(f"there is no part called {part}")


if __name__ == "__main__":
    main()
