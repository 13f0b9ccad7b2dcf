#!/usr/bin/env python3
"""grayfilesrc, on files as tifffile, OpenCV, Pillow and ImageJ save them."""

import itertools
import os
import subprocess
import time
import unittest
from pathlib import Path

import cv2
import gi
import numpy as np
import tifffile
from PIL import Image, PngImagePlugin

from bridge import FORMATS
from imagej import JAR
from support.script import BackendTest, noise

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

Gst.init(None)
MS = Gst.MSECOND
TIME, FRAMES = Gst.Format.TIME, Gst.Format.DEFAULT
Flags, Kind = Gst.SeekFlags, Gst.MessageType


class Player:
    """The source, then the elements in `after`, then a sink that notes what it gets."""

    def __init__(self, location, after="", pause=0, **settings):
        self.pipeline = Gst.parse_launch(
            f"grayfilesrc name=in {after} ! fakesink name=out signal-handoffs=true"
        )
        self.source = self.pipeline.get_by_name("in")
        for name, value in {"location": location, **settings}.items():
            Gst.util_set_object_arg(self.source, name.replace("_", "-"), str(value))
        self.frames, self.times, self.numbers, self.running, self.warnings = [], [], [], [], []
        self.handler = self.pipeline.get_by_name("out").connect("handoff", self.note, pause)

    def note(self, _, buffer, pad, pause):
        time.sleep(pause)
        self.caps = pad.get_current_caps()
        fields = self.caps.get_structure(0)
        dtype = FORMATS[fields.get_string("format")]
        rows = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), dtype)
        rows, width = rows.reshape(fields.get_value("height"), -1), fields.get_value("width")
        segment = pad.get_sticky_event(Gst.EventType.SEGMENT, 0).parse_segment()
        self.frames.append(rows[:, :width] if not rows[:, width:].any() else None)
        self.times.append((buffer.pts, buffer.duration))
        self.numbers.append(buffer.offset)
        self.running.append(segment.to_running_time(TIME, buffer.pts))

    @property
    def rate(self):
        return tuple(self.caps.get_structure(0).get_fraction("framerate")[1:])

    @property
    def depth(self):
        return self.caps.get_structure(0).get_int("depth")[1]

    def __enter__(self):
        self.pipeline.set_state(Gst.State.PAUSED)
        self.pipeline.get_state(60 * Gst.SECOND)
        return self

    def __exit__(self, *_):
        self.pipeline.set_state(Gst.State.NULL)
        self.pipeline.get_by_name("out").disconnect(self.handler)

    def finish(self):
        self.pipeline.set_state(Gst.State.PLAYING)
        pop = self.pipeline.get_bus().timed_pop_filtered
        while (
            got := pop(60 * Gst.SECOND, Kind.EOS | Kind.ERROR | Kind.WARNING)
        ).type == Kind.WARNING:
            self.warnings.append(got.parse_warning()[0].message)
        self.error = got.parse_error()[0].message if got.type == Kind.ERROR else None
        return self

    def seek(self, start, stop=-1, unit=TIME, rate=1, flags=Flags.FLUSH):
        """The numbers of the frames that then play."""
        to = Gst.SeekType.SET
        assert self.pipeline.seek(rate, unit, Flags.FLUSH | flags, to, start, to, stop)
        self.numbers, self.running = [], []
        assert not self.finish().error, self.error
        self.pipeline.set_state(Gst.State.PAUSED)
        return self.numbers


def play(location, after="", **settings):
    with Player(location, after, **settings) as player:
        return player.finish()


def page_name(text):
    return [(285, "s", 0, text, True)]


class Playback(BackendTest):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "stack.tif"

    def write(self, frames, name="stack.tif", **options):
        tifffile.imwrite(self.folder / name, frames, photometric="minisblack", **options)

    def assert_plays(self, frames, location=None, after="", warning=None, **settings):
        player = play(location or self.path, after, **settings)
        self.assertIsNone(player.error)
        self.assertEqual(len(player.warnings), bool(warning), player.warnings)
        self.assertRegex("".join(player.warnings), warning or "^$")
        np.testing.assert_array_equal(player.frames, frames)
        return player

    def assert_fails(self, cause, good=(), location=None, after="", **settings):
        player = play(location or self.path, after, **settings)
        self.assertRegex(player.error or "", cause)
        np.testing.assert_array_equal(player.frames, good)

    def test_stacks_from_tifffile(self):
        kinds = [{}, {"bigtiff": True}, {"ome": True}, {"imagej": True, "truncate": True}]
        layouts = [{}, {"tile": (16, 32)}, {"compression": "zlib", "rowsperstrip": 8}]
        layouts += [{"compression": "zlib", "predictor": True}]
        for dtype, order, width, kind, layout in itertools.product(
            [np.uint8, np.uint16], "<>", [45, 48], kinds, layouts
        ):
            if "truncate" in kind and layout:
                continue
            with self.subTest(dtype=dtype, order=order, width=width, **kind, **layout):
                frames = noise((7, 37, width), dtype)
                self.write(frames, byteorder=order, **kind, **layout)
                player = self.assert_plays(frames, n_threads=3)
                self.assertEqual((player.frames[0].dtype, player.depth), (dtype, 0))

    def test_imagejs_single_directory(self):
        t, y, x = np.mgrid[:3, :4, :5]
        self.write(np.uint16(1000 * t + 5 * y + x), imagej=True, truncate=True, byteorder=">")
        frames = play(self.path).frames
        self.assertEqual((len(frames), frames[-1][-1, -1]), (3, 2019))

    def test_files_from_opencv(self):
        for dtype in np.uint8, np.uint16:
            frames = noise((4, 300, 260), dtype)
            for compression in 1, 5, 8, 32773:
                cv2.imwritemulti(
                    str(self.path), frames, [cv2.IMWRITE_TIFF_COMPRESSION, compression]
                )
                self.assert_plays(frames)
            for index, frame in enumerate(frames):
                cv2.imwrite(str(self.folder / f"{index}.png"), frame)
            self.assert_plays(frames, self.folder / "*.png")

    @unittest.skipUnless(JAR.exists(), "ImageJ is not installed")
    def test_files_from_imagej(self):
        self.write(np.zeros((2, 2), np.float32), "ours.tif")
        source = Path(__file__).with_name("imagej") / "Files.java"
        subprocess.check_output(
            ["java", "-Djava.awt.headless=true", "-cp", JAR, source, self.folder]
        )
        t, y, x = np.mgrid[:3, :37, :45]
        ramps = 10 + 2 * t + x + 3 * y
        for bits in 8, 16, 32:
            self.assert_plays([*ramps, *ramps], self.folder / f"stack-{bits}*")
            self.assert_plays(
                [ramps[0]] * (2 if bits == 32 else 3), self.folder / f"single*-{bits}.*"
            )
        self.assert_plays(ramps[2:], self.folder / "channels.tif", channel=2)
        player = self.assert_plays(ramps, self.folder / "timed.tif")
        self.assertEqual(player.rate, (4000, 1))

    def test_both_byte_orders_and_other_elements(self):
        self.write(frames := noise((3, 9, 11), np.uint16))
        for after, dtype in [
            ("! video/x-raw,format=GRAY16_BE", ">u2"),
            ("! videoconvert", "=u2"),
            ("! videoconvert ! pngenc ! pngdec", ">u2"),
            ("! videoscale ! videorate ! video/x-raw,width=11,height=9", "=u2"),
            ("! graymath op=add value=0 backend=cpu", "=u2"),
        ]:
            with self.subTest(after):
                self.assertEqual(self.assert_plays(frames, after=after).frames[0].dtype, dtype)
        self.assert_fails("30/1.*set framerate", after="! video/x-raw,framerate=5/1")

    def test_folders_and_patterns_go_in_natural_order(self):
        names = ["a.tif", "a-1.tif", "a1.TIFF", "A2.png", "a09.tif", "a010.png", "a11 z2.tif"]
        names += ["a11 z10.tif", "a99999999999999999999.tif", "a100000000000000000000.tif", "é.tif"]
        frames = noise((len(names), 4, 6), np.uint8)
        folder = self.folder / "run [1]? *"
        (folder / "inner.tif").mkdir(parents=True)
        for name, frame in zip(names, frames):
            Image.fromarray(frame).save(folder / name)
        for name in "._a.tif", "metadata.txt", "Thumbs.db":
            (folder / name).write_text("no picture")
        for location in folder, f"{folder}/", folder / "*", self.folder / "run [1]?*" / "*":
            self.assert_plays(frames, location)
        self.assert_plays(frames[[3, 5]], folder / "*.png")
        for location, cause in [
            (self.folder, "has no TIFF or PNG"),
            (folder / "b*.tif", r"b\*.tif.*no TIFF or PNG file matches"),
            (self.folder / "a%02d.tif", r"put \* in place"),
            (self.folder / "b.tif", "b.tif.*No such file"),
            (folder / "metadata.txt", "neither a PNG nor a TIFF"),
        ]:
            self.assert_fails(cause, location=location)

    def test_stacks_follow_one_another(self):
        frames = noise((60, 4, 6), np.uint16)
        for index, part in enumerate(np.split(frames, [1, 3, 20, 21, 23, 25, 27, 40])):
            self.write(part, f"part{index + 5}.tif")
        for threads in 1, 8:
            player = self.assert_plays(frames, self.folder, n_threads=threads)
            self.assertEqual(player.numbers, list(range(60)))

    def test_channels(self):
        planes = noise((4, 2, 3, 5, 6), np.uint16)
        for kind in "imagej", "ome":
            self.write(planes, metadata={"axes": "TZCYX"}, **{kind: True})
            for channel in range(3):
                self.assert_plays(planes[:, :, channel].reshape(8, 5, 6), channel=channel)
        self.assert_plays(planes[:, :, 0].reshape(8, 5, 6), warning="3 channels.*set channel")
        self.assert_fails("channel=3.*from 0.*has 3", channel=3)
        self.assert_fails("channel=-1", channel=-1)

    def test_several_series_are_warned_of(self):
        series = noise((2, 5, 4, 6), np.uint8)
        with tifffile.TiffWriter(self.path, ome=True) as file:
            for frames in series:
                file.write(frames, metadata={"axes": "TYX"})
        self.assert_plays(series.reshape(10, 4, 6), warning="several series")

    def test_a_file_that_ends_between_channels_does_not_mix_them(self):
        planes = noise((6, 5, 6), np.uint8)
        for name, part in ("a.tif", planes[:3]), ("b.tif", planes[3:]):
            self.write(part, name, description="ImageJ=1.54\nchannels=2\n", metadata=None)
        self.assert_fails("b.tif.*between channels", planes[[0, 2]], self.folder, channel=0)

    def test_samples_that_fit_keep_their_counts(self):
        for dtype in "i1", "i2", "u4", "i4", "f4", "f8":
            most = {"i1": 127, "i2": 32767}.get(dtype, 65535)
            frames = np.minimum(noise((2, 3, 1100), np.uint16), most)
            frames[0, 0, :2] = 0, most
            self.write(frames.astype(dtype))
            self.assert_plays(frames)

    def test_samples_that_do_not_fit_are_named(self):
        for dtype, sample, settings, cause in [
            ("i2", -1, {}, "is -1, .*scale and offset"),
            ("u4", 65536, {}, "is 65536, .*scale and offset"),
            ("f4", 0.5, {}, "is 0.5, .*scale and offset"),
            ("f8", 7 + 1e-9, {}, "is 7.000000001, .*scale and offset"),
            ("f4", np.nan, {"scale": 1}, "is not a finite"),
            ("f4", -0.51, {"scale": 1}, "outside"),
            ("f4", 65535.5, {"offset": 0}, "outside"),
            ("u2", 40000, {"scale": 2}, "is 40000, which scale and offset map to 80000"),
        ]:
            frames = np.zeros((3, 2, 1100), dtype)
            frames[2, 1, 1050] = sample
            self.write(frames)
            self.assert_fails(
                rf"stack.tif.*page 3: pixel \(1050, 1\).*{cause}", frames[:2], **settings
            )

    def test_scale_and_offset(self):
        counts = noise((2, 5, 1100), np.uint16)
        wide = counts.astype(np.int64)
        for stored, scale, offset, expected in [
            (np.int16(wide - 32768), 1, 32768, counts),
            (np.uint32(wide + 4_000_000_000), 1, -4_000_000_000, counts),  # past a float's digits
            (np.float32(counts / 65535), 65535, 0, counts),
            (counts - 0.5, 1, 0, counts),
            (counts, -1, 65535, 65535 - counts),
            (counts, 0.25, 3, (wide + 14) // 4),
            (np.uint8(counts >> 8), 257, 0, (counts >> 8) * 257),
        ]:
            self.write(stored, byteorder=">")
            self.assert_plays(expected, scale=scale, offset=offset)
        Image.fromarray(stored[0]).convert("RGB").save(png := self.folder / "gray.png")
        self.assert_plays(expected[:1], png, scale=257)
        self.assert_fails("scale=nan", scale="nan")

    def test_packed_samples_declare_their_depth(self):
        bits = noise((5, 9), np.uint8) & 1
        Image.fromarray(bits > 0).save(png := self.folder / "bits.png")
        self.assertEqual(self.assert_plays([bits], png).depth, 1)
        self.assertEqual(self.assert_plays([bits * 9], png, scale=9).depth, 0)

    def test_frame_rates(self):
        frames = noise((4, 2, 5, 6), np.uint8)
        for kind, notes, rate in [
            ("imagej", {}, (30, 1)),
            ("imagej", {"fps": 29.97}, (2997, 100)),
            ("imagej", {"finterval": 0.06666667014360428, "fps": 7}, (30, 1)),  # two slices each
            ("imagej", {"finterval": 10, "tunit": "min"}, (1, 300)),
            ("imagej", {"finterval": 1e-300}, (30, 1)),
            ("ome", {"TimeIncrement": 0.5}, (4, 1)),
            ("ome", {"TimeIncrement": 66, "TimeIncrementUnit": "ms"}, (1000, 33)),
            ("ome", {"TimeIncrement": 0}, (30, 1)),
        ]:
            self.write(frames, metadata={"axes": "TZYX", **notes}, **{kind: True})
            self.assertEqual(play(self.path).rate, rate, notes)
        for text, rate in [(" 25 ", (25, 1)), ("30000 / 1001", (30000, 1001)), ("0.1", (1, 10))]:
            player = play(self.path, framerate=text)
            starts = [index * Gst.SECOND * rate[1] // rate[0] for index in range(9)]
            self.assertEqual(player.rate, rate)
            self.assertEqual(player.times, list(zip(starts, np.diff(starts))))
        for text in "0", "-5", "29,97", "1/0", "25fps", "", "nan", "1e99":
            self.assert_fails("framerate=.*is invalid", framerate=text)

    def write_stamped(self, frames, stamps):
        with tifffile.TiffWriter(self.path) as file:
            for frame, stamp in zip(frames, stamps):
                file.write(frame, metadata=None, extratags=page_name(stamp))

    def test_a_recording_plays_at_its_own_times(self):
        frames = noise((4, 5, 6), np.uint16) >> 4
        times = [(3_600_000 * MS + start * MS, 40 * MS) for start in (0, 40, 400, 441)]
        stamps = [f"cudagray 1 time={t} later=3 duration={d} depth=12" for t, d in times]
        self.write_stamped(frames, stamps)
        with self.path.open("ab") as file:
            file.write(b"part of a frame")
        for index, stamp in enumerate(stamps):
            notes = PngImagePlugin.PngInfo()
            notes.add_text("cudagray", stamp)
            Image.fromarray(frames[index]).save(self.folder / f"{index}.png", pnginfo=notes)
        for location in self.path, self.folder / "*.png":
            player = self.assert_plays(frames, location)
            self.assertEqual((player.times, player.rate, player.depth), (times, (25, 1), 12))
            self.assertEqual(player.running[0], 0)
            player = self.assert_plays(frames, location, framerate=10)
            self.assertEqual((player.times[3], player.depth), ((300 * MS, 100 * MS), 12))
            with Player(location) as player:
                self.assertEqual(player.pipeline.query_duration(TIME)[1], sum(times[-1]))
                self.assertEqual(player.seek(times[1][0] + 39 * MS), [1, 2, 3])
                self.assertEqual(player.seek(times[1][0] + 41 * MS), [2, 3])
                self.assertEqual(player.seek(1, 3, FRAMES), [1, 2])
                self.assertEqual(player.seek(0), [0, 1, 2, 3])
        self.assert_plays([*frames, *frames], self.folder, warning="even 25/1.*go backwards")
        self.write_stamped(frames, [*stamps[:3], "cudagray 2 time=0"])
        player = self.assert_plays(frames, warning="only some")
        self.assertEqual((player.times[3][0], player.depth), (120 * MS, 0))
        self.write_stamped(frames, [f"cudagray 1 time={t * MS}" for t in (0, 19, 41, 60)])
        self.assertEqual(self.assert_plays(frames).rate, (50, 1))

    def test_what_grayfilesink_records(self):
        frames = noise((5, 7, 9), np.uint16) >> 4
        times = [(index**2 * 40 * MS, 30 * MS) for index in range(5)]
        self.write_stamped(
            frames, [f"cudagray 1 time={t} duration={d} rate=7/3 depth=12" for t, d in times]
        )
        for index, (name, compression) in enumerate(
            [("a.tif", "none"), ("a.tif", "deflate"), ("a.tif", "zstd"), ("%d.png", "deflate")]
        ):
            (folder := self.folder / str(index)).mkdir()
            sink = f"grayfilesink location={folder / name} compression={compression}"
            self.assert_plays(frames, after=f"! tee name=t t. ! queue ! {sink} t. ! queue")
            player = self.assert_plays(frames, folder)
            self.assertEqual((player.times, player.rate, player.depth), (times, (7, 3), 12))
        with tifffile.TiffFile(plain := self.folder / "0" / "a.tif") as file:
            link = file.pages[0].offset + 2 + 12 * len(file.pages[0].tags)
        with plain.open("r+b") as file:  # as it is past 4 GiB, or after a kill
            file.seek(link)
            file.write(bytes(4))
        self.assertEqual(self.assert_plays(frames, plain).times, times)

    def test_seeks_position_and_duration(self):
        self.write(noise((10, 4, 4), np.uint8))
        with Player(self.path, framerate=10, n_threads=3) as player:
            ask = player.pipeline
            self.assertEqual([ask.query_duration(u)[1] for u in (TIME, FRAMES)], [1000 * MS, 10])
            self.assertEqual(player.seek(700 * MS), [7, 8, 9])
            self.assertEqual([ask.query_position(u)[1] for u in (TIME, FRAMES)], [1000 * MS, 10])
            self.assertEqual(player.seek(250 * MS, 401 * MS), [2, 3, 4])
            self.assertEqual(player.running[1], 50 * MS)
            self.assertEqual(player.seek(250 * MS, 400 * MS, flags=Flags.KEY_UNIT), [2, 3])
            self.assertEqual(player.running, [0, 100 * MS])
            self.assertEqual(player.seek(3, 6, FRAMES), [3, 4, 5])
            self.assertEqual(player.seek(650 * MS, rate=-1), [9, 8, 7, 6])
            self.assertEqual(player.seek(0, 300 * MS, rate=-2), [2, 1, 0])
            self.assertEqual(player.seek(5000 * MS), [])
            self.assertEqual(player.seek(9, unit=FRAMES), [9])

    def test_a_bad_frame_comes_after_the_good_ones_even_behind_a_queue(self):
        def assert_third_fails(cause, location=None):
            self.assert_fails(cause, frames[:2], location, "! queue", pause=0.02, n_threads=4)

        frames = noise((5, 20, 30), np.uint16)
        for odd, cause in [(frames[2, 1:], "30x19"), (np.uint8(frames[2] >> 8), "another type")]:
            with tifffile.TiffWriter(self.path) as file:
                for index, frame in enumerate([*frames[:2], odd, frames[3]]):
                    file.write(frame)
                    cv2.imwrite(str(self.folder / f"{index}.png"), frame)
            assert_third_fails(f"stack.tif.*page 3: .*{cause}")
            assert_third_fails(f"2.png.*{cause}.*0.png", self.folder / "*.png")
        cv2.imwrite(str(third := self.folder / "2.png"), frames[2])
        for size, cause in (500, "cut short"), (0, "neither"):
            os.truncate(third, size)
            assert_third_fails(f"2.png.*{cause}", self.folder / "*.png")
        for options in {"imagej": True, "truncate": True}, {"compression": "zlib"}:
            self.write(frames, **options)
            os.truncate(self.path, self.path.stat().st_size * 11 // 20)
            assert_third_fails("stack.tif.*page 3: .*damaged")

    def test_the_error_comes_even_if_the_pipeline_cannot_drain(self):
        self.write(noise((4, 20, 30), np.uint16), imagej=True, truncate=True)
        os.truncate(self.path, self.path.stat().st_size - 1)
        starved = "! tee name=t ! queue ! valve drop=true ! fakesink t. ! queue"
        player = Player(self.path, starved).finish()
        player.__exit__()
        self.assertRegex(player.error, "page 4")

    def test_a_changed_byte_in_deflated_data_is_never_a_wrong_frame(self):
        frames = (noise((1, 40, 48), np.uint8) >> 6).astype(np.uint16)
        for options in {}, {"predictor": True, "rowsperstrip": 15}, {"tile": (32, 32)}:
            self.write(frames, compression="zlib", **options)
            whole = self.path.read_bytes()
            with tifffile.TiffFile(self.path) as file:
                start = file.pages[0].dataoffsets[0]
            for at in range(start + 2, len(whole) - 4, 13):
                self.path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x14]) + whole[at + 1 :])
                player = play(self.path)
                self.assertTrue(
                    player.error or np.array_equal(player.frames, frames), (options, at)
                )

    def test_a_padded_last_strip_and_rare_predictors(self):
        frames = noise((1, 32, 6), np.uint16)
        self.write(frames[0], compression="zlib", rowsperstrip=16, metadata=None)
        with tifffile.TiffFile(self.path, mode="r+b") as file:
            file.pages[0].tags["ImageLength"].overwrite(17)
        self.assert_plays(frames[:, :17])
        self.write(np.uint32(frames), compression="zlib", predictor=True)
        self.assert_plays(frames)
        Image.fromarray(np.float32(frames[0])).save(
            self.path, compression="tiff_adobe_deflate", tiffinfo={317: 3}
        )
        self.assert_plays(frames)


if __name__ == "__main__":
    unittest.main()
