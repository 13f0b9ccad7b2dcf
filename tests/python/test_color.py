"""graycolor's palettes against OpenCV's and ImageJ's, and its arrays."""

import struct
import subprocess
import unittest
from pathlib import Path

import cv2
import numpy as np

import cudagray
import imagej
from common import BACKEND, Case, gray, main, noise

LEVELS = np.arange(256, dtype=np.uint8)[None]
TABLE = noise((256, 3), np.uint8)


def lines(rows, between="\t", end="\n"):
    return "".join(between.join(map(str, row)) + end for row in rows).encode()


def nih(table):
    return struct.pack(">4s4h20x", b"ICOL", 1, len(table), 0, 255) + table.T.tobytes()


INDEXED = np.c_[np.arange(256), TABLE]
IMAGEJ_FORMS = [
    TABLE.T.tobytes(),
    TABLE.T.tobytes() + bytes(202),
    nih(TABLE),
    lines(TABLE),
    lines(TABLE + 0.5, " ", "\r\n"),
    b"Index\tRed\tGreen\tBlue\n" + lines(INDEXED),
]


class Color(Case):
    def saved(self, content):
        path = self.folder / f"my table {len(list(self.folder.iterdir()))}.lut"
        path.write_bytes(content)
        return path

    def test_palettes_are_opencvs(self):
        frame = np.r_[LEVELS, noise((40, 256), np.uint8)]
        for name in "viridis", "inferno", "magma", "turbo":
            expected = cv2.applyColorMap(frame, getattr(cv2, f"COLORMAP_{name.upper()}"))
            self.same(gray.color(frame, palette=name, format="bgr"), expected)
            self.same(gray.color(frame, palette=f" {name.title()}"), expected[..., ::-1])
        self.same(gray.color(frame), gray.color(frame, palette="viridis"))

    def test_our_own_palettes(self):
        for name, top in {
            "gray": 1,
            "red": (1, 0, 0),
            "green": (0, 1, 0),
            "blue": (0, 0, 1),
        }.items():
            expected = LEVELS[..., None] * np.ones(3, np.uint8) * np.uint8(top)
            self.same(gray.color(LEVELS, palette=name), expected)
        luma = gray.color(LEVELS, palette="iron")[0] @ [0.299, 0.587, 0.114]
        self.assertEqual([round(luma[0]), round(luma[-1])], [0, 255])
        self.assertGreater((luma[2:] - luma[:-2]).min(), 0)

    def test_marks_stand_out_from_every_palette(self):
        for name in "viridis", "inferno", "magma", "turbo", "iron", "gray", "green", "red", "blue":
            mark = gray.color(LEVELS, palette=name, draw="saturated")[0, -1].astype(float)
            gaps = np.linalg.norm(gray.color(LEVELS, palette=name)[0] - mark, axis=1)
            self.assertGreater(gaps.min(), 100, name)

    def test_each_form_of_file(self):
        ours = [
            b"\xef\xbb\xbf" + lines(TABLE, ",", ",\r") + b"\r\r",
            b"# made by a script\n" + lines(INDEXED, "; "),
            lines(TABLE / 255),
        ]
        for content in IMAGEJ_FORMS + ours:
            self.same(gray.color(LEVELS, palette=self.saved(content))[0], TABLE)

    @unittest.skipUnless(imagej.JAR.exists(), "ImageJ is missing")
    def test_files_are_read_as_imagej_reads_them(self):
        short = [nih(TABLE[:count]) + bytes(768) for count in (2, 32, 100, 254)]
        paths = [self.saved(content) for content in IMAGEJ_FORMS + short]
        source = Path(imagej.__file__).with_name("Luts.java")
        command = ["java", "-Djava.awt.headless=true", "-cp", imagej.JAR, source, *paths]
        printed = subprocess.run(command, check=True, capture_output=True).stdout.splitlines()
        self.assertEqual(len(printed), len(paths))
        for path, line in zip(paths, printed):
            colors = gray.color(LEVELS, palette=path)[0].astype(int) @ [65536, 256, 1]
            self.assertEqual(colors.tolist(), list(map(int, line.split())), path)

    def test_a_bad_file_is_named_with_its_fault(self):
        for content, fault in [
            (b"", "not a .lut file"),
            (lines(TABLE).decode().encode("utf-16"), "UTF-8"),
            (lines(TABLE[:255]), "255 lines"),
            (lines(TABLE[:9]) + b"1 2\n", "line 10 has 2 numbers"),
            (b"1 2 3\n1 2 256\n", "line 2 has a value outside"),
            (b"1 2 3\n1 x 2\n", "line 2 has a word"),
            (nih(TABLE)[:-1], "ends before its 256"),
            (nih(np.r_[TABLE, TABLE]), "512 colours"),
        ]:
            with self.assertRaisesRegex(ValueError, f"my table.*{fault}"):
                gray.color(LEVELS, palette=self.saved(content))

    def test_a_file_that_has_changed_is_read_again(self):
        path = self.saved(TABLE.T.tobytes())
        gray.color(LEVELS, palette=path)
        path.write_bytes(TABLE[::-1].T.tobytes())
        self.same(gray.color(LEVELS, palette=path)[0], TABLE[::-1])

    def test_stacks_and_outputs(self):
        stack = noise((3, 20, 31), np.uint16)
        expected = gray.color(gray.levels(stack))
        self.assertEqual(expected.shape, (3, 20, 31, 3))
        self.same(gray.color(stack), expected)
        out = gray.color(stack, out=np.empty((3, 20, 31, 4), np.uint8))
        self.same(out, np.concatenate([expected, np.full_like(out[..., :1], 255)], -1))
        self.same(gray.color(stack, format="ABGR"), out[..., ::-1])

    def test_frames_that_a_gate_held_have_their_own_marks(self):
        stack = np.zeros((4, 12, 12), np.uint8)
        for index, frame in enumerate(stack):
            frame[index : index + 4, 1:6] = frame[index + 4, 1] = 200
        stack[3, 10, 10] = 200
        text = (
            f"keep backend={BACKEND} ! threshold ! blobs ! {{}} recall ! color draw=boxes+outlines"
        )
        expected = cudagray.Chain(text.format(""))(stack)
        self.assertFalse((expected == gray.color(stack)).all())
        self.same(cudagray.Chain(text.format("gate when=count>1 before=3 !"))(stack), expected)


if __name__ == "__main__":
    main()
