"""Writes a small input of each kind into the given folder, for the fuzzer to start from."""

import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

folder = Path(sys.argv[1])
texts = ["010/111/010", "1 2.5 / -3 4e2", "0,2,640,478", "[0 1; 1 0];", repr(np.eye(2, dtype="f4"))]
texts += ["area>=10, max_x<0.5e1", "status!=out-of-range;count==true"]
for index, text in enumerate(texts):
    (folder / f"{index}.txt").write_text(text)

(folder / "raw.lut").write_bytes(bytes(range(256)) * 3)
(folder / "nih.lut").write_bytes(b"ICOL\0\1\0\x20".ljust(128, b"\7"))
(folder / "text.lut").write_text("Index Red Green Blue\n" + "0 1 2.5 3\n" * 256)

frames = np.arange(120, dtype=np.uint16).reshape(2, 3, 4, 5)
for index, options in enumerate(
    [
        {"bigtiff": True, "rowsperstrip": 3},
        {"imagej": True},
        {"imagej": True, "truncate": True, "byteorder": ">"},
        {"truncate": True, "metadata": {"axes": "CTYX"}},
        {"ome": True},
        {"planarconfig": "separate", "photometric": "rgb"},
        {"volumetric": True},
        {"volumetric": True, "tile": (2, 16, 16), "compression": "zlib"},
        {"tile": (16, 16), "compression": "zlib", "subfiletype": 1},
    ]
):
    tifffile.imwrite(folder / f"{index}.tif", frames, **{"photometric": "minisblack", **options})

picture = Image.fromarray(frames[0, 0].astype(np.uint8))
for mode in ["1", "L", "LA", "P", "RGB", "I"]:
    picture.convert(mode).save(folder / f"{mode}.png")
for mode, compression in [("F", "raw"), ("P", "packbits"), ("LA", "tiff_lzw"), ("YCbCr", "jpeg")]:
    picture.convert(mode).save(folder / f"{mode}.tif", compression=compression)
