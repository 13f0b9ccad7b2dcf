"""unpack and defects on arrays, against NumPy and SciPy."""

import numpy as np
from scipy import ndimage

import cudagray
from common import BACKEND, Case, gray, main, noise


def bit_stream(counts, bits):
    each = counts[..., None] >> np.arange(bits) & 1
    return np.packbits(each.reshape(*counts.shape[:-1], -1), axis=-1, bitorder="little")


def from_good(frame, bad):
    result = frame.copy()
    radii = ndimage.distance_transform_cdt(bad, "chessboard")
    for y, x in np.argwhere(bad):
        r = radii[y, x]
        square = np.s_[max(y - r, 0) : y + r + 1, max(x - r, 0) : x + r + 1]
        result[y, x] = int(np.median(frame[square][~bad[square]]))
    return result


class Unpack(Case):
    def test_a_stack_of_rows(self):
        for bits in 10, 12:
            counts = noise((3, 20, 101)) >> 16 - bits
            result = gray.unpack(bit_stream(counts, bits), packing=f"mono{bits}p")
            self.assertEqual(result.dtype, np.uint16)
            self.same(result, counts)

    def test_padded_rows(self):
        counts = noise((20, 50)) >> 4
        padded = np.pad(bit_stream(counts, 12), [(0, 0), (0, 21)], constant_values=255)
        self.same(gray.unpack(padded, packing="mono12p", width=50), counts)

    def test_later_steps_know_the_depth(self):
        counts = noise((20, 50)) >> 4
        chain = cudagray.Chain(f"grayunpack backend={BACKEND} packing=mono12p ! graymath op=invert")
        self.same(chain(bit_stream(counts, 12)), 4095 - counts)

    def test_errors_name_the_way_out(self):
        with self.assertRaisesRegex(ValueError, "mono12p, .*mono12packed"):
            gray.unpack(noise((4, 6), np.uint8))
        with self.assertRaisesRegex(ValueError, "as uint8"):
            gray.unpack(noise((4, 6)), packing="mono12p")


class Defects(Case):
    def test_a_map_and_a_list_add_up(self):
        for dtype in np.uint8, np.uint16:
            frame = noise((90, 120), dtype)
            bad = noise(frame.shape, seed=2) < 3000
            bad[:, 7] = bad[20:61, 50:] = True
            listed = bad.copy()
            listed[80, 3] = listed[0, 119] = True
            result = gray.defects(frame, map=bad, pixels=[(3, 80), (119, 0)])
            self.same(result, from_good(frame, listed))

    def test_an_empty_list_or_a_full_map_changes_nothing(self):
        frame = noise((9, 9))
        self.same(gray.defects(frame, pixels=[]), frame)
        self.same(gray.defects(frame, map=np.ones(frame.shape)), frame)

    def test_large_frames_go_in_bands(self):
        frame = noise((1100, 1500))
        bad = noise(frame.shape, seed=2) < 50
        bad[:, 700:703] = True
        bad[5:, 701] = False
        bad[300:307, 20:27] = True
        chain = cudagray.Chain(f"graydefects backend={BACKEND} ! graymath op=invert")
        chain.set(map=bad)
        self.same(chain(frame), ~from_good(frame, bad))

    def test_the_threshold_is_scipys_median(self):
        frame = noise((70, 90))
        median = ndimage.median_filter(frame, 3, mode="nearest")
        excess = frame.astype(int) - median
        for kind, far in {"both": abs(excess), "hot": excess, "dead": -excess}.items():
            result = gray.defects(frame, threshold=9000, kind=kind)
            self.same(result, np.where(far >= 9000, median, frame))


if __name__ == "__main__":
    main()
