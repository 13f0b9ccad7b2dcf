"""Playing and recording stacks in the page cache, beside a file copy and tifffile."""

import itertools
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
from bridge import caps_of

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
RECORDED = "Pages", "Deflate", "Zstd"


def run_pipeline(description, frames=()):
    """The seconds that it takes. Its appsrc gets the first frame, as many times as there are."""
    import gi

    gi.require_version("Gst", "1.0")
    from gi.repository import Gst

    Gst.init(None)
    pipeline = Gst.parse_launch(description)
    source = pipeline.get_by_name("frames")
    buffer = source and Gst.Buffer.new_wrapped(frames[0].tobytes())
    start = time.perf_counter()
    pipeline.set_state(Gst.State.PLAYING)
    if source:
        source.props.caps = Gst.Caps.from_string(caps_of(frames[0]))
        for _ in frames:
            source.emit("push-buffer", buffer)
        source.emit("end-of-stream")
    ends = Gst.MessageType.EOS | Gst.MessageType.ERROR
    message = pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, ends)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        raise RuntimeError(message.parse_error()[0].message)
    return time.perf_counter() - start


def beside(path):
    """A name that is free, so that no removal is timed."""
    other = path.with_name("other.tif")
    other.unlink(missing_ok=True)
    return other


def seconds(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def read_pages(path, out, threads):
    with tifffile.TiffFile(path) as file:
        for page in file.pages:
            page.asarray(out=out, maxworkers=threads)


def time_playing(path, frames, threads, options):
    ours = run_pipeline(f"grayfilesrc location={path} n-threads={threads} ! fakesink")
    if "compression" not in options:
        return ours, seconds(shutil.copyfile, path, beside(path))
    whole = seconds(tifffile.imread, path, out=frames, maxworkers=threads)
    return ours, min(whole, seconds(read_pages, path, frames[0], threads))


def time_recording(path, frames, threads, options):
    """tifffile is given our level of compression."""
    compression = options.get("compression", "none").replace("zlib", "deflate")
    sink = f"grayfilesink location={beside(path)} n-threads={threads} compression={compression}"
    ours = run_pipeline(f"appsrc name=frames ! {sink}", frames)
    if "compression" not in options:
        return ours, seconds(shutil.copyfile, path, beside(path))
    options = options | {"compressionargs": {"level": 1}, "photometric": "minisblack"}
    return ours, seconds(tifffile.imwrite, beside(path), frames, maxworkers=threads, **options)


def report_stack(name, frame, options, thread_counts):
    is_plain = name in PLAIN
    count = max(STACK_BYTES // (1 if is_plain else 2) // frame.nbytes, 2)
    frames = np.repeat(frame[None], count, 0)
    jobs = {"Play": time_playing} | ({"Record": time_recording} if name in RECORDED else {})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stack.tif"
        tifffile.imwrite(path, frames, photometric="minisblack", **options)
        with path.open() as file:
            os.fsync(file)
        for job, threads in itertools.product(jobs, thread_counts):
            rounds = [jobs[job](path, frames, threads, options) for _ in range(4)]
            ours, peer = frames.nbytes / 1e6 / np.min(rounds, 0)
            label, goal = ("a copy", 0.8) if is_plain else ("tifffile", 1.5)
            report.row(
                *(job, name, report.frame(frame), threads),
                *map(report.number, (ours, peer, ours / peer)),
                report.verdict([(f"{goal} x {label}", ours >= goal * peer)]),
            )


def run(scene, size, thread_counts):
    compressed = DEFLATED | (NEED_IMAGECODECS if find_spec("imagecodecs") else {})
    if not find_spec("imagecodecs"):
        report.note("tifffile is faster with imagecodecs, which is not installed.")
    columns = "Job", "Stack", "Frame", "Threads", "Ours", "Peer", "Ratio", "Target"
    report.table(f"Stacks of {scene}, in MB of pixels a second", *columns)
    for width, height in [size] if size else [(2048, 2048), (512, 512)]:
        frame = scenes.make(scene, width, height, np.uint16)
        for name, options in (PLAIN | compressed).items():
            report_stack(name, frame, options, thread_counts)
