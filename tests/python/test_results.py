"""Files of results, as pandas and json read them, from functions, chains and pipelines."""

import copy
import io
import json
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd

import cudagray
from bridge import Session
from common import BACKEND, Case, gray, main, noise, squares

# A child that writes frames of noise to the file in its first argument.
WRITER = """
import os, resource, signal, sys
import cudagray
from common import BACKEND, noise
frame = noise((60, 80)) > 50000
chain = cudagray.Chain("grayblobs", backend=BACKEND, location=sys.argv[1])
"""


def specks(frames, shape=(60, 80)):
    return noise((frames, *shape)) > 50000


def read_csv(path):
    return pd.read_csv(path, float_precision="round_trip")


def read_lines(path):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in path.read_text().splitlines()]


class Results(Case):
    def setUp(self):
        super().setUp()
        self.csv, self.jsonl = self.folder / "found.csv", self.folder / "found.jsonl"

    def chain(self, description="grayblobs", **settings):
        return cudagray.Chain(description, backend=BACKEND, **settings)

    def writer(self, program, path):
        folder = os.path.dirname(os.path.abspath(__file__))
        return subprocess.Popen([sys.executable, "-c", WRITER + program, path], cwd=folder)

    def test_pandas_reads_back_every_number(self):
        stack = specks(4)
        stack[2] = False
        found = pd.DataFrame(gray.blobs(stack, location=self.csv))
        table = read_csv(self.csv)
        self.assertEqual(list(table), ["frame", "time", "id", *found.columns[1:]])
        self.assertEqual(list(table.frame.unique()), [0, 1, 3])
        self.same(table.id, table.groupby("frame").cumcount())
        self.assertTrue(table.time.isna().all())
        for name in found:
            self.same(table[name], found[name])
            self.assertEqual(table[name].dtype.kind == "f", found[name].dtype.kind == "f", name)

    def test_a_file_is_never_cut_short_in_silence(self):
        dots = np.zeros((200, 200), np.uint8)
        dots[::2, ::2] = 1
        for settings in {}, {"measures": "none"}, {"continuous": True}:
            gray.blobs(dots, location=self.csv, overwrite=True, **settings)
            self.assertEqual(len(read_csv(self.csv)), dots.sum())
        with self.assertWarnsRegex(Warning, "only 7 of a frame's 10000 rows"):
            gray.blobs(dots, location=self.csv, overwrite=True, max_blobs=7)

    def test_json_has_a_line_for_each_frame(self):
        stack = specks(3)
        stack[1] = False
        chain = self.chain("video/x-raw,framerate=25/1 ! grayblobs max-blobs=7")
        chain.set(location=self.jsonl)
        tables = [chain(frame) for frame in stack]
        lines = read_lines(self.jsonl)
        self.assertEqual(
            [(it.pop("frame"), it.pop("time")) for it in lines], [(0, 0), (1, 0.04), (2, 0.08)]
        )
        self.assertEqual([it.pop("count") for it in lines], [it.count for it in tables])
        for line, table in zip(lines, tables):
            self.assertEqual(list(line), list(table))
            for name, values in table.items():
                self.same(np.array(line[name], values.dtype), values)
        self.assertEqual(len(pd.read_json(self.jsonl, lines=True)), 3)

    def test_an_element_writes_what_a_chain_does(self):
        scene = cudagray.smooth(noise((80, 90)), size=5)
        stack = np.stack([np.roll(scene, shift, 1) for shift in range(3)])
        for name in "align", "blobs":
            ours, theirs = self.folder / f"{name}.csv", self.folder / f"element {name},'é'.CSV"
            getattr(gray, name)(stack, location=ours)
            with Session(f'gray{name} backend={BACKEND} location="{theirs}"') as session:
                for frame in stack:
                    session(frame)
            self.assertEqual(list(read_csv(ours).frame), [0, 1, 2])
            self.assertTrue(
                read_csv(ours).drop(columns="time").equals(read_csv(theirs).drop(columns="time"))
            )
        self.assertEqual(list(read_csv(self.folder / "align.csv").status), ["ok"] * 3)

    def test_arrays_reach_pandas_and_json_but_not_csv(self):
        stack = noise((2, 6, 8), np.uint8)
        settings = {"regions": "0,0,4,6;4,0,3,6", "histogram": True, "profiles": True}
        found = pd.DataFrame(gray.stats(stack, location=self.jsonl, **settings))
        parts = [frame[:, span] for frame in stack for span in (slice(4), slice(4, 7))]
        written = [row for line in read_lines(self.jsonl) for row in line["profile-x"]]
        self.assertEqual((len(found), len(written)), (4, 4))
        for row, part in enumerate(parts):
            self.same(found.histogram[row], np.bincount(part.ravel(), minlength=256))
            np.testing.assert_allclose(found["profile-x"][row], part.mean(axis=0))
            self.same(found["profile-x"][row], written[row])
        gray.stats(stack, location=self.csv, **settings)
        self.assertEqual(
            set(found) - set(read_csv(self.csv)), {"histogram", "profile-x", "profile-y"}
        )

    def test_columns_that_change_keep_a_csv_in_line(self):
        frame = noise((6, 8))
        chain = self.chain("graystats", location=self.csv)
        chain(frame)
        chain.set(focus=False)
        self.assertNotIn("focus", chain(frame))
        self.assertEqual(list(read_csv(self.csv).focus.isna()), [False, True])
        chain.set(location=self.folder / "narrow.csv")
        chain(frame)
        chain.set(focus=True)
        with self.assertWarnsRegex(cudagray.GrayWarning, "leaves out focus"):
            chain(frame)
        chain(frame)
        table = read_csv(self.folder / "narrow.csv")
        self.assertEqual((list(table.frame), "focus" in table), ([2, 3, 4], False))

    def test_the_last_rows_are_one_more_frame(self):
        strips = np.zeros((2, 4, 9), np.uint8)
        strips[:, :, 1] = strips[1, 1, 5] = 1
        found = gray.blobs(strips, continuous=True, location=self.csv)
        for table in pd.DataFrame(found), read_csv(self.csv):
            self.assertEqual(table[["frame", "area"]].values.tolist(), [[1, 1], [2, 8]])
        self.same(gray.blobs(strips[1], continuous=True)["area"], [1, 4])
        chain = self.chain(continuous=True)
        self.same(chain(strips)["area"], [1])
        self.same(chain.finish()["area"], [8])
        self.assertIsNone(chain.finish())

    def test_no_rows_and_no_frames_leave_a_header(self):
        for frames in np.zeros((2, 9, 9), np.uint8), np.zeros((0, 9, 9), np.uint8):
            gray.blobs(frames, location=self.csv)
            table = read_csv(self.csv)
            self.assertEqual((len(table), list(table)[:4]), (0, ["frame", "time", "id", "area"]))
            self.csv.unlink()

    def test_an_existing_file_needs_overwrite(self):
        gray.blobs(squares(3, 4), location=self.csv)
        before = self.csv.read_bytes()
        with self.assertRaisesRegex(ValueError, "already exists.*overwrite"):
            gray.blobs(squares(5), location=self.csv)
        with self.assertRaisesRegex(ValueError, "with"):
            self.chain("graymath ! grayblobs", location=self.csv, overwrite=True)(squares(5))
        self.assertEqual(self.csv.read_bytes(), before)
        for side in 5, 6:
            gray.blobs(squares(side), location=self.csv, overwrite=True)
            self.assertEqual(list(read_csv(self.csv).area), [side * side])

    def test_bad_locations_name_their_cause(self):
        (self.folder / "folder.csv").mkdir()
        for name, kind, text in [
            ("found.txt", ValueError, "must end in .csv or .jsonl"),
            ("found.csv ", ValueError, "must end in"),
            ("%s%n/found.csv", OSError, "%s%n/found.csv.*No such file"),
            ("folder.csv", OSError, "Is a directory"),
        ]:
            with self.subTest(name), self.assertRaisesRegex(kind, text):
                gray.blobs(squares(3), location=self.folder / name, overwrite=True)

    def test_a_chain_goes_on_after_finish_and_starts_anew_after_reset(self):
        chain = self.chain(location=self.csv)
        for side in 3, 4:
            chain(squares(side))
            self.assertIsNone(chain.finish())
        self.assertEqual(read_csv(self.csv)[["frame", "area"]].values.tolist(), [[0, 9], [1, 16]])
        self.csv.write_text("another's")
        for _ in range(2):
            with self.assertRaisesRegex(ValueError, "already exists"):
                chain(squares(5))
            chain.reset()
        chain.set(overwrite=True)
        chain(squares(5))
        self.assertEqual(read_csv(self.csv)[["frame", "area"]].values.tolist(), [[0, 25]])

    def test_a_result_held_until_the_end_is_written(self):
        chain = self.chain("graytemporal op=max step=0 ! grayblobs", location=self.csv)
        chain(np.stack([squares(3), squares(0, 4)]))
        self.same(chain.finish()["area"], [9, 16])
        self.assertEqual(list(read_csv(self.csv).area), [9, 16])

    def test_copies_of_a_chain_do_not_share_its_file(self):
        chain = self.chain(location=self.csv, overwrite=True)
        chain(squares(3))
        for twin in pickle.loads(pickle.dumps(chain)), copy.copy(chain):
            with self.assertRaisesRegex(ValueError, "being written by another"):
                twin(squares(4))
            twin.set(location=self.jsonl)
            twin(squares(4))
            twin.finish()
            self.assertEqual(
                [(it["frame"], it["area"]) for it in read_lines(self.jsonl)], [(0, [16])]
            )
        self.assertEqual(list(read_csv(self.csv).area), [9])

    def test_a_killed_process_leaves_every_frame_that_it_ran(self):
        program = "for _ in range(5): chain(frame)\nos.kill(os.getpid(), signal.SIGKILL)"
        for path in self.csv, self.jsonl:
            self.assertEqual(self.writer(program, path).wait(), -signal.SIGKILL)
        lines = read_lines(self.jsonl)
        self.assertEqual(list(read_csv(self.csv).groupby("frame").size()), [lines[0]["count"]] * 5)
        self.assertEqual(len(lines), 5)

    def test_a_kill_at_any_moment_leaves_whole_frames_before_the_last(self):
        with self.writer("while True: chain(frame)", self.csv) as child:
            while child.poll() is None and not (
                self.csv.exists() and self.csv.stat().st_size > 1e6
            ):
                time.sleep(0.01)
            child.kill()
        text = self.csv.read_text()
        table = read_csv(io.StringIO(text[: text.rindex("\n")]))
        sizes = table.groupby("frame").size()
        self.same(sizes.index, np.arange(len(sizes)))
        self.assertEqual(set(sizes[:-1]), {gray.blobs(specks(1)[0]).count})
        # The system can cut a write short only between pages.
        self.assertTrue(len(text) % 4096 == 0 or (text[-1] == "\n" and sizes.nunique() == 1))

    def test_a_full_disk_is_an_error_that_leaves_whole_frames(self):
        program = """
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
try:
    for done in range(200): chain(frame)
except OSError as error:
    sys.exit(done if "File too large" in str(error) else 0)
"""
        frames = self.writer(program, self.csv).wait()
        self.assertGreater(frames, 1)
        sizes = read_csv(self.csv).groupby("frame").size()
        self.assertEqual(list(sizes), [gray.blobs(specks(1)[0]).count] * frames)
        frames = self.writer(program, self.jsonl).wait()
        self.assertEqual([it["frame"] for it in read_lines(self.jsonl)], list(range(frames)))


if __name__ == "__main__":
    main()
