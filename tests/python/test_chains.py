"""Chains, their state and their results."""

import copy
import importlib.util
import pickle
import unittest

import numpy as np

import cudagray
from common import BACKEND, Case, eroded, gray, main, noise, squares


class Chains(Case):
    frame = noise((20, 30))

    def test_equals_its_functions(self):
        chain = gray.Chain(
            "graybackground radius=5 ! grayresize ! video/x-raw,width=9 ! graylevels"
        )
        self.assertIsNone(chain.backend)
        expected = gray.levels(gray.resize(gray.background(self.frame, radius=5), width=9))
        self.same(chain(self.frame), expected)
        self.assertEqual(chain.steps, ["graybackground", "grayresize", "graylevels"])
        self.assertEqual(chain.backend, BACKEND)

    def test_only_chains_and_stacks_keep_state(self):
        first, second = self.frame // 4, self.frame
        chain = gray.Chain("graylevels smoothing=1")
        held = [chain(first), chain(second)]
        self.assertFalse(np.array_equal(held[1], gray.levels(second)))
        self.same(gray.levels([first, second], smoothing=1), held)
        self.same(gray.levels(second, smoothing=1), gray.levels(second))
        chain.reset()
        self.same(chain(second), gray.levels(second))

    def test_formats_change(self):
        chain = gray.Chain("graymorph")
        for frames in self.frame, noise((5, 7), np.uint8), noise((2, 5, 7)), self.frame:
            self.same(chain(frames), eroded(frames))

    def test_a_size_follows_the_settings(self):
        chain = gray.Chain("graycrop region=1,2,8,5 ! graywarp")
        self.same(chain(self.frame), self.frame[2:7, 1:9])
        chain.set(video_direction="90l")
        self.same(chain(self.frame), np.rot90(self.frame[2:7, 1:9]))
        chain.set(angle=90, size=(8, 5))
        self.same(chain(self.frame), self.frame[2:7, 1:9])
        chain.set(region=(25, 2, 8, 5))
        with self.assertRaisesRegex(ValueError, "outside the 30x20 frame"):
            chain(self.frame)
        chain.set(region=(30, 2, 8, 5))
        wider = noise((20, 40))
        self.same(chain(wider), wider[2:7, 30:38])
        self.same(gray.crop(self.frame, video_direction=180), self.frame[::-1, ::-1])
        with self.assertRaisesRegex(ValueError, "30x20"):
            gray.crop(self.frame, video_direction="90r", out=np.empty_like(self.frame))

    def test_a_kept_frame_is_not_measured_after_a_flip(self):
        flip = "graykeep ! graycrop video-direction=horiz"
        with self.assertRaisesRegex(ValueError, "put graykeep after"):
            gray.Chain(f"{flip} ! grayblobs")(self.frame)
        recalled = gray.Chain(f"{flip} ! grayrecall ! grayblobs")(self.frame)
        self.same(recalled["sum"], gray.Chain("graykeep ! grayblobs")(self.frame)["sum"])

    def test_set(self):
        chain = gray.Chain("graymorph name=first ! graymorph ! grayflatfield")
        self.same(chain(self.frame), eroded(self.frame, 5))
        chain.set("first", size=5)
        chain.set(-2, size=1)
        dark = np.ones_like(self.frame)
        chain.set(dark=dark, n_threads=1)
        dark[:] = 0
        self.same(chain(self.frame), np.maximum(eroded(self.frame, 5), 1) - 1)
        chain.set("flatfield", dark=None)
        for step, settings, error, words in [
            (None, {"size": 3}, ValueError, "several steps"),
            (None, {"sigma": 3}, TypeError, "sigma"),
            ("morph", {"size": 3}, ValueError, "several steps"),
            (3, {"size": 3}, ValueError, "no step 3"),
            (0, {"size": -3}, ValueError, "first: size=-3"),
            (0, {"backend": "cpu"}, ValueError, "backend"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(error, words):
                chain.set(step, **settings)
        self.same(chain(self.frame), eroded(self.frame, 5))

    def test_a_bad_description_fails_at_once(self):
        for text, words in ("graysmoth", "graysmoth"), ("graysmooth size=4", "size"), ("", "step"):
            with self.assertRaisesRegex(ValueError, words):
                gray.Chain(text)

    def test_copies_have_the_settings_and_no_frames(self):
        dark = np.full_like(self.frame, 7)
        chain = gray.Chain("grayflatfield ! graymorph ! graylevels smoothing=1", dark=dark)
        dark[:] = 9000
        chain.set(size=5)
        chain(self.frame // 4)
        expected = gray.levels(eroded(gray.flatfield(self.frame, dark=np.full(30, 7)), 5))
        for twin in pickle.loads(pickle.dumps(chain)), copy.copy(chain), copy.deepcopy(chain):
            self.same(twin(self.frame), expected)


class Results(Case):
    def test_of_a_frame(self):
        for mask in squares(2, 5), squares(2, 5) > 0:
            regions = gray.blobs(mask)
            self.assertEqual(regions.count, 2)
            self.same(regions["area"], [4, 25])
            self.same(regions["centroid-x"], [0.5, 22])
            self.assertNotIn("frame", regions)

    def test_of_a_stack(self):
        regions = gray.blobs([squares(), squares(2, 5), squares(), squares(3)])
        regions = pickle.loads(pickle.dumps(regions))
        self.same(regions["frame"], [1, 1, 3])
        self.same(regions["area"], [4, 25, 9])
        self.same(regions.count, [0, 2, 0, 1])

    def test_no_rows_have_the_same_columns(self):
        full = gray.blobs([squares(2)])
        for stack in [squares()], np.zeros((0, 4, 5), np.uint8):
            types = [(name, column.dtype) for name, column in gray.blobs(stack).items()]
            self.assertEqual(types, [(name, column.dtype) for name, column in full.items()])

    def test_a_cut_list_warns_unless_that_was_asked_for(self):
        dots = np.tile(np.array([[1, 0], [0, 0]], np.uint8), (40, 40))
        for frames in dots, [dots]:
            with self.assertWarnsRegex(cudagray.GrayWarning, "1000 of 1600.*max_blobs"):
                gray.blobs(frames)
        regions = gray.blobs(dots, max_blobs=5)
        self.assertEqual((len(regions["x"]), regions.count), (5, 1600))

    def test_measures_and_the_selected_mask(self):
        mask = squares(2, 5)
        levels = np.full(mask.shape, 300, np.uint16)
        kept, regions = gray.blobs(mask, levels, select="sum>1200", output="selected")
        self.assertEqual(np.count_nonzero(kept), 25)
        self.same(regions["sum"], [7500])
        self.same(regions["eccentricity"], [0])
        self.assertEqual({"major", "sum"} & set(gray.blobs(mask, measures=["shape"])), {"major"})
        with self.assertRaisesRegex(ValueError, "intensity, shape"):
            gray.blobs(mask, measures="shape,colour")

    def test_a_stack_of_strips(self):
        regions = gray.blobs(np.ones((3, 2, 4), np.uint8), continuous=True)
        self.same(regions["height"], [6])
        self.assertEqual(regions["area"].dtype, np.int64)

    def test_of_chains(self):
        chain = gray.Chain("graythreshold threshold=9 ! graymorph ! grayblobs name=spots")
        frame = squares(4, 6)
        self.same(chain(frame)["area"], [6, 16])
        mask, regions = chain(frame, results=True)
        self.same(mask, eroded(frame))
        self.same(regions["area"], [6, 16])
        _, (levels, regions) = chain([frame] * 2, results=[0, "spots"])
        self.same(levels["threshold"], [9, 9])
        self.same(regions["frame"], [0, 0, 1, 1])
        with self.assertRaisesRegex(ValueError, "morph"):
            chain(frame, results="morph")

    def test_text_columns(self):
        stack = np.full((3, 4, 5), 9, np.uint8)
        pixels, captures = gray.flatfield(stack, capture_dark=2, results=True)
        self.same(pixels[:, 0, 0], [9, 9, 0])
        self.same(captures["captured"], ["dark"])
        self.same(captures["frame"], [1])
        self.same(gray.flatfield(stack, capture_dark=2), pixels)

    @unittest.skipUnless(importlib.util.find_spec("pandas"), "pandas is not installed")
    def test_pandas(self):
        import pandas

        table = pandas.DataFrame(gray.blobs([squares(2, 5), squares(3)]))
        self.assertEqual(table.groupby("frame")["area"].sum().tolist(), [29, 9])


if __name__ == "__main__":
    main()
