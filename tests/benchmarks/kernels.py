"""Kernels on frames that are already where they run. Cells give GRAY8 / GRAY16."""

import contextlib

import cv2
import numpy as np

import scenes
from benchmarks import report
from benchmarks.npp import Npp
from benchmarks.timing import CpuBench, GpuBench

_rival_times = {}


def _frames(scene, size):
    return [scenes.make(scene, *size, dtype) for dtype in (np.uint8, np.uint16)]


def _ratios(tops, bottoms):
    return [top / bottom if top and bottom else None for top, bottom in zip(tops, bottoms)]


def time_on_gpu(case, image):
    """Our time, the floor's and the peer's."""
    with GpuBench(case.describe("backend=cuda", image), case.picture(image)) as bench:
        ways = case.gpu_peer(Npp(bench)) if case.gpu_peer else []
        return (
            bench.ours(),
            bench.floor() * case.traffic(image, bench.result),
            min(map(bench.peer, ways), default=None),
        )


def gpu(cases, scene, size):
    report.table(
        f"GPU kernels, {size[0]}x{size[1]}, {scene}, in µs",
        *("Operation", "Ours", "× floor", "Peer", "Peer ÷ ours", "Target"),
    )
    frames = _frames(scene, size)
    measured = {}
    for case in cases:
        ours, floor, peer = zip(*(time_on_gpu(case, image) for image in frames))
        if not measured and case.name == "threshold":
            report.row("copy floor", report.numbers(floor), "", "", "", "")
        measured[case.name] = ours
        floors, gains = _ratios(ours, floor), _ratios(peer, ours)
        goals = []
        if case.floors:
            goals.append((f"≤ {case.floors:.3g} × floor", max(floors) <= case.floors))
        if case.gpu_gain:
            goals.append((f"≥ {case.gpu_gain} × peer", min(filter(None, gains)) >= case.gpu_gain))
        if case.limit:
            goals.append((f"≤ {case.limit} µs", max(ours) <= case.limit))
        if case.twice in measured:
            goals.append((f"≤ 2 × {case.twice}", max(_ratios(ours, measured[case.twice])) <= 2))
        report.row(
            case.name, *map(report.numbers, (ours, floors, peer, gains)), report.verdict(goals)
        )


def time_on_cpu(case, image, threads):
    cv2.setNumThreads(threads)
    with CpuBench(
        case.describe(f"backend=cpu n-threads={threads}", image), case.picture(image)
    ) as bench:

        def peer(count):
            for _ in range(count):
                case.cpu_peer(*bench.arrays)

        if case.cpu_peer:
            with contextlib.suppress(cv2.error):  # it lacks several operations at 16 bits
                return bench.time_in_turns(bench.session.run_kernels, peer)
        return bench.ours(), None


def cpu(cases, scene, size, threads):
    report.table(
        f"CPU kernels, {size[0]}x{size[1]}, {scene}, {threads} threads, in µs",
        *("Operation", "Ours", f"OpenCV {cv2.__version__}", "OpenCV ÷ ours", "Target"),
    )
    frames = _frames(scene, size)
    for case in (case for case in cases if "graycustom" not in case.element):
        ours, peer = zip(*(time_on_cpu(case, image, threads) for image in frames))
        gains = _ratios(peer, ours)
        goals = (
            [(f"≥ {case.cpu_gain}", min(filter(None, gains)) >= case.cpu_gain)]
            if case.cpu_peer
            else []
        )
        report.row(case.name, *map(report.numbers, (ours, peer, gains)), report.verdict(goals))
        for name, rival in case.cpu_rivals.items():
            key = case.name, name, scene, size
            theirs = _rival_times[key] = _rival_times.get(key) or list(map(rival, frames))
            if all(theirs):
                gains = _ratios(theirs, ours)
                goals = [("≥ 10", min(gains) >= 10)] if name == "ImageJ" else []
                report.row(
                    f"*{name}, one thread*",
                    "",
                    *map(report.numbers, (theirs, gains)),
                    report.verdict(goals),
                )
