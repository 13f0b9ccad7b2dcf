#!/usr/bin/env python3
"""What grayfilesink writes, read by tifffile, OpenCV, Pillow and ImageJ."""

import itertools
import os
import resource
import signal
import subprocess
import time
import unittest
from pathlib import Path

import cv2
import gi
import numpy as np
import tifffile
from PIL import Image

import bridge
from imagej import JAR
from support.script import BackendTest, noise

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
COMPRESSIONS = ["none", "deflate", "zstd"]
PERIOD = 40_000_000


def caps_of(frame):
    return bridge.caps_of(frame).replace("30/1", "25/1,depth=7")


def stamp_of(index):
    return f"cudagray 1 time={index**2 * PERIOD} duration={PERIOD} rate=25/1 depth=7"


def record(path, frames, between=None, **settings):
    """The pipeline's error or None, and its warnings. Frame i comes at i * i periods."""
    pipeline = Gst.parse_launch("appsrc name=in format=time block=true ! grayfilesink name=out")
    source, sink = map(pipeline.get_by_name, ["in", "out"])
    sink.props.location = str(path)
    for name, value in settings.items():
        Gst.util_set_object_arg(sink, name.replace("_", "-"), str(value))
    if pipeline.set_state(Gst.State.PLAYING) != Gst.StateChangeReturn.FAILURE:
        if between:
            between(sink)
        for index, frame in enumerate(frames):
            rows = np.ascontiguousarray(frame).view("u1")
            buffer = Gst.Buffer.new_wrapped(
                np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)]).tobytes()
            )
            buffer.pts, buffer.duration = index**2 * PERIOD, PERIOD
            source.emit(
                "push-sample",
                Gst.Sample.new(buffer, Gst.Caps.from_string(caps_of(frame)), None, None),
            )
        source.emit("end-of-stream")
    kinds = Gst.MessageType.EOS | Gst.MessageType.ERROR | Gst.MessageType.WARNING
    warnings = []
    pop = pipeline.get_bus().timed_pop_filtered
    while (message := pop(60 * Gst.SECOND, kinds)).type == Gst.MessageType.WARNING:
        warnings.append(message.parse_warning()[0].message)
    error = message.parse_error()[0].message if message.type == Gst.MessageType.ERROR else None
    sizes = [file.stat().st_size for file in Path(path).parent.glob("*.tif") if file.exists()]
    pipeline.set_state(Gst.State.NULL)
    later = [file.stat().st_size for file in Path(path).parent.glob("*.tif") if file.exists()]
    assert sizes == later, "a file was not complete when the application heard of the end"
    return error, warnings


def stamps_in(path):
    """As the manual says to read them."""
    with tifffile.TiffFile(path) as file:
        notes = file.imagej_metadata or {}
        if "cudagray-stamps" not in notes:
            return [page.tags["PageName"].value for page in file.pages]
    table = np.fromfile(path, "S128", notes["images"], offset=notes["cudagray-stamps"])
    return [stamp.decode() for stamp in table]


def by_libtiff(path):
    return cv2.imreadmulti(str(path), flags=cv2.IMREAD_UNCHANGED)[1]


def by_imagej(paths):
    source = Path(__file__).parent / "imagej/Open.java"
    command = ["java", "-Djava.awt.headless=true", "-cp", JAR, source, *paths]
    lines = subprocess.check_output(command, text=True, timeout=200).splitlines()
    return [[(float if "." in word else int)(word) for word in line.split()] for line in lines]


def weighed(frame):
    return int(np.arange(1, frame.size + 1) @ frame.ravel().astype(np.int64))


def launch(path, raw, shape, compression, **options):
    """gst-launch, recording the GRAY16 frames of a file or pipe."""
    height, width = shape
    words = f"""fdsrc blocksize=65536 ! rawvideoparse format=gray16-le width={width}
        height={height} ! grayfilesink compression={compression}""".split()
    command = ["gst-launch-1.0", "-q", "--no-position", *words, f"location={path}"]
    return subprocess.Popen(command, stdin=raw, stderr=subprocess.PIPE, **options)


def count_so_far(process, path):
    """The recorder is stopped meanwhile, or it could move the stamps from under their reader."""
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    try:
        return len(stamps_in(path)) if path.exists() else 0
    finally:
        process.send_signal(signal.SIGCONT)


class Recording(BackendTest):
    def test_stacks_have_every_frame_and_time(self):
        random = np.random.default_rng(int(os.environ.get("GRAY_TEST_SEED", 1)))
        shapes = [(1, 1, 1), (2, 1, 3), (3, 3, 4), (257, 2, 5), (700, 7, 9), (3, 301, 333)]
        shapes += [tuple(random.integers(1, 90, 3)) for _ in range(3)]
        for case in itertools.product(shapes, bridge.FORMATS.values(), COMPRESSIONS):
            shape, dtype, compression = case
            with self.subTest(case):
                frames = noise(shape, dtype.newbyteorder("=")).astype(dtype)
                path = self.folder / "stack.tif"
                outcome = record(path, frames, compression=compression, overwrite=True, n_threads=3)
                self.assertEqual(outcome, (None, []))
                np.testing.assert_array_equal(by_libtiff(path), frames)
                expected = list(map(stamp_of, range(len(frames))))
                self.assertEqual(stamps_in(path), expected)
                with tifffile.TiffFile(path) as file:
                    self.assertEqual([page.tags["PageName"].value for page in file.pages], expected)
                    if compression != "zstd":  # which needs imagecodecs
                        np.testing.assert_array_equal(file.asarray().reshape(shape), frames)
                self.assertEqual(os.listdir(self.folder), ["stack.tif"])

    def test_imagej_opens_them(self):
        expected = {}
        for count, dtype, compression in itertools.product([1, 5], "BH", COMPRESSIONS[:2]):
            frames = noise((count, 301, 333), np.dtype(dtype))
            path = self.folder / f"{count}{dtype}{compression}.tif"
            record(path, frames, compression=compression)
            interval = 0.04 if compression == "none" else 0
            expected[path] = [count, interval, weighed(frames[0]), weighed(frames[-1])]
        self.assertEqual(by_imagej(expected), list(expected.values()))

    def test_compression_makes_files_smaller(self):
        frames = noise((1, 300, 300), np.uint16) % 16
        for name, compression in ("a.tif", "deflate"), ("b.tif", "zstd"), ("c.png", "deflate"):
            record(self.folder / name, frames, compression=compression)
            self.assertLess((self.folder / name).stat().st_size, frames.nbytes * 0.6)

    def test_a_file_for_each_frame_may_change_its_format(self):
        frames = [
            noise((5, 7), np.uint8),
            noise((9, 3), np.uint16),
            noise((2, 2), "u2").astype(">u2"),
        ]
        kinds = [*itertools.product(["tif"], COMPRESSIONS), ("png", "none"), ("PNG", "deflate")]
        for suffix, compression in kinds:
            with self.subTest(suffix=suffix, compression=compression):
                pattern = self.folder / f"{compression} 5%% %s%n é-%03d.{suffix}"
                outcome = record(pattern, frames, compression=compression, index=998)
                self.assertEqual(outcome, (None, []))
                for index, frame in enumerate(frames):
                    path = self.folder / f"{compression} 5% %s%n é-{998 + index}.{suffix}"
                    np.testing.assert_array_equal(cv2.imread(str(path), -1), frame)
                    if suffix == "tif":
                        self.assertEqual(stamps_in(path), [stamp_of(index)])
                    else:
                        with Image.open(path) as image:
                            self.assertEqual(image.info["cudagray"], stamp_of(index))
        self.assertEqual(len(os.listdir(self.folder)), len(kinds) * len(frames))

    def test_an_old_file_is_safe(self):
        frames = noise((2, 4, 4), np.uint8)
        for location, name in ("a.tif", "a.tif"), ("b%02d.png", "b1234.png"):
            old = self.folder / name
            old.write_text("precious")
            error, _ = record(self.folder / location, frames)
            self.assertRegex(error, f"{name}.* exists already.*overwrite=true")
            _, warnings = record(self.folder / location, [], overwrite=True)
            self.assertRegex(warnings[0], "no frame came")
            self.assertEqual(old.read_text(), "precious")
        self.assertCountEqual(os.listdir(self.folder), ["a.tif", "b1234.png"])
        _, warnings = record(self.folder / "b%02d.png", frames, overwrite=True)
        self.assertRegex(warnings[0], "b1234.png.* earlier")

        late = self.folder / "late.tif"
        error, _ = record(late, frames, between=lambda _: late.write_text("precious"))
        self.assertRegex(error, "late.tif.* exists already")
        self.assertEqual(late.read_text(), "precious")

    def test_overwriting_follows_a_link_and_spares_a_reader(self):
        frames = noise((2, 4, 5), np.uint8)
        target, link = self.folder / "target.tif", self.folder / "link.tif"
        target.write_text("being read")
        link.symlink_to(target)
        with target.open() as reader:
            self.assertEqual(record(link, frames, overwrite=True), (None, []))
            self.assertEqual(reader.read(), "being read")
        self.assertTrue(link.is_symlink())
        np.testing.assert_array_equal(tifffile.imread(target), frames)

    def test_bad_settings_are_named(self):
        (self.folder / "folder.tif").mkdir()
        for name, settings, cause in [
            ("a.jpg", {}, "must end in .tif"),
            ("none/a.tif", {}, "none/a.tif.*No such file"),
            ("folder.tif", {"overwrite": True}, "not a plain file"),
            ("a%d-%d.tif", {}, "one %d"),
            ("%d/a.tif", {}, "own name"),
            ("a%d.png", {"compression": "zstd"}, "PNG has no compression=zstd"),
            ("a.tif", {"index": 3}, "no %d"),
            ("a%d.tif", {"index": -1}, "index=-1"),
        ]:
            with self.subTest(name):
                error, _ = record(self.folder / name, noise((1, 2, 2), np.uint8), **settings)
                self.assertRegex(error, cause)
        self.assertEqual(os.listdir(self.folder), ["folder.tif"])

    def test_a_live_change_is_warned_of(self):
        path = self.folder / "a.tif"
        _, warnings = record(
            path, noise((1, 2, 2), np.uint8), lambda sink: sink.set_property("location", "b.tif")
        )
        self.assertRegex(warnings[0], "location waits")
        self.assertTrue(path.exists())

    def test_a_frame_that_cannot_follow_spoils_no_other(self):
        frames = list(noise((2, 6, 5), np.uint16))
        odd_ones = noise((5, 6), np.uint16), noise((6, 5), np.uint8)
        for compression, odd in itertools.product(COMPRESSIONS, odd_ones):
            path = self.folder / "a.tif"
            error, _ = record(path, [*frames, odd], compression=compression, overwrite=True)
            self.assertRegex(error, "a.tif.* 2 frames of 5x6 and 16 bits")
            np.testing.assert_array_equal(by_libtiff(path), frames)
        error, _ = record(self.folder / "a.png", frames)
        self.assertRegex(error, "holds no more")
        np.testing.assert_array_equal(cv2.imread(str(self.folder / "a.png"), -1), frames[0])

    def check_survivors(self, path, frames):
        """The count of frames, which must be the first of `frames`."""
        found = tifffile.imread(path).reshape(-1, *frames.shape[1:])
        np.testing.assert_array_equal(found, frames[: len(found)])
        times = [stamp.split()[2] for stamp in stamps_in(path)]
        self.assertEqual(times, [f"time={index * PERIOD}" for index in range(len(found))])
        return len(found)

    def test_a_write_may_stop_at_any_byte(self):
        """At a limit on its size, the process is killed in mid-write or told of a full disk."""
        frames = noise((40, 30, 50), np.uint16)
        raw = self.folder / "raw"
        frames.tofile(raw)
        limits = [2000, *range(9000, 120_000, 13_001)]
        opened = {}
        for case in itertools.product(COMPRESSIONS[:2], [signal.SIG_DFL, signal.SIG_IGN]):
            counts = []
            for limit in limits:

                def hinder(limit=limit, action=case[1]):
                    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
                    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                    signal.signal(signal.SIGXFSZ, action)

                path = self.folder / f"{case[0]}-{case[1]:d}-{limit}.tif"
                with self.subTest(path.name), raw.open() as source:
                    process = launch(path, source, frames.shape[1:], case[0], preexec_fn=hinder)
                    said = process.communicate(timeout=60)[1].decode()
                    if case[1] == signal.SIG_DFL:
                        self.assertEqual(process.returncode, -signal.SIGXFSZ)
                    else:
                        self.assertRegex(said, f"ERROR.*{path.name}.*File too large")
                    counts.append(self.check_survivors(path, frames) if path.exists() else 0)
                    if counts[-1]:
                        opened[path] = [counts[-1], weighed(frames[counts[-1] - 1])]
            self.assertEqual(counts, sorted(counts))
            self.assertEqual(counts[0], 0)
            self.assertGreater(counts[-1], 10)
        self.assertEqual([line[::3] for line in by_imagej(opened)], list(opened.values()))

    def test_a_killed_recording_has_all_that_came(self):
        frames = noise((9, 100, 200), np.uint16)
        for compression in COMPRESSIONS[:2]:
            path = self.folder / f"{compression}.tif"
            with launch(path, subprocess.PIPE, frames.shape[1:], compression) as process:
                process.stdin.write(frames.tobytes() + bytes(1000))
                process.stdin.flush()
                deadline = time.monotonic() + 60
                while count_so_far(process, path) < len(frames):
                    self.assertLess(time.monotonic(), deadline)
                    time.sleep(0.02)
                process.kill()
            self.assertEqual(self.check_survivors(path, frames), len(frames))


class LongRecording(BackendTest):
    COUNT = 520

    def record(self, compression):
        """Noise whose first pixel counts the frames. Gives the path and the last frame."""
        path = self.folder / "long.tif"
        frame = noise((2048, 2048), np.uint16)
        process = launch(path, subprocess.PIPE, frame.shape, compression)
        for frame[0, 0] in range(self.COUNT):
            process.stdin.write(frame)
        process.communicate(timeout=600)
        self.assertEqual(process.returncode, 0)
        self.assertGreater(path.stat().st_size, 2**32 + 4 * frame.nbytes)
        self.assertIn(f" time={(self.COUNT - 1) * PERIOD} ", stamps_in(path)[-1])
        return path, frame

    def test_plain(self):
        path, last = self.record("none")
        frames = tifffile.memmap(path, mode="r")
        np.testing.assert_array_equal(frames[:, 0, 0], range(self.COUNT))
        np.testing.assert_array_equal(frames[-1], last)
        self.assertEqual(by_imagej([path])[0][::3], [self.COUNT, weighed(last)])

    def test_compressed(self):
        path, frame = self.record("zstd")
        with tifffile.TiffFile(path) as file:
            self.assertTrue(file.is_bigtiff)
            self.assertEqual(len(file.pages), self.COUNT)
        for frame[0, 0] in 0, 510, 511, 512, self.COUNT - 1:
            found = cv2.imreadmulti(str(path), int(frame[0, 0]), 1, flags=cv2.IMREAD_UNCHANGED)[1]
            np.testing.assert_array_equal(found, [frame])


if __name__ == "__main__":
    unittest.main()
