"""ImageJ's Subtract Background, from Debian's libij-java."""

import struct
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

JAR = Path("/usr/share/java/ij.jar")


@cache
def _server():
    if not JAR.exists():
        raise SystemExit(f"ImageJ is missing ({JAR}): scripts/setup test installs it.")
    source = Path(__file__).with_name("Subtract.java")
    command = ["java", "-Djava.awt.headless=true", "-cp", JAR, source]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def subtract_background(
    image, method, radius, output="subtract", light=False, smooth=True, corners=True
):
    """The result, and the microseconds that ImageJ took."""
    server = _server()
    flags = output == "background", light, method == "paraboloid", smooth, corners
    server.stdin.write(
        struct.pack(">Biid5?", 8 * image.itemsize, *image.shape[::-1], radius, *flags)
    )
    server.stdin.write(image.astype(">u2").tobytes())
    server.stdin.flush()
    (nanoseconds,) = struct.unpack(">q", server.stdout.read(8))
    result = np.frombuffer(server.stdout.read(2 * image.size), ">u2").reshape(image.shape)
    return result.astype(image.dtype), nanoseconds / 1000
