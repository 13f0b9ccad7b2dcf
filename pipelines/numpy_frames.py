#!/usr/bin/env python3
"""Pushes NumPy arrays through the elements and gets arrays back."""

import gi
import numpy as np
from numpy.typing import NDArray

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

WIDTH, HEIGHT = 640, 480


def main() -> None:
    Gst.init(None)
    pipeline = Gst.parse_launch(
        "appsrc name=source"
        f" caps=video/x-raw,format=GRAY16_LE,width={WIDTH},height={HEIGHT},framerate=0/1"
        " ! graymorph name=morph op=tophat shape=disk size=15 ! appsink name=sink sync=false"
    )
    source, morph, sink = map(pipeline.get_by_name, ("source", "morph", "sink"))
    pipeline.set_state(Gst.State.PLAYING)

    def process(frame: NDArray[np.uint16]) -> NDArray[np.uint16]:
        # GStreamer pads rows to 4 bytes. These are 1280 bytes, so they need none.
        source.emit("push-buffer", Gst.Buffer.new_wrapped(frame.tobytes()))
        sample = sink.emit("try-pull-sample", 10 * Gst.SECOND)
        if not sample:
            raise SystemExit(
                pipeline.get_bus().pop_filtered(Gst.MessageType.ERROR).parse_error()[0]
            )
        buffer = sample.get_buffer()
        return np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint16).reshape(
            HEIGHT, WIDTH
        )

    frame = np.full((HEIGHT, WIDTH), 20000, np.uint16)
    frame[100:109, 200:209] += 500
    print("a 9x9 spot under a disk of 15:", np.count_nonzero(process(frame)), "pixels")
    morph.set_property("size", 3)
    print("under a disk of 3:", np.count_nonzero(process(frame)), "pixels")
    pipeline.set_state(Gst.State.NULL)


if __name__ == "__main__":
    main()
