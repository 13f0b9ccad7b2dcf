#!/usr/bin/env python3
"""Calibration files as people save them, through grayflatfield."""

import struct
import zlib

import cv2
import numpy as np
import tifffile

from bridge import Session
from support.script import BackendTest, main, noise

SHAPE = 37, 45


def png(image, colour_type=0, interlaced=False, chunks=()):
    """Written here, since OpenCV can neither interlace nor add a gamma or a palette."""
    adam7 = [
        (0, 0, 8, 8),
        (4, 0, 8, 8),
        (0, 4, 4, 8),
        (2, 0, 4, 4),
        (0, 2, 2, 4),
        (1, 0, 2, 2),
        (0, 1, 1, 2),
    ]
    stored = image.astype(image.dtype.newbyteorder(">"))
    passes = [stored[y::dy, x::dx] for x, y, dx, dy in adam7] if interlaced else [stored]
    rows = b"".join(b"\0" + row.tobytes() for part in passes for row in part)
    header = struct.pack(
        ">IIBBBBB", *image.shape[1::-1], 8 * image.itemsize, colour_type, 0, 0, interlaced
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in [
            (b"IHDR", header),
            *chunks,
            (b"IDAT", zlib.compress(rows)),
            (b"IEND", b""),
        ]
    )


def rgb(image):
    return np.dstack([image] * 3)


class Calibration(BackendTest):
    def correct(self, raw, settings):
        with Session(f"grayflatfield backend={self.backend} {settings}") as session:
            return session(raw)

    def save(self, name, content, **options):
        path = self.folder / name
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            tifffile.imwrite(path, content, **options)
        return path

    def assert_reads_as(self, path, expected):
        result = self.correct(np.full(SHAPE, 65535, np.uint16), f'dark="{path}"')
        np.testing.assert_array_equal(65535 - result, expected)

    def assert_refused(self, path, cause):
        with self.assertRaisesRegex(RuntimeError, f"{path.name}.*{cause}"):
            self.correct(np.zeros(SHAPE, np.uint8), f"flat={path}")

    def test_png_files(self):
        gamma = [(b"gAMA", struct.pack(">I", 45455)), (b"sBIT", b"\x07")]
        for image in (noise(SHAPE, np.uint8), noise(SHAPE, np.uint16)):
            opaque = np.full_like(image, np.iinfo(image.dtype).max)
            for index, content in enumerate(
                [
                    png(image),
                    png(image, interlaced=True),
                    png(image, chunks=gamma),
                    png(rgb(image), 2),
                    png(rgb(image), 2, True),
                    png(np.dstack([image, opaque]), 4),
                    png(np.dstack([rgb(image), opaque]), 6),
                ]
            ):
                with self.subTest(index):
                    self.assert_reads_as(self.save("named wrongly.tif", content), image)
        indices, levels = noise(SHAPE, np.uint8), np.arange(256, dtype=np.uint8)[::-1]
        self.assert_reads_as(
            self.save("palette.png", png(indices, 3, chunks=[(b"PLTE", rgb(levels).tobytes())])),
            255 - indices,
        )

    def test_tiff_files(self):
        layouts = [
            {},
            {"byteorder": ">"},
            {"rowsperstrip": 5},
            {"tile": (16, 32), "byteorder": ">"},
            {"compression": "zlib", "tile": (16, 16)},
            {"bigtiff": True},
        ]
        for dtype in (np.uint8, np.uint16, np.uint32, np.float32, np.float64):
            image = noise(SHAPE, np.uint8 if dtype == np.uint8 else np.uint16)
            stored = image.astype(dtype)
            for options in layouts:
                with self.subTest(dtype=dtype, **options):
                    self.assert_reads_as(self.save("a.tif", stored, **options), image)
                    self.assert_reads_as(
                        self.save("a.tif", rgb(stored), photometric="rgb", **options), image
                    )
                    planes = np.stack([stored] * 3)
                    self.assert_reads_as(
                        self.save(
                            "a.tif", planes, photometric="rgb", planarconfig="separate", **options
                        ),
                        image,
                    )
        cv2.imwrite(str(path := self.folder / "lzw.tif"), image)
        self.assert_reads_as(path, image)
        self.assert_reads_as(self.save("imagej.tif", image.astype(np.float32), imagej=True), image)

    def test_bad_files_are_named_with_the_cause(self):
        image = noise(SHAPE, np.uint16)
        coloured = rgb(image)
        coloured[3, 2, 1] ^= 1
        whole = self.save("whole.tif", image, compression="zlib").read_bytes()
        for path, cause in [
            (self.folder / "missing.png", "No such file"),
            (self.folder, "Is a directory"),
            (self.save("empty.png", b""), "neither a PNG nor a TIFF"),
            (self.save("short.png", png(image)[:-500]), "damaged"),
            (self.save("short.tif", whole[:-500]), "damaged"),
            (self.save("header.tif", whole[:20]), "damaged"),
            (self.save("colour.png", png(coloured, 2)), r"in colour.*\(2, 3\)"),
            (self.save("colour.tif", coloured, photometric="rgb"), "in colour"),
            (self.save("nan.tif", np.full(SHAPE, np.nan, np.float32)), "not a finite number"),
            (self.save("stack.tif", np.stack([image] * 2), imagej=True), "a stack"),
            (self.save("bits.tif", image > 9), "samples of 1 bits"),
            (self.save("small.png", png(image[:5])), "is 45x5, and 45x37 frames"),
            (self.save("huge.png", png(np.zeros((1, 70000), np.uint8))), "past the limits"),
        ]:
            with self.subTest(path.name):
                self.assert_refused(path, cause)

    def test_a_flat_with_no_signal_gives_gain_one(self):
        dark = self.save("dark.png", png(np.full((1, 4), 100, np.uint16)))
        flat = self.save("flat.png", png(np.array([[2100, 1100, 1100, 100]], np.uint16)))
        raw = np.array([[1100, 600, 50, 700]] * 2, np.uint16)
        self.assertEqual(
            self.correct(raw, f"dark={dark} flat={flat} target=2000").tolist(),
            [[1000, 1000, 0, 600]] * 2,
        )
        with self.assertRaisesRegex(RuntimeError, "swapped"):
            self.correct(raw, f"dark={flat} flat={dark}")

    def test_rows_and_frames_mix_and_the_target_is_their_mean(self):
        rng = np.random.default_rng(1)
        raw = noise(SHAPE, np.uint16) // 16
        for dark_rows, flat_rows in [(1, 1), (1, 37), (37, 1), (37, 37)]:
            dark = rng.integers(0, 800, (dark_rows, 45)) / 8
            flat = rng.integers(9000, 30000, (flat_rows, 45)) / 8
            files = [
                self.save(name, array.astype(np.float32))
                for name, array in (("d.tif", dark), ("f.tif", flat))
            ]
            expected = np.floor((raw - dark) * (flat - dark).mean() / (flat - dark) + 10.5).clip(
                0, 4095
            )
            result = self.correct(raw, "dark={} flat={} pedestal=10 bit-depth=12".format(*files))
            np.testing.assert_array_equal(result, expected)

    def test_a_bad_file_while_playing_keeps_the_old_one(self):
        path = self.save("dark.png", png(np.full(SHAPE, 5, np.uint8)))
        raw = np.full(SHAPE, 20, np.uint8)
        with Session(f"grayflatfield backend={self.backend} dark={path}") as session:
            self.assertEqual(session(raw).max(), 15)
            session.set(dark=self.save("dark.png", b"broken"))
            self.assertEqual(session(raw).max(), 15)
            self.assertIn("keeping the last valid", session.messages()[0])
            session.set(dark=self.save("dark.png", png(np.full(SHAPE, 7, np.uint8))))
            self.assertEqual(session(raw).max(), 13)


if __name__ == "__main__":
    main(__doc__)
