"""graygate as a step of a chain."""

import pickle

import numpy as np

from common import Case, gray, main, noise

FIND = "graykeep ! graythreshold threshold=220 ! grayblobs"


def film(frames, events, seed=1):
    """Only the frames in `events` have a level above 200."""
    stack = noise((frames, 12, 18), np.uint8, seed) % 200
    stack[list(events), 3, 4] = 255
    return stack


def around(frames, events, before, after):
    return [it for it in range(frames) if any(-before <= it - event <= after for event in events)]


class Gate(Case):
    def test_stacks_may_break_anywhere(self):
        random = np.random.default_rng(5)
        for trial in range(40):
            before, after = map(int, random.integers(0, 5, 2))
            events = np.flatnonzero(random.random(30) < random.random() / 3)
            stack, passing = film(30, events, trial), around(30, events, before, after)
            chain = gray.Chain(f"{FIND} ! graygate ! grayrecall", before=before, after=after)
            outputs, origins = [], []
            for part in np.split(stack, np.sort(random.integers(0, 30, 3))):
                outputs.append(chain(part))
                origins.extend(chain.origins)
            self.assertEqual(origins, passing)
            self.same(np.concatenate(outputs), stack[passing])
            self.assertIsNone(chain.finish())

    def test_single_frames_lose_none_however_they_are_taken(self):
        stack = film(8, [3, 7])
        eager = gray.Chain(f"{FIND} ! graygate before=2 ! grayrecall")
        lazy = pickle.loads(pickle.dumps(eager))
        taken = {eager: [], lazy: []}
        for frame in stack:
            for chain, outputs in taken.items():
                if (output := chain(frame)) is not None:
                    outputs.append(output)
                    self.same(output, stack[chain.origins[0]])
            while eager.waiting:
                taken[eager].append(eager.next())
        self.assertIsNone(eager.next())
        self.assertEqual((eager.origins.size, lazy.waiting), (0, 2))
        while (output := lazy.finish()) is not None:
            taken[lazy].append(output)
        for outputs in taken.values():
            self.same(np.stack(outputs), stack[[1, 2, 3, 5, 6, 7]])

    def test_each_step_has_rows_for_the_frames_that_it_saw(self):
        stack = film(9, [4, 8])
        chain = gray.Chain(f"{FIND} name=all ! graygate before=1 ! grayblobs name=passed")
        masks, (seen, passed) = chain(stack, results=["all", "passed"])
        self.same(seen["frame"], [4, 8])
        self.same(passed.count, [0, 1, 0, 1])
        self.same(chain.origins[passed["frame"]], [4, 8])
        self.assertEqual(len(masks), 4)
        self.same(chain(stack).count, [0, 1, 0, 1])
        self.assertIsNone(chain(stack[0]))

    def test_a_held_frame_keeps_its_partner(self):
        stack, others = film(6, [3]), noise((6, 12, 18), np.uint8, 2)
        chain = gray.Chain(f"{FIND} ! graygate before=2 ! graypair ! grayrecall")
        self.same(chain(stack, others), others[1:4])

    def test_out_may_be_the_stack_while_earlier_frames_are_held(self):
        stack = film(9, [3])
        chain = gray.Chain(f"{FIND} ! graygate before=2 after=2 ! grayrecall")
        chain(stack[:3])
        rest = stack[3:].copy()
        self.same(chain(rest, out=rest), stack[1:6])

    def test_errors(self):
        with self.assertRaisesRegex(ValueError, "no results to test"):
            gray.Chain("graygate")(film(1, []))
        with self.assertRaisesRegex(ValueError, '"aera" is not a column.*count, area'):
            gray.Chain("grayblobs ! graygate", when="aera>3")(film(1, []))
        chain = gray.Chain(
            "grayblobs name=a ! grayblobs ! graygate", when="centroid_x>0", from_="a"
        )
        self.assertEqual(len(chain(film(2, []))), 2)


if __name__ == "__main__":
    main()
