#!/usr/bin/env python3
"""Times the elements beside the copy floor, NPP and OpenCV, and prints Markdown tables."""

import argparse
import os
import re

from benchmarks import jobs, kernels, pipelines, sweep
from benchmarks.cases import CASES
from bridge import cuda_is_usable


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        help="gpu, cpu, pipelines, cameras, jobs or sweep; default: all but sweep",
    )
    parser.add_argument("--only", default="", help="a pattern that picks operations by name")
    parser.add_argument(
        "--scene", default="noise", help="a generated scene's name or an image file"
    )
    parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))))
    parser.add_argument("--threads", type=int, nargs="+", default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--plot", default="docs/sweep.png", help="where the sweep goes")
    options = parser.parse_args()
    backend = "cuda" if cuda_is_usable() else "cpu"
    cases = [case for case in CASES if re.search(options.only, case.name)]

    for part in options.parts or ["gpu"] * (backend == "cuda") + [
        "cpu",
        "pipelines",
        "cameras",
        "jobs",
    ]:
        if part == "gpu":
            kernels.gpu(cases, options.scene, options.size or (3840, 2160))
        elif part == "cpu":
            for threads in options.threads:
                kernels.cpu(cases, options.scene, options.size or (1920, 1080), threads)
        elif part == "pipelines":
            pipelines.single(backend)
        elif part == "cameras":
            pipelines.cameras(backend)
        elif part == "jobs":
            jobs.run(backend)
        elif part == "sweep":
            sweep.run(options.plot)
        else:
            parser.error(f"there is no part called {part}")


if __name__ == "__main__":
    main()
