"""Every function, with each of its choices, gives its element's bytes."""

import numpy as np

import cudagray
from bridge import Session
from common import BACKEND, Case, gray, main, noise
from cudagray._operations import STANDALONE

NEEDED = {  # by an operation, or by one of its options
    ("align", "image"): None,  # it needs a file, which tests/drift.py gives
    **{("color", kind): None for kind in ("boxes", "spots", "outlines")},  # they need results
    ("convolve", "matrix"): {"matrix": "1,2.5/-1,0"},
    "defects": {"threshold": 50, "pixels": "3,4"},
    "custom": {"expression": "in(x+1,y)/2"},
    "math": {"value": 77},
    ("math", "invert"): {},
    ("morph", "mask"): {"mask": "110/011"},
    "warp": {"angle": 20},
    ("warp", "matrix"): {"matrix": "1,0.1,2;0,0.9,1;0.001,0,1"},
    ("warp", "undistort"): {"camera": "60,60,26,18", "distortion": "-0.2,0.05,0,0"},
}


def cases():
    """Each is an operation's name and settings."""
    for name, operation in STANDALONE.items():
        if operation.measures or name == "unpack":  # which takes no picture: see test_sensor.py
            continue
        yield name, NEEDED.get(name, {})
        for word, row in operation.parameters.items():
            for option in row["options"] if word != "backend" else []:
                needed = NEEDED.get((name, option["name"]), NEEDED.get(name, {}))
                if needed is not None:
                    yield name, {word: option["name"], **needed}


def by_element(name, settings, frame, caps=""):
    words = " ".join(f'{word.replace("_", "-")}="{value}"' for word, value in settings.items())
    with Session(f"gray{name} backend={BACKEND} {words}{caps}") as session:
        return session(frame)


class Elements(Case):
    def test_every_choice(self):
        self.assertGreater(len(list(cases())), len(STANDALONE))
        for dtype in np.uint8, np.uint16:
            frame = noise((37, 53), dtype)
            for name, settings in cases():
                with self.subTest(name, dtype=dtype, **settings):
                    expected = by_element(name, settings, frame)
                    result = getattr(gray, name)(frame, **settings)
                    self.assertEqual(result.dtype, expected.dtype)
                    self.same(result, expected)

    def test_a_mask_may_be_boolean(self):
        mask = np.arange(400)[None] > 0
        self.same(gray.mask(mask), mask * np.uint8(255))
        self.same(gray.mask(mask, op="distance", dtype="uint16"), np.arange(400, dtype="u2")[None])

    def test_sizes(self):
        frame = noise((37, 53))
        for word, side in ("width", 20), ("height", 100):
            caps = f" ! video/x-raw,{word}={side},pixel-aspect-ratio=1/1 ! identity"
            self.same(gray.resize(frame, **{word: side}), by_element("resize", {}, frame, caps))

    def test_auto_keeps_the_bytes_while_it_chooses(self):
        frame = noise((700, 900))
        expected = by_element("smooth", {"size": 9}, frame)
        for _ in range(40 if BACKEND == "cuda" else 3):
            self.same(cudagray.smooth(frame, size=9), expected)


if __name__ == "__main__":
    main()
