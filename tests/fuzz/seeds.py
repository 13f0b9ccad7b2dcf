"""Writes a small input of each kind into the given folder, for the fuzzer to start from."""

import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, PngImagePlugin

folder = Path(sys.argv[1])
texts = ["010/111/010", "1 2.5 / -3 4e2", "0,2,640,478", "[0 1; 1 0];", repr(np.eye(2, dtype="f4"))]
texts += ["area>=10, max_x<0.5e1", "status!=out-of-range;count==true"]
texts += ["30000/1001", "29.97", "a010.tifa9.tif"]
texts += ["12,7; 640, 301;", "[(0, 1), (3, 2)]"]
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
        {"ome": True, "metadata": {"axes": "TZYX", "TimeIncrement": 5, "TimeIncrementUnit": "ms"}},
        {"imagej": True, "metadata": {"axes": "TZYX", "finterval": 0.04, "tunit": "min", "fps": 7}},
        {"compression": "zlib", "predictor": True, "rowsperstrip": 3, "byteorder": ">"},
        {"planarconfig": "separate", "photometric": "rgb"},
        {"volumetric": True},
        {"volumetric": True, "tile": (2, 16, 16), "compression": "zlib"},
        {"tile": (16, 16), "compression": "zlib", "subfiletype": 1},
    ]
):
    tifffile.imwrite(folder / f"{index}.tif", frames, **{"photometric": "minisblack", **options})

stamps = [f"cudagray 1 time={time} duration=40000000 rate=25/1 depth=12" for time in (5, 7, 10**9)]
with tifffile.TiffWriter(folder / "stamped.tif") as file:
    for frame, stamp in zip(frames[0], stamps):
        file.write(np.int16(frame), metadata=None, extratags=[(285, "s", 0, stamp, True)])
tifffile.imwrite(
    table := folder / "table.tif",
    frames[0, 0],
    description="ImageJ=1.11a\nimages=3\ncudagray-stamps=1024\n",
    metadata=None,
    extratags=[(285, "s", 0, stamps[0], True)],
)
lines = b"".join(stamp.encode().ljust(128, b"\0") for stamp in stamps)
table.write_bytes(table.read_bytes().ljust(1024, b"\0") + lines)

picture = Image.fromarray(frames[0, 0].astype(np.uint8))
notes = PngImagePlugin.PngInfo()
notes.add_text("cudagray", stamps[0])
picture.save(folder / "stamped.png", pnginfo=notes)
for mode in ["1", "L", "LA", "P", "RGB", "I"]:
    picture.convert(mode).save(folder / f"{mode}.png")
for mode, compression in [("F", "raw"), ("P", "packbits"), ("LA", "tiff_lzw"), ("YCbCr", "jpeg")]:
    picture.convert(mode).save(folder / f"{mode}.tif", compression=compression)
