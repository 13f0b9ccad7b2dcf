"""The cases of grayunpack and graydefects. No GPU library has either operation."""

import tempfile
import timeit
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

_FOLDER = tempfile.TemporaryDirectory()


def _fastest(call):
    return min(timeit.repeat(call, number=1, repeat=3)) * 1e6


def _as_bytes(bits, image):
    """As many as the image's pixels take. Any bytes are valid."""
    return np.resize(image.view(np.uint8), (len(image), image.shape[1] // 4 * bits // 2))


def _numpy_unpack(bits, image):
    """A strided view of words for each place in a group, which is NumPy's fastest way."""
    packed, group = _as_bytes(bits, image), 4 if bits == 10 else 2
    step = group * bits // 8
    out = np.empty((packed.size // step, group), np.uint16)

    def unpack():
        for i in range(group):
            words = np.ndarray(len(out), "<u2", packed, i * bits // 8, (step,))
            np.right_shift(words, i * bits % 8, out=out[:, i])
        np.bitwise_and(out, 2**bits - 1, out=out)

    return _fastest(unpack)


def _scattered(shape):
    """One pixel in 10,000."""
    return np.random.default_rng(1).random(shape, np.float32) < 1e-4


def _lines(shape):
    bad = _scattered(shape)
    bad[:, 100] = bad[100] = True
    return bad


def _blot(shape):
    y, x = np.indices(shape)
    return np.hypot(x - shape[1] // 2, y - shape[0] // 2) < 100


def _half(shape):
    return np.indices(shape)[1] < shape[1] // 2


def _scipy_listed(image):
    from scipy.ndimage import median_filter

    bad = _scattered(image.shape)
    return _fastest(lambda: np.where(bad, median_filter(image, 3), image))


def _numpy_listed(image):
    """It reads only the neighbours, and takes them all to be good."""
    y, x = np.nonzero(_lines(image.shape)[1:-1, 1:-1])
    around = [(j, i) for j in range(3) for i in range(3) if (j, i) != (1, 1)]
    out = np.empty_like(image)

    def mend():
        np.copyto(out, image)
        out[y + 1, x + 1] = np.median([image[y + j, x + i] for j, i in around], axis=0)

    return _fastest(mend)


def _opencv_outliers(src, dst):
    median = cv2.medianBlur(src, 3)
    np.copyto(dst, src)
    cv2.copyTo(median, cv2.compare(cv2.absdiff(src, median), 40, cv2.CMP_GE), dst)


def cases(base):
    @dataclass
    class Unpack(base):
        floors: float = 1.15
        rival_gain: float = 5

        def traffic(self, image, result):
            """The floor is a copy of the packed frame."""
            packed = self.picture(image).nbytes
            return (packed + result.nbytes) / (2 * packed)

    @dataclass
    class Listed(base):
        bad: object = _scattered

        def describe(self, backend, image):
            cv2.imwrite(path := f"{_FOLDER.name}/map.png", self.bad(image.shape).astype(np.uint8))
            return super().describe(f"{backend} map={path}", image)

    packings = {"mono10p": 10, "mono12p": 12, "mono12packed": 12, "raw10": 10}
    return [
        *(
            Unpack(
                f"unpack {name}",
                f"grayunpack @ packing={name}",
                picture=partial(_as_bytes, bits),
                cpu_rivals={"NumPy": partial(_numpy_unpack, bits)} if name[-1] == "p" else {},
            )
            for name, bits in packings.items()
        ),
        Listed(
            "defects scattered",
            "graydefects @",
            floors=1.15,
            cpu_rivals={"SciPy": _scipy_listed},
            rival_gain=5,
        ),
        Listed(
            "defects with a row and a column",
            "graydefects @",
            floors=1.15,
            bad=_lines,
            cpu_rivals={"NumPy": _numpy_listed},
        ),
        Listed("defects in a blot", "graydefects @", bad=_blot),
        Listed("defects in half the frame", "graydefects @", bad=_half),
        base("defects threshold", "graydefects @ threshold=40", cpu_peer=_opencv_outliers),
    ]
