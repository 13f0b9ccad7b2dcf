"""grayfilesrc on stacks in the page cache, from start to end, beside a file copy and tifffile."""

import os
import shutil
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import tifffile

import scenes
from benchmarks import report

STACK_BYTES = 256 << 20
PLAIN = {
    "Pages": {},
    "ImageJ, big-endian": {"imagej": True, "byteorder": ">"},
}
DEFLATED = {
    "Deflate": {"compression": "zlib"},
    "Deflate with predictor": {"compression": "zlib", "predictor": True},
}
NEED_IMAGECODECS = {"Zstd": {"compression": "zstd"}, "LZW": {"compression": "lzw"}}


def play(path, threads):
    import gi

    gi.require_version("Gst", "1.0")
    from gi.repository import Gst

    Gst.init(None)
    pipeline = Gst.parse_launch(f"grayfilesrc location={path} n-threads={threads} ! fakesink")
    pipeline.set_state(Gst.State.PLAYING)
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        raise RuntimeError(message.parse_error()[0].message)


def copy(path):
    """It is not timed while it removes the copy."""
    other = path.with_name("copy")
    other.unlink(missing_ok=True)
    return seconds(shutil.copyfile, path, other)


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def read_pages(path, out, threads):
    with tifffile.TiffFile(path) as file:
        for page in file.pages:
            page.asarray(out=out, maxworkers=threads)


def fastest_tifffile(path, frames, threads):
    whole = seconds(tifffile.imread, path, out=frames, maxworkers=threads)
    return min(whole, seconds(read_pages, path, frames[0], threads))


def run(scene, size, thread_counts):
    compressed = DEFLATED | (NEED_IMAGECODECS if find_spec("imagecodecs") else {})
    if not find_spec("imagecodecs"):
        report.note("tifffile inflates faster with imagecodecs, which is not installed.")
    columns = "Stack", "Frame", "Threads", "Ours", "Peer", "Ratio", "Target"
    report.table(f"Playing stacks of {scene}, in MB of pixels a second", *columns)
    for width, height in [size] if size else [(2048, 2048), (512, 512)]:
        frame = scenes.make(scene, width, height, np.uint16)
        for name, options in (PLAIN | compressed).items():
            count = max(STACK_BYTES // (1 if name in PLAIN else 2) // frame.nbytes, 2)
            frames = np.repeat(frame[None], count, 0)
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / "stack.tif"
                tifffile.imwrite(path, frames, photometric="minisblack", **options)
                with path.open() as file:
                    os.fsync(file)
                for threads in thread_counts:
                    rounds = [
                        (
                            seconds(play, path, threads),
                            copy(path)
                            if name in PLAIN
                            else fastest_tifffile(path, frames, threads),
                        )
                        for _ in range(4)
                    ]
                    ours, peer = frames.nbytes / 1e6 / np.min(rounds, 0)
                    label, goal = ("a copy", 0.8) if name in PLAIN else ("tifffile", 1.5)
                    report.row(
                        name,
                        report.frame(frame),
                        threads,
                        *map(report.number, (ours, peer, ours / peer)),
                        report.verdict([(f"{goal} x {label}", ours >= goal * peer)]),
                    )
